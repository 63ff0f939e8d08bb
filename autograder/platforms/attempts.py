"""How a student's attempts, on any platform, become one submission with one time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.formats.times import parse_time
from autograder.intake.beside import work_in_use
from autograder.intake.entries import Entry
from autograder.intake.work import read_work, reader_of
from autograder.model.errors import Refused
from autograder.model.submission import Files, Submission, refused

MAX_COMPARED = 10  # attempts, as each comparison reads the work again


class Item(NamedTuple):
    """One file or folder of a download. All but `entry` comes from what the platform wrote."""

    id: str
    name: str
    entry: Entry  # under the student's own name for it
    time: datetime | None = None
    late: bool = False
    group: str = ""
    evidence: int = 0  # for or against this platform, where another's names have the same shape


Items = Mapping[str, Item]  # by the entry's name in the download


def renamed(entry: Entry, name: str | None, default: str) -> Entry:
    """Give the entry the student's name for it. With none, a folder stands for its contents."""
    return entry._replace(name=name or ("" if entry.is_folder else default))


def time_in_name(text: str, course: Course) -> datetime | None:
    """Read a time in the course's zone, as a name has none. Return None if it is not English."""
    with suppress(ValueError):
        return parse_time(text, ZoneInfo(course.timezone), deadline=False)
    return None


def by_student(items: Items) -> list[list[Item]]:
    students = defaultdict(list)
    for item in items.values():
        students[item.id].append(item)
    return list(students.values())


def submission(platform: str, items: list[Item], course: Course) -> Submission:
    """Join one student's items into a submission, in which later attempts come first."""
    first = items[0]
    if other := next((item.name for item in items if item.name != first.name), None):
        reason = f"The download gives this id to both {first.name} and {other}."
        return replace(refused(first.id, reason), platform=platform)
    times = sorted({item.time for item in items if item.time}, reverse=True)
    ages = {time: age for age, time in enumerate(times)}
    entries = [
        item.entry._replace(age=ages[item.time]) if item.time else item.entry for item in items
    ]
    return Submission(
        first.id,
        reader_of(_as_folder(first.id, entries), course),
        first.name,
        submitted=time_of_work(entries, times, course) if times else None,
        first_submitted=times[-1] if times else None,
        marked_late=any(item.late for item in items),
        group=first.group,
        platform=platform,
    )


def time_of_work(entries: list[Entry], times: Sequence[datetime], course: Course) -> datetime:
    """Return the time of the earliest attempt by which the graded work had all been handed in.

    So a later attempt that adds no work makes nothing late. An entry's age indexes `times`.
    """
    if len(times) == 1 or (course.due and times[0] <= course.due):
        return times[0]
    work = graded_files(_as_folder("work", entries), course)
    for age in reversed(range(1, min(len(times), MAX_COMPARED))):
        by_then = [entry for entry in entries if entry.age >= age]
        if work and graded_files(_as_folder("work", by_then), course) == work:
            return times[age]
    return times[0]


def graded_files(root: Entry, course: Course) -> list[Files]:
    """Return the files that a mark depends on, to tell whether another version differs."""
    try:
        return work_in_use(read_work(root, course), course)
    except Refused:
        return []


def _as_folder(name: str, entries: list[Entry]) -> Entry:
    return Entry(name, partial(_merged, entries))


def _merged(entries: list[Entry]) -> list[Entry]:
    """Return the entries, with each nameless folder replaced by its contents."""
    merged = [entry for entry in entries if entry.name]
    for folder in entries:
        if not folder.name:
            merged += [child._replace(age=folder.age) for child in folder.children()]
    return merged
