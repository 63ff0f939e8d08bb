"""When work was due and handed in, and what the difference costs."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.records.settings import Course
from autograder.records.times import days_late, minutes_after
from autograder.roster.match import Pairing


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


def deadline(entry: Pairing, course: Course) -> datetime | None:
    """A group has one submission, so one member's extension is the group's."""
    extensions = [member.student.due for member in entry.members]
    extensions += [member.submission.due for member in entry.members if member.submission]
    return course.due_for(max(filter(None, extensions), default=None))


def submitted(hand_in: Pairing) -> datetime | None:
    """The roster's time replaces the download's. It may be in the row of a partner."""
    partners = (member.student.submitted for member in hand_in.members if not member.submission)
    listed = hand_in.student.submitted or min(filter(None, partners), default=None)
    return listed or (hand_in.submission.submitted if hand_in.submission else None)


def _was_first_on_time(entry: Pairing, course: Course) -> bool:
    """Whether work that is late came after an attempt that was not."""
    if not (entry.submission and entry.submission.first_submitted):
        return False
    times = entry.submission.first_submitted, submitted(entry)
    first, last = (lateness(time, deadline(entry, course), 0, course).days for time in times)
    return first == 0 < last


def flag_lateness(entries: list[Pairing], course: Course) -> list[str]:
    """Flags the work whose lateness cannot be told. Returns warnings about the whole class."""
    handed_in = [entry for entry in entries if entry.submission]
    untimed = [entry for entry in handed_in if deadline(entry, course) and not submitted(entry)]
    warnings, charged_twice = [], False
    for entry in handed_in:
        if _was_first_on_time(entry, course):
            entry.flags.append(
                "The last attempt was late and counts, but an earlier one was on time."
            )
        if entry.submission and entry.submission.marked_late:
            if deadline(entry, course) and submitted(entry):
                charged_twice = bool(course.late_percent_per_day)
            else:
                entry.flags.append("Canvas marked it LATE. Any penalty is left to Canvas's policy.")
    if charged_twice:
        warnings.append(
            "Lateness is charged here. Turn off Canvas's late policy before you import a CSV, "
            "or late students pay twice."
        )
    if len(untimed) * 2 > len(handed_in):
        return [
            *warnings,
            f"There is a deadline, but no time of submission is known for {len(untimed)} of them, "
            "so those are not penalised.",
        ]
    for entry in untimed:
        entry.flags.append("The time of submission is not known, so there is no late penalty.")
    return warnings
