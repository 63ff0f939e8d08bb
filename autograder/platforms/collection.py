"""The folder that `collect` writes: collected.json, and one zip for each submission.

Zips keep what a student wrote inert when the folder is itself kept in git.
"""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from autograder.course.settings import Course
from autograder.formats.zips import zipped
from autograder.intake.entries import CODE, DOCUMENTS, Entry, digest_of, folder_of, on_disk
from autograder.intake.limits import MAX_READ, MB
from autograder.intake.listing import Listing, opened
from autograder.intake.work import read_work
from autograder.model.errors import Refused, UsageError
from autograder.model.flags import Flag, flag
from autograder.model.submission import Reader, Submission, Work
from autograder.model.wording import listed

MANIFEST = "collected.json"
EARLIER_ATTEMPT = "earlier attempt "  # with a number, a folder in a zip of several attempts
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Record(msgspec.Struct, omit_defaults=True):
    """One student's entry in collected.json. Where Submission has a field, it means the same."""

    time: Time  # of the attempt to collect that counts
    commit: str = ""
    problem: str = ""  # why that attempt failed
    note: str = ""
    homework: str = ""
    parts: list[str] = []
    origin: str = ""
    submitted: Time | None = None
    doubts: list[str] = []
    flags: list[Flag | str] = []  # a stored collection may have the text alone
    # The rest is from Canvas.
    files: str = ""  # the name of the zip, as `commit` is for a repository
    name: str = ""
    group: str = ""
    due: Time | None = None
    first_submitted: Time | None = None
    marked_late: bool = False
    late_status: str = ""
    seconds_late: int | None = None  # by that status
    attempt: int = 0

    @property
    def zip_name(self) -> str:
        return f"{self.files or self.commit}.zip"

    @property
    def purpose(self) -> str:
        """Say what it was collected for."""
        if self.homework:
            return f"the homework {self.homework}"
        return f"the parts {', '.join(self.parts)}" if self.parts else "an earlier homework"


class Collected(NamedTuple):
    """What one run of `collect` did."""

    records: dict[str, Record]
    fetched: int  # how many of them are new
    remarks: list[str]
    failed: bool = False  # for a reason that is not the student's


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def assignment_of(origin: str) -> str:
    """Return the address of the assignment that the work came from, or "" for a repository."""
    return origin.rpartition("/submissions/")[0]


def ids_to_refresh(named: list[str] | None, ids: set[str], lack: str) -> set[str]:
    """Return the ids that `--refresh` names. With no ids, it means everyone."""
    refresh = ids if named == [] else set(named or [])
    if unknown := sorted(refresh - ids):
        raise UsageError(f"--refresh: {lack} for {unknown[0]!r}")
    return refresh


# Writing a collection.


def open_folder(out: Path, course: Course, assignment: str = "") -> dict[str, Record]:
    """Return what `out` holds so far. It must be new, or for this homework and this source."""
    if not (out / MANIFEST).is_file():
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{out} cannot be made a folder: {error.strerror}") from error
        if any(path.name[0] != "." for path in out.iterdir()):
            raise UsageError(
                f"{out} holds something other than collected work; choose another --out"
            )
        save_records({}, out, course)
    records = _decode((out / MANIFEST).read_bytes())
    for record in records.values():
        if record.homework and course.homework:
            same = record.homework == course.homework
        elif record.parts:
            same = record.parts == course.parts
        else:  # collected before homeworks were recorded, so it can be no later than the first
            same = len(course.released_homeworks) <= 1
        source = assignment_of(record.origin)
        if not same or source != assignment:
            whose = record.purpose + (f", from {source or 'git'}" if same else "")
            raise UsageError(f"{out} holds the work for {whose}; choose another --out")
    return records


def save_records(records: dict[str, Record], out: Path, course: Course) -> None:
    for record in records.values():
        record.homework, record.parts = course.homework or record.homework, course.parts
    encoded = msgspec.json.encode(records, order="sorted")
    save(out / MANIFEST, msgspec.json.format(encoded) + b"\n")


