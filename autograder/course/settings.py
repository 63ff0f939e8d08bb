"""What an instructor may change, read from course.toml."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

from autograder.course.errors import UsageError
from autograder.course.paths import ROOT
from autograder.course.questions import Question, all_parts, read_toml
from autograder.course.times import parse_time

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Limits(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    call_seconds: Positive = 1
    question_seconds: Positive = 10
    import_seconds: Positive = 20
    wall_seconds: Positive = 2
    memory_mb: Positive = 256
    output_mb: Positive = 20
    scratch_mb: Positive = 16


class Course(msgspec.Struct, forbid_unknown_fields=True):
    parts: list[str] = msgspec.field(default_factory=lambda: list(all_parts()))
    accuracy_threshold: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.93
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    due: Any = None  # any spelling of a time in the file; once read, an aware datetime or None
    timezone: str = "UTC"
    late_percent_per_day: Annotated[float, msgspec.Meta(ge=0, le=100)] = 10
    canvas_assignment: str | int = ""  # the gradebook column to fill, by its title or its id
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        known = all_parts()
        if not self.parts or set(self.parts) - set(known):
            raise ValueError(f"`parts` must name one or more of {', '.join(known)}")
        self.parts = [name for name in known if name in self.parts]
        for name in self.parts:
            if missing := [need for need in known[name].needs if need not in self.parts]:
                raise ValueError(f"the part {name} needs {', '.join(missing)} in `parts`")
        try:
            zone = ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError("`timezone` must be an IANA name, such as Europe/Paris") from None
        if self.due is not None:
            try:
                self.due = parse_time(str(self.due), zone, deadline=True)
            except ValueError as error:
                raise ValueError(f"`due`: {str(self.due)!r} {error}") from None

    def due_for(self, extension: datetime | None) -> datetime | None:
        """A deadline that moves past an extension counts for that student too."""
        return max(filter(None, [extension, self.due]), default=None)

    @property
    def questions(self) -> list[Question]:
        return [question for name in self.parts for question in all_parts()[name].questions]

    @property
    def max_score(self) -> float:
        return sum(question.points for question in self.questions)


def read_course(path: Path | None = None) -> Course:
    return read_toml(path or ROOT / "course.toml", Course)


def refuse_unread_settings(named: Path | None) -> None:
    """A course.toml in the current folder looks as if it applied, but may be anybody's."""
    here = Path("course.toml")
    if not named and here.is_file() and read_course(here) != read_course():
        raise UsageError(
            f"the course.toml in this folder differs from the default, {ROOT / here}. "
            "Name the one to use with --course"
        )
