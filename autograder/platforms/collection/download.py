"""The folder that `collect` wrote, as a class."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from zoneinfo import ZoneInfo

from autograder.course.settings import Course
from autograder.intake.entries import Entry, folder_of
from autograder.intake.limits import MB
from autograder.intake.listing import opened
from autograder.intake.work import read_work
from autograder.model.errors import Refused, UsageError
from autograder.model.flags import flag
from autograder.model.submission import Submission, Work
from autograder.platforms.collection.manifest import EARLIER_ATTEMPT, MANIFEST, Record, decode


def is_collection(entries: Mapping[str, Entry]) -> bool:
    """A student's own collected.json, beside their modules, does not make one."""
    return MANIFEST in entries and (
        any(re.fullmatch(r"[0-9a-f]{40,64}\.zip", name) for name in entries)
        or not any(entry.is_container or entry.suffix == ".py" for entry in entries.values())
    )


def submissions(entries: Mapping[str, Entry], course: Course) -> list[Submission]:
    records = decode(entries[MANIFEST].read(64 * MB))
    if not records:
        raise UsageError(f"{MANIFEST} lists no submission")
    for record in records.values():
        other_name = record.homework and course.homework not in ("", record.homework)
        if other_name or (record.parts and set(record.parts).isdisjoint(course.parts)):
            raise UsageError(f"this was collected for {record.purpose}, not for this one")
    return [
        Submission(
            id_,
            partial(_open, record, entries.get(record.zip_name), course),
            name=record.name,
            submitted=record.submitted,
            first_submitted=record.first_submitted,
            marked_late=record.marked_late,
            commit="" if record.problem else record.commit,
            group=record.group,
            origin=record.origin,
            due=record.due if course.due else None,
        )
        for id_, record in records.items()
    ]


def _open(record: Record, archive: Entry | None, course: Course) -> Work:
    time = f"{record.time:%Y-%m-%d %H:%M %Z}"
    if record.problem:
        raise Refused(f"{record.problem} That was at {time}; `collect --refresh ID` tries again.")
    if not archive:
        raise Refused(f"The collected file {record.zip_name} is gone.")
    try:
        root = _with_ages(archive) if record.files else archive
        work = read_work(root, course)
    except Refused as error:
        raise Refused(" ".join([str(error), *record.doubts])) from error
    notes = []
    if record.commit and (record.note or not record.submitted):
        notes.append(f"Commit {record.commit[:12]} was collected at {time}. {record.note}".strip())
    elif record.commit and record.submitted:
        date = record.submitted.astimezone(ZoneInfo(course.timezone))
        notes.append(f"Commit {record.commit[:12]} is dated {date:%Y-%m-%d %H:%M %Z}.")
    doubts = [*(flag("other", text=text) for text in record.doubts), *work.doubts]
    flags = [*(flag("other", text=text) for text in record.flags), *work.flags]
    return replace(work, notes=notes + work.notes, doubts=doubts, flags=flags)


def _with_ages(archive: Entry) -> Entry:
    """In a zip from Canvas, each folder is an earlier attempt."""
    entries = [
        each._replace(age=int(each.name.removeprefix(EARLIER_ATTEMPT))) if each.is_folder else each
        for each in opened(archive).children()
    ]
    return folder_of(archive.stem, entries)
