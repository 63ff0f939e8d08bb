"""What the Gradescope bundle's run_autograder runs, as root, in /autograder."""

import sys
import time
from pathlib import Path

import msgspec

from autograder.course.settings import Limits, read_course
from autograder.engine.grader import Grader
from autograder.model.results import StudentResult
from autograder.platforms.gradescope.results import SECONDS, gradescope_results
from autograder.platforms.sources import one_submission

RESULTS = Path("results/results.json")
METADATA = Path("submission_metadata.json")


def main() -> int:
    deadline = time.monotonic() + SECONDS
    # Written first, so that it is what remains if anything at all goes wrong.
    RESULTS.write_bytes(msgspec.json.encode(gradescope_results(StudentResult("", "error"))))
    homework = Path("source/homework.txt").read_text(encoding="utf-8")
    course = read_course(Path("source/course.toml"), homework)
    with Grader(course, "user", private=[RESULTS, METADATA]) as grader:
        if course.limits.student_seconds == Limits().student_seconds:
            grader.deadline = deadline
        submission = one_submission(Path("submission"), grader.with_questions())
        grader.load()
        student = grader.grade(submission).result
    copies = submission.open().copies.values() if student.status == "graded" else []
    several_copies = any(len(listed) > 1 for listed in copies)
    orders = {check.gradescope.column: check.gradescope.order for check in grader.suite.checks}
    RESULTS.write_bytes(msgspec.json.encode(gradescope_results(student, several_copies, orders)))
    if student.status == "error":
        print(student.reason, file=sys.stderr)
    return int(student.status == "error")


if __name__ == "__main__":
    sys.exit(main())
