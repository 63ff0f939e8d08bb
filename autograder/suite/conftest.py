"""The fixtures that every check can ask for.

Under plain pytest, `student` is the reference, which is how a TA tries a new check. The grader
sets each check's fixtures up once, then reruns its body with `student` and `drivers` swapped for
stand-ins that call into the sandbox. So a fixture must not use `student`, nor a check change one.
"""

from functools import partial
from types import ModuleType, SimpleNamespace

import pytest

from autograder.course import catalogue
from autograder.course.questions import all_parts
from autograder.course.settings import Course, read_course
from autograder.suite import drivers as driver_module

PART_OF = {q.id: name for name, part in all_parts().items() for q in part.questions}


def pytest_configure(config: pytest.Config) -> None:
    for question in PART_OF:
        config.addinivalue_line("markers", f"{question}: a check of this question")


@pytest.fixture(scope="session")
def course(request: pytest.FixtureRequest) -> Course:
    grader = request.config.pluginmanager.get_plugin("grader")
    return grader.course if grader else read_course()


@pytest.fixture
def reference(request: pytest.FixtureRequest) -> ModuleType:
    """The solution's module, for the question that the check is marked with."""
    (part,) = {PART_OF[mark.name] for mark in request.node.iter_markers() if mark.name in PART_OF}
    return catalogue.reference(part)


@pytest.fixture
def student(reference: ModuleType) -> ModuleType:
    """The student's module, for that same question."""
    return reference


@pytest.fixture
def drivers(student: ModuleType) -> SimpleNamespace:
    """The functions of drivers.py, each with the student's module as its first argument."""
    functions = {name: f for name, f in vars(driver_module).items() if callable(f)}
    return SimpleNamespace(**{name: partial(f, student) for name, f in functions.items()})
