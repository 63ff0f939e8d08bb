"""What the notebook edition's hidden cells call. It hands the submission to `autograder grade`."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

import msgspec

from autograder.model.errors import GraderError
from autograder.model.results import Results, StudentResult
from autograder.release.staff_copy import SETTINGS

# It lies beside the notebook, and tells our assignments from the course's others.
TOOLS = "notebook_tools.py"
SUBMISSION = "AUTOGRADER_SUBMISSION"  # names the folder to grade, if it is not the current one


def mark(question: str, homework: str = "") -> float:
    """Print the feedback and return the score, which as a cell's last value is its credit."""
    result = _result(homework).questions[question]
    _show(f"{question}: {result.score:g} of {result.max_score:g}", *result.messages)
    return float(result.score)


@cache
def _result(homework: str) -> StudentResult:
    # From the parents only: the current folder may be the student's, with a course.toml of theirs.
    settings = next((p / SETTINGS for p in Path.cwd().parents if (p / SETTINGS).exists()), None)
    if settings is None:
        raise GraderError(f"the course folder has no {SETTINGS}")
    with TemporaryDirectory() as out:
        command = [sys.executable, "-P", "-m", "autograder", "grade"]
        command += [os.environ.get(SUBMISSION, "."), "--out", out, "--course", str(settings)]
        command += ["--homework", homework] if homework else []
        command += [] if sys.platform == "linux" else ["--no-sandbox"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise GraderError(f"there is no mark, because the grader failed: {done.stderr}")
        results = msgspec.json.decode(Path(out, "results.json").read_bytes(), type=Results)
    (student,) = results.students
    if student.status != "graded":
        raise GraderError(f"there is no mark: {student.reason}")
    _show(*student.notes, "")
    return student


def _show(*paragraphs: str) -> None:
    """Print wrapped text, since nbgrader's feedback page does not wrap a long line."""
    for line in "\n\n".join(paragraphs).splitlines():
        print(fill(line, 90))
