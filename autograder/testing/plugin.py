"""The pytest plugin: the fixtures and markers of a hidden suite, under the grader or without it.

Under plain pytest the student is the reference, which is how a TA tries a new test.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from autograder.course.settings import Course

COURSE = pytest.StashKey["Course"]()
MARKERS = (
    "weight(share): this test's share of its question's points, where the usual share is 1",
    "pure: its verdict depends on the student's answers alone, so equal answers may share one",
    "same_process: it runs beside the student's code, which could read it or fake its verdict",
    "visibility(when): on Gradescope: visible, after_due_date, after_published or hidden",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("autograder").addoption(
        "--unconfined-student",
        metavar="DIR",
        type=Path,
        help="test this student's files in place of the solutions, with all your own rights",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if COURSE in early_config.stash or not (root := _assignment_among(early_config)):
        return
    from autograder.course.assignment import read_assignment
    from autograder.course.settings import Course, read_course

    assignment = read_assignment(root)
    course = Course(assignment=assignment, parts=assignment.required_parts)
    if (root / "course.toml").exists():
        course = read_course(root / "course.toml", whole_term=True)
    early_config.stash[COURSE] = course
    folders = [assignment.solutions, assignment.grading]
    if student := options.unconfined_student:
        folders.insert(0, student.resolve())
        sys.meta_path.insert(0, _GivenModules(assignment.solutions, list(assignment.parts)))
        for part in assignment.parts:  # or the solution would pass for a part that is missing
            if not any(student.glob(f"{part}.py")) and not (student / part).is_dir():
                sys.modules[part] = ModuleType(part)
    sys.path[:0] = map(str, folders)


class _GivenModules(NamedTuple):
    """As under the grader, the tests use the staff's copy of whatever is not handed in."""

    solutions: Path
    parts: list[str]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_given = name not in self.parts and (self.solutions / f"{name}.py").exists()
        return PathFinder.find_spec(name, [str(self.solutions)]) if is_given else None


def _assignment_among(config: pytest.Config) -> Path | None:
    """The assignment whose grading/ folder pytest was asked to run, if it was."""
    here = config.invocation_params.dir
    named = [name.partition("::")[0] for name in config.known_args_namespace.file_or_dir]
    for name in named or ([] if config.getini("testpaths") else [".", "grading"]):
        path: Path = (here / name).resolve()
        for folder in (path, *path.parents):
            if folder.name == "grading" and folder.with_name("solutions").is_dir():
                return folder.parent
    return None


def pytest_configure(config: pytest.Config) -> None:
    if course := config.stash.get(COURSE, None):
        questions = course.assignment.questions if course.assignment.declared else []
        for line in (*MARKERS, *(f"{each.id}: a test of this question" for each in questions)):
            config.addinivalue_line("markers", line)


@pytest.fixture(scope="session")
def course(request: pytest.FixtureRequest) -> "Course":
    """The settings in course.toml, with the assignment's own among them."""
    return request.config.stash[COURSE]


def parts_of(item: pytest.Item) -> list[str]:
    """List the parts that a test may be about: that of its question, or else them all."""
    assignment = item.config.stash[COURSE].assignment
    marks = {mark.name for mark in item.iter_markers()}
    marked = {question.part for question in assignment.questions if question.id in marks}
    return sorted(marked) or list(assignment.parts)


def _part(request: pytest.FixtureRequest) -> str:
    parts = parts_of(request.node)
    if len(parts) != 1:
        pytest.fail("it is not clear which module this is about: import it by name", pytrace=False)
    return parts[0]


@pytest.fixture
def student(request: pytest.FixtureRequest) -> ModuleType:
    """The student's module, for the question that the test is marked with."""
    return import_module(_part(request))


@pytest.fixture
def reference(request: pytest.FixtureRequest) -> ModuleType:
    """The solution's module, for that same question."""
    from autograder.course.reference import reference_module

    return reference_module(request.config.stash[COURSE].assignment.solutions, _part(request))
