"""Writes an nbgrader course folder, whose one notebook is the handout, the modules and the plots.

read/notebook.py knows the shape of the check, mark and plot cells, in order to pass them over.
"""

import ast
import json
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from autograder.records.errors import UsageError
from autograder.records.questions import all_parts
from autograder.records.settings import Course
from autograder.release.build import HANDOUT, KERNEL, as_json, part_of
from autograder.release.checks import has_heading
from autograder.release.folders import Files, write_folder
from autograder.release.nbgrader_marks import SETTINGS
from autograder.release.nbgrader_steps import NAME, SOURCE
from autograder.release.stubs import BEGIN, Solution

Cell = dict[str, Any]

CONFIGURE = "from autograder.release.nbgrader_steps import configure"
CONFIG = f"{CONFIGURE}\n\nconfigure(get_config())\n"
REPOSITORY_ONLY = [".*", "*.ipynb", HANDOUT, "pytest.ini", "tests/test_*", "tests/conftest.py"]
GIVEN = ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign
TOOLS = '''\
"""Given code: what the notebook's check and plot cells use."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent / "tests"))

import __main__ as my_code
import plots
from checks import check

__all__ = ["check", "my_code", "plots"]
'''
INTRODUCTION = """\
Write each answer in place of `# YOUR CODE HERE` and `raise NotImplementedError()`. Its docstring
is its whole specification. Run the cell, then the check below it, which tries the public examples.
**Hidden tests remain**: they decide your mark, on other inputs. Save before you submit.

The notebook needs the packages in `requirements.txt`. Run this cell first."""
MARK = """\
# The hidden tests of {id} go here when your work is marked.
### BEGIN HIDDEN TESTS
from autograder.release.nbgrader_marks import mark
mark("{id}")
### END HIDDEN TESTS"""


def write_course(
    files: Files, solutions: dict[str, Solution], course: Course, settings: Path, folder: Path
) -> Path:
    config = folder / "nbgrader_config.py"
    configured = config.exists() and CONFIGURE.encode() in config.read_bytes()
    if not configured and folder.exists() and any(folder.iterdir()):
        raise UsageError(
            f"{folder} is not empty. To use an existing course, first end its {config.name} with:"
            f"\n{CONFIG}"
        )
    left_out = [*REPOSITORY_ONLY, *(f"{part}.py" for part in course.parts)]
    given = {n: data for n, data in files.items() if not any(fnmatch(n, p) for p in left_out)}
    cells = [c | {"id": f"cell-{n}"} for n, c in enumerate(_cells(files, solutions, course))]
    notebook = {"cells": cells, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5}
    given |= {f"{NAME}.ipynb": as_json(notebook), "notebook_tools.py": TOOLS.encode()}
    top = {SETTINGS: settings.read_bytes()} | ({} if configured else {config.name: CONFIG.encode()})
    write_folder(folder, top)
    write_folder(folder / SOURCE, given)
    return folder / SOURCE / f"{NAME}.ipynb"


def _cells(files: Files, solutions: dict[str, Solution], course: Course) -> Iterator[Cell]:
    title, *sections = re.split(r"(?m)^(?=## )", files[HANDOUT].decode())
    walkthrough = json.loads(files["walkthrough.ipynb"])["cells"]
    yield _markdown(f"{title.splitlines()[0]}\n\n{INTRODUCTION}")
    yield _code("from notebook_tools import check, my_code, plots", "tools", locked=True)
    for part in course.parts:
        questions = all_parts()[part].questions
        section = "".join(s for s in sections if any(has_heading(s, q) for q in questions))
        opening, *passages = re.split(r"(?m)^(?=#+ .*`\w+`)", section)
        imports, answers, given = _pieces(part, solutions[part], files[f"{part}.py"].decode())
        yield _markdown(opening)
        if imports:
            yield _code(imports)
        for question in questions:
            yield _markdown("".join(each for each in passages if has_heading(each, question)))
            if answer := answers.pop(question.function.partition(".")[0], None):
                yield _code(answer, f"answer-{question.id}", solution=True)
            # Two cells, since a failing public check would take away the partial credit.
            yield _code(f'check("{question.id}", my_code)', f"check-{question.id}", points=0)
            yield _code(MARK.format(id=question.id), question.id, points=question.points)
        if given:
            yield _markdown("### Given code\n\nRun this as it is: the plots below use it.")
            yield _code(given)
        yield from _plots([cell for cell in walkthrough if part_of(cell) == part])
    yield from (_markdown(each) for each in sections if each.startswith("## How it is marked"))


def _pieces(part: str, solution: Solution, stub: str) -> tuple[str, dict[str, str], str]:
    """The module's imports, each definition that holds an answer, and the rest of the code."""
    lines, nodes = solution.text.split("\n"), ast.parse(solution.text).body
    starts = [min(n.lineno for n in (node, *getattr(node, "decorator_list", []))) for node in nodes]
    shipped = [ast.unparse(node) for node in ast.parse(stub).body if _is_import(node)]
    needed = [ast.unparse(node) for node in nodes if _is_import(node)]
    # An import that only the answers need goes between the markers, and is stripped with them.
    private = "".join(f"\n\\1{each}" for each in needed if each not in shipped)
    answers, given = {}, []
    for node, start, end in zip(nodes, starts, [*starts[1:], len(lines) + 1], strict=True):
        text, name = "\n".join(lines[start - 1 : end - 1]).strip(), getattr(node, "name", "")
        if BEGIN in text:
            answers[name] = re.sub(rf"( *){BEGIN}", rf"\g<0>{private}", text)
        elif name != "main" and isinstance(node, GIVEN):
            given.append(text)
    return "\n".join(shipped), answers, "\n\n\n".join(given)


def _is_import(node: ast.stmt) -> bool:
    """Not counting imports from another part, since in a notebook they share one namespace."""
    if isinstance(node, ast.ImportFrom):
        return node.module not in all_parts()
    return isinstance(node, ast.Import)


def _plots(cells: list[Cell]) -> Iterator[Cell]:
    for cell in cells:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown" and not text.startswith("## "):
            yield _markdown(text)
        elif text.startswith("plots."):
            yield _code(re.sub(rf"\b({'|'.join(all_parts())})\b", "my_code", text))


def _markdown(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.strip()}


def _code(text: str, name: str = "", **role: float) -> Cell:
    flags = {"grade": "points" in role, "locked": "points" in role, "solution": False}
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": name} | flags | role} if name else {}
    blank: Cell = {"execution_count": None, "outputs": []}
    return {"cell_type": "code", "metadata": metadata, "source": text} | blank
