"""A roster's students, and the columns that the staff may add to any roster."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from autograder.records.errors import UsageError
from autograder.records.results import Upload
from autograder.records.settings import Course
from autograder.records.times import day_comes_first, minutes_after, parse_time
from autograder.roster.table import Table, key, number

STAFF_COLUMNS = {
    *("repo", "submitted", "due", "extension", "override", "comment"),
    *("group", "slip days", "alias"),
}
NO_GROUP = {"none", "solo", "individual"}


@dataclass
class Student:
    id: str
    name: str = ""
    repo: str = ""
    submitted: datetime | None = None
    due: datetime | None = None  # an extension; None leaves the course's deadline
    slip_days: int = 0
    group: str = ""
    override: float | None = None
    comment: str = ""
    alias: str = ""  # the staff's word for which submission is this student's
    logins: list[str] = field(default_factory=list)  # other ids that a folder may be named by
    flags: list[str] = field(default_factory=list)
    upload_row: list[str] = field(default_factory=list)
    platform_mark: str = ""  # what the platform held when the roster was downloaded
    held: str = ""  # why the upload must leave that mark alone
    expected: bool = True  # Canvas's test student is not missed


@dataclass
class Roster:
    students: list[Student]
    upload: Upload | None = None
    warnings: list[str] = field(default_factory=list, compare=False)


def read_students(
    table: Table, ids: Mapping[int, str], course: Course, own: Collection[str] = ()
) -> dict[int, Student]:
    """The students by line. `own` are headings that mean something else in this platform's file."""

    def find(*names: str) -> int | None:
        for_homework = [key(f"{name} {course.homework}") for name in names if course.homework]
        return table.find(*for_homework, *(name for name in names if name not in own))

    _check_spelling(table, course)
    _check_unique(table, ids)
    names, repos = table.cells("name", "full name"), table.column(find("repo"))
    first, last = table.cells("first name", "firstname"), table.cells("last name", "lastname")
    comments, aliases = table.column(find("comment", "comments")), table.filled(find("alias"))
    groups = table.filled(find("group", "group name"))
    due = read_times(table, find("due", "extension", "due date"), course, deadline=True)
    timed = table.rows if course.due else due
    submitted = read_times(table, find("submitted"), course, deadline=False, needed=timed)
    overrides, slip_days = _overrides(table, find("override")), _days(table, find("slip days"))
    students = {}
    for line, id_ in ids.items():
        group = groups.get(line, "")
        students[line] = student = Student(
            id_,
            name=names[line] or f"{first[line]} {last[line]}".strip(),
            repo=repos[line],
            submitted=submitted.get(line),
            slip_days=slip_days.get(line, 0),
            group="" if key(group) in NO_GROUP else group,
            override=overrides.get(line),
            comment=comments[line],
            alias=aliases.get(line, ""),
        )
        if line in due:
            extend(student, due[line], course)
    for name in ("override", "submitted", "slip days") if len(course.homeworks) > 1 else ():
        if (index := table.find(name)) == find(name) and table.filled(index):
            table.warnings.append(
                f"The roster's column '{name}' counts for every homework. "
                f"For this one alone, call it '{name} {course.homework}'."
            )
    return students


def extend(student: Student, due: datetime, course: Course) -> None:
    """Gives the student their own deadline, and flags one that looks like a slip."""
    student.due, extension = due, f"The extension, {due:%Y-%m-%d %H:%M},"
    if course.due and minutes_after(course.due, due) > 0:
        student.flags.append(f"{extension} is before the course's deadline, so it is not used.")
    elif due.time() == time() and due != course.due:
        student.flags.append(f"{extension} is at the very start of that day. Was its end meant?")


def read_times(
    table: Table,
    index: int | None,
    course: Course,
    *,
    deadline: bool,
    needed: Collection[int] | None = None,
    any_language: bool = False,
) -> dict[int, datetime]:
    """A column's times. One that cannot be read stops the run, unless its line is not `needed`."""
    if index is None:
        return {}
    cells = table.filled(index)
    zone, day_first = ZoneInfo(course.timezone), day_comes_first(cells.values())
    times = {}
    for line, cell in cells.items():
        matters = needed is None or line in needed
        try:
            times[line] = parse_time(
                cell,
                zone,
                deadline=deadline,
                day_first=day_first,
                any_language=any_language and matters,
            )
        except ValueError as error:
            if matters:
                raise table.fault(line, index, str(error)) from None
    return times


def marks_column(table: Table, names: Mapping[int, Collection[str]], course: Course) -> int:
    """The gradebook's column for this homework. `names` has each candidate's title and id."""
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


def _overrides(table: Table, index: int | None) -> dict[int, float]:
    if index is None:
        return {}
    overrides = {}
    for line, cell in table.filled(index).items():
        if (value := number(cell)) is None:
            raise table.fault(
                line,
                index,
                "is not a number of points with no sign. An override is the whole final score; "
                "to add or take off points, use `change` in a --marks file",
            )
        overrides[line] = value
    return overrides


def _days(table: Table, index: int | None) -> dict[int, int]:
    if index is None:
        return {}
    days = {}
    for line, cell in table.filled(index).items():
        if (value := number(cell)) is None or value % 1:
            raise table.fault(line, index, "is not a whole number of days, 0 or more")
        days[line] = int(value)
    return days


def _check_spelling(table: Table, course: Course) -> None:
    """Other columns are ignored, so a slip in these would silently change marks."""
    names = ["override", "submitted", "slip days"]
    others = {key(f"{name} {each.name}") for name in names for each in course.homeworks}
    for heading in table.header:
        close = get_close_matches(key(heading)[:40], names, 1, 0.85)
        if close and key(heading) not in others and table.find(close[0]) is None:
            right = close[0].replace(" ", "_")
            raise UsageError(f"{table.path}: should the column {heading!r} be {right!r}?")


def _check_unique(table: Table, ids: Mapping[int, str]) -> None:
    if not ids:
        raise UsageError(f"{table.path}: there is no student under the header")
    lines: dict[str, int] = {}
    for line, id_ in ids.items():
        if (first := lines.setdefault(id_.casefold(), line)) != line:
            fault = "is a duplicate" if ids[first] == id_ else f"is {ids[first]!r} in another case"
            raise UsageError(f"{table.path}, lines {first} and {line}: the id {id_!r} {fault}")
