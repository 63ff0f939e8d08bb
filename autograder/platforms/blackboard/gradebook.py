"""Blackboard's gradebook, as Work Offline downloads and uploads it."""

import re

from autograder.course.settings import Course
from autograder.formats.table import Table, key, number
from autograder.gradebook.columns import Roster, marks_column, read_students
from autograder.model.errors import UsageError
from autograder.model.results import Upload

# Homework 1 [Total Pts: 100 Score] |1344236. The words in the brackets follow the site's language.
COLUMN = re.compile(r"(.*) \[[^\[\]:]+: ([^\[\]]*)\] ?\|(\d+)", re.DOTALL)
NOT_POINTS = ("percentage", "letter", "text", "complete/incomplete")
STEP = "In Blackboard: Gradebook, Upload (or Work Offline, Upload), blackboard.csv."


def read(table: Table, course: Course) -> Roster | None:
    found = {n: match for n, h in enumerate(table.header) if (match := COLUMN.fullmatch(h))}
    if not found:
        return None
    names = {}
    if (username := table.find("username")) is None:
        if min(found) < 3:
            raise UsageError(f"{table.path}: Blackboard needs the column Username")
        last, first, username = 0, 1, 2  # in every language
        names = {line: f"{row[first]} {row[last]}".strip() for line, row in table.rows.items()}
    # A column that Blackboard calculates is out of "up to 100".
    titles = {n: (match[1], match[3]) for n, match in found.items() if match[2][:1].isdigit()}
    column = marks_column(table, titles, course)
    total, _, shown_as = found[column][2].partition(" ")
    if key(shown_as) in NOT_POINTS or number(total) is None:
        raise UsageError(
            f"{table.path}: the column {table.header[column]!r} is not in points. In Blackboard, "
            "set its primary display to Score, and download the gradebook again"
        )

    students = read_students(table, table.ids(username), course)
    student_ids, available = table.cells("student id"), table.cells("availability")
    for line, student in students.items():
        mark = table.rows[line][column]
        student.name = student.name or names.get(line, "")
        student.logins = [student_ids[line]]
        student.upload_row = [student.id, ""]
        student.platform_mark = "" if number(mark) is None else mark  # such as Needs Grading
        student.held = "Exempt in Blackboard" if key(mark) in ("exempt", "exempted") else ""
        student.expected = key(available[line]) != "no" and not student.id.endswith("_previewuser")
    head = [table.heading(username, "Username"), table.header[column]]
    return Roster(list(students.values()), Upload("blackboard", [head], 1, number(total), [STEP]))
