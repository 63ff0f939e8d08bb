"""Moodle's grading worksheet. Its columns are known by their headings, as Moodle knows them."""

import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import partial

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.formats.times import minutes_after
from autograder.gradebook.roster import Roster, Student, extend, read_students, read_times
from autograder.model.errors import UsageError
from autograder.model.flags import flag
from autograder.model.results import Upload
from autograder.platforms.moodle.languages import (
    has_date,
    heading_key,
    language_of,
    parse_translated,
    spellings,
)

GRADED, SUBMITTED = "Last modified (grade)", "Last modified (submission)"
UPLOADED = ["Identifier", "Full name", "Grade", "Maximum Grade", GRADED]
LOGINS = ["Email address", "Username", "ID number"]
READ = [*UPLOADED, SUBMITTED, "Status", "Due date", "Group", "Grade can be changed"]
HEADINGS = {"identifier", "status", "grade"}
PARTICIPANT = re.compile(r"\D+(\d+)")
NAMED_BY_STAFF = re.compile(r"(?s)(.*?)\s*\[([^\[\]]+)\]")  # such as "Ocena [Grade]"
STEPS = [
    "In Moodle, upload moodle.csv first (Upload grading worksheet), and then moodle-feedback.zip "
    "(Upload multiple feedback files in a zip).",
    "On a regrade, tick 'Allow updating records that have been modified more recently in Moodle "
    "than in the spreadsheet', or Moodle skips every mark.",
]
PENALTY_STEP = (
    "Lateness is charged here. Moodle 5 can charge it too, so turn off the assignment's own late "
    "penalty before you upload, or late students pay twice."
)


class Worksheet:
    """A table whose columns are found by their English headings, whatever its language."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._keys = [heading_key(heading) for heading in table.header]
        self.language = language_of(table.header)

    def columns(self, english: str) -> list[int]:
        """Return the columns with this heading. The staff's brackets win, and English is last."""
        tagged = [NAMED_BY_STAFF.fullmatch(heading) for heading in self.table.header]
        by_staff = [n for n, match in enumerate(tagged) if match and key(match[2]) == key(english)]
        return by_staff or self._called(english, self.language) or self._called(english, "en")

    def _called(self, english: str, language: str) -> list[int]:
        known = spellings(english, language)
        return [n for n, heading in enumerate(self._keys) if heading in known]

    def find(self, english: str) -> int | None:
        columns = self.columns(english)
        if len(columns) > 1:
            heading = self.table.header[columns[0]]
            raise UsageError(f"{self.table.path}: two columns are called {heading!r}")
        return columns[0] if columns else None

    def cells(self, english: str) -> dict[int, str]:
        return self.table.column(self.find(english))

    def heading(self, english: str) -> str:
        """Return the heading as Moodle wrote it, since its importer matches that exactly."""
        heading = self.table.heading(self.find(english), english)
        tagged = NAMED_BY_STAFF.fullmatch(heading)
        return tagged[1] if tagged else heading

    def times(
        self, table: Table, column: int | None, course: Course, *, deadline: bool, needed: set[int]
    ) -> dict[int, datetime]:
        parse = partial(parse_translated, self.language)
        return read_times(table, column, course, deadline=deadline, needed=needed, parse=parse)


def read_gradebook(table: Table, course: Course) -> Roster | None:
    """Return the roster, or None if the table is not a worksheet."""
    sheet = Worksheet(table)
    if not _is_worksheet(sheet):
        return None
    students = read_students(table, _participants(sheet), course, reserved=["due date"])
    warnings = _set_deadlines(sheet, students, course) if course.due else []
    _set_times(sheet, students, course)

    # The upload has no comment column, so it changes no comment.
    uploaded = [sheet.cells(english) for english in UPLOADED]
    logins = [sheet.cells(english) for english in LOGINS]
    names, marks, statuses = sheet.cells("Full name"), sheet.cells("Grade"), sheet.cells("Status")
    # In English, Group is the staff's column too, and has been read by their rules.
    groups = sheet.cells("Group") if sheet.find("Group") != table.find("group") else {}
    can_change = sheet.cells("Grade can be changed")
    no, drafts = spellings("No", sheet.language), tuple(spellings("Draft", sheet.language))
    for line, student in students.items():
        student.upload_row = [cells[line] for cells in uploaded]
        student.name = student.name or names[line]
        student.group = student.group or groups.get(line, "")
        student.platform_mark = marks[line]
        student.logins = [cells[line] for cells in logins]
        if key(can_change[line]) in no:
            student.held = "Locked in Moodle"
        # "Draft (not submitted)" is the one state that has brackets, in each listed language.
        state = _remarks(statuses[line])[0]
        if "(" in key(state) or key(state).startswith(drafts):
            student.flags.append(flag("draft", platform="Moodle", state=state))
    answers = set(map(key, can_change.values()))
    if len(answers) > 1 and answers.isdisjoint(no):
        warnings.append(
            f"Some grades are locked in Moodle, which skips them: see the worksheet's column "
            f"{sheet.heading('Grade can be changed')!r}."
        )

    head = [sheet.heading(english) for english in UPLOADED]
    charges = course.due and (course.late_percent_per_day or course.late_days_limit is not None)
    steps = [*STEPS, PENALTY_STEP] if charges else STEPS
    upload = Upload("moodle", [head], UPLOADED.index("Grade"), _maximum(sheet), steps)
    return Roster(list(students.values()), upload, warnings)


