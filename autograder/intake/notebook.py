"""Turns a notebook into a module, with no kernel.

In the module, each cell starts with `# %% cell N` and keeps its own lines.
"""

import re
from dataclasses import dataclass, field
from itertools import islice
from textwrap import dedent

from autograder import source
from autograder.formats.ipynb import Cell, read_cells
from autograder.intake.expected import Expected, Module
from autograder.intake.limits import MAX_FILE, MAX_WRITTEN, MB
from autograder.model.errors import Refused
from autograder.model.flags import Flag, flag
from autograder.model.submission import CELL

MAX_RESCANS = 20  # of one cell, for magics that leave a bracket or a string open
# What the notebook edition writes to check, plot and mark: none of it is the student's.
EDITION = re.compile(
    r"""(?mx)^(?: from[ ](?:notebook_tools|autograder\.)
    | (?:check|\w++\.\w++)\((?=.*\bmy_(?:code|module)\b) | mark\(".*"\)$ ).*"""
)
MAGIC = re.compile(r"(?m)^[ \t]*+(?:(?:[\w.]++ *+= *+)?(?:%[A-Za-z]|!(?!=)|\?)|[\w.]++\?++ *+$)")
CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
WRITEFILE = re.compile(r"""\s*+(-a\s++|--append\s++)?["']?(.+?)["']?(\s-a|\s--append)?""")
STARTS_AS_CODE = re.compile(r"(?:\s|#.*+)*+(?:def |class |import |from |@)")


@dataclass
class Notebook:
    cells: list[Cell]
    code: str = ""  # the cells that run, as one module
    written: dict[str, str] = field(default_factory=dict)  # by %%writefile, by the path it names
    notes: list[str] = field(default_factory=list)
    doubts: list[Flag] = field(default_factory=list)


def read_notebook(name: str, data: bytes, expected: Expected) -> Notebook:
    """Read a notebook, with its code as one module, or raise Refused."""
    try:
        notebook = Notebook(read_cells(data))
    except ValueError as error:
        raise Refused(f"{name} is not a notebook that can be read ({error}).") from error
    if sum(len(cell.text) for cell in notebook.cells if cell.is_code) > MAX_FILE:
        raise Refused(f"{name} holds more code than the limit of {MAX_FILE // MB} MB.")
    python = {  # what each cell runs, by its number
        number: _python(number, cell.text, notebook.written)
        for number, cell in enumerate(notebook.cells, 1)
        if cell.is_code
    }
    if len(notebook.written) > MAX_WRITTEN:
        raise Refused(f"{name} writes more files than the limit of {MAX_WRITTEN}.")
    for module in expected.modules.values():
        _add_markdown_answers(name, notebook, python, module)
    # The given imports run even if the student deleted them.
    notebook.code = expected.imports + _as_module(python)
    for module in expected.modules.values():
        notebook.code = _without_left_stubs(notebook.code, module)
    return notebook


def _python(number: int, text: str, written: dict[str, str]) -> str:
    """Return the Python that a cell runs. A file that it writes goes into `written`."""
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
    return EDITION.sub("", _without_magics(text))


def _without_magics(text: str) -> str:
    """Put `pass` in place of each magic and shell line, but keep what %time runs.

    IPython's own transformer does not suit. It drops and joins lines, so errors would be
    misplaced, and it turns `%time x = f()` into a string that only a live shell runs.
    """
    if not MAGIC.search(text):
        return text
    lines = text.split("\n")
    for _ in range(MAX_RESCANS):
        for line in source.logical_lines("\n".join(lines)):
            own = lines[line.first - 1]
            if not MAGIC.match(own):
                continue
            timed = re.match(r"([^%!?]*+)%time +(.*)", own)
            indent = own.removesuffix(own.lstrip())
            lines[line.first - 1] = timed[1] + timed[2] if timed else f"{indent}pass"
            if line.last > line.first:  # it hid the lines below it
                break
        else:
            break
    return "\n".join(lines)


def _add_markdown_answers(
    name: str, notebook: Notebook, python: dict[int, str], module: Module
) -> None:
    """Run a Markdown cell that holds an answer which no code cell has. One key turns a cell."""
    holders = (
        (number, cell)
        for number, cell in enumerate(notebook.cells, 1)
        if not cell.is_code and ("def " in cell.text or "class " in cell.text)
        if module.names_in(cell.text)
    )
    in_code = None
    for number, cell in islice(holders, 10 * len(module.names)):
        if in_code is None:
            in_code = module.most_written("\n".join([*python.values(), *notebook.written.values()]))
        text = re.sub(r"(?m)^```.*", "", cell.text)
        for function in sorted(module.most_written(text) - in_code):
            if cell.grading.solution or STARTS_AS_CODE.match(text):
                python[number] = _without_magics(text)
                notebook.notes.append(
                    f"Cell {number} of {name} defines {function}, but is not a code cell. "
                    "It was run as one."
                )
            else:
                doubt = flag("cell-not-run", cell=number, file=name, function=function)
                notebook.doubts.append(doubt)


def _as_module(python: dict[int, str]) -> str:
    """Join the cells. Those that only import go first, since students run them in any order."""
    defined = set(source.TOP_LEVEL_NAME.findall("\n" + "\n".join(python.values())))
    order = sorted(python, key=lambda number: (not _can_go_first(python[number], defined), number))
    return "".join(f"# %% cell {n}\n{python[n]}\n" for n in order if python[n].strip())


def _can_go_first(text: str, defined: set[str]) -> bool:
    """Say whether a cell only imports, and binds no name that the notebook defines too."""
    if "import" not in text or source.TOP_LEVEL_NAME.search("\n" + text):
        return False
    return all(
        line.code.split()[:1] in (["import"], ["from"], ["pass"])
        and defined.isdisjoint(re.findall(r"\w+", line.code))
        for line in source.logical_lines(text)
    )


def _without_left_stubs(code: str, module: Module) -> str:
    """Blank out each stub that stands beside its answer, so that it does not replace it."""
    names = [name for name in source.TOP_LEVEL_NAME.findall("\n" + code) if name in module.names]
    if len(names) == len(set(names)):  # as in most notebooks, which then need no parsing
        return code
    fullest = module.most_written(code)
    lines = code.split("\n")
    for definition, count in module.count_written(code).items():
        if count < fullest[definition.name]:
            for index in range(definition.first - 1, definition.last):
                if not CELL.fullmatch(lines[index]):
                    lines[index] = ""
    return "\n".join(lines)
