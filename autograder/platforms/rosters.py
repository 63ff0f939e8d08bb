"""The staff's list of students: a plain CSV, or a platform's gradebook."""

import re
from collections.abc import Collection
from pathlib import Path

from autograder.course.settings import Course
from autograder.formats.table import Table, key, read_table
from autograder.gradebook.columns import STAFF_COLUMNS, Roster, read_students
from autograder.model.errors import UsageError
from autograder.platforms.blackboard import gradebook as blackboard
from autograder.platforms.brightspace import gradebook as brightspace
from autograder.platforms.canvas import gradebook as canvas
from autograder.platforms.moodle import gradebook as moodle

# The first of these that a plain roster has is its id. A folder may be named by any of them.
ID_COLUMNS = [
    *("id", "student id", "studentid", "sid", "student number", "id number"),
    *("canvas user id", "user id", "username"),
]
LOGIN_COLUMNS = ["email", "email address", "login", "login id"]
HEADINGS = {
    *ID_COLUMNS,
    *STAFF_COLUMNS,
    *("name", "first name", "last name", "full name", "student", "section"),
    *("identifier", "status", "grade", "orgdefinedid", "end-of-line indicator"),
}


def read_roster(path: Path, course: Course) -> Roster:
    table = read_table(path, HEADINGS)
    readings = (each.read(table, course) for each in (moodle, canvas, blackboard, brightspace))
    roster = next(filter(None, readings), None) or _plain(table, course)
    roster.warnings[:0] = table.warnings
    return roster


def read_repos(path: Path, homework: str, ids: Collection[str]) -> dict[str, str]:
    """Each git URL by id, without the course. The id's column is the one with most of `ids`."""
    table = read_table(path, HEADINGS)
    repos = table.filled(table.find(key(f"repo {homework}"), "repo"))
    table.rows = {line: table.rows[line] for line in repos}
    readings = []
    for name in (*ID_COLUMNS, "orgdefinedid", "identifier"):
        if (index := table.find(name)) is not None and all(table.column(index).values()):
            prefix = r"^\D+" if name == "identifier" else "^#"  # Moodle's, and Brightspace's
            readings.append({n: re.sub(prefix, "", id_) for n, id_ in table.ids(index).items()})
    found = max(readings, key=lambda each: len({*each.values()} & {*ids}), default={})
    if len({*found.values()}) < len(found):
        raise UsageError(f"{path}: two rows with a `repo` have the same id")
    return {id_: repos[line] for line, id_ in found.items()}


def _plain(table: Table, course: Course) -> Roster:
    if (id_column := table.find(*ID_COLUMNS)) is None:
        raise UsageError(f"{table.path}: a roster needs a column called id")
    for line, role in table.cells("role").items():  # Gradescope lists the staff too, with no id
        if key(role) not in ("", "student") and not table.rows[line][id_column]:
            del table.rows[line]
    students = read_students(table, table.ids(id_column), course)
    logins = [n for n, name in enumerate(table.header) if key(name) in ID_COLUMNS + LOGIN_COLUMNS]
    for line, student in students.items():
        student.logins = sorted(table.rows[line][n] for n in logins if n != id_column)
    return Roster(list(students.values()))
