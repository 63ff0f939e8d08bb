"""A roster's students, and the columns that the staff may add to any roster."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.formats.times import day_comes_first, minutes_after, parse_time
from autograder.model.errors import UsageError
from autograder.model.results import Upload

STAFF_COLUMNS = {
    *("repo", "submitted", "due", "extension", "override", "comment"),
    *("group", "slip days", "alias"),
}
# These change a score, so their spelling is checked, and each is usually for one homework.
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
    group: str = ""
    override: float | None = None
    comment: str = ""
    alias: str = ""  # the id of this student's submission, if the staff gave it
    logins: list[str] = field(default_factory=list)  # other ids that a folder may be named by
    flags: list[str] = field(default_factory=list)
    upload_row: list[str] = field(default_factory=list)
    platform_mark: str = ""  # what the platform held when the roster was downloaded
    held: str = ""  # why the upload must leave that mark alone
    expected: bool = True  # false for a test student, who is left out unless they hand in


@dataclass
class Roster:
    students: list[Student]
    upload: Upload | None = None
    warnings: list[str] = field(default_factory=list, compare=False)


def read_students(
    table: Table, ids: Mapping[int, str], course: Course, reserved: Collection[str] = ()
) -> dict[int, Student]:
    """The students by line. `reserved` headings mean something else in this platform's file."""

    def find(*names: str) -> int | None:
        """A column for this homework, such as `due hw2`, comes before the plain one."""
        for_homework = [key(f"{name} {course.homework}") for name in names if course.homework]
        return table.find(*for_homework, *(name for name in names if name not in reserved))

    for_homeworks = {key(f"{name} {hw.name}") for name in SCORE_COLUMNS for hw in course.homeworks}
    table.refuse_misspelt(SCORE_COLUMNS, 0.85, known=for_homeworks)
    _check_unique(table, ids)
    names, repos = table.cells("name", "full name"), table.column(find("repo"))
    first, last = table.cells("first name", "firstname"), table.cells("last name", "lastname")
    comments, aliases = table.column(find("comment", "comments")), table.filled(find("alias"))
    groups = table.filled(find("group", "group name"))
    due = read_times(table, find("due", "extension", "due date"), course, deadline=True)
    timed = table.rows if course.due else due
    submitted = read_times(table, find("submitted"), course, deadline=False, needed=timed)
    overrides = table.numbers(find("override"), NOT_AN_OVERRIDE)
    slip_days = table.numbers(
        find("slip days"), "is not a whole number of days, 0 or more", float.is_integer
    )
    students = {}
    for line, id_ in ids.items():
        group = groups.get(line, "")
        students[line] = student = Student(
            id_,
            name=names[line] or f"{first[line]} {last[line]}".strip(),
            repo=repos[line],
            submitted=submitted.get(line),
            slip_days=int(slip_days.get(line, 0)),
            group="" if key(group) in NO_GROUP else group,
            override=overrides.get(line),
            comment=comments[line],
            alias=aliases.get(line, ""),
        )
        if line in due:
            extend(student, due[line], course)
    for name in SCORE_COLUMNS if len(course.homeworks) > 1 else ():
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


def _check_unique(table: Table, ids: Mapping[int, str]) -> None:
    if not ids:
        raise UsageError(f"{table.path}: there is no student under the header")
    lines: dict[str, int] = {}
    for line, id_ in ids.items():
        if (first := lines.setdefault(id_.casefold(), line)) != line:
            fault = "is a duplicate" if ids[first] == id_ else f"is {ids[first]!r} in another case"
            raise UsageError(f"{table.path}, lines {first} and {line}: the id {id_!r} {fault}")
