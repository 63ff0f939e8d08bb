"""The staff's own edits to course.toml must turn no test red."""

import shutil
import subprocess
import sys

from tests.checkout import REPOSITORY

PROBE = """
from autograder.course.settings import read_course


def test_probe():
    course = read_course()
    assert "pac" in course.parts
    assert (course.assignment.released / "pac.py").exists()
"""


def test_the_tests_do_not_see_an_instructors_settings(checkout):
    (checkout / "course.toml").write_text('parts = ["perceptron"]')
    (checkout / "assignment" / "pac.py").unlink()
    shutil.rmtree(checkout / "grading" / "mistakes")  # a release would try every one of them
    shutil.copytree(REPOSITORY / "tests", checkout / "tests")
    (checkout / "tests" / "test_probe.py").write_text(PROBE)
    plugin = "-p", "autograder.testing.plugin"  # as an installed package has it
    command = [sys.executable, "-m", "pytest", *plugin, "tests/test_probe.py"]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    assert not (checkout / "assignment" / "pac.py").exists()
