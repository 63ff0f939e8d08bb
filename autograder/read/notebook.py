"""Turns a notebook into a module, with no kernel. Each cell starts with `# %% cell N`."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from textwrap import dedent
from typing import NamedTuple

import msgspec

from autograder.read.entries import MB
from autograder.read.expected import (
    DEFINITION,
    Expected,
    defined_in,
    definitions,
    progress,
    stubs_in,
)
from autograder.read.magics import without_magics
from autograder.read.walk import MAX_FILE
from autograder.records.errors import Refused

MAX_CELLS = 10_000
MAX_LINES = 500_000
# What release/notebook_edition.py writes to check, plot and mark: none of it is the student's.
EDITION = re.compile(
    r"""(?mx)^(?: from[ ](?:notebook_tools|autograder\.)
    | (?:check|plots\.\w++)\((?=.*\bmy_code\b) | mark\("\w++"\)$ ).*"""
)
CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
WRITEFILE = re.compile(r"""\s*+(-a\s++|--append\s++)?["']?(.+?)["']?(\s-a|\s--append)?""")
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
    if data.count(b'"cell_type"') > MAX_CELLS:
        raise ValueError(f"it has more than the limit of {MAX_CELLS:,} cells")
    try:
        found = msgspec.json.decode(data, type=_File).cells
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:  # Python's own JSON, which Jupyter writes, may hold NaN
        if sum(map(data.count, (b",", b"[", b"{"))) > MAX_LINES:
            raise
        strict = json.dumps(json.loads(data, parse_constant=str), ensure_ascii=False)
        found = msgspec.json.decode(strict.encode(errors="replace"), type=_File).cells
    if len(found) > MAX_CELLS or sum(bytes(c.source).count(b'",') for c in found) > MAX_LINES:
        raise ValueError(f"it has more than the limit of {MAX_LINES:,} lines")
    cells = []
    for cell in found:
        source = msgspec.json.decode(cell.source, type=str | list[str])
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
        if magic[1] in ("writefile", "file") and target:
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
    for number, cell in enumerate(notebook.cells, 1):
        held = [] if cell.is_code else sorted(defined_in(cell.text) & names.keys())
        if not held or len(cell.text) > MAX_FILE // 20:
            continue
        text = re.sub(r"(?m)^```.*", "", cell.text)
        for function in held:
            wanted = {function: names[function]}
            if progress(text, wanted)[0] <= progress(code, wanted)[0]:
                continue
            where = f"Cell {number} of {name} defines {function}, but is not a code cell"
            if cell.is_answer or STARTS_AS_CODE.match(text):
                cells[number] = without_magics(text)
                notebook.notes.append(f"{where}. It was run as one.")
            else:
                notebook.doubts.append(f"{where}, so it was not run.")
            break
        if len(notebook.notes) + len(notebook.doubts) > 2 * len(names):
            break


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
