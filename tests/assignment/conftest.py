import shutil
import subprocess
import sys

import pytest

from autograder.course.questions import read_toml
from autograder.course.settings import Course
from autograder.release.build import build
from autograder.release.folders import read_folder
from tests.helpers import write
from tests.marks import BUNDLED

SOLUTIONS = BUNDLED.solutions
sys.path.append(str(SOLUTIONS))


@pytest.fixture(scope="session")
def slides():
    return read_toml(BUNDLED.data / "slides.toml", dict)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Writes the students' folder for a course with these settings."""

    def run(**settings):
        folder = tmp_path_factory.mktemp("released")
        return write(folder, build(Course(**settings)))

    return run


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A copy of assignment/, which `make test` has checked against solutions/."""
    return write(tmp_path_factory.mktemp("released"), read_folder(BUNDLED.released))


@pytest.fixture
def stubs(released, tmp_path):
    """A student's fresh clone."""
    return shutil.copytree(released, tmp_path / "a clone")


@pytest.fixture
def solved(stubs):
    """That clone with every answer in it."""
    for part in Course().parts:
        shutil.copy(SOLUTIONS / f"{part}.py", stubs)
    return stubs


@pytest.fixture(scope="session")
def python():
    def run(folder, *arguments, typed=""):
        command = [sys.executable, "-B", "-X", "utf8", *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", input=typed, timeout=120
        )

    return run
