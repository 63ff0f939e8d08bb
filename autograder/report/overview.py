"""What the report, the job summary and the terminal all say about a class."""

from collections import Counter, defaultdict
from typing import NamedTuple

from autograder.gradebook.marks import group_ids
from autograder.model import flags
from autograder.model.flags import KINDS, Flag
from autograder.model.results import Results, StudentResult
from autograder.model.wording import listed, plural, points
from autograder.report.review import DroppedMarks

STATUSES = {"error": "grader error", "refused": "refused", "graded": "graded", "missing": "missing"}
# These head the list of what to settle, in this order, above the kinds of flag.
CLASS_TITLE, DROPPED_TITLE, NO_MARKS_TITLE = "The class", "Dropped hand marks", "No marks earned"
STATUS_TITLES = {"error": "Grader errors", "refused": "Refused work", "missing": "Missing work"}


class Entry(NamedTuple):
    text: str
    students: list[StudentResult]  # everyone of whom it is true; nobody, if it is about the class


class Section(NamedTuple):
    title: str
    entries: list[Entry]

    @property
    def students(self) -> list[StudentResult]:
        return [student for entry in self.entries for student in entry.students]


class Lists(NamedTuple):
    before_upload: list[Section]  # a mark may be wrong or absent until a person settles these
    worth_a_look: list[Section]


def enrolled(results: Results) -> list[StudentResult]:
    """Return the students who count towards the class's figures."""
    return [student for student in results.students if not student.stray]


def status_of(student: StudentResult) -> str:
    if student.stray:
        return "unmatched"
    return "excused" if student.excused and student.status != "error" else STATUSES[student.status]


def headline(results: Results) -> str:
    students = enrolled(results)
    counts = Counter(map(status_of, students))
    tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    shard = f"Shard {results.shard.index}/{results.shard.count}, " if results.shard else ""
    text = f"{shard}{plural(len(students), 'student')}{': ' if tally else ''}{tally}."
    strays = len(results.students) - len(students)
    return f"{text} Not counted: {plural(strays, 'unmatched submission')}." if strays else text


def upload_contents(results: Results) -> str:
    """Say how many marks the file to upload has, and how they are scaled."""
    count = sum(bool(s.upload_row) and s.score is not None for s in results.students)
    maximum = (results.upload and results.upload.max_score) or results.max_score
    scale = f"out of {points(maximum)}"
    if maximum != results.max_score:
        scale = f"scaled from a maximum of {points(results.max_score)} to {points(maximum)}"
    return f"It has {plural(count, 'mark')}, {scale}."


def lists(results: Results, dropped: DroppedMarks | None) -> Lists:
    """Sort all that needs a person into the two lists, with a section for each kind."""
    students = [student for student in results.students if not student.excused]
    blocking: dict[str, dict[str, list[StudentResult]]] = defaultdict(lambda: defaultdict(list))
    other: dict[str, dict[str, list[StudentResult]]] = defaultdict(lambda: defaultdict(list))
    for text in _warnings(results):
        blocking[CLASS_TITLE][text] = []
    if dropped:
        blocking[DROPPED_TITLE][dropped.describe()] = []
    for student in students:
        for (blocks, title), texts in _concerns(student).items():
            (blocking if blocks else other)[title]["\n".join(texts)].append(student)
    unmarked = _unmarked_line(students)
    last = [Section(KINDS["unmarked"].title, [Entry(unmarked, [])])] if unmarked else []
    return Lists([*_sections(blocking), *last], _sections(other))


def _concerns(student: StudentResult) -> dict[tuple[bool, str], list[str]]:
    """Return the reasons to look at a student, by whether they block the upload and their title."""
    concerns = defaultdict(list)
    is_open = student.override is None  # an override settles any doubt about the mark
    if student.status == "error" or (student.status != "graded" and is_open):
        concerns[True, STATUS_TITLES[student.status]].append(student.reason or student.status)
    elif student.earned == 0 and is_open and not student.stray:
        code = [result for result in student.questions.values() if result.state != "marked"]
        is_confirmed = not code or any(result.marked_as for result in code)
        concerns[not is_confirmed, NO_MARKS_TITLE].append("Handed in work that earned no marks.")
    for flag in student.flag_details:
        if flag.kind != "unmarked":  # the class has one line for these
            kind = KINDS.get(flag.kind, KINDS["other"])
            blocks = kind.blocks_upload and not _is_settled(flag, student)
            concerns[blocks, kind.title].append(flag.text)
    return concerns


def _is_settled(flag: Flag, student: StudentResult) -> bool:
    """Say whether a person has already given the mark that this flag is in doubt about."""
    if flag.kind in ("stray", "may-own-stray", "override-too-high"):
        return False
    if student.override is not None:
        return True
    result = student.questions.get(flag.question)
    return result is not None and result.raw_score is not None and flag.kind not in flags.REVIEW


def _sections(found: dict[str, dict[str, list[StudentResult]]]) -> list[Section]:
    first = [CLASS_TITLE, DROPPED_TITLE, *STATUS_TITLES.values(), KINDS["stray"].title]
    order = dict.fromkeys([*first, NO_MARKS_TITLE, *(kind.title for kind in KINDS.values())])
    return [
        Section(title, [Entry(text, students) for text, students in found[title].items()])
        for title in order
        if title in found
    ]


def _unmarked_line(students: list[StudentResult]) -> str:
    waiting = [s for s in students if s.unmarked and s.override is None and not s.stray]
    if not waiting:
        return ""
    answers = plural(sum(len(student.unmarked) for student in waiting), "answer")
    who = plural(len(waiting), "student")
    return f"{answers} to mark. Until then, any upload leaves out {who}."


def _warnings(results: Results) -> list[str]:
    """Return what concerns the whole class."""
    if results.shard or not results.hand_marks:
        return results.warnings
    in_use = {
        (id_, question)
        for student in results.students
        for question, result in student.questions.items()
        for id_ in (student.id, result.marked_as, *group_ids(result.answer_group, question))
    }
    idle = [
        f"{mark.id} on {mark.question}"
        for mark in results.hand_marks
        if (mark.id, mark.question) not in in_use
    ]
    text = f"These hand marks apply to nobody's graded work: {listed(idle, len(idle))}."
    return [*results.warnings, text] if idle else results.warnings


def overrides(results: Results) -> list[tuple[StudentResult, str]]:
    """List everyone with an override, and what it replaces."""
    return [(s, _replaced(s)) for s in results.students if s.override is not None]


def _replaced(student: StudentResult) -> str:
    if student.raw_score is None:
        return f"no mark ({STATUSES[student.status]})"
    if student.unmarked:
        return f"{points(student.raw_score)} and an unmarked answer"
    late = f", {plural(student.days_late, 'day')} late" if student.days_late else ""
    return f"{points(student.earned)}{late}"


def remarks(student: StudentResult) -> str:
    """Join everything about a student that is not a number, for a cell of the staff's tables."""
    texts = [student.reason, *student.flags]
    if student.override is not None:
        texts.append(f"The override replaces {_replaced(student)}.")
    if student.extension:
        texts.append(f"Extension until {student.due:%Y-%m-%d %H:%M}.")
    texts += student.notes
    results = student.questions.items()
    if mistakes := [f"{name} in {id_}" for id_, result in results for name in result.mistakes]:
        texts.append(f"Mistakes: {', '.join(mistakes)}.")
    if by_hand := [id_ for id_, result in results if result.marked_as]:
        texts.append(f"Marked by hand: {', '.join(by_hand)}.")
    if student.comment:
        texts.append(f"Comment: {student.comment}")
    return " ".join(filter(None, texts))