def read_ids(table: Table) -> dict[int, str]:
    """Return the participants' numbers by line, or nothing if the table is not a worksheet."""
    sheet = Worksheet(table)
    columns = sheet.columns("Identifier")
    is_worksheet = columns and sheet.columns("Grade") and _holds_participants(table, columns[0])
    return _participants(sheet) if is_worksheet else {}


def _is_worksheet(sheet: Worksheet) -> bool:
    """Say whether the table is a worksheet, and refuse one whose marks could not go back."""
    table = sheet.table
    has_marks = sheet.columns("Identifier") and sheet.columns("Grade")
    if has_marks and sheet.columns(GRADED) and not sheet.columns("Scale"):
        return True
    if has_marks and (sheet.language == "en" or sheet.columns("Scale")):
        raise UsageError(
            f"{table.path}: Moodle can import marks only from a worksheet that is graded in "
            f"points, not on a scale, and has its '{GRADED}' column"
        )
    if _looks_like_a_worksheet(table):
        raise UsageError(
            f"{table.path} looks like a Moodle worksheet, but its headings are not known. Set "
            "Moodle to English (Preferences, Preferred language), and download and upload there. "
            "Or keep this file, and add the English heading in square brackets after its own, as "
            f"in 'Ocena [Grade]', for each of these columns that it has: {', '.join(READ)}"
        )
    return False


def _looks_like_a_worksheet(table: Table) -> bool:
    """Say whether it has numbered participants, and two "Last modified (...)" columns of times."""
    bracketed = [n for n, heading in enumerate(table.header) if "(" in key(heading)]
    times = [
        n
        for n in bracketed
        if all(cell == "-" or has_date(cell) for cell in table.column(n).values())
    ]
    if not table.rows or len(times) < 2:
        return False
    return any(_holds_participants(table, n) for n in range(len(table.header)))


def _holds_participants(table: Table, column: int) -> bool:
    return all(map(PARTICIPANT.fullmatch, table.column(column).values()))


def _participants(sheet: Worksheet) -> dict[int, str]:
    column, ids = sheet.columns("Identifier")[0], {}
    for line, cell in sheet.table.ids(column).items():
        if not (participant := PARTICIPANT.fullmatch(cell)):
            raise sheet.table.fault(line, column, "is not like 'Participant 731'")
        ids[line] = participant[1]
    return ids


def _maximum(sheet: Worksheet) -> float | None:
    column = sheet.find("Maximum Grade")
    if column is None:
        if sheet.language != "en" or sheet.heading("Grade") != "Grade":
            raise UsageError(
                f"{sheet.table.path}: no column is known to hold the maximum grade, so the marks "
                "cannot be scaled. Add [Maximum Grade] after its heading"
            )
        return None
    return next(filter(None, (sheet.table.maximum(n, column) for n in sheet.table.rows)), None)


def _set_times(sheet: Worksheet, students: dict[int, Student], course: Course) -> None:
    """Give Moodle's time of submission to each student for whom the staff gave none."""
    untimed = {line: student for line, student in students.items() if not student.submitted}
    needed = {line for line, student in untimed.items() if course.due or student.due}
    times = sheet.times(sheet.table, sheet.find(SUBMITTED), course, deadline=False, needed=needed)
    statuses = sheet.cells("Status")
    for line, student in untimed.items():
        student.submitted = times.get(line)
        # A remark with a number is an extension if that is a date, and otherwise a delay.
        remarks = _remarks(statuses[line])[1:]
        is_late = any(re.search(r"\d", remark) and not has_date(remark) for remark in remarks)
        student.on_time_for_platform = bool(statuses[line]) and not is_late


def _set_deadlines(sheet: Worksheet, students: dict[int, Student], course: Course) -> list[str]:
    """Give each student their deadline, and return a warning if Moodle's is not the course's.

    The staff's `due` beats an extension in Moodle, which beats an override of the due date.
    """
    needed = {line for line, student in students.items() if not student.due}
    status = sheet.find("Status")
    extensions = sheet.times(
        _extensions(sheet.table, status), status, course, deadline=True, needed=needed
    )
    # Galician gives the cut-off date the same heading, and that is never the earlier of the two.
    overrides: dict[int, datetime] = {}
    for column in sheet.columns("Due date"):
        dates = sheet.times(sheet.table, column, course, deadline=True, needed=needed)
        overrides |= {line: min(due, overrides.get(line, due)) for line, due in dates.items()}
    # Once anyone has an override, everyone else's row shows the assignment's own date.
    counts = Counter(overrides.values())
    usual = next((due for due, count in counts.items() if count * 2 > len(students)), None)
    for line in sorted(needed):
        own = extensions.get(line) or overrides.get(line)
        if own == usual and line not in extensions:
            students[line].due = own
        elif own:
            extend(students[line], own, course)
    if usual and minutes_after(usual, course.due):
        return [
            f"Moodle's due date, {usual:%Y-%m-%d %H:%M}, is not the course's, "
            f"{course.due:%Y-%m-%d %H:%M}. The later one counts. Are `due` and `timezone` right?"
        ]
    return []


def _extensions(table: Table, status: int | None) -> Table:
    """Return the rows that have an extension, with the status cut down to its date."""
    rows = {}
    for line, cell in table.column(status).items():
        for remark in _remarks(cell):
            if status is not None and has_date(remark):
                rows[line] = table.rows[line].copy()
                rows[line][status] = re.sub(r"^\D*[:：]", "", remark).strip()
    return replace(table, rows=rows)


def _remarks(status: str) -> list[str]:
    """Split a status into the submission's state, and then remarks such as lateness."""
    return [remark.strip(" -") for remark in " ".join(status.split()).split(" - ")]
