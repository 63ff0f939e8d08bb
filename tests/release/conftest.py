import shutil

import pytest

from autograder.release.answers import read_solutions
from tests import small_assignment


@pytest.fixture(scope="session")
def solutions():
    return read_solutions(small_assignment.COURSE.assignment)


@pytest.fixture
def small(tmp_path):
    """A scratch copy of the small assignment."""
    return shutil.copytree(small_assignment.FOLDER, tmp_path / "hw")


@pytest.fixture(scope="session")
def edit():
    def replace(path, old, new):
        """Replaces the first `old`, and returns the number of the line where it began."""
        before, found, after = path.read_text(encoding="utf-8").partition(old)
        assert found
        path.write_text(before + new + after, encoding="utf-8")
        return before.count("\n") + 1

    return replace


@pytest.fixture(autouse=True)
def no_git_settings(tmp_path, monkeypatch):
    """The release itself finds no identity, and `git config --global` touches nobody's file."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
