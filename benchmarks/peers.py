"""The same hidden checks, run the way that plain pytest and nbgrader run them.

Both import the student's code into the process that holds the tests. Neither is charged
for follow-through, hints, feedback pages or a sandbox.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from autograder.records.assignment import read_assignment
from autograder.records.settings import read_course

SHARED = """
import copy, functools, importlib.util, sys
from autograder.records import catalogue
from autograder.records.settings import read_course
from autograder.sandbox import plain
from autograder.suite import drivers as driver_module

class Direct:
    "Calls in this process. The checks expect their inputs kept, and built-in types back."
    def __init__(self, module, *first):
        self.module, self.first = module, first
    def __getattr__(self, name):
        function = functools.partial(getattr(self.module, name), *self.first)
        return lambda *args: plain.decode_untrusted(plain.encode(function(*copy.deepcopy(args))))
"""
# Imports are most of a peer's time, so it is timed both ways: with the data loaded as the lecture
# loads it, and from this project's CSV copy, which leaves it nothing to import but NumPy.
DATA = {
    "scikit-learn": """
def from_sklearn():
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split
    X, target = load_breast_cancer(return_X_y=True)
    y = 1 - 2 * target
    train, test, *labels = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    return *((each - train.mean(0)) / train.std(0) for each in (train, test)), *labels
catalogue.reference("course_data").load_breast_cancer = from_sklearn
""",
    "CSV": "",
}
CONFTEST = f"""{SHARED}
import pytest

@functools.cache
def load(part):
    spec = importlib.util.spec_from_file_location("student_" + part, part + ".py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

course = pytest.fixture(scope="session")(lambda: read_course())
part = pytest.fixture(lambda request: request.module.__name__.removeprefix("test_"))
reference = pytest.fixture(lambda part: catalogue.reference(part))
student = pytest.fixture(lambda part: Direct(load(part)))
drivers = pytest.fixture(lambda part: Direct(driver_module, load(part)))
"""
NOTEBOOK_SETUP = f"""{SHARED}
import inspect, warnings
warnings.simplefilter("ignore")  # nbgrader gives 0 for anything on stderr
COURSE, STUDENT = read_course(), sys.modules["__main__"]

def run_checks(part, question):
    given = dict(student=Direct(STUDENT), drivers=Direct(driver_module, STUDENT), course=COURSE)
    given["reference"] = catalogue.reference(part)
    for test in vars(importlib.import_module("autograder.suite.test_" + part)).values():
        marks = {{m.name: m.args for m in getattr(test, "pytestmark", [])}}
        if inspect.isfunction(test) and question in marks:
            name, values = marks.get("parametrize", ("", [None]))
            for given[name] in values:
                test(**{{k: given[k] for k in inspect.signature(test).parameters}})
"""
# Without plugins, which this environment has and a plain one would not.
PYTEST = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "--tb=line"]
CORES = len(os.sched_getaffinity(0))


def pytest_command(folder: Path, setup: str) -> list[str]:
    """Run it in a submission's folder."""
    folder.mkdir(exist_ok=True)
    for path in read_assignment().grading.glob("test_*.py"):
        shutil.copy(path, folder)
    (folder / "conftest.py").write_text(CONFTEST + setup)
    markers = "".join(f"\n  {question.id}" for question in read_course().questions)
    (folder / "pytest.ini").write_text(f"[pytest]\nmarkers ={markers}\n")
    return [*PYTEST, "-p", "no:cacheprovider", str(folder)]


def with_pytest(students: list[Path], folder: Path, setup: str) -> tuple[float, set[str]]:
    """Seconds for them all, and who passed every check."""
    command = pytest_command(folder, setup)

    def passes(student: Path) -> bool:
        return subprocess.run(command, cwd=student, capture_output=True).returncode == 0

    passes(students[0])  # pytest caches its rewritten tests
    began = perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(passes, students))
    return perf_counter() - began, {s.name for s, ok in zip(students, passed, strict=True) if ok}


def with_nbgrader(students: list[Path], folder: Path, setup: str) -> tuple[float, set[str]]:
    """Likewise. `autograde` uses one core, so each core gets a course and a share of the class."""
    courses = [folder / str(core) for core in range(CORES)]
    for core, course in enumerate(courses):
        _write_notebook(students[0], course / "source" / "hw", setup)
        _nbgrader(course, "generate_assignment")
        for student in students[core::CORES]:
            _write_notebook(student, course / "submitted" / student.name / "hw", setup)
    began = perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda course: _nbgrader(course, "autograde"), courses))
    seconds = perf_counter() - began
    graded = folder.glob("*/autograded/*/hw/hw.ipynb")
    return seconds, {p.parts[-3] for p in graded if b'"output_type": "error"' not in p.read_bytes()}


def _nbgrader(course: Path, command: str) -> None:
    arguments = [sys.executable, "-m", "nbgrader", command, "hw"]
    subprocess.run(arguments, cwd=course, capture_output=True, check=True)


def _write_notebook(student: Path, folder: Path, setup: str) -> None:
    course = read_course()
    cells = [_cell("setup", NOTEBOOK_SETUP + setup, locked=True)]
    for part in course.parts:
        source = (student / f"{part}.py").read_text().partition("if __name__ ==")[0]
        source = source.replace("from decision_tree import", "from __main__ import")
        cells.append(_cell(part, source, solution=True))
    for question in course.questions:
        source = f"run_checks({question.part!r}, {question.id!r})"
        cells.append(_cell(question.id, source, grade=True, locked=True, points=question.points))
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    folder.mkdir(parents=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "hw.ipynb")


def _cell(name: str, source: str, **kind: object) -> object:
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    return new_code_cell(source, metadata={"nbgrader": plain | kind | {"grade_id": name}})
