"""Finds the code that answers a question among a student's files, and lists code as HTML."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import pygments
from markupsafe import Markup

from autograder import source
from autograder.model.flags import Place
from autograder.model.results import PartOutline
from autograder.model.submission import CELL, Files
from autograder.model.wording import clipped
from autograder.report.folder import digest

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_DEFINITIONS = 6  # shown for one question
MAX_LINES, MAX_COLUMNS = 400, 400  # of an excerpt; the whole file is on the page too
MAX_COLOURED = 2000  # characters of one statement, since a lexer may be slow on odd text
MAX_WHOLE_FILES = 1_000_000  # bytes of a student's files on one page
MAX_OTHER_FILE = 20_000  # bytes of one that is not Python, such as a table of data
CONTEXT = 3  # lines on each side of a failing line that is in no function shown
# Page.css colours these kinds of Pygments token.
COLOURS = {"Keyword": "k", "Word": "k", "String": "s", "Number": "n", "Comment": "c"}
USED_NAME = re.compile(r"(?:(?<![\w.])|(?<=\bself\.))[^\W\d]\w*")
CONSTANT = re.compile(r"(\w+) *+[:=]")


class Listing(NamedTuple):
    html: str
    body: str = ""  # of the question's function, with no comments or strings, to compare answers


class Excerpt(NamedTuple):
    path: str
    lines: range  # counted from 1
    docstring: range = range(0)


class ShownFile(NamedTuple):
    path: str
    title: str
    html: Markup  # empty if the file is too large, or is not text


class Listings:
    """Makes coloured listings, and caches them from run to run.

    Pygments would otherwise take most of the time of a rerun that grades nobody.
    """

    def __init__(self, stored: bytes | None = None) -> None:
        self._stored = msgspec.json.decode(stored or b"{}", type=dict[str, msgspec.Raw])
        self._used: dict[str, Listing] = {}

    def to_store(self) -> bytes:
        """Return the listings that this run used, for the next."""
        return msgspec.json.encode(self._used, order="sorted")

    def of_question(
        self, question: str, part: PartOutline, files: Files, failed_at: Place | None = None
    ) -> Listing:
        """List the question's function, the helpers that it uses, and the line that failed."""
        modules = {path: digest(data) for path, data in files.items() if path.endswith(".py")}
        inputs = [question, failed_at, part, modules]
        return self._cached(inputs, lambda: _question_listing(question, failed_at, part, files))

    def of_snippet(self, text: str) -> str:
        """List Python that is a part of a written answer."""

        def make() -> Listing:
            return Listing(_figure("", _spans(_coloured(text.split("\n")))))

        return self._cached(text, make).html

    def _cached(self, inputs: object, make: Callable[[], Listing]) -> Listing:
        key = digest(_version() + msgspec.json.encode(inputs, order="sorted"))
        if key not in self._used:
            stored = self._stored.get(key)
            self._used[key] = msgspec.json.decode(stored, type=Listing) if stored else make()
        return self._used[key]


@cache
def _version() -> bytes:
    """Return a digest of the code that makes a listing, so that an upgrade makes them again."""
    modules = Path(__file__).read_bytes() + Path(source.__file__).read_bytes()
    return digest(modules + pygments.__version__.encode()).encode()


def paths_of(part: PartOutline, files: Files) -> list[str]:
    """Return the path of the part's module, or those of the modules in its package."""
    starts = (f"{part.name}.py", f"{part.name}/")
    return sorted(path for path in files if path.startswith(starts) and path.endswith(".py"))


# Finding


