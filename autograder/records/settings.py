"""What an instructor may change, read from course.toml."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

from autograder.records.assignment import BUNDLED, Assignment, read_assignment
from autograder.records.errors import UsageError
from autograder.records.questions import Question, read_toml
from autograder.records.times import parse_time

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
    assignment: Assignment = msgspec.field(default_factory=read_assignment)
    own_settings: dict[str, Any] = {}  # those that the assignment declares; also attributes
    parts: list[str] = msgspec.field(default_factory=lambda: list(read_assignment().parts))
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    due: Any = None  # any spelling of a time in the file; once read, an aware datetime or None
    timezone: str = "UTC"
    late_percent_per_day: Annotated[float, msgspec.Meta(ge=0, le=100)] = 10
    canvas_assignment: str | int = ""  # the gradebook column to fill, by its title or its id
    forbidden: list[str] = []  # dotted names that answers must not use
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        known = self.assignment.parts
        defaults = {name: each.default for name, each in self.assignment.settings.items()}
        self.own_settings = defaults | self.own_settings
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

    def __getattr__(self, name: str) -> Any:
        if name not in self.own_settings:
            raise AttributeError(f"neither course.toml nor grading/settings.toml has `{name}`")
        return self.own_settings[name]

    def due_for(self, extension: datetime | None) -> datetime | None:
        """A deadline that moves past an extension counts for that student too."""
        return max(filter(None, [extension, self.due]), default=None)

    @property
    def questions(self) -> list[Question]:
        return [
            question for name in self.parts for question in self.assignment.parts[name].questions
        ]

    @property
    def max_score(self) -> float:
        return sum(question.points for question in self.questions)


def read_course(path: Path | None = None) -> Course:
    path = path or BUNDLED / "course.toml"
    keys = read_toml(path, dict[str, Any])
    source = keys.pop("source", None)
    if not isinstance(source, str | None):
        raise UsageError(f"{path}: `source` must be the path of a folder")
    assignment = read_assignment(BUNDLED if source is None else path.parent / source)
    own = {}
    for name in assignment.settings.keys() & keys.keys():
        try:
            own[name] = assignment.settings[name].checked(keys.pop(name))
        except msgspec.ValidationError as error:
            raise UsageError(f"{path}: {error} - at `$.{name}`") from error
    if reserved := sorted(keys.keys() & {"assignment", "own_settings"}):
        raise UsageError(f"{path}: Object contains unknown field `{reserved[0]}`")
    keys |= {"assignment": assignment, "own_settings": own}
    try:
        return msgspec.convert({"parts": list(assignment.parts)} | keys, Course)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}") from error


def refuse_unread_settings(named: Path | None) -> None:
    """A course.toml in the current folder looks as if it applied, but may be anybody's."""
    here = Path("course.toml")
    if not named and here.is_file() and read_course(here) != read_course():
        raise UsageError(
            f"the course.toml in this folder differs from the default, {BUNDLED / here}. "
            "Name the one to use with --course"
        )
