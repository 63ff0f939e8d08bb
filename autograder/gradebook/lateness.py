"""When work was due and handed in, and what the difference costs."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.times import days_late, minutes_after
from autograder.gradebook.match import Pairing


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
        return Lateness(0, 0, False)
    days = days_late(submitted, due, ZoneInfo(course.timezone))
    used = min(days, slip_days)
    if course.late_days_limit is not None and days - used > course.late_days_limit:
        return Lateness(days, 0, True)  # slip days that save nothing are not spent
    return Lateness(days, used, False)


def deadline(pairing: Pairing, course: Course) -> datetime | None:
    """A group has one submission, so one member's extension is the group's."""
    extensions = [member.student.due for member in pairing.members]
    extensions += [member.submission.due for member in pairing.members if member.submission]
    return course.due_for(max(filter(None, extensions), default=None))


def submitted(hand_in: Pairing) -> datetime | None:
    """The roster's time replaces the download's. It may be in the row of a partner."""
    partners = (member.student.submitted for member in hand_in.members if not member.submission)
    listed = hand_in.student.submitted or min(filter(None, partners), default=None)
    return listed or (hand_in.submission.submitted if hand_in.submission else None)


def _was_first_on_time(pairing: Pairing, course: Course) -> bool:
    """Whether work that is late came after an attempt that was not."""
    if not (pairing.submission and pairing.submission.first_submitted):
        return False
    times = pairing.submission.first_submitted, submitted(pairing)
    first, last = (lateness(time, deadline(pairing, course), 0, course).days for time in times)
    return first == 0 < last


def flag_lateness(pairings: list[Pairing], course: Course) -> list[str]:
    """Flags the work whose lateness cannot be told. Returns warnings about the whole class."""
    handed_in = [pairing for pairing in pairings if pairing.submission]
    untimed = [
        pairing for pairing in handed_in if deadline(pairing, course) and not submitted(pairing)
    ]
    warnings, charged_twice = [], False
    for pairing in handed_in:
        if _was_first_on_time(pairing, course):
            pairing.flags.append(
                "The last attempt was late and counts, but an earlier one was on time."
            )
        if pairing.submission and pairing.submission.marked_late:
            if deadline(pairing, course) and submitted(pairing):
                charged_twice = bool(course.late_percent_per_day)
            else:
                pairing.flags.append(
                    "Canvas marked it LATE. Any penalty is left to Canvas's policy."
                )
    if charged_twice:
        warnings.append(
            "Lateness is charged here. Turn off Canvas's late policy before you import a CSV, "
            "or late students pay twice."
        )
    if len(untimed) * 2 > len(handed_in):
        warnings.append(
            f"There is a deadline, but no time of submission is known for {len(untimed)} of them, "
            "so those are not penalised."
        )
    else:
        for pairing in untimed:
            pairing.flags.append(
                "The time of submission is not known, so there is no late penalty."
            )
    return warnings
