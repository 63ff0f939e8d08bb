"""What the pages and the terminal say about a class, worked out once."""

from collections import Counter
from typing import NamedTuple

from autograder.records.results import Results, StudentResult

STATUSES = {"error": "grader error", "refused": "refused", "graded": "graded", "missing": "missing"}


class CommonMistake(NamedTuple):
    students: int
    question: str
    name: str
    hint: str


def points(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}".rstrip("0").rstrip(".")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def headline(results: Results) -> str:
    counts = Counter(student.status for student in results.students)
    tally = ", ".join(f"{count} {STATUSES[status]}" for status, count in counts.most_common())
    shard = f"Shard {results.shard.index}/{results.shard.count}, " if results.shard else ""
    return f"{shard}{plural(len(results.students), 'student')}{': ' if tally else ''}{tally}."


def adjustments(student: StudentResult) -> list[str]:
    """Why the final score is not the grader's mark, in words for the student."""
    if student.override is not None:
        earned = f" The checks gave {points(student.raw_score)}." if student.questions else ""
        return [f"The course staff set this score.{earned}"]
    if student.late_penalty and student.submitted and student.due:
        return [
            f"Handed in {student.submitted:%Y-%m-%d %H:%M:%S %Z}, and due "
            f"{student.due:%Y-%m-%d %H:%M:%S %Z}: {plural(student.days_late, 'day')} late. "
            f"That takes {points(student.late_penalty)} from the "
            f"{points(student.raw_score)} that the checks gave."
        ]
    return []


def remarks(student: StudentResult) -> str:
    """Everything about a student that is not a number, for a cell in the staff's tables."""
    overridden = "The score is an override." if student.override is not None else ""
    comment = student.comment and f"Comment: {student.comment}"
    names = dict.fromkeys(name for q in student.questions.values() for name in q.mistakes)
    mistakes = f"Mistakes: {', '.join(names)}." if names else ""
    texts = [student.reason, *student.flags, overridden, *student.notes, mistakes, comment]
    return " ".join(filter(None, texts))


def attention(results: Results) -> list[tuple[StudentResult, list[str]]]:
    """Who needs a person, and why. The most urgent come first; an override settles a case."""
    cases = []
    for student in results.students:
        reasons = []
        if student.status == "error" or (student.status != "graded" and student.override is None):
            reasons.append(student.reason or STATUSES[student.status])
        elif student.raw_score == 0 and student.override is None:
            reasons.append("Handed in work that earned no marks.")
        if reasons or student.flags:
            cases.append((student, reasons + student.flags))
    return sorted(cases, key=lambda case: list(STATUSES).index(case[0].status))


def common_mistakes(results: Results) -> list[CommonMistake]:
    counts = Counter(
        (id_, name)
        for student in results.students
        for id_, question in student.questions.items()
        for name in question.mistakes
    )
    return [
        CommonMistake(count, id_, name, results.hints.get(id_, {}).get(name, ""))
        for (id_, name), count in counts.most_common(10)
    ]
