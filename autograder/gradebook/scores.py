"""From the grader's mark to the final score.

`share_out` gives every student a result whose `score` is the grader's `raw_score`. Hand marks
then change `score`, or set it to None while an answer awaits a person. Last, `settle` takes off
lateness, or replaces it all with the override.
"""

from copy import deepcopy
from datetime import datetime
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.table import number
from autograder.formats.times import local
from autograder.gradebook.lateness import counted_time, deadline, lateness, submitted
from autograder.gradebook.match import Pairing
from autograder.model.flags import Flag, flag
from autograder.model.results import Results, StudentResult, is_same_mark
from autograder.model.submission import Files, Graded, Submission


def to_grade(pairings: list[Pairing]) -> list[Submission]:
    """Return each submission that counts for any of these students, once."""
    return list(_hand_ins(pairings).values())


def share_out(pairings: list[Pairing], graded: list[Graded], course: Course) -> list[Graded]:
    """Return one result for each pairing, in order, from those for `to_grade(pairings)`."""
    by_hand_in = dict(zip(_hand_ins(pairings), graded, strict=True))
    shared = []
    for pairing in pairings:
        source = pairing
        if not pairing.hand_ins:
            student = StudentResult("", "missing", reason="No submission was found.")
            files: Files = {}
        elif len(pairing.members) == 1:
            student, files = by_hand_in[pairing]
        else:
            source = _best_hand_in(pairing, by_hand_in, course)
            student, files = deepcopy(by_hand_in[source].result), by_hand_in[source].files
            _describe_group_work(student, pairing, source, by_hand_in)
        pairing.counts = source
        _describe(student, pairing, source, course)
        shared.append(Graded(student, files))
    return shared


def settle(student: StudentResult, pairing: Pairing, course: Course, run: Results) -> None:
    """Take `score` from the mark before lateness to the final one, and ready the upload."""
    listed = pairing.student
    time = counted_time(pairing.counts or pairing, course)
    late = lateness(time, student.due, listed.slip_days, course)
    student.days_late = late.days
    if student.override is not None:
        student.score = student.override
        if student.override > course.max_score:
            student.add_flags(flag("override-too-high"))
    elif student.raw_score is not None:
        student.slip_days_used, student.past_late_limit = late.slip_days_used, late.past_limit
        if earned := student.score:
            student.late_penalty = late.penalty(earned, course)
            student.score = max(0.0, round(earned - student.late_penalty, 4))
            if not student.score:
                student.add_flags(flag("late-to-zero", was=f"{earned:g}"))
        student.add_flags(*_doubts_about_lateness(student, time, pairing, course))
        if late.days and listed.on_time_for_platform and run.upload:
            student.add_flags(flag("not-late-for-platform", platform=run.upload.platform.title()))

    if listed.held:
        student.add_flags(flag("held", why=listed.held))
        return
    student.upload_row = listed.upload_row
    if listed.platform_mark and student.score is not None:
        earlier = number(listed.platform_mark)
        if not is_same_mark(earlier, run.platform_mark(student.score)):
            student.add_flags(flag("replaces-mark", mark=listed.platform_mark))


def _hand_ins(pairings: list[Pairing]) -> dict[Pairing, Submission]:
    members = (member for pairing in pairings for member in pairing.members)
    return {member: member.submission for member in members if member.submission}


def _best_hand_in(pairing: Pairing, graded: dict[Pairing, Graded], course: Course) -> Pairing:
    """Return the member whose submission counts for the group.

    The best counts, not the latest: a partner's untouched copy may well be the later one.
    """
    due = deadline(pairing, course)
    slip_days = min(member.student.slip_days for member in pairing.members)

    def merit(member: Pairing) -> tuple[bool, float, float]:
        result = graded[member].result
        if result.raw_score is None:  # what the grader failed on could be the best
            return result.status == "error", -1, -1
        late = lateness(counted_time(member, course), due, slip_days, course)
        return False, result.raw_score - late.penalty(result.raw_score, course), result.raw_score

    return max(pairing.hand_ins, key=merit)


def _describe_group_work(
    student: StudentResult, pairing: Pairing, source: Pairing, graded: dict[Pairing, Graded]
) -> None:
    """Say whose submission counts, and flag the student if another member's differs."""
    who = "" if source.by_group else f", from {source.student.name or source.student.id}"
    student.notes.insert(0, f"This is the submission of group {pairing.student.group}{who}.")
    if any(graded[member].files != graded[source].files for member in pairing.hand_ins):
        marks = [f"{member.student.id} ({_mark(graded[member])})" for member in pairing.hand_ins]
        student.add_flags(flag("group-differs", marks=", ".join(marks), best=source.student.id))


def _mark(graded: Graded) -> str:
    score = graded.result.raw_score
    return graded.result.status if score is None else f"{score:g}"


def _describe(student: StudentResult, pairing: Pairing, source: Pairing, course: Course) -> None:
    """Fill in what the roster and the download say. `source` handed in the work that counts."""
    listed = pairing.student
    of_work = source.submission.flags if source.submission else ()
    student.set_flags([*pairing.flags, *of_work, *student.flag_details])
    student.id = listed.id
    student.stray, student.excused = pairing.stray, listed.excused
    student.group, student.group_folder = pairing.group, source.group_folder
    if source.submission:
        student.commit = source.submission.commit
    if (own := pairing.submission) and not pairing.by_group:
        student.download_name, student.origin = own.name, own.origin
        student.attempt, student.late_status = own.attempt, own.late_status
        student.seconds_late = None if own.late_by is None else int(own.late_by.total_seconds())
    student.name = listed.name or student.download_name
    student.override, student.comment = listed.override, listed.comment
    student.score = student.raw_score
    student.due = deadline(pairing, course)
    student.extension = bool(course.due and student.due != course.due)
    if time := submitted(source):
        student.submitted = local(time, ZoneInfo(course.timezone))


def _doubts_about_lateness(
    student: StudentResult, time: datetime | None, pairing: Pairing, course: Course
) -> list[Flag]:
    """Return flags for where another course's rules, or more facts, would give another score."""
    flags = []
    alone = lateness(time, course.due_for(pairing.student.due), 0, course)
    if alone.days > student.days_late and len(pairing.members) > 1:
        flags.append(flag("partners-extension"))
    allowances = {member.student.slip_days for member in pairing.members}
    if len({lateness(time, student.due, days, course) for days in allowances}) > 1:
        flags.append(flag("unequal-slip-days"))
    limit = course.late_days_limit
    if limit is not None and student.days_late > limit and not student.past_late_limit:
        flags.append(flag("saved-by-slip-days"))
    if student.slip_days_used and pairing.student.slip_days_doubt:
        flags.append(pairing.student.slip_days_doubt)
    return flags
