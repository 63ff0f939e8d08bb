"""Copies each student's attempts at a Canvas assignment into a collection."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from autograder.course.settings import Course
from autograder.intake.entries import Entry, folder_of, member_path
from autograder.model.errors import Refused
from autograder.platforms import collection
from autograder.platforms.attempts import time_of_work
from autograder.platforms.canvas.api import (
    Attachment,
    Attempt,
    CanvasAssignment,
    CanvasFailed,
    CanvasStudent,
    last_stamp,
    ruling_on,
)
from autograder.platforms.collection import EARLIER_ATTEMPT, Collected, Record

MAX_ATTEMPTS = 10


def collect(url: str, out: Path, course: Course, refresh: list[str] | None) -> Collected:
    """Bring `out` up to date. Canvas's times can be trusted, so each run takes what it holds."""
    canvas = CanvasAssignment(url, str(course.canvas_assignment))
    listed = canvas.students()
    classmates = {student.user_id for student in listed}
    students = {str(student.user_id): student for student in listed if student.submitted_at}
    afresh = collection.ids_to_refresh(refresh, set(students), "Canvas has no submission")
    records = collection.open_folder(out, course, canvas.url)
    fetcher, fetched, failed = _Fetcher(canvas, out, course), 0, False
    try:
        for id_, student in students.items():
            earlier = None if id_ in afresh else records.get(id_)
            record = _describe(student, classmates, earlier)
            record.origin = canvas.page_of(student)
            try:
                fetcher.add_files(record, student, earlier)
                fetched += not earlier or earlier.files != record.files
            except (Refused, CanvasFailed) as error:
                record.problem = str(error)
                failed |= isinstance(error, CanvasFailed)
            records[id_] = record
    finally:
        collection.save_records(records, out, course)
    remarks = []
    if absent := len(listed) - len(students):
        remarks.append(f"{absent} of {len(listed)} students have handed nothing in.")
    if failed:
        remarks.append("Run it again to fetch the rest.")
    return Collected({id_: records[id_] for id_ in students}, fetched, remarks, failed)


def _describe(student: CanvasStudent, classmates: set[int], earlier: Record | None) -> Record:
    """Return a record of all that Canvas says about the student's work, but for its files."""
    status, seconds_late = ruling_on(student, last_stamp(student, classmates))
    return Record(
        collection.now(),
        name=student.user.name,
        group=student.group.name or "",
        due=student.cached_due_date,
        attempt=student.attempt or 0,
        # `publish` may clear Canvas's late status, which must not change a regrade.
        marked_late=student.late or bool(earlier and earlier.marked_late and not status),
        late_status=status,
        seconds_late=seconds_late,
    )


@dataclass
class _Fetcher:
    canvas: CanvasAssignment
    out: Path
    course: Course
    saved: dict[str, list[str]] = field(default_factory=dict)  # each zip's doubts, by its name

    def add_files(self, record: Record, student: CanvasStudent, earlier: Record | None) -> None:
        """Give the record its zip and times. Files that were saved before are not fetched again."""
        attempts = student.attempts_with_files
        if not attempts:
            raise Refused("It is a text, a link or a recording. Hand in the files themselves.")
        ids = [[file.id for file in attempt.attachments] for attempt in attempts.values()]
        name = sha256(f"{self.canvas.url} {ids}".encode()).hexdigest()
        path = self.out / f"{name}.zip"
        if earlier and earlier.files == name and path.exists():
            self.saved[name] = earlier.doubts
        if name not in self.saved:
            self.saved[name] = self._save(list(attempts.values()), path)
        times = list(attempts)
        record.files, record.doubts, record.submitted = name, self.saved[name], times[0]
        if len(times) > 1:
            entries = collection.attempts_in(collection.saved_zip(path))
            record.submitted = time_of_work(entries, times, self.course)
            record.first_submitted = times[-1]

    def _save(self, attempts: list[Attempt], path: Path) -> list[str]:
        """Write the zip, and return doubts about what it lacks."""
        entries, doubts = self._entries(attempts[0]), []
        size = sum(entry.size for entry in entries)
        for age, attempt in enumerate(attempts[1:], 1):
            files = self._entries(attempt)
            size += sum(entry.size for entry in files)
            if age == MAX_ATTEMPTS or size > collection.size_limit(self.course):
                doubts = [f"Of {len(attempts)} attempts, only the last {age} were collected."]
                break
            entries.append(folder_of(f"{EARLIER_ATTEMPT}{age}", files))
        archive, left_out = collection.pack(entries, self.course)
        collection.save(path, archive)
        return doubts + left_out

    def _entries(self, attempt: Attempt) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for file in attempt.attachments:
            name = member_path(file.display_name).replace("/", "_") or "_"
            if name in entries or name.startswith(EARLIER_ATTEMPT):
                name = f"{file.id} {name}"
            entries[name] = self._entry(name, file)
        return list(entries.values())

    def _entry(self, name: str, file: Attachment) -> Entry:
        """Return a file that is fetched when it is read, or now if only that can tell its size."""
        if (size := file.size) is not None:
            return Entry(name, chunks=lambda: [self.canvas.download(file, size)], size=size)
        data = self.canvas.download(file, collection.size_limit(self.course))
        return Entry(name, chunks=lambda: [data], size=len(data))
