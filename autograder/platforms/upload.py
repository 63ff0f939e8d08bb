"""What every platform's download is made of, and how uploads become one student's submission."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.times import parse_time
from autograder.intake.entries import Entry
from autograder.intake.work import read_work
from autograder.model.submission import Submission, refused


class Upload(NamedTuple):
    """One entry of a download. All but `entry` comes from what the platform wrote."""

    id: str
    name: str
    entry: Entry  # as `renamed` gives it
    time: datetime | None = None
    late: bool = False
    group: str = ""


Uploads = Mapping[str, Upload]  # by the entry's name in the download


def renamed(entry: Entry, name: str | None, default: str) -> Entry:
    """Under the student's name for it. With none, a folder stands for its contents."""
    return entry._replace(name=name or ("" if entry.is_folder else default))


def time_in_name(text: str, course: Course) -> datetime | None:
    """A name has no zone, so it is the course's. A date in another language gives no time."""
    with suppress(ValueError):
        return parse_time(text, ZoneInfo(course.timezone), deadline=False)
    return None


def by_student(uploads: Uploads) -> list[list[Upload]]:
    students = defaultdict(list)
    for upload in uploads.values():
        students[upload.id].append(upload)
    return list(students.values())


def submission(platform: str, uploads: list[Upload], course: Course) -> Submission:
    first = uploads[0]
    if other := next((each.name for each in uploads if each.name != first.name), None):
        reason = f"The download gives this id to both {first.name} and {other}."
        return replace(refused(first.id, reason), platform=platform)
    times = sorted({each.time for each in uploads if each.time}, reverse=True)
    ages = {time: age for age, time in enumerate(times)}
    entries = [u.entry._replace(age=ages[u.time]) if u.time else u.entry for u in uploads]
    return Submission(
        first.id,
        partial(read_work, Entry(first.id, partial(_merged, entries)), course),
        first.name,
        submitted=times[0] if times else None,
        first_submitted=times[-1] if times else None,
        marked_late=any(each.late for each in uploads),
        group=first.group,
        platform=platform,
    )


def _merged(entries: list[Entry]) -> list[Entry]:
    merged = [entry for entry in entries if entry.name]
    for folder in (entry for entry in entries if not entry.name):
        merged += [each._replace(age=folder.age) for each in folder.children()]
    return merged
