"""One student's work, whatever it came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from autograder.model.errors import Refused
from autograder.model.flags import Flag
from autograder.model.results import StudentResult

Files = dict[str, bytes]  # by relative POSIX path

CELL = re.compile(r"# %% (cell \d+)$")  # the line above each cell, in the code of a notebook
REDIRECT = re.compile(r"\s*from (\w+) import \*\s*")  # all of a part that lies in another file


@dataclass(frozen=True)
class Copy:
    """One of the places in a submission that hold a part."""

    source: str  # the file or folder, as the student named it
    files: Files  # the part's module or package, and the student's files beside it
    notes: list[str] = field(default_factory=list)  # for the student, if this copy is graded


@dataclass(frozen=True)
class Work:
    """What was read. Paths are relative, and a part is `<part>.py` or `<part>/`, at the top."""

    files: Files  # each part's first copy, and the written answers
    notes: list[str] = field(default_factory=list)  # for the student
    doubts: list[Flag] = field(default_factory=list)  # notes that are flags if marks were lost
    flags: list[Flag] = field(default_factory=list)  # for the staff, whatever the mark
    copies: dict[str, list[Copy]] = field(default_factory=dict)  # by part, the likeliest first


def answer_path(question: str) -> str:
    """Where a written answer is among a work's files."""
    return f"answers/{question}.md"


class Graded(NamedTuple):
    result: StudentResult
    files: Files  # those that the marks came from


@dataclass(frozen=True)
class Reader:
    """Opens a submission, and can tell more cheaply than that whether it has changed."""

    read: Callable[[], Work]
    digest: Callable[[], str]  # of all that `read` depends on; "" if that is too much to go through

    def __call__(self) -> Work:
        return self.read()


@dataclass(frozen=True)
class Submission:
    id: str
    open: Callable[[], Work]  # reads the files, in any process; may raise Refused
    name: str = ""
    submitted: datetime | None = None  # by the platform's clock, never the student's
    first_submitted: datetime | None = None  # of the first attempt, if the platform keeps several
    marked_late: bool = False  # the platform says late, but not by how much
    late_status: str = ""  # the platform's word for it, if a person set one there
    late_by: timedelta | None = None  # how late that status makes it, whatever the times say
    attempt: int = 0  # how many attempts the platform had when `collect` ran, if it counts them
    commit: str = ""
    origin: str = ""  # where `collect` found it: its page in Canvas, or its repository's digest
    due: datetime | None = None  # this student's deadline, if the platform gives one
    group: str = ""  # the group that handed it in, by the name that the download shows
    flags: tuple[Flag, ...] = ()  # what the platform's own record gives cause to check
    platform: str = ""  # "canvas", "moodle", "blackboard", "brightspace" or "nbgrader", if known


def refused(id_: str, reason: str) -> Submission:
    """A submission that is already known to be unreadable."""
    return Submission(id_, partial(_refuse, reason))


def _refuse(reason: str) -> Work:
    raise Refused(reason)


def failed(submission: Submission, cause: str) -> Graded:
    """Return the result for a student whom the grader has failed."""
    reason = f"The grader failed, not the student: {cause}".strip()
    return Graded(StudentResult(submission.id, "error", reason=reason), {})
