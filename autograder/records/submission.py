"""One student's work, whatever it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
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


def refused(id_: str, reason: str) -> Submission:
    """A submission that is already known to be unreadable."""

    def refuse() -> Work:
        raise Refused(reason)

    return Submission(id_, refuse)
