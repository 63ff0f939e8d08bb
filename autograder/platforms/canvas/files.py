"""Canvas's files: the gradebook that Grades, Export writes, and the zip of submissions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from autograder.course.settings import Course
from autograder.formats.table import Table, key
from autograder.gradebook.lateness import counted_time, deadline, lateness, submitted
from autograder.gradebook.match import Pairing, letters, words
from autograder.gradebook.roster import STAFF_COLUMNS, Roster, marks_column, read_students
from autograder.intake.entries import CODE, Entry
from autograder.intake.names import own_words, unnumbered
from autograder.model.flags import Flag, flag
from autograder.model.results import Upload
from autograder.model.submission import Submission
from autograder.model.wording import plural
from autograder.platforms.attempts import Item, Items, by_student

COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
HEADINGS = {"student", "section"}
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
NUMBER = r"([1-9]\d{0,19})"
# Canvas keeps `_<digits>_` out of a person's name, so the first such pair is its own.
FILE = re.compile(rf"(.*?)_{NUMBER}_{NUMBER}_(.+)", re.S)
TEXT = re.compile(rf"(.*?)_{NUMBER}_((?:text|link)\.html)")
ANONYMOUS_FILE = re.compile(rf"((?:LATE_|late_)?)anon_([^\W_]+)_(?:{NUMBER}_)?(.+)", re.S)
QUIZ = re.compile(r"(.*?)(\d{1,30})_question")  # where a name would be, before the question's id
NUMBERED = re.compile(rf"{NUMBER}_(.+)", re.S)


# The gradebook.


def read_gradebook(table: Table, course: Course) -> Roster | None:
    """Return the roster, or None if the table is not Canvas's."""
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
            student.excuse(f"{why} in Canvas")
    steps = [STEP, GROUP_STEP] if any(student.group for student in listed) else [STEP]
    return Roster(listed, Upload("canvas", head, len(COLUMNS), maximum, steps))


def anonymity_warnings(submissions: Sequence[Submission]) -> list[str]:
    if submissions and all(work.platform == "canvas" and not work.name for work in submissions):
        return [f"This download is anonymous. {ANONYMOUS}"]
    return []


def review(pairings: list[Pairing], course: Course) -> list[str]:
    """Flag the work whose lateness Canvas sees otherwise, and return warnings about the class."""
    warnings, may_pay_twice = [], False
    for pairing in pairings:
        if work := pairing.submission:
            pairing.flags += _lateness_flags(pairing, work, course)
            may_pay_twice |= work.marked_late and _days_late(pairing, course) > 0
    for pairing in _later_than_a_partner(pairings, course):
        pairing.flags.append(flag("later-than-partner", platform="Canvas"))
    if may_pay_twice and course.late_percent_per_day:
        warnings.append(
            "Lateness is charged here. Turn off Canvas's late policy before you import a CSV, "
            "or late students pay twice."
        )
    if _groups_are_unlisted(pairings):
        warnings.append(
            "This looks like Canvas's download of a group assignment, which names one member of "
            "each group. The others get the mark once the roster has a `group` column."
        )
    return warnings


def _days_late(pairing: Pairing, course: Course) -> int:
    return lateness(counted_time(pairing, course), deadline(pairing, course), 0, course).days


def _later_than_a_partner(pairings: list[Pairing], course: Course) -> Iterator[Pairing]:
    """Yield members of collected groups, for whom Canvas keeps a deadline and a status each."""
    groups: dict[str, dict[Pairing, int]] = defaultdict(dict)
    for pairing in pairings:
        if (work := pairing.submission) and work.origin and work.group:
            groups[work.group][pairing] = _days_late(pairing, course)
    for members in groups.values():
        yield from (member for member, days in members.items() if days > min(members.values()))


def _lateness_flags(pairing: Pairing, work: Submission, course: Course) -> list[Flag]:
    time, due = submitted(pairing), deadline(pairing, course)
    if not (time and due):
        return [flag("late-for-platform", platform="Canvas")] if work.marked_late else []
    days = _days_late(pairing, course)
    if work.late_status:
        status = work.late_status.title()
        if work.late_by is None:
            return [flag("unclear-late-status", platform="Canvas", status=status)]
        counts_as = f"{plural(days, 'day')} late" if days else "on time"
        return [flag("late-status", platform="Canvas", status=status, counts_as=counts_as)]
    if work.due and due == course.due and lateness(time, work.due, 0, course).days > days:
        own_due = work.due.astimezone(due.tzinfo)
        return [flag("earlier-deadline", platform="Canvas", due=f"{own_due:%Y-%m-%d %H:%M}")]
    return []


