"""The folder that `collect` writes: collected.json, and one zip for each submission.

Zips keep what a student wrote inert when the folder is itself kept in git.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec

from autograder.read.archives import opened
from autograder.read.choose import read_work
from autograder.read.entries import MB, Entry, folder_of
from autograder.read.keep import save
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from autograder.records.submission import Submission, Work, canvas_assignment_of
from autograder.records.times import minutes_after

MANIFEST = "collected.json"
EARLIER_ATTEMPT = "earlier attempt "  # with a number, a folder in a Canvas submission's zip
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Record(msgspec.Struct, omit_defaults=True):
    time: Time  # of the attempt to collect that counts
    commit: str = ""
    problem: str = ""  # why that attempt failed
    note: str = ""
    homework: str = ""
    parts: list[str] = []
    origin: str = ""  # as in Submission
    submitted: Time | None = None
    doubts: list[str] = []
    flags: list[str] = []
    # The rest is from Canvas.
    files: str = ""  # the name of the zip, as `commit` is for a repository
    name: str = ""
    group: str = ""
    due: Time | None = None
    first_submitted: Time | None = None
    marked_late: bool = False


def is_collection(entries: Mapping[str, Entry]) -> bool:
    """A student's own collected.json, beside their modules, does not make one."""
    return MANIFEST in entries and (
        any(re.fullmatch(r"[0-9a-f]{40,64}\.zip", name) for name in entries)
        or not any(entry.is_container or entry.suffix == ".py" for entry in entries.values())
    )


def decode(manifest: bytes) -> dict[str, Record]:
    try:
        return msgspec.json.decode(manifest, type=dict[str, Record])
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{MANIFEST} is damaged: {error}") from error


def open_folder(out: Path, course: Course, canvas: str = "") -> dict[str, Record]:
    """What `out` holds so far. It must be new, or of this homework and from the same source."""
    if not (out / MANIFEST).is_file():
        if out.exists() and not (out.is_dir() and all(p.name[0] == "." for p in out.iterdir())):
            raise UsageError(
                f"{out} holds something other than collected work; choose another --out"
            )
        out.mkdir(parents=True, exist_ok=True)
        save_records({}, out, course)
    records = decode((out / MANIFEST).read_bytes())
    for record in records.values():
        if record.homework and course.homework:
            same = record.homework == course.homework
        elif record.parts:
            same = record.parts == course.parts
        else:  # collected before homeworks were recorded, so it can be no later than the first
            same = len(course.released_homeworks) <= 1
        source = canvas_assignment_of(record.origin)
        if not same or source != canvas:
            whose = _described(record) + (f", from {source or 'git'}" if same else "")
            raise UsageError(f"{out} holds the work for {whose}; choose another --out")
    return records


def save_records(records: dict[str, Record], out: Path, course: Course) -> None:
    for record in records.values():
        record.homework, record.parts = course.homework or record.homework, course.parts
    save(out / MANIFEST, msgspec.json.format(msgspec.json.encode(records, order="sorted")) + b"\n")


def _described(record: Record) -> str:
    if record.homework:
        return f"the homework {record.homework}"
    return f"the parts {', '.join(record.parts)}" if record.parts else "an earlier homework"


def submissions(entries: Mapping[str, Entry], course: Course) -> list[Submission]:
    records = decode(entries[MANIFEST].read(64 * MB))
    if not records:
        raise UsageError(f"{MANIFEST} lists no submission")
    for record in records.values():
        other_name = record.homework and course.homework not in ("", record.homework)
        if other_name or (record.parts and set(record.parts).isdisjoint(course.parts)):
            raise UsageError(f"this was collected for {_described(record)}, not for this one")
    return [
        Submission(
            id_,
            partial(_open, record, entries.get(f"{record.files or record.commit}.zip"), course),
            name=record.name,
            submitted=record.submitted,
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
        raise Refused(f"The collected file {record.files or record.commit}.zip is gone.")
    try:
        work = read_work(_with_attempts(archive) if record.files else archive, course)
    except Refused as error:
        raise Refused(" ".join([str(error), *record.doubts])) from error
    notes, flags = [], [*record.flags, *work.flags]
    if record.commit and (record.note or not record.submitted):
        notes.append(f"Commit {record.commit[:12]} was collected at {time}. {record.note}".strip())
    elif record.commit and record.submitted:
        date = record.submitted.astimezone(ZoneInfo(course.timezone))
        notes.append(f"Commit {record.commit[:12]} is dated {date:%Y-%m-%d %H:%M %Z}.")
    first, last, due = record.first_submitted, record.submitted, course.due_for(record.due)
    late_by = [minutes_after(time, due) for time in (first, last) if time and due and course.due]
    if late_by and late_by[0] <= course.grace_minutes < late_by[-1]:
        flags.append("The last attempt was late and counts, but an earlier one was on time.")
    return replace(work, notes=notes + work.notes, doubts=record.doubts + work.doubts, flags=flags)


def _with_attempts(archive: Entry) -> Entry:
    """Tells the reader which files came later."""
    entries = [
        entry._replace(age=int(entry.name.removeprefix(EARLIER_ATTEMPT))) if entry.scan else entry
        for entry in opened(archive).children()
    ]
    return folder_of(archive.stem, entries)
