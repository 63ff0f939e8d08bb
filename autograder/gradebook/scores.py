"""From the grader's mark to the final score.

`share_out` gives every student a result whose `score` is the grader's `raw_score`. Hand marks
then change `score`, or set it to None while an answer awaits a person. Last, `settle` takes off
lateness, or replaces it all with the override.
"""

from copy import deepcopy
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.table import number
from autograder.formats.times import local
from autograder.gradebook.groups import best_hand_in, hand_ins
from autograder.gradebook.lateness import deadline, lateness, submitted
from autograder.gradebook.match import Pairing
from autograder.model.results import Results, StudentResult, is_same_mark
from autograder.model.submission import Graded, Submission


def to_grade(pairings: list[Pairing]) -> list[Submission]:
    return list(hand_ins(pairings).values())


def share_out(pairings: list[Pairing], graded: list[Graded], course: Course) -> list[Graded]:
    """One result for each pairing, in order, from the grader's results for `to_grade(pairings)`."""
    by_hand_in, shared = dict(zip(hand_ins(pairings), graded, strict=True)), []
    for pairing in pairings:
        if not pairing.hand_ins:
            missing = StudentResult("", "missing", reason="No submission was found.")
            source, (student, files) = pairing, Graded(missing, {})
        elif len(pairing.members) == 1:
            source, (student, files) = pairing, by_hand_in[pairing]
        else:
            source, flags = best_hand_in(pairing, by_hand_in, course)
            student, files = deepcopy(by_hand_in[source].result), by_hand_in[source].files
            student.flags += flags
            who = "" if source.by_group else f", from {source.student.name or source.student.id}"
            student.notes.insert(
                0, f"This is the submission of group {pairing.student.group}{who}."
            )
        _describe(student, pairing, source, course)
        shared.append(Graded(student, files))
    return shared


def _describe(student: StudentResult, pairing: Pairing, source: Pairing, course: Course) -> None:
    listed, submission = pairing.student, source.submission
    student.id, student.flags = listed.id, [*pairing.flags, *student.flags]
    student.group = pairing.group
    if submission:
        student.commit = submission.commit
        if source.by_group and submission.platform == "moodle":
            student.group_folder = f"{submission.name}_{submission.id}"
    if pairing.submission and not pairing.by_group:
        student.download_name, student.origin = pairing.submission.name, pairing.submission.origin
    student.name = listed.name or student.download_name
    student.override, student.comment = listed.override, listed.comment
    student.score = student.raw_score
    student.due = deadline(pairing, course)
    student.extension = bool(course.due and student.due != course.due)
    if time := submitted(source):
        student.submitted = local(time, ZoneInfo(course.timezone))


def settle(student: StudentResult, pairing: Pairing, course: Course, run: Results) -> None:
    """Takes `score` from the mark before lateness to the final one, and readies the upload."""
    listed = pairing.student
    late = lateness(student.submitted, student.due, listed.slip_days, course)
    student.days_late = late.days
    if student.override is not None:
        student.score = student.override
        if student.override > course.max_score:
            student.flags.append("The override is above the maximum, which Moodle would skip.")
    elif student.raw_score is not None:
        student.slip_days_used, student.past_late_limit = late.slip_days_used, late.past_limit
        if earned := student.score:
            student.late_penalty = late.penalty(earned, course)
            student.score = max(0.0, round(earned - student.late_penalty, 4))
            if not student.score:
                student.flags.append(f"Lateness took the score from {earned:g} to 0.")
        student.flags += _doubts_about_lateness(student, pairing, course)

    if listed.held:
        student.flags.append(f"{listed.held}, so the upload leaves this student alone.")
        return
    student.upload_row = listed.upload_row
    if listed.platform_mark and student.score is not None:
        earlier = number(listed.platform_mark)
        if not is_same_mark(earlier, run.platform_mark(student.score)):
            student.flags.append(f"The upload replaces the earlier mark {listed.platform_mark}.")


def _doubts_about_lateness(student: StudentResult, pairing: Pairing, course: Course) -> list[str]:
    """Where another course's rules would give another score."""
    flags, time, limit = [], student.submitted, course.late_days_limit
    alone = lateness(time, course.due_for(pairing.student.due), 0, course)
    if alone.days > student.days_late and len(pairing.members) > 1:
        flags.append("A partner's extension covers this student, who has none that is as long.")
    allowances = {member.student.slip_days for member in pairing.members}
    if len({lateness(time, student.due, days, course) for days in allowances}) > 1:
        flags.append(
            "The group's members have different slip days, so lateness costs them unequally."
        )
    if limit is not None and student.days_late > limit and not student.past_late_limit:
        flags.append("Only slip days keep this work within `late_days_limit`.")
    return flags