def _question_listing(
    question: str, failed_at: Place | None, part: PartOutline, files: Files
) -> Listing:
    function = part.functions.get(question, "")
    answers = _find(function, paths_of(part, files), files)
    if not answers:  # the part may import it from another of the student's files
        answers = _find(function, sorted(path for path in files if path.endswith(".py")), files)
    helpers = [helper for answer in answers for helper in _helpers(answer, part, files)]
    excerpts = list(dict.fromkeys([*answers, *helpers]))[:MAX_DEFINITIONS]
    if failed_at and failed_at.file in files:
        path, line = failed_at.file, failed_at.line
        if not any(shown.path == path and line in shown.lines for shown in excerpts):
            excerpts.append(Excerpt(path, _lines_around(line, files[path])))
    html = "".join(_excerpt_html(shown, files[shown.path], failed_at) for shown in excerpts)
    return Listing(html, _body(answers[-1], files) if answers else "")


def _lines_around(line: int, data: bytes) -> range:
    """Return the line and a few on each side, within its cell if the code is a notebook's."""
    first, last = max(1, line - CONTEXT), line + CONTEXT
    for number, text in enumerate(source.as_text(data).split("\n")[first - 1 : last], first):
        if CELL.match(text) and number < line:
            first = number + 1
        elif CELL.match(text) and number > line:
            return range(first, number)
    return range(first, last + 1)


def _find(function: str, paths: list[str], files: Files) -> list[Excerpt]:
    """Find the function's definitions, or else those in the wrong case or out of their class."""
    wanted = _last_name(function).lower()
    similar = [
        (path, definition)
        for path in (paths if function else [])
        for definition in source.definitions(files[path])
        if _last_name(definition.name).lower() == wanted
    ]
    exact = [(path, definition) for path, definition in similar if definition.name == function]
    return [_excerpt(*found) for found in (exact or similar)[-MAX_DEFINITIONS:]]


def _helpers(answer: Excerpt, part: PartOutline, files: Files) -> Iterator[Excerpt]:
    """Yield the file's constants, functions and methods that this code names, but no question."""
    data = files[answer.path]
    names = set(USED_NAME.findall(_body(answer, files)))
    for line in source.logical_lines(data):
        constant = None if line.indent else CONSTANT.match(line.code)
        if constant and constant[1] in names:
            yield Excerpt(answer.path, range(line.first, line.last + 1))
    for definition in source.definitions(data):
        is_used = definition.kind == "def" and _last_name(definition.name) in names
        is_shown = definition.first in answer.lines or definition.name in part.functions.values()
        if is_used and not is_shown:
            yield _excerpt(answer.path, definition)


def _excerpt(path: str, definition: source.Definition) -> Excerpt:
    return Excerpt(path, range(definition.first, definition.last + 1), definition.docstring)


def _last_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _body(excerpt: Excerpt, files: Files) -> str:
    """Return a definition's code without its header, unless it all stands on one line."""
    lines = source.logical_lines(files[excerpt.path])
    inside = [line.code for line in lines if line.first in excerpt.lines and line.code != '""']
    return "\n".join(inside[1:] or inside)


# Listing


