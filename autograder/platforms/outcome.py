"""What happened to one student's feedback in `publish`, or would happen."""

from typing import Literal, NamedTuple

from autograder.model.results import StudentResult


class Outcome(NamedTuple):
    id: str
    state: Literal["sent", "unchanged", "held back", "failed"]  # in a dry run, "sent" is "to send"
    detail: str = ""


def not_ready(student: StudentResult) -> str:
    """Say why this student's feedback must wait, or return "" if it can go."""
    if student.score is not None:
        return ""
    if student.status == "error":
        return "The grader failed for this student. Grade again."
    return "A written answer is not marked yet." if student.unmarked else ""
