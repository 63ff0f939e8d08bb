"""Turns a notebook into a module, with no kernel. Each cell starts with `# %% cell N`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from textwrap import dedent

import msgspec

from autograder.intake.definitions import (
    DEFINITION,
    Names,
    count_stubs,
    count_written,
    defined_in,
    definitions,
)
from autograder.intake.expected import Expected
from autograder.intake.ipynb import Cell, read_cells
from autograder.intake.limits import MAX_FILE, MAX_WRITTEN, MB
from autograder.intake.magics import without_magics
from autograder.model.errors import Refused

# What release/notebook_edition.py writes to check, plot and mark: none of it is the student's.
EDITION = re.compile(
    r"""(?mx)^(?: from[ ](?:notebook_tools|autograder\.)
    | (?:check|plots\.\w++)\((?=.*\bmy_(?:code|module)\b) | mark\(".*"\)$ ).*"""
)
CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
WRITEFILE = re.compile(r"""\s*+(-a\s++|--append\s++)?["']?(.+?)["']?(\s-a|\s--append)?""")
STARTS_AS_CODE = re.compile(r"(?:\s|#.*+)*+(?:def |class |import |from |@)")


@dataclass
class Notebook:
    cells: list[Cell]
    code: str = ""  # the cells that run, as one module
    written: dict[str, str] = field(default_factory=dict)  # by %%writefile, by the path it names
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def read_notebook(name: str, data: bytes, expected: Expected) -> Notebook:
    try:
        notebook = Notebook(read_cells(data))
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise Refused(f"{name} is not a notebook that can be read ({error}).") from error
    if sum(len(cell.text) for cell in notebook.cells if cell.is_code) > MAX_FILE:
        raise Refused(f"{name} holds more code than the limit of {MAX_FILE // MB} MB.")
    cells = {  # the Python that each runs, by its number
        number: _python(number, cell.text, notebook.written)
        for number, cell in enumerate(notebook.cells, 1)
        if cell.is_code
    }
    if len(notebook.written) > MAX_WRITTEN:
        raise Refused(f"{name} writes more files than the limit of {MAX_WRITTEN}.")
    _add_markdown_answers(name, notebook, cells, expected.names)
    _blank_stubs(cells, expected.names)
    defined = defined_in("\n".join(cells.values()))
    # Import cells run first, wherever they are. The given imports run even if they were deleted.
    order = sorted(cells, key=lambda number: (not _can_go_first(cells[number], defined), number))
    code = "".join(f"# %% cell {n}\n{cells[n]}\n" for n in order if cells[n].strip())
    notebook.code = expected.imports + code
    return notebook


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
    name: str, notebook: Notebook, cells: dict[int, str], names: Names
) -> None:
    """One stray key press turns a code cell into Markdown. It runs if no code cell has its work."""
    code = "\n".join([*cells.values(), *notebook.written.values()])
    written_in_code = cache(lambda function: count_written(code, {function: names[function]}))
    holders = (
        (number, cell, function)
        for number, cell in enumerate(notebook.cells, 1)
        if not cell.is_code
        for function in sorted(defined_in(cell.text) & names.keys())
    )
    for number, cell, function in islice(holders, 10 * len(names)):
        text = re.sub(r"(?m)^```.*", "", cell.text)
        if count_written(text, {function: names[function]}) <= written_in_code(function):
            continue
        where = f"Cell {number} of {name} defines {function}, but is not a code cell"
        if cell.is_answer or STARTS_AS_CODE.match(text):
            cells[number] = without_magics(text)
            notebook.notes.append(f"{where}. It was run as one.")
        else:
            notebook.doubts.append(f"{where}, so it was not run.")


def _blank_stubs(cells: dict[int, str], names: Names) -> None:
    """A stub that was left behind must not replace the answer. All else stays as written."""
    places = defaultdict(list)
    for number, text in cells.items():
        for found in definitions(text, names):
            places[found[1]].append((number, found))
    unwanted = defaultdict(set)
    for copies in (copies[-20:] for copies in places.values() if len(copies) > 1):
        stubs = [count_stubs(found, names) for _, found in copies]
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
