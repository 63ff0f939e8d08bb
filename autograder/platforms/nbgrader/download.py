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
from autograder.intake.work import parts_in, reader_of
from autograder.model.errors import Refused, UsageError
from autograder.model.flags import flag
from autograder.model.submission import Submission, refused

STAMP = re.compile(r"([\d-]{10} [\d:.]+)(?: ([A-Za-z][\w/+-]*))?")


def is_submitted(folder: Entry, students: list[Entry], course: Course) -> bool:
    """Say whether this is nbgrader's layout. Outside `submitted`, one student proves nothing."""
    held = [_assignments(student, course) for student in students]
    if not (any(held) if folder.name == "submitted" else len(held) > 1 and all(held)):
        return False
    name = course.assignment.root.name
    names = {assignment.name for assignments in held for assignment in assignments}
    if course.assignment.nbgrader and name not in names:
        raise UsageError(
            f"nobody in {folder.name} has handed in {name}, the folder that `source` names"
        )
    return True


def with_timestamp(submission: Submission, student: Entry, course: Course) -> Submission | None:
    """Narrow a student's folder to this assignment, and read its time.

    Return None if the student has handed in only other assignments of an nbgrader course.
    """
    assignments, listed = _assignments(student, course), student.peek()
    if course.assignment.nbgrader:
        ours = [folder for folder in assignments if folder.name == course.assignment.root.name]
        if not ours and len(assignments) == len(listed) and student.is_folder:
            return None
        if not ours:
            others = [entry for entry in listed if entry not in assignments]
            loose = student._replace(scan=partial(list, others)) if assignments else student
            return replace(submission, open=reader_of(loose, course))
    else:
        ours = [folder for folder in assignments if len(listed) == 1 or parts_in(folder, course)]
    if len(ours) > 1:
        names = " and ".join(folder.name for folder in ours)
        reason = f"Both {names} hold this assignment. Copy one to another `submitted`."
        return refused(submission.id, reason)
    if not ours:
        return submission
    submission = replace(submission, open=reader_of(ours[0], course), platform="nbgrader")
    stamp, text = _timestamp(ours[0]), ""
    try:
        text = stamp.head().decode("utf-8-sig", "replace").strip() if stamp else ""
        time = _time(text, ZoneInfo(course.timezone)) if text else None
    except (ValueError, Refused):
        flags = (flag("bad-timestamp", text=text[:60]),) if course.due else ()
        return replace(submission, flags=flags)
    return replace(submission, submitted=time)


def _assignments(student: Entry, course: Course) -> list[Entry]:
    """Return the folders that have a timestamp.txt, or the name of one in nbgrader's source/."""
    source = course.assignment.root.parent

    def is_named_so(folder: Entry) -> bool:
        return bool(course.assignment.nbgrader) and (source / folder.name).is_dir()

    folders = (entry for entry in student.peek() if entry.is_folder)
    return [folder for folder in folders if _timestamp(folder) or is_named_so(folder)]


def _timestamp(assignment: Entry) -> Entry | None:
    return next((file for file in assignment.peek() if file.name == "timestamp.txt"), None)


def _time(text: str, zone: tzinfo) -> datetime:
    """Parse a timestamp. It ends in an IANA name, in an abbreviation or in nothing, for UTC."""
    if stamp := STAMP.fullmatch(text):
        with suppress(KeyError, OSError):
            return parse_time(stamp[1], ZoneInfo(stamp[2]) if stamp[2] else UTC, deadline=False)
    return parse_time(text, zone, deadline=False)
