"""The staff's list of students: a plain CSV, a Canvas gradebook or a Moodle worksheet."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from zoneinfo import ZoneInfo

from autograder.records.errors import UsageError
from autograder.records.results import Upload
from autograder.records.settings import Course
from autograder.records.times import day_comes_first, parse_time
from autograder.roster.table import Table, key, number, read_table

HEADINGS = {"id", "name", "repo", "submitted", "due", "override", "comment"}
PLATFORM_HEADINGS = {"student", "section", "identifier", "full name", "status", "grade"}
CANVAS_COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
MOODLE_COLUMNS = ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]
PARTICIPANT = re.compile(r"\D+(\d+)")
BLANK = {"", "-", "–", "—", "n/a"}


@dataclass
class Student:
    id: str
    name: str = ""
    repo: str = ""
    submitted: datetime | None = None
    due: datetime | None = None  # an extension; None leaves the course's deadline
    override: float | None = None
    comment: str = ""
    aliases: list[str] = field(default_factory=list)  # a login, say, that a folder may be named by
    upload_row: list[str] = field(default_factory=list)
    platform_mark: str = ""  # what the platform held when the roster was downloaded
    held: str = ""  # why the upload must leave that mark alone
    draft: bool = False  # uploaded to Moodle, but never submitted
    expected: bool = True  # Canvas's test student is not missed


@dataclass
class Roster:
    students: list[Student]
    upload: Upload | None = None
    warnings: list[str] = field(default_factory=list, compare=False)


def read_roster(path: Path, course: Course) -> Roster:
    table = read_table(path, HEADINGS | PLATFORM_HEADINGS)
    _check_spelling(table)
    upload = None
    if moodle_columns := _moodle_columns(table):
        students, upload = _moodle(table, moodle_columns, course)
    elif _is_canvas(table):
        students, upload = _canvas(table, course)
    else:
        students = _students(table, table.find("id"), course)
    if not students:
        raise UsageError(f"{path}: there is no student under the header")
    lines: dict[str, int] = {}
    for line, student in students.items():
        if (first := lines.setdefault(student.id.casefold(), line)) != line:
            other = students[first].id
            fault = "is a duplicate" if other == student.id else f"is {other!r} in another case"
            raise UsageError(f"{path}, lines {first} and {line}: the id {student.id!r} {fault}")
    return Roster(list(students.values()), upload, table.warnings)


def _check_spelling(table: Table) -> None:
    """Other columns are ignored, so a slip in these would silently change marks."""
    for heading in table.header:
        close = get_close_matches(key(heading)[:40], ["override", "submitted"], 1, 0.85)
        if close and table.find(close[0]) is None:
            raise UsageError(f"{table.path}: should the column {heading!r} be {close[0]!r}?")


def _students(table: Table, id_column: int | None, course: Course) -> dict[int, Student]:
    """The columns that any roster may have, by line."""
    if id_column is None:
        raise UsageError(f"{table.path}: a roster needs a column called id")
    names, repos = table.cells("name", "full name"), table.cells("repo")
    comments = table.cells("comment", "comments")
    submitted = _times(table, table.find("submitted"), course, deadline=False)
    due = _times(table, table.find("due", "due date", "extension"), course, deadline=True)
    override_column = table.find("override")
    students = {}
    for line, row in table.rows.items():
        id_ = re.sub(r'^="(.*)"$', r"\1", row[id_column])  # a spreadsheet's way to keep zeros
        if not id_ or "\n" in id_:
            raise table.fault(line, id_column, "is not an id, and every row needs one")
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", id_, re.IGNORECASE):
            raise table.fault(line, id_column, "was rounded by a spreadsheet; format ids as text")
        student = Student(id_, names[line], repos[line], submitted.get(line), due.get(line))
        student.comment = comments[line]
        if override_column is not None and row[override_column].lower() not in BLANK:
            student.override = number(row[override_column])
            if student.override is None:
                raise table.fault(line, override_column, "is not a number of points, 0 or more")
        students[line] = student
    return students


def _times(table: Table, index: int | None, course: Course, deadline: bool) -> dict[int, datetime]:
    if index is None:
        return {}
    cells = {line: cell for line, cell in table.column(index).items() if cell.lower() not in BLANK}
    zone, day_first = ZoneInfo(course.timezone), day_comes_first(cells.values())
    times = {}
    for line, cell in cells.items():
        try:
            times[line] = parse_time(cell, zone, deadline=deadline, day_first=day_first)
        except ValueError as error:
            raise table.fault(line, index, str(error)) from None
    return times


def _is_canvas(table: Table) -> bool:
    keys = {key(heading) for heading in table.header}
    if "id" not in keys or not keys & {"student", "lastname"}:
        return False
    return {"sis login id", "section"} <= keys or bool(_assignments(table))


def _assignments(table: Table) -> dict[int, re.Match[str]]:
    matches = (re.fullmatch(r"(.*) \((\d+)\)", heading, re.DOTALL) for heading in table.header)
    return {index: match for index, match in enumerate(matches) if match}


def _canvas(table: Table, course: Course) -> tuple[dict[int, Student], Upload]:
    assignments, wanted = _assignments(table), key(str(course.canvas_assignment))
    chosen = [i for i, m in assignments.items() if wanted in ("", key(m[0]), key(m[1]), m[2])]
    if len(chosen) != 1:
        choices = ", ".join(repr(match[0]) for match in assignments.values()) or "it has none"
        raise UsageError(
            f"{table.path}: set canvas_assignment in course.toml to the one of this "
            f"gradebook's assignments that the marks are for: {choices}"
        )
    marks, ids = table.column(chosen[0]), table.cells("id")
    head, maximum = [[*CANVAS_COLUMNS, table.header[chosen[0]]]], None
    names, _, sis_ids, logins, sections = (table.cells(key(name)) for name in CANVAS_COLUMNS)
    last, first = table.cells("lastname"), table.cells("firstname")
    for line in [line for line, id_ in ids.items() if not id_]:
        if "points possible" in map(key, table.rows[line]):
            if maximum := _maximum(table, line, chosen[0]):
                head.append(["    Points Possible", "", "", "", "", f"{maximum:.2f}"])
            del table.rows[line]
        elif not (names[line] or last[line]):  # such as the row that says Manual Posting
            del table.rows[line]
    students = _students(table, table.find("id"), course)
    for line, student in students.items():
        student.id = re.sub(r"[.,]0+$", "", student.id)  # Canvas's ids are whole numbers
        name = names[line] or f"{last[line]}, {first[line]}".strip(", ")
        student.name = student.name or name
        student.aliases = [sis_ids[line], logins[line]]
        student.upload_row = [name, student.id, sis_ids[line], logins[line], sections[line], ""]
        student.platform_mark = marks[line]
        student.held = "Excused in Canvas" if key(marks[line]) in ("ex", "excused") else ""
        student.expected = name != "Student, Test"
    return students, Upload("canvas", head, len(CANVAS_COLUMNS), maximum)


def _maximum(table: Table, line: int, index: int) -> float | None:
    cell = table.rows[line][index]
    if cell and (number(cell) is None or re.fullmatch(r"\d[.,]000", cell)):
        raise table.fault(line, index, "is not clearly a maximum mark; write it like 1000")
    return number(cell)


def _moodle_columns(table: Table) -> list[int | None]:
    """Where MOODLE_COLUMNS and then the time of submission are. Empty if this is no worksheet."""
    if table.find("identifier") is not None and table.find("grade") is not None:
        return [table.find(key(name)) for name in [*MOODLE_COLUMNS, "Last modified (submission)"]]
    # In another language, go by the shape: participants first, two columns of times with brackets
    # in their headings, and before those a constant number, the maximum, next to the grade.
    times = [
        index
        for index, heading in enumerate(table.header)
        if "(" in heading
        and all(cell == "-" or ":" in cell for cell in table.column(index).values())
    ]
    if len(times) == 2 and all(PARTICIPANT.fullmatch(cell) for cell in table.column(0).values()):
        for index in range(times[0] - 1, 1, -1):
            if len(cells := set(table.column(index).values())) == 1 and number(cells.pop()):
                return [0, 1 if index > 3 else None, index - 1, index, times[1], times[0]]
    return []


def _moodle(
    table: Table, columns: list[int | None], course: Course
) -> tuple[dict[int, Student], Upload]:
    identifier, _, _, maximum_column, graded, submitted = columns
    if identifier is None or graded is None or table.find("scale") is not None:
        raise UsageError(
            f"{table.path}: Moodle can import marks only from a worksheet that is graded in "
            "points and has its 'Last modified (grade)' column"
        )
    students = _students(table, identifier, course)
    # Without a deadline the times decide nothing, so one in another language need not stop a run.
    needed = {n: table.rows[n] for n, s in students.items() if course.due or s.due}
    untimed = replace(
        table, rows={n: row for n, row in needed.items() if not students[n].submitted}
    )
    times = _times(untimed, submitted, course, deadline=False)
    cells = [table.column(index) for index in columns[:5]]
    aliases = [table.cells(name) for name in ("email address", "username", "id number")]
    statuses, can_change = table.cells("status"), table.cells("grade can be changed")
    maximum = None
    for line, student in students.items():
        if not (participant := PARTICIPANT.fullmatch(student.id)):
            raise table.fault(line, identifier, "is not like 'Participant 731'")
        if maximum_column is not None:
            maximum = maximum or _maximum(table, line, maximum_column)
        student.upload_row = [column[line] for column in cells]
        student.id, student.name = participant[1], student.name or student.upload_row[1]
        student.platform_mark = student.upload_row[2]
        student.aliases = [column[line] for column in aliases]
        student.submitted = student.submitted or times.get(line)
        student.held = "Locked in Moodle" if key(can_change[line]) == "no" else ""
        student.draft = key(statuses[line]).startswith("draft")
        if not student.due and course.due:
            student.due = _moodle_extension(table, line, statuses[line], course)
    # Moodle matches its headings exactly. It gets no comment column, so it changes no comment.
    head = [
        name if index is None or key(table.header[index]) == key(name) else table.header[index]
        for name, index in zip(MOODLE_COLUMNS, columns, strict=False)
    ]
    return students, Upload("moodle", [head], MOODLE_COLUMNS.index("Grade"), maximum)


def _moodle_extension(table: Table, line: int, status: str, course: Course) -> datetime | None:
    _, granted, rest = status.partition("Extension granted until:")
    if not granted:
        return None
    try:
        return parse_time(rest.split(" - ")[0], ZoneInfo(course.timezone), deadline=True)
    except ValueError as error:
        raise UsageError(f"{table.path}, line {line}: the extension in Status {error}") from None
