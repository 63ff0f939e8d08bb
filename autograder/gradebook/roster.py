"""A roster's students, and the columns that the staff may add to any roster."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.formats.times import day_comes_first, minutes_after, parse_time
from autograder.model.errors import UsageError
from autograder.model.flags import Flag, flag
from autograder.model.results import Upload

STAFF_COLUMNS = {
    *("repo", "submitted", "due", "extension", "override", "comment"),
    *("group", "slip days", "alias"),
}
# These change a score, so their spelling is checked.
SCORE_COLUMNS = ["override", "submitted", "slip days"]
NOT_AN_OVERRIDE = (
    "is not a number of points with no sign. An override is the whole final score; "
    "to add or take off points, use `change` in a --marks file"
)
NO_GROUP = {"none", "solo", "individual"}


@dataclass
class Student:
    id: str
    name: str = ""
    repo: str = ""
    submitted: datetime | None = None
    due: datetime | None = None  # an extension; None leaves the course's deadline
    slip_days: int = 0
    slip_days_are_for_term: bool = False  # so those spent on earlier homeworks come off
    slip_days_doubt: Flag | None = None  # raised if any are spent, since there may be fewer left
    group: str = ""
    override: float | None = None
    comment: str = ""
    alias: str = ""  # the id of this student's submission, if the staff gave it
    logins: list[str] = field(default_factory=list)  # other ids that a folder may be named by
    flags: list[Flag] = field(default_factory=list)
    # The rest is from a platform's gradebook.
    upload_row: list[str] = field(default_factory=list)
    platform_mark: str = ""  # what the platform held when the roster was downloaded
    held: str = ""  # why the upload must leave that mark alone
    excused: bool = False
    on_time_for_platform: bool = False  # `submitted` is the platform's, which does not call it late
    expected: bool = True  # false for a test student, who is left out unless they hand in

    def excuse(self, why: str) -> None:
        self.held, self.excused = why, True


@dataclass
class Roster:
    students: list[Student]
    upload: Upload | None = None
    warnings: list[str] = field(default_factory=list, compare=False)

    @property
    def platform(self) -> str:
        return self.upload.platform if self.upload else ""


def read_students(
    table: Table, ids: Mapping[int, str], course: Course, reserved: Collection[str] = ()
) -> dict[int, Student]:
    """Return the students by line. `reserved` headings mean something else in this file."""

    def find(*names: str) -> int | None:
        """Find a column. One for this homework, such as `due hw2`, comes before the plain one."""
        for_homework = [key(f"{name} {course.homework}") for name in names if course.homework]
        return table.find(*for_homework, *(name for name in names if name not in reserved))

    for_homeworks = {key(f"{name} {hw.name}") for name in SCORE_COLUMNS for hw in course.homeworks}
    table.refuse_misspelt(SCORE_COLUMNS, 0.85, known=for_homeworks)
    _check_unique(table, ids)
    names = table.cells("name", "full name")
    first_names = table.cells("first name", "firstname")
    last_names = table.cells("last name", "lastname")
    repos = table.column(find("repo"))
    comments = table.column(find("comment", "comments"))
    aliases = table.filled(find("alias"))
    groups = table.filled(find("group", "group name"))
    due = read_times(table, find("due", "extension", "due date"), course, deadline=True)
    has_deadline = table.rows if course.due else due
    submitted = read_times(table, find("submitted"), course, deadline=False, needed=has_deadline)
    overrides = table.numbers(find("override"), NOT_AN_OVERRIDE)
    slip_column = find("slip days")
    slip_days = table.numbers(
        slip_column, "is not a whole number of days, 0 or more", float.is_integer
    )
    are_for_term = slip_column == table.find("slip days")
    students = {}
    for line, id_ in ids.items():
        group = groups.get(line, "")
        students[line] = Student(
            id_,
            name=names[line] or f"{first_names[line]} {last_names[line]}".strip(),
            repo=repos[line],
            submitted=submitted.get(line),
            slip_days=int(slip_days.get(line, 0)),
            slip_days_are_for_term=are_for_term,
            group="" if key(group) in NO_GROUP else group,
            override=overrides.get(line),
            comment=comments[line],
            alias=aliases.get(line, ""),
        )
        if line in due:
            extend(students[line], due[line], course)
    for name in ("override", "submitted"):
        column = table.find(name)
        if len(course.homeworks) > 1 and column == find(name) and table.filled(column):
            table.warnings.append(
                f"The roster's column '{name}' counts for every homework. "
                f"For this one alone, call it '{name} {course.homework}'."
            )
    return students


def extend(student: Student, due: datetime, course: Course) -> None:
    """Give the student their own deadline, and flag one that looks like a mistake."""
    student.due = due
    shown = f"{due:%Y-%m-%d %H:%M}"
    if course.due and minutes_after(course.due, due) > 0:
        student.flags.append(flag("early-extension", due=shown))
    elif due.time() == time() and due != course.due:
        student.flags.append(flag("midnight-extension", due=shown))


def read_times(
    table: Table,
    column: int | None,
    course: Course,
    *,
    deadline: bool,
    needed: Collection[int] | None = None,
    parse: Callable[..., datetime] = parse_time,
) -> dict[int, datetime]:
    """Return a column's times by line. One that cannot be read stops the run, if it is `needed`."""
    cells = table.filled(column)
    zone = ZoneInfo(course.timezone)
    day_first = day_comes_first(cells.values())
    times = {}
    for line, cell in cells.items():
        try:
            times[line] = parse(cell, zone, deadline=deadline, day_first=day_first)
        except ValueError as error:
            if needed is None or line in needed:
                raise table.fault(line, column, str(error)) from None
    return times


def marks_column(table: Table, names: Mapping[int, Collection[str]], course: Course) -> int:
    """Return the gradebook's column for this homework. `names` has each one's title and id."""
    wanted = {key(str(course.canvas_assignment))} - {""}
    if not wanted and len(course.homeworks) > 1:  # a lone column may be another homework's
        wanted = {key(course.homework), key(course.title)}
    chosen = [
        index
        for index, known_as in names.items()
        if not wanted or wanted.intersection(map(key, [table.header[index], *known_as]))
    ]
    if len(chosen) != 1:
        choices = ", ".join(repr(table.header[index]) for index in names) or "it has none"
        raise UsageError(
            f"{table.path}: set canvas_assignment in course.toml to the one of this "
            f"gradebook's assignments that the marks are for: {choices}"
        )
    return chosen[0]


def _check_unique(table: Table, ids: Mapping[int, str]) -> None:
    if not ids:
        raise UsageError(f"{table.path}: there is no student under the header")
    lines: dict[str, int] = {}
    for line, id_ in ids.items():
        first = lines.setdefault(id_.casefold(), line)
        if first != line:
            fault = "is a duplicate" if ids[first] == id_ else f"is {ids[first]!r} in another case"
            raise UsageError(f"{table.path}, lines {first} and {line}: the id {id_!r} {fault}")
