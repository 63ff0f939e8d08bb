"""When work was due and handed in, and what the difference costs."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.times import days_late, local, minutes_after
from autograder.gradebook.match import Pairing
from autograder.model.flags import flag


class Lateness(NamedTuple):
    days: int
    slip_days_used: int
    past_limit: bool

    def penalty(self, score: float, course: Course) -> float:
        percent = (self.days - self.slip_days_used) * course.late_percent_per_day
        points = score if self.past_limit else min(score, percent * course.max_score / 100)
        return round(points, 4)


def lateness(
    submitted: datetime | None, due: datetime | None, slip_days: int, course: Course
) -> Lateness:
    if not (submitted and due) or minutes_after(submitted, due) <= course.grace_minutes:
        return Lateness(0, 0, past_limit=False)
    days = days_late(submitted, due, ZoneInfo(course.timezone))
    used = min(days, slip_days)
    if course.late_days_limit is not None and days - used > course.late_days_limit:
        return Lateness(days, 0, past_limit=True)  # slip days that save nothing are not spent
    return Lateness(days, used, past_limit=False)


def deadline(pairing: Pairing, course: Course) -> datetime | None:
    """Return the latest deadline of any member, since a group has one submission."""
    extensions = [member.student.due for member in pairing.members]
    extensions += [member.submission.due for member in pairing.members if member.submission]
    return course.due_for(max(filter(None, extensions), default=None))


def submitted(hand_in: Pairing) -> datetime | None:
    """Return the roster's time of submission, or else the download's."""
    return _roster_time(hand_in) or (hand_in.submission.submitted if hand_in.submission else None)


def counted_time(hand_in: Pairing, course: Course) -> datetime | None:
    """Return the time that lateness is counted from.

    A person's ruling on the platform beats the platform's time, but not the roster's.
    """
    due, ruling = deadline(hand_in, course), _ruling(hand_in)
    if not due or ruling is None:
        return submitted(hand_in)
    # Added on the course's clock, "1 day late" stays one day when the clocks change.
    zone = ZoneInfo(course.timezone)
    return local(due.astimezone(zone) + ruling, zone) if ruling else due


def flag_lateness(pairings: list[Pairing], course: Course) -> list[str]:
    """Flag the work whose lateness is in doubt, and return warnings about the whole class."""
    handed_in = [pairing for pairing in pairings if pairing.submission]
    for pairing in handed_in:
        if _was_first_on_time(pairing, course):
            pairing.flags.append(flag("late-attempt"))
    untimed = [
        pairing for pairing in handed_in if deadline(pairing, course) and not submitted(pairing)
    ]
    if len(untimed) * 2 > len(handed_in):
        return [
            f"There is a deadline, but no time of submission is known for {len(untimed)} of them, "
            "so those are not penalised."
        ]
    for pairing in untimed:
        pairing.flags.append(flag("no-time"))
    return []


def _roster_time(hand_in: Pairing) -> datetime | None:
    """Return the time in this student's row, or in that of a partner who handed nothing in."""
    partners = (member.student.submitted for member in hand_in.members if not member.submission)
    return hand_in.student.submitted or min(filter(None, partners), default=None)


def _ruling(hand_in: Pairing) -> timedelta | None:
    return hand_in.submission.late_by if hand_in.submission and not _roster_time(hand_in) else None


def _was_first_on_time(pairing: Pairing, course: Course) -> bool:
    """Say whether work that is late by its time came after an attempt that was not."""
    if not pairing.submission or _ruling(pairing) is not None:
        return False
    first_time, due = pairing.submission.first_submitted, deadline(pairing, course)
    first = lateness(first_time, due, 0, course)
    last = lateness(submitted(pairing), due, 0, course)
    return first_time is not None and first.days == 0 and last.days > 0
