"""The fixtures that every check can ask for."""

from types import ModuleType

import pytest

from autograder.records import catalogue
from autograder.records.settings import Course


@pytest.fixture(scope="session")
def course(request: pytest.FixtureRequest) -> Course:
    found: Course = request.config.pluginmanager.getplugin("grader").course  # type: ignore[union-attr]
    return found


@pytest.fixture
def reference(request: pytest.FixtureRequest, course: Course) -> ModuleType:
    """The solution's module, for the question that the check is marked with."""
    marks = {mark.name for mark in request.node.iter_markers()}
    (part,) = {each.part for each in course.assignment.questions if each.id in marks}
    return catalogue.reference(course.assignment, part)


@pytest.fixture
def student(reference: ModuleType) -> ModuleType:
    """The student's module, for that same question."""
    return reference


@pytest.fixture
def drivers() -> None:
    """The functions of drivers.py, each with the student's module as its first argument."""
