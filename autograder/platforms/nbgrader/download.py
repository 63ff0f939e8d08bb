"""nbgrader: `submitted/<student>/<assignment>/`, with the time of submission in timestamp.txt."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.times import parse_time
from autograder.intake.entries import Entry
from autograder.intake.work import parts_in, read_work
from autograder.model.errors import Refused
from autograder.model.submission import Submission, refused

STAMP = re.compile(r"([\d-]{10} [\d:.]+)(?: ([A-Za-z][\w/+-]*))?")


def is_submitted(folder: Entry, students: list[Entry]) -> bool:
    """Outside a folder of nbgrader's name, one student's timestamp.txt proves nothing."""
    stamped = map(_timestamps, students)
    return any(stamped) if folder.name == "submitted" else len(students) > 1 and all(stamped)


def _timestamps(student: Entry) -> dict[Entry, Entry]:
    """Each assignment in a student's folder, with its timestamp.txt."""
    return {
        folder: file
        for folder in student.peek()
        for file in folder.peek()
        if file.name == "timestamp.txt"
    }


def with_timestamp(submission: Submission, student: Entry, course: Course) -> Submission:
    """Narrows a student's folder to this assignment, and reads its time."""
    stamps = _timestamps(student)
    ours = [folder for folder in stamps if len(student.peek()) == 1 or parts_in(folder, course)]
    if len(ours) > 1:
        names = " and ".join(folder.name for folder in ours)
        reason = f"Both {names} hold this assignment. Copy one to another `submitted`."
        return refused(submission.id, reason)
    if not ours:
        return submission
    text, time, flags = "", None, []
    try:
        text = stamps[ours[0]].head().decode("utf-8-sig", "replace").strip()
        time = _time(text, ZoneInfo(course.timezone)) if text else None
    except (ValueError, Refused):
        if course.due:
            flags = [f"Its timestamp.txt, {text[:60]!r}, cannot be read as a time."]
    read = partial(read_work, ours[0], course, flags=flags)
    return replace(submission, open=read, submitted=time, platform="nbgrader")


def _time(text: str, zone: tzinfo) -> datetime:
    """It ends in an IANA name, in an abbreviation or in nothing, which is UTC."""
    if stamp := STAMP.fullmatch(text):
        with suppress(KeyError, OSError):
            return parse_time(stamp[1], ZoneInfo(stamp[2]) if stamp[2] else UTC, deadline=False)
    return parse_time(text, zone, deadline=False)
