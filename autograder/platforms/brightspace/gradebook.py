"""Brightspace's gradebook, as Grades, Export writes it and Grades, Import reads it."""

import re

from autograder.course.settings import Course
from autograder.formats.table import Table, key, number
from autograder.gradebook.columns import Roster, marks_column, read_students
from autograder.model.errors import UsageError
from autograder.model.results import Upload

KEYS = ["Username", "OrgDefinedId"]
END = "End-of-Line Indicator"
COLUMN = re.compile(r"(.*) Points Grade(?: <Numeric MaxPoints:([\d.,]+)[^<]*>)?", re.I | re.DOTALL)
STEP = "In Brightspace: Grades, Import, brightspace.csv."


def read(table: Table, course: Course) -> Roster | None:
    found = {n: match for n, h in enumerate(table.header) if (match := COLUMN.fullmatch(h))}
    keys = {name: n for name in KEYS if (n := table.find(key(name))) is not None}
    if table.find(key(END)) is None and not (keys and found):
        return None
    if not keys:
        raise UsageError(f"{table.path}: Brightspace needs the column Username or OrgDefinedId")
    column = marks_column(table, {n: [match[1]] for n, match in found.items()}, course)

    # The export puts # before each id, so that a spreadsheet keeps its zeros. A # alone is a
    # user with no id, whom no import can reach.
    id_column = next(iter(keys.values()))
    table.rows = {line: row for line, row in table.rows.items() if row[id_column] != "#"}
    ids = {line: id_.removeprefix("#") for line, id_ in table.ids(id_column).items()}
    students, emails = read_students(table, ids, course), table.cells("email")
    for line, student in students.items():
        row = table.rows[line]
        student.logins = [*(row[n].removeprefix("#") for n in keys.values()), emails[line]]
        student.upload_row = [*(row[n] for n in keys.values()), "", "#"]
        student.platform_mark = row[column]
        student.held = "Exempt in Brightspace" if key(row[column]) == "exempt" else ""
    head, maximum = [*keys, table.header[column], END], number(found[column][2] or "")
    warnings = []
    if not any(student.name for student in students.values()):
        warnings.append(
            "Brightspace's download gives names alone. Export the grades with Last Name and "
            "First Name, so that the work can be matched."
        )
    upload = Upload("brightspace", [head], len(keys), maximum, [STEP])
    return Roster(list(students.values()), upload, warnings)
