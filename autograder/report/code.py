"""Finds the code that answers a question among a student's files.

It goes by indentation. That also works in a file with a syntax error, and is many times quicker
than parsing, which matters because one process does this for the whole class.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from autograder.model.flags import Place
from autograder.model.results import PartOutline, QuestionResult
from autograder.model.submission import CELL, REDIRECT, Files, answer_path

MAX_DEFINITIONS = 4  # shown for one question
# A `def` or `class` with its decorators, and then the rest of its header and a docstring's quotes.
DEFINITION = re.compile(r"\n( *+)(?:@.*+\n *+){0,5}+(?:async )?(def|class) +(\w+)")
DOCSTRING = re.compile(r"(?:.*[(,] *+\n)*+.*: *+\n\s*+[rR]?(\"\"\"|''')")


class Excerpt(NamedTuple):
    path: str
    cell: str  # such as "cell 7", if it starts in a notebook's cell
    first: int  # the number of its first line, in the file or the cell
    text: str
    failing: int | None = None  # the line that raised the error, counted from 0 in `text`
    docstring: range = range(0)  # the lines that a page may fold away, counted likewise


class Definition(NamedTuple):
    name: str  # dotted, for a method
    start: int
    after_name: int
    indent: int


class Source:
    def __init__(self, data: bytes) -> None:
        # With a line break in front, every line starts alike, and a line's number is a count.
        self.text = "\n" + as_text(data)
        if "\t" in self.text:
            self.text = self.text.expandtabs(8)
        self.named: dict[str, list[Definition]] = {}  # by the last name, in lower case
        around: list[tuple[int, str]] = []  # the indentation and name of each enclosing definition
        for found in DEFINITION.finditer(self.text):
            indent, name = len(found[1]), found[3]
            while around and around[-1][0] >= indent:
                around.pop()
            dotted = f"{around[-1][1]}.{name}" if around else name
            definition = Definition(dotted, found.start() + 1, found.end(), indent)
            self.named.setdefault(name.lower(), []).append(definition)
            around.append((indent, name))

    def find(self, function: str) -> list[Definition]:
        """Its definitions, or else those that have the wrong case or have left their class."""
        similar = self.named.get(function.rpartition(".")[2].lower(), [])
        return ([each for each in similar if each.name == function] or similar)[-MAX_DEFINITIONS:]

    def excerpt(self, path: str, definition: Definition, failed_at: Place | None) -> Excerpt:
        text, (_, start, position, indent) = self.text, definition
        docstring = range(0)
        opening = DOCSTRING.match(text, position)
        if opening and (closing := text.find(opening[1], opening.end())) > 0:
            position = closing  # a line of the docstring may lie at the margin, and ends nothing
            below_opening = text.count("\n", start, opening.end()) + 1
            docstring = range(below_opening, text.count("\n", start, closing))
        end = _block_end(indent).search(text, position)
        return self.lines(path, start, end.start() if end else len(text), failed_at, docstring)

    def lines(
        self, path: str, start: int, end: int, failed_at: Place | None, docstring: range = range(0)
    ) -> Excerpt:
        text, first = self.text[start:end].rstrip(), self.text.count("\n", 0, start)
        failing = failed_at.line - first if failed_at and failed_at.file == path else None
        if failing is not None and not 0 <= failing <= text.count("\n"):
            failing = None
        mark = self.text.rfind("\n# %% cell ", 0, start) + 1
        cell = CELL.match(self.text[mark : self.text.find("\n", mark)]) if mark else None
        if cell:
            first = self.text.count("\n", mark, start)
        return Excerpt(path, cell[1] if cell else "", first, text, failing, docstring)

    def around(self, place: Place) -> Excerpt:
        """The line, with a few on each side."""
        lines = self.text.split("\n")
        start, end = (len("\n".join(lines[: max(1, place.line + n)])) for n in (-3, 4))
        return self.lines(place.file, start + 1, end, place)


source_of = lru_cache(32)(Source)


@cache
def _block_end(indent: int) -> re.Pattern[str]:
    """A block ends at an outer line that follows a blank one, or that opens a definition or cell.

    So a line that has merely lost its indentation, such as a last `return`, is still shown.
    """
    margin = f" {{0,{indent}}}+"
    return re.compile(rf"\n(?: *+\n{margin}[^\s#]|{margin}(?:def |class |async |@|# %% cell ))")


def as_text(data: bytes) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def written_answer(files: Files, question: str) -> str:
    return as_text(files.get(answer_path(question), b"")).strip()


def paths_of(part: PartOutline, files: Files) -> list[str]:
    """The part's module, the modules of its package, or the notebook's cells that it imports."""
    redirect = REDIRECT.fullmatch(files.get(f"{part.name}.py", b"").decode(errors="replace"))
    if redirect and (cells := f"{redirect[1]}.py") in files:
        return [cells]
    starts = (f"{part.name}.py", f"{part.name}/")
    return sorted(path for path in files if path.startswith(starts) and path.endswith(".py"))


def whole_files(part: PartOutline, files: Files, failed_at: Place | None = None) -> list[Excerpt]:
    sources = ((path, source_of(files[path])) for path in paths_of(part, files))
    return [each.lines(path, 1, len(each.text), failed_at) for path, each in sources]


def code_for(
    question: str, result: QuestionResult, part: PartOutline, files: Files, paths: list[str]
) -> list[Excerpt]:
    """The question's function. For a wrong answer, also its helpers and the line that failed."""
    function, place = part.functions.get(question, ""), result.failed_at
    found = []
    for path in paths if function else []:
        source = source_of(files[path])
        own = [source.excerpt(path, each, place) for each in source.find(function)]
        if result.state == "wrong":
            helpers = islice(_helpers(source, own, part), MAX_DEFINITIONS)
            own += [source.excerpt(path, each, place) for each in helpers]
        found += own
    found = found[:MAX_DEFINITIONS]
    if place and place.file in files and all(each.failing is None for each in found):
        found.append(source_of(files[place.file]).around(place))
    return found


def _helpers(source: Source, excerpts: list[Excerpt], part: PartOutline) -> Iterator[Definition]:
    """The file's other functions that this code calls, unless they are questions themselves."""
    bodies = ("\n".join(each.text.split("\n")[each.docstring.stop or 1 :]) for each in excerpts)
    for name in dict.fromkeys(re.findall(r"(?<![\w.])(\w++)\(", "\n".join(bodies))):
        if name not in part.functions.values():
            yield from (each for each in source.find(name)[-1:] if each.name == name)
