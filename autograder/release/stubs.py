"""Turns a solution module into the module that students receive."""

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.preprocessors import ClearSolutions

from autograder.records.errors import GraderError, UsageError
from autograder.records.paths import SOLUTIONS
from autograder.records.questions import all_parts

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
# Whatever nbgrader would take for a marker, and whatever a person may have meant as one.
LIKE_A_MARKER = re.compile(r"(BEGIN|END) SOLUTION|(?i:#\W*(begin|end)[ _-]*sol)")


@dataclass(frozen=True)
class Solution:
    text: str
    answers: dict[str, list[str]]  # the lines between the markers, by the function's dotted name


def read_solution(part: str) -> Solution:
    """Refuses a module in which the markers are not exactly around each question's body."""
    path = SOLUTIONS / f"{part}.py"
    try:
        text = path.read_text(encoding="utf-8-sig")
        functions = dict(_functions(ast.parse(text)))
    except SyntaxError as error:
        raise _fault(part, error.lineno or 1, error.msg) from error
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{path}: {error}") from error
    lines = text.split("\n")
    regions = dict(_regions(part, lines))
    answers = {}
    for name in [q.function for q in all_parts()[part].questions if q.function]:
        if name not in functions:
            raise _fault(part, 1, f"questions.toml names {name}, which is not defined here")
        begin, end = _region_of(functions[name], part, lines, regions)
        answers[name] = lines[begin : end - 1]
        del regions[begin]
    if regions:
        raise _fault(part, min(regions), "these markers are in no function of questions.toml")
    return Solution(text, answers)


def stub(text: str) -> str:
    """The module without its answers, nor the imports that only they need."""
    notebook = new_notebook(cells=[new_code_cell(text)])
    notebook, _ = ClearSolutions(enforce_metadata=False).preprocess(notebook, {})
    pruned = _ruff(notebook.cells[0].source, "check", "--select=F401", "--fix-only")
    return _ruff(pruned, "format", "--line-length=100")


def _fault(part: str, line: int, problem: str) -> UsageError:
    return UsageError(f"solutions/{part}.py, line {line}: {problem}")


def _functions(tree: ast.Module | ast.ClassDef) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{name}", method) for name, method in _functions(node))


def _regions(part: str, lines: list[str]) -> Iterator[tuple[int, int]]:
    """The line numbers of each pair of markers."""
    begin = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line == BEGIN and begin:
            raise _fault(part, begin, f"this marker is not closed before line {number}")
        if line == END and not begin:
            raise _fault(part, number, f"this marker has no {BEGIN} before it")
        if line == BEGIN:
            begin = number
        elif line == END:
            yield begin, number
            begin = 0
        elif LIKE_A_MARKER.search(line) or get_close_matches(line.upper(), (BEGIN, END), 1, 0.8):
            raise _fault(part, number, f"a marker is a line that is exactly {BEGIN} or {END}")
    if begin:
        raise _fault(part, begin, f"this marker has no {END} after it")


def _region_of(
    function: ast.FunctionDef, part: str, lines: list[str], regions: dict[int, int]
) -> tuple[int, int]:
    name, last = function.name, function.end_lineno or 0
    if not ast.get_docstring(function):
        raise _fault(part, function.lineno, f"{name} needs a docstring, which is its specification")
    first = (function.body[0].end_lineno or 0) + 1
    begin = min((number for number in regions if first <= number <= last), default=0)
    if not begin:
        raise _fault(part, first, f"the body of {name} needs {BEGIN} and {END} around it")
    if not lines[begin - 1].startswith(" " * function.body[0].col_offset + "#"):
        raise _fault(part, begin, "indent this marker like the docstring above it")
    # Comments after the last statement belong to the function too, though not to its syntax tree.
    while last < len(lines) and not lines[last][: function.col_offset + 1].strip():
        last += 1
    for number in (*range(first, begin), *range(regions[begin] + 1, last + 1)):
        if lines[number - 1].strip():
            raise _fault(part, number, f"this line of {name} is outside the markers, so would ship")
    return begin, regions[begin]


def _ruff(text: str, *arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "ruff", *arguments, "--isolated", "--no-cache", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        raise GraderError(f"ruff failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode()
