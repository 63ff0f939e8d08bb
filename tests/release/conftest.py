import pytest

from autograder.records.questions import all_parts
from autograder.records.settings import Course
from autograder.release.build import build
from autograder.release.stubs import read_solution


@pytest.fixture(scope="session")
def solutions():
    return {part: read_solution(part) for part in all_parts()}


@pytest.fixture(scope="session")
def files(solutions):
    return build(Course(), solutions)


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
