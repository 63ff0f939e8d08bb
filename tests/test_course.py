"""What the staff's own edits may and may not turn red."""

import shutil
import subprocess
import sys

from autograder.records.settings import Course
from tests.checkout import REPOSITORY

TOTAL = 100


def test_what_the_assignment_totals():
    total = Course().max_score
    assert total == TOTAL, f"If you meant to change the points, set TOTAL = {total:g} in {__file__}"


def test_the_tests_do_not_see_an_instructors_settings(checkout, autograder):
    (checkout / "course.toml").write_text('parts = ["perceptron"]')
    assert autograder("release", cwd=checkout).returncode == 0
    shutil.copytree(REPOSITORY / "tests", checkout / "tests")
    # This one grades other parts by the command, and needs their stubs in assignment/.
    test = "tests/release/test_notebook_reading.py"
    command = [sys.executable, "-m", "pytest", test, "-k", "broken_cell or imports_work"]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout + done.stderr
    assert not (checkout / "assignment" / "pac.py").exists()
