"""One student's work, whatever it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from autograder.records.errors import Refused
from autograder.records.results import StudentResult


@dataclass(frozen=True)
class Work:
    """The files to grade, by relative POSIX path. Each part is `<part>.py`, at the top."""

    files: dict[str, bytes]
    notes: list[str] = field(default_factory=list)  # each choice made in finding them


class Graded(NamedTuple):
    result: StudentResult
    files: dict[str, bytes]  # those that the marks came from


@dataclass(frozen=True)
class Submission:
    id: str
    open: Callable[[], Work]  # reads the files only when needed, in any thread; may raise Refused
    name: str = ""
    submitted: datetime | None = None  # by the platform's clock, never the student's
    marked_late: bool = False  # the platform says late, but not by how much
    commit: str = ""
    group: str = ""  # the group that handed it in, by the name that the download shows
    platform: str = ""  # "canvas", "moodle", "blackboard", "brightspace" or "nbgrader", if known


def refused(id_: str, reason: str) -> Submission:
    """A submission that is already known to be unreadable."""
    return Submission(id_, partial(_refuse, reason))


def _refuse(reason: str) -> Work:
    raise Refused(reason)
