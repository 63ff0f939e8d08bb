"""Turns a notebook into a module, with no kernel. Each cell starts with `# %% cell N`."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

import msgspec

from autograder.read.entries import MB
from autograder.read.expected import (
    DEFINITION,
    Expected,
    count_written,
    defined_in,
    definitions,
    stubs_in,
)
from autograder.read.magics import without_magics
from autograder.read.walk import MAX_FILE
from autograder.records.errors import Refused

MAX_CELLS = 10_000
MAX_TEXT = 4 * MB
MAX_WRITTEN = 100
MAX_ITEMS = 500_000  # in a file that has to be parsed whole
# What release/notebook_edition.py writes to check, plot and mark: none of it is the student's.
EDITION = re.compile(
    r"""(?mx)^(?: from[ ](?:notebook_tools|autograder\.)
    | (?:check|plots\.\w++)\((?=.*\bmy_(?:code|module)\b) | mark\(".*"\)$ ).*"""
)
CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
WRITEFILE = re.compile(r"""\s*+(-a\s++|--append\s++)?["']?(.+?)["']?(\s-a|\s--append)?""")
PASTED_IMAGE = re.compile(rb"data:image/[\w+.-]++;base64,[\w+/=]++")
STARTS_AS_CODE = re.compile(r"(?:\s|#.*+)*+(?:def |class |import |from |@)")


class Cell(NamedTuple):
    is_code: bool
    text: str
    grade_id: str = ""  # nbgrader's
    is_answer: bool = False


@dataclass
class Notebook:
    cells: list[Cell]
    code: str = ""  # the cells that run, as one module
    written: dict[str, str] = field(default_factory=dict)  # by %%writefile, by the path it names
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def read_notebook(name: str, data: bytes, expected: Expected) -> Notebook:
    try:
        notebook = Notebook(_cells(data))
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise Refused(f"{name} is not a notebook that can be read ({error}).") from error
    if sum(len(cell.text) for cell in notebook.cells if cell.is_code) > MAX_FILE:
        raise Refused(f"{name} holds more code than the limit of {MAX_FILE // MB} MB.")
    cells = {}
    for number, cell in enumerate(notebook.cells, 1):
        if cell.is_code:
            cells[number] = _python(number, cell.text, notebook.written)
    if len(notebook.written) > MAX_WRITTEN:
        raise Refused(f"{name} writes more files than the limit of {MAX_WRITTEN}.")
    _add_markdown_answers(name, notebook, cells, expected)
    _blank_stubs(cells, expected)
    defined = defined_in("\n".join(cells.values()))
    # Imports run first wherever their cell has gone, and the given ones even if it was deleted.
    order = sorted(cells, key=lambda number: (not _can_go_first(cells[number], defined), number))
    code = "".join(f"# %% cell {n}\n{cells[n]}\n" for n in order if cells[n].strip())
    notebook.code = expected.imports + code
    return notebook


class _Grading(msgspec.Struct):
    grade_id: str = ""
    solution: bool = False


class _Metadata(msgspec.Struct):
    nbgrader: _Grading = msgspec.field(default_factory=_Grading)


class _Cell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw = msgspec.Raw(b'""')
    metadata: msgspec.Raw = msgspec.Raw(b"{}")


class _File(msgspec.Struct):
    cells: list[_Cell]


def _cells(data: bytes) -> list[Cell]:
    """Outputs are skipped unread, and nothing is built until its size is known."""
    try:
        found = msgspec.json.decode(data, type=_File).cells
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:  # Python's own JSON, which Jupyter writes, may hold NaN
        if sum(map(data.count, (b",", b"[", b"{"))) > MAX_ITEMS:
            raise
        strict = json.dumps(json.loads(data, parse_constant=str), ensure_ascii=False)
        found = msgspec.json.decode(strict.encode(errors="replace"), type=_File).cells
    if len(found) > MAX_CELLS:
        raise ValueError(f"it has more than the limit of {MAX_CELLS:,} cells")
    cells, room = [], MAX_TEXT
    for cell in found:
        raw = bytes(cell.source)
        raw = raw if cell.cell_type == "code" else PASTED_IMAGE.sub(b"an-image", raw)
        if (room := room - len(raw)) < 0:
            raise ValueError(f"its cells hold more text than the limit of {MAX_TEXT // MB} MB")
        source = msgspec.json.decode(raw, type=str | list[str])
        text = "".join(source) if isinstance(source, list) else source
        grading = _Grading()
        with suppress(msgspec.ValidationError):
            grading = msgspec.json.decode(cell.metadata, type=_Metadata).nbgrader
        text = text.replace("\r\n", "\n")
        cells.append(Cell(cell.cell_type == "code", text, grading.grade_id, grading.solution))
    return cells


def _python(number: int, text: str, written: dict[str, str]) -> str:
    """What a cell runs. A file that it writes goes into `written`."""
    if magic := CELL_MAGIC.match(text):
        body = text[magic.end() :]
        text = "\n" * magic[0].count("\n") + body
        target = WRITEFILE.fullmatch(magic[2].rstrip()[:500])
        if magic[1] in ("writefile", "file", "module") and target:  # %%module is the edition's own
            path, appends = target[2], target[1] or target[3]
            content = f"# %% cell {number}\n{text}\n" if path.endswith(".py") else body[1:]
            written[path] = (written.get(path, "") if appends else "") + content
        if magic[1] not in ("time", "capture", "prun"):
            return ""
    if text.lstrip("\n").startswith((" ", "\t")):
        text = dedent(text)
    return EDITION.sub("", without_magics(text))


def _add_markdown_answers(
    name: str, notebook: Notebook, cells: dict[int, str], expected: Expected
) -> None:
    """One stray key press turns a code cell into Markdown. It runs if no code cell has its work."""
    code, names = "\n".join([*cells.values(), *notebook.written.values()]), expected.names
    written: dict[str, int] = {}  # how much of each name the code cells have, once it is asked
    holders = (
        (number, cell, function)
        for number, cell in enumerate(notebook.cells, 1)
        if not cell.is_code
        for function in sorted(defined_in(cell.text) & names.keys())
    )
    for number, cell, function in islice(holders, 10 * len(names)):
        text, wanted = re.sub(r"(?m)^```.*", "", cell.text), {function: names[function]}
        if function not in written:
            written[function] = count_written(code, wanted)
        if count_written(text, wanted) <= written[function]:
            continue
        where = f"Cell {number} of {name} defines {function}, but is not a code cell"
        if cell.is_answer or STARTS_AS_CODE.match(text):
            cells[number] = without_magics(text)
            notebook.notes.append(f"{where}. It was run as one.")
        else:
            notebook.doubts.append(f"{where}, so it was not run.")


def _blank_stubs(cells: dict[int, str], expected: Expected) -> None:
    """A stub that was left behind must not replace the answer. All else stays as written."""
    names, places = expected.names, defaultdict(list)
    for number, text in cells.items():
        for found in definitions(text, names):
            places[found[1]].append((number, found))
    unwanted = defaultdict(set)
    for copies in (copies[-20:] for copies in places.values() if len(copies) > 1):
        stubs = [stubs_in(found, names) for _, found in copies]
        for (number, found), count in zip(copies, stubs, strict=True):
            if count > min(stubs):
                unwanted[number].add(found.start())
    for number, starts in unwanted.items():
        cells[number] = _blank(cells[number], starts)


def _blank(text: str, starts: set[int]) -> str:
    return DEFINITION.sub(lambda d: "\n" * d[0].count("\n") if d.start() in starts else d[0], text)


def _can_go_first(text: str, defined: set[str]) -> bool:
    """Whether the cell only imports, and binds no name that the notebook defines too."""
    other_line = re.search(r"(?m)^(?!import |from |pass$|[\s#)]|$)", text)
    return not other_line and defined.isdisjoint(re.findall(r"\w+", re.sub("#.*", "", text)))
