"""Moodle's grading worksheet, in any language, and the two files that go back."""

import re
from collections import Counter
from dataclasses import replace

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.formats.times import minutes_after
from autograder.gradebook.columns import Roster, Student, extend, read_students, read_times
from autograder.model.results import Upload
from autograder.platforms.moodle.columns import (
    PARTICIPANT,
    Columns,
    find_columns,
    has_date,
    remarks_of,
)

HEADINGS = ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]
# "Draft (not submitted)" is the one state that has brackets, in each language that was checked.
DRAFT = re.compile(r"\(|^(draft|entwurf|brouillon|borrador|bozza|rascunho|kladwerk|черновик)")
NO = {
    *("no", "nein", "non", "nee", "não", "nej", "nei", "ei", "nie", "ne", "nem", "nu", "hayır"),
    *("нет", "ні", "не", "όχι", "לא", "لا", "いいえ", "否", "아니오", "아니요", "tidak", "không"),
}
STEPS = [
    "In Moodle, upload moodle.csv first (Upload grading worksheet), and then moodle-feedback.zip "
    "(Upload multiple feedback files in a zip).",
    "On a regrade, tick 'Allow updating records that have been modified more recently in Moodle "
    "than in the spreadsheet', or Moodle skips every mark.",
]


def read(table: Table, course: Course) -> Roster | None:
    if not (at := find_columns(table)):
        return None
    ids = {}
    for line, cell in table.ids(at.identifier).items():
        if not (participant := PARTICIPANT.fullmatch(cell)):
            raise table.fault(line, at.identifier, "is not like 'Participant 731'")
        ids[line] = participant[1]
    students = read_students(table, ids, course, reserved=["due date"])
    warnings = _set_deadlines(table, at, students, course) if course.due else []
    _set_times(table, at, students, course)
    _set_locks(table, at, students)

    # Moodle matches its headings exactly. It gets no comment column, so it changes no comment.
    uploaded = [at.identifier, at.name, at.grade, at.maximum, at.graded]
    head = [table.heading(index, name) for index, name in zip(uploaded, HEADINGS, strict=True)]
    cells = [table.column(index) for index in uploaded]
    statuses, groups = table.column(at.status), table.column(at.group)
    for line, student in students.items():
        student.upload_row = [column[line] for column in cells]
        student.name = student.name or student.upload_row[1]
        student.group = student.group or groups[line]
        student.platform_mark = table.rows[line][at.grade]
        student.logins = [table.rows[line][index] for index in at.logins]
        if DRAFT.search(key(state := remarks_of(statuses[line])[0])):
            student.flags.append(f"Moodle has this as a draft that was never submitted: {state}.")
    maxima = (table.maximum(line, at.maximum) for line in students if at.maximum is not None)
    maximum = next(filter(None, maxima), None)
    upload = Upload("moodle", [head], HEADINGS.index("Grade"), maximum, STEPS)
    return Roster(list(students.values()), upload, warnings)


def _set_times(table: Table, at: Columns, students: dict[int, Student], course: Course) -> None:
    needed = {n for n, s in students.items() if (course.due or s.due) and not s.submitted}
    times = read_times(
        table, at.submitted, course, deadline=False, needed=needed, any_language=True
    )
    for line, student in students.items():
        student.submitted = student.submitted or times.get(line)


def _set_deadlines(
    table: Table, at: Columns, students: dict[int, Student], course: Course
) -> list[str]:
    """The staff's `due` beats an extension in Moodle, which beats an override of the due date."""
    needed = {line for line, student in students.items() if not student.due}
    extensions, overrides = (
        read_times(cells, index, course, deadline=True, needed=needed, any_language=True)
        for cells, index in [(_extensions(table, at.status), at.status), (table, at.due)]
    )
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
    """The table with each status cut down to its date. Only an extension has one."""
    rows = {}
    for line, cell in table.column(status).items():
        for remark in remarks_of(cell):
            if status is not None and has_date(remark):
                rows[line] = table.rows[line].copy()
                rows[line][status] = re.sub(r"^\D*[:：]", "", remark).strip()
    return replace(table, rows=rows)


def _set_locks(table: Table, at: Columns, students: dict[int, Student]) -> None:
    """In a language whose "no" is not listed, the rarer answer is flagged."""
    answers = table.filled(at.can_change)
    counts = Counter(map(key, answers.values()))
    for line, answer in answers.items():
        if key(answer) in NO:
            students[line].held = "Locked in Moodle"
        elif NO.isdisjoint(counts) and len(counts) > 1 and counts[key(answer)] * 2 <= len(answers):
            students[line].flags.append(
                f"Unlike most, Moodle says {answer!r} to whether this grade can be changed. "
                "It skips a grade that is locked."
            )
