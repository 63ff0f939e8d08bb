"""Copies a student's attempts at a Canvas assignment into a collection."""

from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

from autograder.intake.entries import Entry, folder_of, member_path
from autograder.intake.limits import MAX_READ
from autograder.model.errors import Refused
from autograder.platforms.canvas.api import Attempt, CanvasAssignment, CanvasStudent
from autograder.platforms.collection.manifest import EARLIER_ATTEMPT, Record, save
from autograder.platforms.collection.pack import pack

MAX_ATTEMPTS = 10


class Collector:
    def __init__(self, canvas: CanvasAssignment, out: Path) -> None:
        self.canvas, self.out = canvas, out
        self._saved: dict[str, list[str]] = {}  # each zip's doubts; a group's is fetched once

    def collect(self, student: CanvasStudent, now: datetime, earlier: Record | None) -> Record:
        """Fetches the files unless `earlier` has them. It may raise Refused or CanvasFailed."""
        attempts = _attempts(student)
        ids = [[file.id for file in attempt.attachments] for attempt in attempts]
        name = sha256(f"{self.canvas.url} {ids}".encode()).hexdigest()
        path = self.out / f"{name}.zip"
        if earlier and earlier.files == name and path.exists():
            self._saved[name] = earlier.doubts
        if name not in self._saved:
            self._saved[name] = self._save(attempts, path)
        extended = student.late_policy_status == "extended"
        return Record(
            now,
            files=name,
            submitted=attempts[0].submitted_at if attempts else student.submitted_at,
            first_submitted=attempts[-1].submitted_at if len(attempts) > 1 else None,
            due=student.cached_due_date,
            name=student.user.name,
            group=student.group.name or "",
            # `publish` clears Canvas's late status, which must not change a regrade.
            marked_late=student.late or bool(earlier and earlier.marked_late),
            doubts=self._saved[name],
            flags=["Canvas has this marked as Extended, which gives no date."] if extended else [],
        )

    def _save(self, attempts: list[Attempt], path: Path) -> list[str]:
        """Writes the zip, and returns doubts about what it lacks."""
        if not attempts:
            raise Refused("It is a text, a link or a recording. Hand in the files themselves.")
        entries, doubts = self._entries(attempts[0]), []
        size = sum(entry.size for entry in entries)
        for age, attempt in enumerate(attempts[1:], 1):
            files = self._entries(attempt)
            size += sum(entry.size for entry in files)
            if age < MAX_ATTEMPTS and size <= MAX_READ:
                entries.append(folder_of(f"{EARLIER_ATTEMPT}{age}", files))
            else:
                doubts = [f"Of {len(attempts)} attempts, only the last {age} were collected."]
                break
        archive, left_out = pack(entries)
        save(path, archive)
        return doubts + left_out

    def _entries(self, attempt: Attempt) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for file in attempt.attachments:
            name = member_path(file.display_name).replace("/", "_") or "_"
            if name in entries or name.startswith(EARLIER_ATTEMPT):
                name = f"{file.id} {name}"
            entries[name] = Entry(name, chunks=partial(self.canvas.download, file), size=file.size)
        return list(entries.values())


def _attempts(student: CanvasStudent) -> list[Attempt]:
    """Those with files, the last first. A later text or link does not hide them, or date them."""
    by_time = {
        each.submitted_at: each
        for each in [*student.submission_history, student]
        if each.submitted_at and each.attachments
    }
    return [by_time[time] for time in sorted(by_time, reverse=True)]
