"""The stamp that ends each comment from `publish`, so that Canvas itself says what was sent."""

import re
from typing import NamedTuple

from autograder.platforms.canvas.api import CanvasStudent

CLEARED = ", lateness included"
# Feedback that is already published may say "version", and not whether lateness was cleared.
STAMP = re.compile(
    rf"\(autograder (?P<word>feedback|version) (?:(?P<homework>[\w-]+)/)?(?P<digest>\w+)"
    rf"(?P<cleared>{CLEARED})?\)$"
)


class Stamp(NamedTuple):
    homework: str
    digest: str  # of the page and the mark
    cleared: bool  # `publish` set this attempt's late status to None

    def __str__(self) -> str:
        label = f"{self.homework}/{self.digest}".lstrip("/")
        return f"(autograder feedback {label}{CLEARED if self.cleared else ''})"


class Ruling(NamedTuple):
    status: str  # "" if no person set one
    seconds_late: int | None  # if the status says


def last_stamp(student: CanvasStudent, classmates: set[int]) -> Stamp:
    """Return the stamp of the last feedback sent. A student may quote one, which does not count."""
    for comment in sorted(student.submission_comments, key=lambda comment: -comment.id):
        found = STAMP.search(comment.comment or "")
        if found and comment.author_id not in classmates:
            cleared = bool(found["cleared"]) or found["word"] == "version"
            if comment.created_at and student.submitted_at:  # a new attempt resets the status
                cleared = cleared and comment.created_at >= student.submitted_at
            return Stamp(found["homework"] or "", found["digest"], cleared)
    return Stamp("", "", cleared=False)


def ruling_on(student: CanvasStudent, stamp: Stamp) -> Ruling:
    """Return the late status that a person set, which the None that `publish` sets is not."""
    status = student.late_policy_status or ""
    if status == "none" and stamp.cleared:
        return Ruling("", None)
    if status == "late":  # 0 is what Canvas fills in when the person gives no delay
        seconds = int(student.seconds_late_override or student.seconds_late or 0)
        return Ruling(status, seconds or None)
    return Ruling(status, 0 if status in ("none", "extended") else None)