def _groups_are_unlisted(pairings: list[Pairing]) -> bool:
    """Say whether most files bear nobody's name, as a group's do. The gradebook has no groups."""
    if any(pairing.student.group for pairing in pairings):
        return False
    if all(pairing.submission for pairing in pairings):
        return False
    strange = [
        not any(word in letters(pairing.submission.name) for word in words(pairing.student.name))
        for pairing in pairings
        if pairing.submission and pairing.submission.platform == "canvas" and pairing.student.name
    ]
    return sum(strange) * 2 > len(strange)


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
    """Return each assignment's title and id, by column. A new one may have a bare title."""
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


# The zip, whose names are `<name>[_LATE]_<user>_<attachment>_<file>`.


def read_names(entries: list[Entry], course: Course, ids: Collection[str]) -> Items:
    """Return the entries that are named as in a Canvas download. A group has a member's id."""
    pairs = {entry.name: FILE.fullmatch(entry.name) for entry in entries}
    plain = [len(pair[2]) for pair in pairs.values() if pair and not NUMBERED.fullmatch(pair[4])]
    shortest = min([3, *plain])  # a number with fewer digits than this is not a user's id
    found, attachments = {}, {}
    for entry in entries:
        late, attachment = "", ""
        if match := ANONYMOUS_FILE.fullmatch(entry.name):
            name, (late, id_, attachment, original) = "", match.groups()
        elif pair := pairs[entry.name]:
            name, id_, attachment, original = _read_pair(pair, shortest, ids)
        elif match := TEXT.fullmatch(entry.name):
            name, id_, original = match.groups()
        else:
            continue
        if name.endswith(("_LATE", "_late")):
            name, late = name[:-5], name[-4:]
        own = entry._replace(name=original)
        evidence = 0 if name == name.lower() else -1  # Canvas writes names in lower case
        found[entry.name] = Item(id_, name, own, late=bool(late), evidence=evidence)
        attachments[entry.name] = int(attachment or 0)
    # One student's own perceptron_2027_11_15.py has the same shape, but names nobody.
    parts = course.assignment.parts
    if any(
        item.id in ids or not item.name or own_words(item.name, parts) for item in found.values()
    ):
        return _with_ages(found, attachments)
    return {}


def is_download(items: Items, *, alone: bool) -> bool:
    """Say whether these are a class's, for a student's own plot_1_2_a.png has the same shape.

    Most ids must have one name each, and two must have code, unless nothing else is there.
    """
    students = by_student(items)
    people = [own for own in students if len({item.name for item in own}) == 1]
    with_code = sum(
        any(item.entry.is_container or item.entry.suffix in CODE for item in own) for own in people
    )
    return len(people) * 2 > len(students) and (alone or with_code > 1)


def _read_pair(pair: re.Match[str], shortest: int, ids: Collection[str]) -> tuple[str, ...]:
    """Return the name, the user, the attachment and the file's own name."""
    name, first, second, rest = pair.groups()
    if quiz := QUIZ.fullmatch(name):  # the user's id follows the name, which may end in a digit
        digits = quiz[2]
        id_ = next((digits[n:] for n in range(len(digits)) if digits[n:] in ids), digits)
        return name.removesuffix(f"{id_}_question"), id_, second, rest
    # A group's name may end in a number, as in team_7_4821_90417_hw.py.
    if (third := NUMBERED.fullmatch(rest)) and not name.endswith(("_LATE", "_late")):
        roster_decides = (first in ids) != (second in ids)
        if second in ids if roster_decides else len(first) < shortest:
            return f"{name}_{first}", second, third[1], third[2]
    return name, first, second, rest


def _with_ages(found: dict[str, Item], attachments: dict[str, int]) -> Items:
    """Order the uploads of one name, to which Canvas adds -1. Of others it gives no order."""
    again = defaultdict(list)
    for name, upload in found.items():
        stem = unnumbered(upload.entry.stem)[0]
        again[upload.id, stem.lower(), upload.entry.suffix].append(name)
    for names in again.values():
        for age, name in enumerate(sorted(names, key=attachments.__getitem__, reverse=True)):
            found[name] = found[name]._replace(entry=found[name].entry._replace(age=age))
    return found