def _excerpt_html(excerpt: Excerpt, data: bytes, failed_at: Place | None) -> str:
    lines = source.as_text(data).removesuffix("\n").split("\n")
    failing = failed_at.line if failed_at and failed_at.file == excerpt.path else 0
    folded = range(0) if failing in excerpt.docstring else excerpt.docstring[1:-1]
    numbers = [n for n in excerpt.lines if n <= len(lines) and n not in folded]
    title, cell_start = excerpt.path, 0
    for number, line in enumerate(lines[: excerpt.lines.start], 1):
        if cell := CELL.match(line):  # a notebook's lines are counted within their cell
            title, cell_start = f"Notebook {cell[1]}", number
    if len(numbers) > MAX_LINES:
        title += f" ({MAX_LINES} of {len(numbers)} lines)"
        middle = numbers.index(failing) if failing in numbers else 0
        start = max(0, min(middle - MAX_LINES // 2, len(numbers) - MAX_LINES))
        numbers = numbers[start : start + MAX_LINES]
    coloured = _coloured([clipped(lines[number - 1], MAX_COLUMNS) for number in numbers])
    html = ""
    for number, line in zip(numbers, coloured, strict=True):
        tag = "mark" if number == failing else "span"
        html += f'<{tag} data-n="{number - cell_start or ""}">{line}\n</{tag}>'
    return _figure(title, html) if html else ""


def _figure(title: str, lines: str) -> str:
    caption = f"<figcaption>{escape(title)}</figcaption>" if title else ""
    return f'<figure>{caption}<pre class="code">{lines}</pre></figure>'


def _coloured(lines: list[str]) -> list[str]:
    """Return each line as HTML. It goes a statement at a time, since a class repeats many."""
    if not lines:
        return []
    starts = sorted({0, *(line.first - 1 for line in source.logical_lines("\n".join(lines)))})
    ends = [*starts[1:], len(lines)]
    statements = ("\n".join(lines[start:end]) for start, end in zip(starts, ends, strict=True))
    return "\n".join(map(_coloured_statement, statements)).split("\n")


@lru_cache(20_000)
def _coloured_statement(text: str) -> str:
    if len(text) > MAX_COLOURED:
        return escape(text, quote=False)
    html = ""
    for _, token_type, token in _lexer().get_tokens_unprocessed(text):
        token = escape(token, quote=False)
        if colour := next((COLOURS[kind] for kind in token_type if kind in COLOURS), ""):
            opening = f'<i class="{colour}">'
            token = opening + token.replace("\n", f"</i>\n{opening}") + "</i>"
        html += token
    return html


@cache
def _lexer() -> "Lexer":
    from pygments.lexers.python import PythonLexer  # 80 ms, which most reruns are spared

    return PythonLexer()


def whole_files(files: Files, failures: list[Place]) -> list[ShownFile]:
    """List these files in full, the code first, with the failing lines marked.

    They are not coloured, which would take longer than grading them.
    """
    shown, notebooks, room = [], set(), MAX_WHOLE_FILES
    for path in sorted(files, key=lambda path: (not path.endswith(".py"), path)):
        data = files[path]
        is_notebook = path.endswith(".py") and data.startswith(b"# %% cell ")
        if is_notebook and data in notebooks:  # each part in a notebook has a copy of its code
            continue
        if is_notebook:
            notebooks.add(data)
        html = Markup()
        most = room if path.endswith(".py") else min(room, MAX_OTHER_FILE)
        if len(data) <= most and b"\0" not in data:
            room -= len(data)
            failing = frozenset(place.line for place in failures if files.get(place.file) == data)
            html = _file_html(data, failing)
        title = path
        if is_notebook:
            parts = (name.removesuffix(".py") for name in sorted(files) if files[name] == data)
            title = f"The notebook's code for {', '.join(parts)}"
        shown.append(ShownFile(path, title, html))
    return shown


@lru_cache(256)
def _file_html(data: bytes, failing: frozenset[int]) -> Markup:
    """List a file, with a figure for each cell of a notebook. The style sheet numbers the lines."""
    text = escape(source.as_text(data).removesuffix("\n"), quote=False)
    lines = text.split("\n")
    titles = {0: ""}  # of each figure, by the index of the line where it starts
    if "# %% " in text:
        titles |= {n: cell[1] for n, line in enumerate(lines) if (cell := CELL.match(line))}
    figures = []
    for start, end in pairwise([*titles, len(lines)]):
        first = start + 1 if titles[start] else start  # the caption stands for a cell's first line
        marked = sorted(number - 1 for number in failing if first < number <= end)
        html = ""
        for index in marked:
            html += f"{_spans(lines[first:index])}<mark>{lines[index]}\n</mark>"
            first = index + 1
        figures.append(_figure(titles[start].capitalize(), html + _spans(lines[first:end])))
    return Markup("".join(figures))


def _spans(lines: list[str]) -> str:
    return "<span>" + "\n</span><span>".join(lines) + "\n</span>" if lines else ""
