"""The same hidden checks, run the way that plain pytest and nbgrader run them, at their leanest.

Both import the student's code into the process that holds the tests. Neither is charged for
follow-through, hints, feedback pages or a sandbox, and neither imports any library but NumPy.
"""

import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter

from autograder.course.assignment import BUNDLED
from autograder.course.questions import Question
from autograder.course.reference import reference_module
from autograder.course.settings import Course, read_course

NOTEBOOK_SETUP = f"""
import sys, warnings
warnings.simplefilter("ignore")  # nbgrader gives 0 for anything on stderr
sys.path.append({str(BUNDLED)!r})
from benchmarks.peers import checks_in, read_course
COURSE = read_course()

def run_checks(number):
    for check in checks_in(COURSE, COURSE.questions[number], sys.modules["__main__"]):
        check()
"""
CORES = len(os.sched_getaffinity(0))


def checks_in(course: Course, question: Question, student: object) -> Iterator[Callable[[], None]]:
    """Yield one question's hidden checks, as plain functions."""
    assignment = course.assignment
    if str(assignment.grading) not in sys.path:
        sys.path += [str(assignment.grading), str(assignment.solutions)]
    reference = reference_module(assignment.solutions, question.part)
    given = {"student": student, "reference": reference, "course": course}
    for test in vars(import_module(f"test_{question.part}")).values():
        marks = {mark.name: mark.args for mark in getattr(test, "pytestmark", [])}
        if inspect.isfunction(test) and question.id in marks:
            name, values = marks.get("parametrize", ("", [None]))
            for value in values:
                known = given | {name: value}
                yield partial(test, *(known[each] for each in inspect.signature(test).parameters))


def pytest_command(root: Path = BUNDLED) -> list[str]:
    """Return a command for a submission's folder, with no plugin that the suite can spare."""
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "--tb=line"]
    command += ["-pno:cacheprovider", "-c", os.devnull, f"--rootdir={root / 'grading'}"]
    fixtures = ["-p", "autograder.testing.plugin", "--unconfined-student=."]
    return [*command, *(fixtures if root == BUNDLED else []), str(root / "grading")]


def with_pytest(students: list[Path], root: Path = BUNDLED) -> tuple[float, set[str]]:
    """Return the seconds for them all, and who passed every check."""

    def passes(student: Path) -> bool:
        return not subprocess.run(pytest_command(root), cwd=student, capture_output=True).returncode

    passes(students[0])  # pytest caches its rewritten tests
    began = perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(passes, students))
    return perf_counter() - began, {s.name for s, ok in zip(students, passed, strict=True) if ok}


def with_nbgrader(students: list[Path], folder: Path) -> tuple[float, set[str]]:
    """Return the same for nbgrader. It uses one core, so each gets a share of the class."""
    courses = [folder / str(core) for core in range(CORES)]
    for core, course in enumerate(courses):
        _write_notebook(students[0], course / "source" / "hw")
        _nbgrader(course, "generate_assignment")
        for student in students[core::CORES]:
            _write_notebook(student, course / "submitted" / student.name / "hw")
    began = perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda course: _nbgrader(course, "autograde"), courses))
    seconds = perf_counter() - began
    graded = folder.glob("*/autograded/*/hw/hw.ipynb")
    return seconds, {p.parts[-3] for p in graded if b'"output_type": "error"' not in p.read_bytes()}


def _nbgrader(course: Path, command: str) -> None:
    arguments = [sys.executable, "-m", "nbgrader", command, "hw"]
    subprocess.run(arguments, cwd=course, capture_output=True, check=True)


def _write_notebook(student: Path, folder: Path) -> None:
    import nbformat

    course = read_course()
    cells = [_cell("setup", NOTEBOOK_SETUP, locked=True)]
    for part in course.parts:
        source = (student / f"{part}.py").read_text().partition("if __name__ ==")[0]
        source = source.replace("from decision_tree import", "from __main__ import")
        cells.append(_cell(part, source, solution=True))
    for number, question in enumerate(course.questions):
        source = f"run_checks({number})"
        cells.append(_cell(question.id, source, grade=True, locked=True, points=question.points))
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    folder.mkdir(parents=True)
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "hw.ipynb"
    )


def _cell(name: str, source: str, **kind: object) -> object:
    from nbformat.v4 import new_code_cell  # here, since each peer's kernel imports this file

    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    return new_code_cell(source, metadata={"nbgrader": plain | kind | {"grade_id": name}})
