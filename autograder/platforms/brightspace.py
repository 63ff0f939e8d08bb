"""Brightspace: its download of submissions, and its gradebook as Grades, Export writes it."""

import re
from collections.abc import Collection

from autograder.course.settings import Course
from autograder.formats.table import Table, key, number
from autograder.gradebook.match import Directory, words
from autograder.gradebook.roster import Roster, marks_column, read_students
from autograder.intake.entries import Entry
from autograder.model.errors import UsageError
from autograder.model.results import Upload
from autograder.model.submission import Submission
from autograder.platforms.attempts import Item, Items, renamed, time_in_name

# <user>-<folder> - <name> - <time>, as a folder or before " - <file>". Some sites leave out a
# space beside the time's dash.
ENTRY = re.compile(
    r"""(?xs) (?P<user>\d+)-\d+ [ ]-[ ] (?P<who>.{1,200}?) [ ]?-[ ]?
    (?P<date>(?:[^-]{0,30}\b20\d\d|\d\d?-\w+-20\d\d|20\d\d-\d\d-\d\d)),?[ ](?:at[ ])?
    (?P<hour>\d\d?)[:_ .]?(?P<minute>\d\d) (?P<am_pm>\s?[AaPp]\.?[ ]?[Mm]\.?)?
    (?:[ ]?-[ ](?P<file>.+))?"""
)
ID_COLUMNS = ["Username", "OrgDefinedId"]
END = "End-of-Line Indicator"
HEADINGS = {*map(key, ID_COLUMNS), key(END)}
COLUMN = re.compile(
    r"(?is)(?P<title>.*) Points Grade(?: <Numeric MaxPoints:(?P<max>[\d.,]+)[^<]*>)?"
)
STEP = "In Brightspace: Grades, Import, brightspace.csv."


def read_names(entries: list[Entry], course: Course, ids: Collection[str]) -> Items:
    """Return the entries that are named as in a Brightspace download."""
    found = {}
    for entry in entries:
        if match := ENTRY.fullmatch(entry.name):
            id_, name = match["user"], match["who"]
            # Some sites put a username before the name.
            username, *rest = re.split(r" - | |_", name, maxsplit=1)
            if rest and username in ids:
                id_, name = username, rest[0]
            own = renamed(entry, match["file"], "upload")
            am_pm = re.sub(r"\W", "", match["am_pm"] or "")
            time = f"{match['date']} {match['hour']}:{match['minute']} {am_pm}"
            name = name.rpartition(" - ")[2]
            found[entry.name] = Item(id_, name, own, time_in_name(time, course))
    return found


def find_owners(directory: Directory, submission: Submission) -> list[str]:
    """Return the students whose submission this could be.

    The download's number is in no column of Brightspace's gradebook, so there only names count.
    """
    named = directory.names.get(words(submission.name), [])
    if submission.id in named:
        return [submission.id]
    if directory.platform == "brightspace" and submission.id.isdecimal():
        return named
    return directory.by_id(submission) or named


def read_gradebook(table: Table, course: Course) -> Roster | None:
    """Return the roster, or None if the table is not Brightspace's."""
    found = {n: match for n, name in enumerate(table.header) if (match := COLUMN.fullmatch(name))}
    id_columns = {name: n for name in ID_COLUMNS if (n := table.find(key(name))) is not None}
    if table.find(key(END)) is None and not (id_columns and found):
        return None
    if not id_columns:
        raise UsageError(f"{table.path}: Brightspace needs the column Username or OrgDefinedId")
    if not found:
        raise UsageError(
            f"{table.path}: this Brightspace export has no '<item> Points Grade' column. Export "
            "the grades again, with the assignment's numeric item and Points grade ticked"
        )
    column = marks_column(table, {n: [match["title"]] for n, match in found.items()}, course)

    # A # alone is a user with no id, whom no import can reach.
    id_column = next(iter(id_columns.values()))
    table.rows = {line: row for line, row in table.rows.items() if row[id_column] != "#"}
    students = read_students(table, read_ids(table, id_column), course)
    emails = table.cells("email")
    for line, student in students.items():
        row = table.rows[line]
        ids = [row[n] for n in id_columns.values()]
        student.logins = [*(id_.removeprefix("#") for id_ in ids), emails[line]]
        student.upload_row = [*ids, "", "#"]
        student.platform_mark = row[column]
        if key(row[column]) == "exempt":
            student.excuse("Exempt in Brightspace")
    warnings = []
    if not any(student.name for student in students.values()):
        warnings.append(
            "Brightspace's download gives names alone. Export the grades with Last Name and "
            "First Name, so that the work can be matched."
        )
    head = [*id_columns, table.header[column], END]
    maximum = number(found[column]["max"] or "")
    upload = Upload("brightspace", [head], len(id_columns), maximum, [STEP])
    return Roster(list(students.values()), upload, warnings)


def read_ids(table: Table, column: int) -> dict[int, str]:
    """Return a column's ids without the # that the export adds to protect leading zeros."""
    return {line: id_.removeprefix("#") for line, id_ in table.ids(column).items()}
