"""Blackboard: its download of submissions, and its gradebook as Work Offline has it."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from autograder.course.settings import Course
from autograder.formats.table import Table, key, number
from autograder.formats.text import decode
from autograder.gradebook.roster import Roster, marks_column, read_students
from autograder.intake.entries import CODE, Entry
from autograder.model.errors import Refused, UsageError
from autograder.model.results import Upload
from autograder.platforms.attempts import Item, Items, renamed, time_in_name

# <title>_<username>_attempt_<time>_<file>, or with .txt for a receipt. `attempt` is translated.
ENTRY = re.compile(
    r"""(?xs) (?P<start>.+?) _ [^_\d]+ _
    (?P<date>\d{4}-\d\d-\d\d) - (?P<time>\d\d-\d\d-\d\d) (?:\.txt|_(?P<file>.+))?"""
)
RECEIPT = re.compile(r"[^:：\n]*[:：] *(.*) \((.+)\)\s*")  # "Name: Sample One (s1)" in any language
# Homework 1 [Total Pts: 100 Score] |1344236. The words in the brackets follow the site's language.
COLUMN = re.compile(r"(?s)(?P<title>.*) \[[^\[\]:]+: (?P<maximum>[^\[\]]*)\] ?\|(?P<id>\d+)")
NOT_POINTS = ("percentage", "letter", "text", "complete/incomplete")
STEP = "In Blackboard: Gradebook, Upload (or Work Offline, Upload), blackboard.csv."


def read_names(entries: list[Entry], course: Course, ids: Collection[str]) -> Items:
    """Return the entries that are named as in a Blackboard download."""
    matches = [(entry, match) for entry in entries if (match := ENTRY.fullmatch(entry.name))]
    receipts = [_read_receipt(entry) for entry, match in matches if not match["file"]]
    names = dict(filter(None, receipts))
    title = _title({match["start"] for _, match in matches}, {*ids, *names})
    found = {}
    for entry, match in matches:
        id_ = match["start"].removeprefix(title)
        own = renamed(entry, match["file"], "receipt")
        time = time_in_name(f"{match['date']} {match['time'].replace('-', ':')}", course)
        found[entry.name] = Item(id_, names.get(id_, ""), own, time, evidence=int(id_ in names))
    # A student's own run_a_log_<time>.txt has the same shape, but names nobody and holds no code.
    for item in found.values():
        if (
            item.id in names
            or item.id in ids
            or item.entry.is_container
            or item.entry.suffix in CODE
        ):
            return found
    return {}


def read_gradebook(table: Table, course: Course) -> Roster | None:
    """Return the roster, or None if the table is not Blackboard's."""
    found = {n: match for n, name in enumerate(table.header) if (match := COLUMN.fullmatch(name))}
    if not found:
        return None
    names = {}
    username = table.find("username")
    if username is None:
        if min(found) < 3:
            raise UsageError(f"{table.path}: Blackboard needs the column Username")
        last, first, username = 0, 1, 2  # in every language
        names = {line: f"{row[first]} {row[last]}".strip() for line, row in table.rows.items()}
    titles = {
        n: (match["title"], match["id"])
        for n, match in found.items()
        if match["maximum"][:1].isdigit()  # a column that Blackboard calculates is "up to 100"
    }
    column = marks_column(table, titles, course)
    total, _, shown_as = found[column]["maximum"].partition(" ")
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
        student.expected = key(available[line]) != "no" and not student.id.endswith("_previewuser")
        if key(mark) in ("exempt", "exempted"):
            student.excuse("Exempt in Blackboard")
    head = [table.heading(username, "Username"), table.header[column]]
    return Roster(list(students.values()), Upload("blackboard", [head], 1, number(total), [STEP]))


def _read_receipt(entry: Entry) -> tuple[str, str] | None:
    """Return the username and the name, from the first line, which the student did not write."""
    with suppress(Refused):
        first_line, _ = decode(entry.head().partition(b"\n")[0])
        if found := RECEIPT.fullmatch(first_line):
            return found[2], found[1]
    return None


def _title(starts: Collection[str], usernames: Collection[str]) -> str:
    """Return the `<title>_` that all share, cut where that leaves the most known usernames."""
    shared = os.path.commonprefix([start[:-1] for start in starts])  # noqa: RUF071
    cuts = [shared[: n + 1] for n, letter in enumerate(shared) if letter == "_"]

    def known(cut: str) -> int:
        return sum(start.removeprefix(cut) in usernames for start in starts)

    return max(reversed(cuts), key=known, default="")
