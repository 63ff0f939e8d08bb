"""From the grader's mark to the final score.

`share_out` gives every student a result whose `score` is the grader's `raw_score`. Hand marks
then change `score`, or set it to None while an answer awaits a person. Last, `settle` takes off
lateness, or replaces it all with the override.
"""

from datetime import datetime
from zoneinfo import ZoneInfo

from autograder.records.results import Results, StudentResult
from autograder.records.settings import Course
from autograder.records.submission import Graded, Submission
from autograder.records.times import days_late, local
from autograder.roster.match import Pairing
from autograder.roster.table import number


def flag_lateness(entries: list[Pairing], course: Course) -> list[str]:
    """Flags the work whose lateness cannot be told. Returns warnings about the whole class."""
    handed_in = [entry for entry in entries if entry.submission]
    untimed = [e for e in handed_in if course.due_for(e.student.due) and not _submitted(e)]
    usual = len(untimed) * 2 > len(handed_in)
    for entry in handed_in:
        timed = course.due_for(entry.student.due) and _submitted(entry)
        if entry.submission and entry.submission.marked_late and not timed:
            entry.flags.append("Canvas marked it LATE. Any penalty is left to Canvas's policy.")
    for entry in [] if usual else untimed:
        entry.flags.append("The time of submission is not known, so there is no late penalty.")
    warning = f"There is a deadline, but no time of submission is known for {len(untimed)} of them"
    return [f"{warning}, so those are not penalised."] if usual else []


def to_grade(entries: list[Pairing]) -> list[Submission]:
    return [entry.submission for entry in entries if entry.submission]


def share_out(entries: list[Pairing], graded: list[Graded], course: Course) -> list[Graded]:
    """One result for each entry, in order, from the grader's results for `to_grade(entries)`."""
    in_order, shared = iter(graded), []
    for entry in entries:
        missing = StudentResult("", "missing", reason="No submission was found.")
        shared.append(next(in_order) if entry.submission else Graded(missing, {}))
        _describe(shared[-1].result, entry, course)
    return shared


def _describe(student: StudentResult, entry: Pairing, course: Course) -> None:
    listed, submission, zone = entry.student, entry.submission, ZoneInfo(course.timezone)
    student.id, student.flags = listed.id, [*entry.flags, *student.flags]
    if submission:
        student.download_name, student.commit = submission.name, submission.commit
    student.name = listed.name or student.download_name
    student.override, student.comment = listed.override, listed.comment
    student.score = student.raw_score
    student.due = course.due_for(listed.due)
    student.extension = bool(course.due and student.due != course.due)
    if submitted := _submitted(entry):
        student.submitted = local(submitted, zone)
        student.days_late = days_late(submitted, student.due) if student.due else 0


def settle(student: StudentResult, entry: Pairing, course: Course, run: Results) -> None:
    """Takes `score` from the mark before lateness to the final one, and readies the upload."""
    listed = entry.student
    if student.override is not None:
        student.score = student.override
        if student.override > course.max_score:
            student.flags.append("The override is above the maximum, which Moodle would skip.")
    elif student.score is not None:
        penalty = student.days_late * course.late_percent_per_day * course.max_score / 100
        student.late_penalty = round(min(penalty, student.score), 4)
        student.score = max(0.0, round(student.score - student.late_penalty, 4))

    if listed.held:
        student.flags.append(f"{listed.held}, so the upload leaves this student alone.")
        return
    student.upload_row = listed.upload_row
    if listed.platform_mark and student.score is not None:
        earlier = number(listed.platform_mark)
        if earlier is None or abs(earlier - run.platform_mark(student.score)) > 0.006:
            student.flags.append(f"The upload replaces the earlier mark {listed.platform_mark}.")


def _submitted(entry: Pairing) -> datetime | None:
    return entry.student.submitted or (entry.submission.submitted if entry.submission else None)
