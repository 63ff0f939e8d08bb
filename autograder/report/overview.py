"""What the pages and the terminal say about a class, worked out once."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from autograder.model.results import Results, StudentResult
from autograder.model.wording import listed, plural, points

STATUSES = {"error": "grader error", "refused": "refused", "graded": "graded", "missing": "missing"}
IDENTICAL = "Handed in the same files as"  # how that flag begins
FAULT = re.compile(r"(?:The notebook|.+?, line \d+): (?P<text>.*)")  # a flag about the code
CODE = re.compile(r"`[^`]+`")


class CommonMistake(NamedTuple):
    name: str
    students: int  # who made it in any question
    questions: list[tuple[str, int]]  # how many made it in each, the most first
    hint: str


def headline(results: Results) -> str:
    counts = Counter(student.status for student in results.students)
    tally = ", ".join(f"{count} {STATUSES[status]}" for status, count in counts.most_common())
    shard = f"Shard {results.shard.index}/{results.shard.count}, " if results.shard else ""
    return f"{shard}{plural(len(results.students), 'student')}{': ' if tally else ''}{tally}."


def warnings(results: Results) -> list[str]:
    """What concerns the whole class."""
    if results.shard or not results.hand_marks:
        return results.warnings
    present = {
        (name, id_)
        for student in results.students
        for id_, question in student.questions.items()
        for name in (student.id, question.answer_group, question.marked_as)
    }
    idle = [
        f"{m.id} on {m.question}" for m in results.hand_marks if (m.id, m.question) not in present
    ]
    text = f"These hand marks apply to nobody's graded work: {listed(idle)}."
    return [*results.warnings, text] if idle else results.warnings


def adjustments(student: StudentResult) -> list[str]:
    """Why the final score is not the grader's mark, in words for the student."""
    if student.override is not None:
        earned = f" The checks gave {points(student.raw_score)}." if student.questions else ""
        return [f"The course staff set this score.{earned}"]
    texts = []
    if unmarked := student.unmarked:
        texts.append(f"Your score will follow once the staff have marked {', '.join(unmarked)}.")
    elif student.earned not in (None, student.raw_score):
        texts.append(
            f"The checks gave {points(student.raw_score)}. With the marks that the staff gave "
            f"by hand, the questions add up to {points(student.earned)}."
        )
    if (student.late_penalty or student.slip_days_used) and student.submitted and student.due:
        text = (
            f"Handed in {student.submitted:%Y-%m-%d %H:%M:%S %Z}, and due "
            f"{student.due:%Y-%m-%d %H:%M:%S %Z}: {plural(student.days_late, 'day')} late."
        )
        if student.slip_days_used:
            text += f" You used {plural(student.slip_days_used, 'slip day')}."
        if student.past_late_limit:
            text += " The course does not accept work that late, so it scores 0."
        elif student.late_penalty:
            text += f" Lateness takes {points(student.late_penalty)} from {points(student.earned)}."
        texts.append(text)
    return texts


def overrides(results: Results) -> list[tuple[StudentResult, str]]:
    """Everyone with an override, and what it replaces."""
    return [(s, _replaced(s)) for s in results.students if s.override is not None]


def _replaced(student: StudentResult) -> str:
    if student.raw_score is None:
        return f"no mark ({STATUSES[student.status]})"
    if student.unmarked:
        return f"{points(student.raw_score)} and an unmarked answer"
    late = f", {plural(student.days_late, 'day')} late" if student.days_late else ""
    return f"{points(student.earned)}{late}"


def remarks(student: StudentResult) -> str:
    """Everything about a student that is not a number, for a cell in the staff's tables."""
    overridden = student.override is not None and f"The override replaces {_replaced(student)}."
    extension = student.extension and f"Extension until {student.due:%Y-%m-%d %H:%M}."
    comment = student.comment and f"Comment: {student.comment}"
    questions = student.questions.items()
    names = ", ".join(f"{name} in {id_}" for id_, q in questions for name in q.mistakes)
    by_hand = ", ".join(id_ for id_, q in questions if q.marked_as)
    texts = [
        student.reason,
        *_grouped(student.flags),
        overridden or "",
        extension or "",
        *student.notes,
    ]
    texts += [names and f"Mistakes: {names}.", by_hand and f"Marked by hand: {by_hand}.", comment]
    return " ".join(filter(None, texts))


def attention(results: Results) -> list[tuple[StudentResult, list[str]]]:
    """Who needs a person, and why. The most urgent come first; an override settles a case.

    Identical submissions are listed apart, a set at a time.
    """
    cases = []
    for student in results.students:
        reasons = []
        if student.status == "error" or (student.status != "graded" and student.override is None):
            reasons.append(student.reason or STATUSES[student.status])
        elif student.earned == 0 and student.override is None:
            reasons.append("Handed in work that earned no marks.")
        reasons += _grouped([flag for flag in student.flags if not flag.startswith(IDENTICAL)])
        if reasons:
            cases.append((student, reasons))
    return sorted(cases, key=_urgency)


def _grouped(flags: list[str]) -> list[str]:
    """One line for all the faults that differ only in their place and the code that they quote."""
    kinds = defaultdict(list)
    for flag in dict.fromkeys(flags):
        fault = FAULT.match(flag)
        kinds[CODE.sub("`", fault["text"]) if fault else flag].append(flag)
    lines = []
    for first, *others in kinds.values():
        likewise = ", ".join(dict.fromkeys(_what_differs(each, first) for each in others))
        lines.append(f"{first} Likewise: {likewise}." if others else first)
    return lines


def _what_differs(fault: str, first: str) -> str:
    """The name that this fault quotes and the first does not, or else its file and line."""
    names = [name for name in CODE.findall(fault) if name not in first]
    return names[0] if names else fault.partition(": ")[0].replace(", line", " line")


def _urgency(case: tuple[StudentResult, list[str]]) -> tuple[bool, int]:
    student, reasons = case
    routine = bool(student.unmarked) and len(reasons) == 1  # only a written answer to mark
    return routine, list(STATUSES).index(student.status)


def common_mistakes(results: Results) -> list[CommonMistake]:
    """The commonest first. A mistake that has one name in several questions is one mistake."""
    students: Counter[str] = Counter()
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for student in results.students:
        made = [(name, id_) for id_, q in student.questions.items() for name in q.mistakes]
        students.update({name: 1 for name, _ in made})
        for name, id_ in made:
            places[name][id_] += 1
    found = []
    for name, count in students.most_common():
        questions = places[name].most_common()
        hint = results.hints.get(questions[0][0], {}).get(name, "")
        found.append(CommonMistake(name, count, questions, hint))
    return found
