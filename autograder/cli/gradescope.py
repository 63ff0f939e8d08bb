"""What the Gradescope bundle's run_autograder runs, as root, in /autograder."""

import sys
from pathlib import Path

import msgspec

from autograder.course.settings import read_course
from autograder.engine.run import grade_all, with_questions
from autograder.model.results import StudentResult
from autograder.platforms.gradescope.results import gradescope_results
from autograder.platforms.sources import one_submission

RESULTS = Path("results/results.json")


def main() -> int:
    # Written first, so that it is what remains if anything at all goes wrong.
    RESULTS.write_bytes(msgspec.json.encode(gradescope_results(StudentResult("", "error"))))
    homework = Path("source/homework.txt").read_text(encoding="utf-8")
    course = with_questions(read_course(Path("source/course.toml"), homework))
    submission = one_submission(Path("submission"), course)
    private = [RESULTS, Path("submission_metadata.json")]
    ((student, _),) = grade_all([submission], course, jobs=1, confinement="user", private=private)
    copies = submission.open().copies.values() if student.status == "graded" else []
    several = any(len(each) > 1 for each in copies)
    RESULTS.write_bytes(msgspec.json.encode(gradescope_results(student, several)))
    if student.status == "error":
        print(student.reason, file=sys.stderr)
    return int(student.status == "error")


if __name__ == "__main__":
    sys.exit(main())