def save(path: Path, data: bytes) -> None:
    """Write a file whole or not at all, even while a partner's copy is saved under that name."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        Path(folder, "partly").write_bytes(data)
        Path(folder, "partly").replace(path)


def size_limit(course: Course) -> int:
    """Return how many bytes are kept of one submission."""
    return MAX_READ + int(course.limits.files_mb * MB)


def pack(entries: list[Entry], course: Course) -> tuple[bytes, list[str]]:
    """Return a zip, and doubts about what did not fit. Code goes in first, then small files."""
    files = Listing(folder_of("", entries), unzip=False).files
    files.sort(key=lambda file: (file.entry.suffix not in CODE, file.entry.size))
    kept, left_out = {}, []
    room = size_limit(course)
    limit = f"the limit of {room // MB} MB"
    for file in files:
        entry = file.entry
        if not entry.is_file or entry.suffix in DOCUMENTS:
            kept[file.path] = b""  # never read, but a note can still name it
        elif entry.size <= room:
            kept[file.path] = entry.read(room)
            room -= entry.size
        elif entry.suffix in CODE:
            raise Refused(f"Its code is over {limit}.")
        else:
            left_out.append(file.path)
    doubts = [f"Not collected, as it would pass {limit}: {listed(left_out)}."] if left_out else []
    return zipped(kept, links={file.path for file in files if not file.entry.is_file}), doubts


# Reading a collection.


def is_collection(entries: Mapping[str, Entry]) -> bool:
    """Say whether `collect` wrote this folder, and not a student with a collected.json."""
    return MANIFEST in entries and (
        any(re.fullmatch(r"[0-9a-f]{40,64}\.zip", name) for name in entries)
        or not any(entry.is_container or entry.suffix == ".py" for entry in entries.values())
    )


def submissions(entries: Mapping[str, Entry], course: Course) -> list[Submission]:
    records = _decode(entries[MANIFEST].read(64 * MB))
    if not records:
        raise UsageError(f"{MANIFEST} lists no submission")
    for record in records.values():
        other_name = record.homework and course.homework not in ("", record.homework)
        if other_name or (record.parts and set(record.parts).isdisjoint(course.parts)):
            raise UsageError(f"this was collected for {record.purpose}, not for this one")
    return [
        _submission(id_, record, entries.get(record.zip_name), course)
        for id_, record in records.items()
    ]


def saved_zip(path: Path) -> Entry:
    return on_disk(path.name, str(path), path.stat())


def attempts_in(archive: Entry) -> list[Entry]:
    """Return the entries of a zip of several attempts, where each folder is an earlier one."""
    return [
        entry._replace(age=int(entry.name.removeprefix(EARLIER_ATTEMPT)))
        if entry.is_folder
        else entry
        for entry in opened(archive).children()
    ]


def _decode(manifest: bytes) -> dict[str, Record]:
    try:
        return msgspec.json.decode(manifest, type=dict[str, Record])
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{MANIFEST} is damaged: {error}") from error


def _submission(id_: str, record: Record, archive: Entry | None, course: Course) -> Submission:
    flags = [flag("other", text=f) if isinstance(f, str) else f for f in record.flags]
    # The time of collection is in a note, unless the commit's own date is.
    told = record.time if record.problem or record.note or not record.submitted else None
    context = (record.problem, record.note, record.commit, record.submitted, told, record.doubts)
    digest = (
        partial(digest_of, archive, (context, record.files, course.timezone)) if archive else str
    )
    reader = Reader(partial(_open, record, archive, course), digest)
    return Submission(
        id_,
        reader,
        name=record.name,
        submitted=record.submitted,
        first_submitted=record.first_submitted,
        marked_late=record.marked_late,
        late_status=record.late_status,
        late_by=None if record.seconds_late is None else timedelta(seconds=record.seconds_late),
        attempt=record.attempt,
        commit="" if record.problem else record.commit,
        group=record.group,
        origin=record.origin,
        due=record.due if course.due else None,
        flags=tuple(flags),
    )


def _open(record: Record, archive: Entry | None, course: Course) -> Work:
    time = f"{record.time:%Y-%m-%d %H:%M %Z}"
    if record.problem:
        raise Refused(f"{record.problem} That was at {time}; `collect --refresh ID` tries again.")
    if not archive:
        raise Refused(f"The collected file {record.zip_name} is gone.")
    try:
        root = folder_of(archive.stem, attempts_in(archive)) if record.files else archive
        work = read_work(root, course)
    except Refused as error:
        raise Refused(" ".join([str(error), *record.doubts])) from error
    notes = []
    if record.commit and (record.note or not record.submitted):
        notes.append(f"Commit {record.commit[:12]} was collected at {time}. {record.note}".strip())
    elif record.commit and record.submitted:
        date = record.submitted.astimezone(ZoneInfo(course.timezone))
        notes.append(f"Commit {record.commit[:12]} is dated {date:%Y-%m-%d %H:%M %Z}.")
    doubts = [flag("other", text=text) for text in record.doubts]
    return replace(work, notes=notes + work.notes, doubts=doubts + work.doubts)
