import shutil
import subprocess

import pytest

from autograder.course.paths import ROOT
from autograder.course.questions import all_parts
from autograder.course.settings import Course
from autograder.release.build import build
from autograder.release.stubs import read_solution


@pytest.fixture(scope="session")
def solutions():
    return {part: read_solution(part) for part in all_parts()}


@pytest.fixture(scope="session")
def files(solutions):
    return build(Course(), solutions)


@pytest.fixture
def checkout(tmp_path):
    """A scratch copy of the repository. The command, run in it, uses the copy."""
    copy = tmp_path / "staff"
    for name in ("autograder", "solutions", "data", "assignment"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns(".*_cache"))
    for name in ("course.toml", "requirements.txt"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="session")
def edit():
    def replace(path, old, new):
        """Replaces the first `old`, and returns the number of the line where it began."""
        before, found, after = path.read_text(encoding="utf-8").partition(old)
        assert found
        path.write_text(before + new + after, encoding="utf-8")
        return before.count("\n") + 1

    return replace


@pytest.fixture
def git(tmp_path, monkeypatch):
    """Runs git. It has no configuration, so the release itself finds no identity."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(folder, *arguments):
        identity = ["-c", "user.name=Sample TA", "-c", "user.email=ta@course.invalid"]
        command = ["git", "-C", folder, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    return run
