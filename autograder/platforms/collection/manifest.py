"""collected.json, which has one record for each student."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.model.submission import canvas_assignment_of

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

    @property
    def zip_name(self) -> str:
        return f"{self.files or self.commit}.zip"

    @property
    def purpose(self) -> str:
        """What it was collected for, in words."""
        if self.homework:
            return f"the homework {self.homework}"
        return f"the parts {', '.join(self.parts)}" if self.parts else "an earlier homework"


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
            whose = record.purpose + (f", from {source or 'git'}" if same else "")
            raise UsageError(f"{out} holds the work for {whose}; choose another --out")
    return records


def save_records(records: dict[str, Record], out: Path, course: Course) -> None:
    for record in records.values():
        record.homework, record.parts = course.homework or record.homework, course.parts
    save(out / MANIFEST, msgspec.json.format(msgspec.json.encode(records, order="sorted")) + b"\n")


def save(path: Path, data: bytes) -> None:
    """Whole or not at all, even while a partner's copy is being saved under the same name."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        Path(folder, "partly").write_bytes(data)
        Path(folder, "partly").replace(path)
