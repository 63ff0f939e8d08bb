import json
import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.helpers import write_submissions

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def autograder():
    """Runs the real command, and returns the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "autograder", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def grade(autograder, tmp_path_factory):
    """Grades {id: {file name: text}} as a class with the real command. Gives results by id."""

    def run(submissions, *arguments, course=None, **options):
        folder = tmp_path_factory.mktemp("graded")
        write_submissions(folder / "class", submissions)
        if course is not None:
            (folder / "course.toml").write_text(course)
            arguments += ("--course", folder / "course.toml")
        done = autograder("grade", folder / "class", "--out", folder / "out", *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        students = json.loads((folder / "out" / "results.json").read_bytes())["students"]
        return {student["id"]: student for student in students}

    return run
