import pytest

from autograder.engine.sandbox.host import Sandbox
from tests.small_assignment import COURSE


@pytest.fixture(scope="module")
def sandbox():
    sandbox = Sandbox(COURSE.assignment, "landlock")
    yield sandbox
    sandbox.close()
