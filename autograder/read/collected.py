"""The folder that `collect` writes: collected.json, and one zip for each commit.

Zips keep what a student wrote inert when the folder is itself kept in git.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated

import msgspec

from autograder.read.choose import read_work
from autograder.read.entries import MB, Entry
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from autograder.records.submission import Submission, Work

MANIFEST = "collected.json"


class Record(msgspec.Struct, omit_defaults=True):
    time: Annotated[datetime, msgspec.Meta(tz=True)]  # of the attempt that counts
    commit: str = ""
    problem: str = ""  # why that attempt failed
    note: str = ""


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


def submissions(entries: Mapping[str, Entry], course: Course) -> list[Submission]:
    records = decode(entries[MANIFEST].read(64 * MB))
    if not records:
        raise UsageError(f"{MANIFEST} lists no submission")
    return [
        Submission(
            id_,
            partial(_open, record, entries.get(f"{record.commit}.zip"), course),
            commit="" if record.problem else record.commit,
        )
        for id_, record in records.items()
    ]


def _open(record: Record, archive: Entry | None, course: Course) -> Work:
    time = f"{record.time:%Y-%m-%d %H:%M %Z}"
    if record.problem:
        raise Refused(f"{record.problem} That was at {time}; `collect --refresh ID` tries again.")
    if not archive:
        raise Refused(f"The collected file {record.commit}.zip is gone.")
    work = read_work(archive, course)
    collected = f"Commit {record.commit[:12]} was collected at {time}. {record.note}"
    return replace(work, notes=[collected.strip(), *work.notes])
