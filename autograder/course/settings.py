"""What an instructor may change, read from course.toml."""

import dataclasses
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

from autograder.course.assignment import BUNDLED, Assignment, read_assignment
from autograder.course.questions import Question, read_toml
from autograder.formats.times import parse_time
from autograder.model.errors import UsageError

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
HOMEWORK_KEYS = (
    "title",
    "parts",
    "due",
    "canvas_assignment",
    "late_percent_per_day",
    "grace_minutes",
    "late_days_limit",
)


class Limits(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    call_seconds: Positive = 1
    question_seconds: Positive = 10
    student_seconds: Positive = 300
    import_seconds: Positive = 20
    wall_seconds: Positive = 2
    memory_mb: Positive = 256
    output_mb: Positive = 20
    scratch_mb: Positive = 16
    files_mb: Positive = 32


class Homework(msgspec.Struct, frozen=True):
    """What students are told of one `[homework.NAME]` table."""

    name: str
    title: str
    parts: list[str]
    due: datetime | None
    late_percent_per_day: float = 0
    grace_minutes: int = 0
    late_days_limit: int | None = None


class Course(msgspec.Struct, forbid_unknown_fields=True):
    """The settings for one homework: the top level of the file, then that homework's table."""

    assignment: Assignment = msgspec.field(default_factory=read_assignment)
    own_settings: dict[str, Any] = {}  # those that the assignment declares; also attributes
    homework: str = ""  # its name; empty if the file has no homework tables
    homeworks: list[Homework] = []  # all of the file's, in its order
    title: str = ""
    parts: list[str] = msgspec.field(default_factory=lambda: read_assignment().required_parts)
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    due: Any = None  # any spelling of a time in the file; once read, an aware datetime or None
    timezone: str = "UTC"
    late_percent_per_day: Annotated[float, msgspec.Meta(ge=0, le=100)] = 10
    grace_minutes: Annotated[int, msgspec.Meta(ge=0)] = 0
    late_days_limit: Annotated[int, msgspec.Meta(ge=0)] | None = None
    canvas_assignment: str | int = ""  # the gradebook column to fill, by its title or its id
    forbidden: list[str] = []  # dotted names that answers must not use
    same_process: bool = False  # every test runs beside the student's code
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        known = self.assignment.parts
        defaults = {name: each.default for name, each in self.assignment.settings.items()}
        self.own_settings = defaults | self.own_settings
        if not self.parts or set(self.parts) - set(known):
            raise ValueError(f"`parts` must name one or more of {', '.join(known)}")
        self.parts = [name for name in known if name in self.parts]
        for name in self.parts:
            if missing := [need for need in known[name].needs if need not in self.released_parts]:
                where = "this or an earlier homework's `parts`" if self.homework else "`parts`"
                raise ValueError(f"the part {name} needs {', '.join(missing)} in {where}")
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
    def released_homeworks(self) -> list[Homework]:
        """This homework and those before it in the file."""
        names = [each.name for each in self.homeworks]
        return self.homeworks[: names.index(self.homework) + 1 if self.homework in names else None]

    @property
    def released_parts(self) -> list[str]:
        """The parts that students have once this homework is out."""
        given = set(self.parts).union(*(each.parts for each in self.released_homeworks))
        return [name for name in self.assignment.parts if name in given]

    @property
    def modules(self) -> list[str]:
        """The parts to read and run: the graded ones, and the earlier ones that they need."""
        known, wanted = self.assignment.parts, list(self.parts)
        for name in wanted:
            wanted.extend(need for need in known[name].needs if need not in wanted)
        return [name for name, part in known.items() if name in wanted and part.has_code]

    def points_of(self, parts: list[str]) -> float:
        return sum(q.points for name in parts for q in self.assignment.parts[name].questions)

    @property
    def questions(self) -> list[Question]:
        return [
            question for name in self.parts for question in self.assignment.parts[name].questions
        ]

    @property
    def knows_its_questions(self) -> bool:
        """Without questions.toml, not until pytest has collected the tests."""
        return self.assignment.declared or bool(self.questions)

    def with_questions(self, questions: list[Question]) -> "Course":
        """Return the same course, with these as the questions of their parts."""
        parts = {
            name: msgspec.structs.replace(part, questions=[q for q in questions if q.part == name])
            for name, part in self.assignment.parts.items()
        }
        assignment = dataclasses.replace(self.assignment, parts=parts)
        return msgspec.structs.replace(self, assignment=assignment)

    @property
    def max_score(self) -> float:
        return self.points_of(self.parts)


def read_course(
    path: Path | None = None, homework: str | None = None, *, whole_term: bool = False
) -> Course:
    """The settings for that homework. Among several, one must be named.

    With `whole_term`, no name means every homework's parts together, as after the last release.
    """
    path = path or BUNDLED / "course.toml"
    keys = read_toml(path, dict[str, Any])
    tables = keys.pop("homework", {})
    defaults = _top_level(keys, path)
    courses = _homeworks(tables, defaults, path)
    names = ", ".join(courses)
    if homework:
        if homework not in courses:
            has = f"It has {names}" if courses else "It has none, so leave out --homework"
            raise UsageError(f"{path} has no [homework.{homework}]. {has}")
        return courses[homework]
    if not courses:
        return _course(defaults, str(path))
    *earlier, last = courses.values()
    if not earlier:
        return last
    if not whole_term:
        raise UsageError(f"{path} has several homeworks. Name one with --homework: {names}")
    term = _course(defaults | {"parts": last.released_parts}, str(path))
    term.homeworks = last.homeworks
    return term


def _top_level(keys: dict[str, Any], path: Path) -> dict[str, Any]:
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
    if reserved := sorted(keys.keys() & {"assignment", "own_settings", "homeworks"}):
        raise UsageError(f"{path}: Object contains unknown field `{reserved[0]}`")
    keys |= {"assignment": assignment, "own_settings": own}
    if assignment.nbgrader:
        keys = {"title": assignment.root.name} | keys
        keys = _for_notebooks(keys, assignment.nbgrader.cell_seconds, path)
    return {"parts": assignment.required_parts} | keys


def _for_notebooks(keys: dict[str, Any], cell_seconds: float, path: Path) -> dict[str, Any]:
    """Check the settings of an nbgrader course, and add limits under which a notebook can run."""
    if keys.get("same_process") is not True:
        raise UsageError(
            f"{path}: `source` holds nbgrader notebooks, whose tests run beside the student's "
            "code, where a determined student could read or fake them, as under nbgrader. "
            "To accept that, add `same_process = true`"
        )
    if keys.get("forbidden"):
        raise UsageError(f"{path}: `forbidden` does not apply to nbgrader notebooks")
    limits = keys.get("limits", {})
    usual = {"question_seconds": cell_seconds, "memory_mb": 2048, "scratch_mb": 256}
    return keys | {"limits": usual | limits if isinstance(limits, dict) else limits}


def _homeworks(tables: object, defaults: dict[str, Any], path: Path) -> dict[str, Course]:
    if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
        raise UsageError(f"{path}: each homework is a table with a name, such as [homework.hw1]")
    courses: dict[str, Course] = {}
    listed: list[Homework] = []
    for name, table in tables.items():
        where = f"{path}: [homework.{name}]"
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):  # it names git branches
            raise UsageError(f"{where}: a name is up to 40 letters, digits, - and _")
        if unknown := sorted(table.keys() - HOMEWORK_KEYS):
            raise UsageError(
                f"{where} cannot set `{unknown[0]}`, only {', '.join(HOMEWORK_KEYS)}. "
                "Other keys go above the file's first table"
            )
        keys = defaults | {"title": name, "homework": name, "homeworks": listed} | table
        course = _course(keys, where)
        column = str(course.canvas_assignment)
        if column and any(column == str(each.canvas_assignment) for each in courses.values()):
            raise UsageError(f"{where} has the same `canvas_assignment` as an earlier homework")
        courses[name] = course
        late = course.late_percent_per_day, course.grace_minutes, course.late_days_limit
        listed.append(Homework(name, course.title, course.parts, course.due, *late))
    for course in courses.values():
        course.homeworks = listed
    return courses


def _course(keys: dict[str, Any], where: str) -> Course:
    try:
        return msgspec.convert(keys, Course)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {error}") from error


def refuse_unread_settings(named: Path | None) -> None:
    """A course.toml in the current folder looks as if it applied, but may be anybody's."""
    here = Path("course.toml")
    if named or not here.is_file():
        return
    if _contents(here) != _contents(BUNDLED / here):
        raise UsageError(
            f"the course.toml in this folder differs from the default, {BUNDLED / here}. "
            "Name the one to use with --course"
        )


def _contents(path: Path) -> list[Course]:
    term = read_course(path, whole_term=True)
    return [term, *(read_course(path, each.name) for each in term.homeworks)]
