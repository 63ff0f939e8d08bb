"""What every platform's download is made of, and how uploads become one student's submission."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from autograder.read.choose import read_work
from autograder.read.entries import Entry
from autograder.records.settings import Course
from autograder.records.submission import Submission, refused


class Upload(NamedTuple):
    """One entry of a download. All but `entry` comes from what the platform wrote."""

    id: str
    name: str
    entry: Entry  # under the name that the student gave it; a folder with no name is its contents
    time: datetime | None = None
    late: bool = False
    group: str = ""


class Known(NamedTuple):
    """What the course and its roster say."""

    course: Course
    ids: Collection[str]


Uploads = Mapping[str, Upload]  # by the entry's name in the download


def submission(platform: str, uploads: list[Upload], course: Course) -> Submission:
    first = uploads[0]
    if other := next((each.name for each in uploads if each.name != first.name), None):
        reason = f"The download gives this id to both {first.name} and {other}."
        return replace(refused(first.id, reason), platform=platform)
    times = sorted({each.time for each in uploads if each.time}, reverse=True)
    ages = {time: age for age, time in enumerate(times)}
    entries = [u.entry._replace(age=ages[u.time]) if u.time else u.entry for u in uploads]
    flags = []
    if course.due and times and times[-1] <= course.due < times[0]:
        flags.append(
            f"The last of {len(times)} attempts counts. It came after the course's deadline, "
            "and an earlier one did not."
        )
    return Submission(
        first.id,
        partial(read_work, Entry(first.id, partial(_merged, entries)), course, flags=flags),
        first.name,
        submitted=times[0] if times else None,
        marked_late=any(each.late for each in uploads),
        group=first.group,
        platform=platform,
    )


def _merged(entries: list[Entry]) -> list[Entry]:
    merged = [entry for entry in entries if entry.name]
    for folder in (entry for entry in entries if not entry.name):
        merged += [each._replace(age=folder.age) for each in folder.children()]
    return merged
