"""Canvas's gradebook, as Grades, Export writes it and Grades, Import reads it."""

import re

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.gradebook.columns import STAFF_COLUMNS, Roster, marks_column, read_students
from autograder.model.results import Upload

COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
NO_ASSIGNMENT = {*map(key, COLUMNS), "lastname", "firstname", "integration id", "root account", ""}
TOTALS = re.compile(r"(current|final|override) (score|points|grade)")
TITLE_AND_ID = re.compile(r"(.*) \((\d+)\)", re.DOTALL)
STEP = "In Canvas: Grades, Import, canvas.csv."
GROUP_STEP = (
    "If members of a group have different scores, first tick the assignment's 'Assign Grades to "
    "Each Student Individually', or one member's mark goes to them all."
)
ANONYMOUS = (
    "Canvas cannot import the marks of an assignment that is graded anonymously until its grades "
    "are posted. Enter them in SpeedGrader from grades.csv, or turn anonymous grading off and "
    "download the submissions and the gradebook again."
)


def read(table: Table, course: Course) -> Roster | None:
    id_column = table.find("id") if _is_gradebook(table) else None
    if id_column is None:
        return None
    column = marks_column(table, _assignments(table, course), course)
    head, maximum = [[*COLUMNS, table.header[column]]], None
    names, ids, sis_ids, logins, sections = (table.cells(key(name)) for name in COLUMNS)
    last, first = table.cells("lastname"), table.cells("firstname")
    for line in [line for line, id_ in ids.items() if not id_]:  # the rows above the students
        if _is_maximum(table.rows[line]):
            if maximum := table.maximum(line, column):
                head.append(["    Points Possible", "", "", "", "", f"{maximum:.2f}"])
            del table.rows[line]
        elif not (names[line] or last[line]):  # such as the row that says Manual Posting
            del table.rows[line]

    # A spreadsheet may have saved the id 4821 as 4821.0.
    ids = {line: re.sub(r"[.,]0+$", "", id_) for line, id_ in table.ids(id_column).items()}
    students, marks = read_students(table, ids, course), table.column(column)
    for line, student in students.items():
        name = names[line] or f"{last[line]}, {first[line]}".strip(", ")
        student.name = student.name if student.name and not last[line] else name
        student.logins = [sis_ids[line], logins[line]]
        student.upload_row = [name, student.id, sis_ids[line], logins[line], sections[line], ""]
        student.platform_mark = marks[line]
        student.expected = name != "Student, Test"
    listed = list(students.values())
    if all(key(mark) == "n/a" for mark in marks.values()):  # how unposted anonymous marks export
        for student in listed:
            student.upload_row, student.platform_mark = [], ""
        return Roster(listed, None, [f"The gradebook has N/A for everyone. {ANONYMOUS}"])
    held = {"ex": "Excused", "excused": "Excused", "n/a": "Not assigned"}
    for student in listed:
        if why := held.get(key(student.platform_mark)):
            student.held = f"{why} in Canvas"
    steps = [STEP, GROUP_STEP] if any(student.group for student in listed) else [STEP]
    return Roster(listed, Upload("canvas", head, len(COLUMNS), maximum, steps))


def _is_gradebook(table: Table) -> bool:
    keys = {key(heading) for heading in table.header}
    return bool(keys & {"student", "lastname"}) and (
        {"sis login id", "section"} <= keys
        or any(map(TITLE_AND_ID.fullmatch, table.header))
        or any(map(_is_maximum, table.rows.values()))
    )


def _is_maximum(row: list[str]) -> bool:
    return "points possible" in map(key, row)


def _assignments(table: Table, course: Course) -> dict[int, tuple[str, ...]]:
    """Canvas also takes a bare title, which is how the staff add a column for a new assignment."""
    with_id: dict[int, tuple[str, ...]] = {}
    bare = []
    for index, heading in enumerate(table.header):
        if TOTALS.search(key(heading)):
            continue
        if match := TITLE_AND_ID.fullmatch(heading):
            with_id[index] = match.groups()
        elif key(heading) not in NO_ASSIGNMENT | STAFF_COLUMNS:
            bare.append(index)
    wanted = key(str(course.canvas_assignment))
    if any(wanted in map(key, known_as) for known_as in with_id.values()):
        return with_id
    if named := [n for n in bare if key(table.header[n]) == wanted]:
        return dict.fromkeys(named, ())
    # A bare column that has no maximum may be the staff's notes.
    maxima = next(filter(_is_maximum, table.rows.values()), [""] * len(table.header))
    return with_id | {n: () for n in bare if maxima[n][:1].isdigit()}
