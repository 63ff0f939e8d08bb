"""Where things are in Moodle's grading worksheet: by name in English, else by Moodle's order.

That order is: identifier, [name, other details], status, [opens, due, cut-off], [group],
[marker], grade, maximum or scale, [workflow state], can be changed, last modified (submission),
[online text], last modified (grade), [feedback].
"""

import re
from typing import NamedTuple

from autograder.formats.table import Table, key, number
from autograder.gradebook.columns import STAFF_COLUMNS
from autograder.model.errors import UsageError

PARTICIPANT = re.compile(r"\D+(\d+)")
TIME = re.compile(r"\d[:.h]\d\d(?!\d)")
YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
STATUS_HEADING = re.compile(r"stat(us|ut|o)|esta(do|t)|статус")


class Columns(NamedTuple):
    identifier: int
    grade: int
    graded: int
    name: int | None
    maximum: int | None
    submitted: int | None
    can_change: int | None
    status: int | None
    due: int | None
    group: int | None
    logins: list[int]


def find_columns(table: Table) -> Columns | None:
    """None if the table is no worksheet."""
    identifier, grade = table.find("identifier"), table.find("grade")
    if identifier is None or grade is None:
        return _by_order(table)
    graded = table.find("last modified (grade)")
    if graded is None or table.find("scale") is not None:
        raise _not_in_points(table)
    logins = (table.find(name) for name in ("email address", "username", "id number"))
    return Columns(
        identifier,
        grade,
        graded,
        name=table.find("full name"),
        maximum=table.find("maximum grade"),
        submitted=table.find("last modified (submission)"),
        can_change=table.find("grade can be changed"),
        status=table.find("status"),
        due=table.find("due date"),
        group=None,  # Group is also the staff's name for that column
        logins=[index for index in logins if index is not None],
    )


def _by_order(table: Table) -> Columns | None:
    """In another order the three dates, or the name, group and marker, cannot be told apart."""
    own = [n for n, name in enumerate(table.header) if name and key(name) not in STAFF_COLUMNS]
    times = [n for n in own if "(" in key(table.header[n]) and _holds_times(table, n, "-")]
    ids = [n for n in own if all(map(PARTICIPANT.fullmatch, table.column(n).values()))]
    if not (table.rows and ids and len(times) >= 2):
        return None
    if ids[0] != own[0]:
        raise _out_of_order(table)
    submitted, graded = times[-2:]
    before = own[1 : own.index(submitted)]
    maximum = _maximum(table, before[1:][-3:])
    *details, grade = before[: before.index(maximum)]
    has_workflow = before[-3:-2] == [maximum]

    status = _status(table, details, submitted)
    split = len(details) if status is None else details.index(status)
    person, rest = details[:split], details[split + 1 :]
    dates = _three_dates(table, rest)
    rest = rest[len(dates) :]
    has_group = len(rest) > (1 if has_workflow else 0)  # a workflow may add the marker's name
    columns = Columns(
        own[0],
        grade,
        graded,
        name=person[0] if person else None,
        maximum=maximum,
        submitted=submitted,
        can_change=before[-1],
        status=status,
        due=dates[1] if dates else None,
        group=rest[0] if has_group else None,
        logins=person[1:],
    )
    # The online text, between the two times, is the students' own and must not stop the run.
    undated = [n for n in own if not submitted <= n <= graded and n not in (status, *dates)]
    if any(_has_moodles_dates(table, n) for n in undated) or not _fits(table, columns):
        raise _out_of_order(table)
    return columns


def _maximum(table: Table, candidates: list[int]) -> int:
    """The last of these columns that has one number all the way down."""
    for index in reversed(candidates):
        cells = set(table.column(index).values())
        if any("\n" in cell for cell in cells):  # the list of a scale's grades
            break
        if len(cells) == 1 and number(cells.pop()):
            return index
    raise _not_in_points(table)


def _fits(table: Table, at: Columns) -> bool:
    """Whether the columns that were found by their order hold what they should."""
    answers = set(table.column(at.can_change).values())
    is_yes_or_no = len(answers) <= 2 and all(each and number(each) is None for each in answers)
    are_marks = all(number(cell) is not None for cell in table.filled(at.grade).values())
    # In many languages, "Last modified (grade)" repeats the heading of the grade.
    grade = f"({key(table.header[at.grade])})"
    are_swapped = at.submitted is not None and grade in key(table.header[at.submitted])
    return is_yes_or_no and are_marks and not are_swapped


def _holds_times(table: Table, index: int, *blank: str) -> bool:
    return all(cell in blank or TIME.search(cell) for cell in table.column(index).values())


def _three_dates(table: Table, columns: list[int]) -> list[int]:
    """The first three, if they could be when the assignment opens, is due and closes."""
    fit = len(columns) >= 3 and all(_holds_times(table, n, "", "-") for n in columns[:3])
    return columns[:3] if fit else []


def _has_moodles_dates(table: Table, index: int) -> bool:
    """Moodle gives everyone a date or a status, so a note that has a date is not enough."""
    cells = table.column(index).values()
    return all(cells) and any(map(has_date, cells))


def _status(table: Table, details: list[int], submitted: int) -> int | None:
    """By its heading, an extension in it or the dates after it, or else by who handed in."""
    for position, index in enumerate(details):
        remarks = (each for cell in table.column(index).values() for each in remarks_of(cell)[1:])
        dates = _three_dates(table, details[position + 1 :])
        if (
            STATUS_HEADING.fullmatch(key(table.header[index]))
            or any(map(has_date, remarks))
            or any(table.filled(each) for each in dates)
        ):
            return index
    for index in details[1:] or details:
        states: dict[bool, set[str]] = {True: set(), False: set()}
        for row in table.rows.values():
            states[row[submitted] == "-"].add(remarks_of(row[index])[0])
        both = states[True] | states[False]
        are_words = all(each and not re.search(r"[@\d]", each) for each in both)
        if are_words and len(both) <= 5 and states[True].isdisjoint(states[False]):
            return index
    return None


def has_date(text: str) -> bool:
    return bool(YEAR.search(text) and TIME.search(text))


def remarks_of(status: str) -> list[str]:
    """A status is the submission's state, then remarks such as lateness, joined by dashes."""
    return [remark.strip(" -") for remark in " ".join(status.split()).split(" - ")]


def _out_of_order(table: Table) -> UsageError:
    return UsageError(
        f"{table.path}: a Moodle worksheet that is not in English must keep its columns in "
        "Moodle's order. Download it again, and add your own columns at the end"
    )


def _not_in_points(table: Table) -> UsageError:
    return UsageError(
        f"{table.path}: Moodle can import marks only from a worksheet that is graded in "
        "points, not on a scale, and has its 'Last modified (grade)' column. If it is not in "
        "English, its columns must also be in Moodle's order"
    )
