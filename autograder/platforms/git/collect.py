"""Collects each student's repository, and decides which of several collections counts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from autograder.course.settings import Course
from autograder.formats.table import key
from autograder.gradebook.lateness import lateness
from autograder.gradebook.roster import Student
from autograder.model.errors import Refused
from autograder.model.flags import flag
from autograder.platforms import collection
from autograder.platforms.attempts import graded_files
from autograder.platforms.collection import Collected, Record
from autograder.platforms.git.commands import in_parallel, origin_of, require_git
from autograder.platforms.git.history import save_work


@dataclass(frozen=True)
class Allowance:
    """One repository, and the time that its student has."""

    id: str
    repo: str
    due: datetime | None
    slip_days: int
    course: Course

    def days_late(self, time: datetime) -> int:
        return lateness(time, self.due, 0, self.course).days

    def is_late(self, time: datetime) -> bool:
        return self.days_late(time) > 0

    def is_closed(self, time: datetime) -> bool:
        """Say whether the slip days, and the late days that the course accepts, have run out."""
        return self.days_late(time) > self.slip_days + (self.course.late_days_limit or 0)


def collect(
    students: list[Student], out: Path, course: Course, refresh: list[str] | None
) -> Collected:
    """Bring `out` up to date with the repositories whose time had not run out at the last run."""
    require_git()
    allowances = _allowances(students, course)
    afresh = collection.ids_to_refresh(refresh, set(allowances), "the roster has no repository")
    records = collection.open_folder(out, course)
    wanted = [
        allowance
        for id_, allowance in allowances.items()
        if id_ in afresh or _is_wanted(allowance, records.get(id_), collection.now())
    ]
    remarks, fetched = [], 0
    try:
        for allowance, new in zip(wanted, in_parallel(partial(_fetch, out), wanted), strict=True):
            id_, kept = allowance.id, new
            if id_ in records:
                kept = _which_counts(allowance, records[id_], new, out, refreshed=id_ in afresh)
            records[id_] = kept
            fetched += kept is new and not new.problem
            if new.problem and kept is not new:
                remarks.append(f"{id_}: {new.problem} The earlier commit is kept.")
    finally:
        collection.save_records(records, out, course)
    if any(records[id_].problem for id_ in allowances):
        remarks.append(
            "`--refresh ID` tries again, and takes whatever the repository holds by then."
        )
    return Collected({id_: records[id_] for id_ in allowances}, fetched, remarks)


def _allowances(students: list[Student], course: Course) -> dict[str, Allowance]:
    """Return each repository's time. A group has the most that any member has."""
    groups = defaultdict(list)
    for student in students:
        groups[key(student.group)].append(student)
    found = {}
    for student in students:
        if student.repo:
            members = groups[key(student.group)] if student.group else [student]
            extension = max((member.due for member in members if member.due), default=None)
            slip_days = max(member.slip_days for member in members)
            due = course.due_for(extension)
            found[student.id] = Allowance(student.id, student.repo, due, slip_days, course)
    return found


def _is_wanted(allowance: Allowance, record: Record | None, now: datetime) -> bool:
    """Say whether to fetch again. The first try after a student's time has run out is final.

    That holds even if it failed, or hiding a repository for a few days would be an extension.
    """
    if record is None:
        return True
    if allowance.due is None:
        return bool(record.problem)
    may_differ = record.problem or allowance.due != allowance.course.due or allowance.due <= now
    return bool(may_differ) and not allowance.is_closed(record.time)


def _fetch(out: Path, allowance: Allowance) -> Record:
    now = collection.now()
    try:
        record, on_time = save_work(allowance.repo, out, allowance.course, now, allowance.is_late)
    except Refused as error:
        return Record(now, problem=str(error))
    record.origin = origin_of(allowance.repo)
    if on_time and record.submitted and allowance.is_closed(record.submitted):
        record.flags.append(flag("late-commit", commit=on_time[:12]))
    return record


def _which_counts(
    allowance: Allowance, earlier: Record, new: Record, out: Path, *, refreshed: bool
) -> Record:
    """Return the record to keep, by the table in docs/term.md."""
    was_trial = allowance.due is not None and earlier.time < allowance.due
    if new.problem:
        # These let the staff find the earlier zip, and a later run date the same work by it.
        new.commit, new.submitted = earlier.commit, earlier.submitted
    if earlier.problem:
        new.note = f"An attempt at {earlier.time:%Y-%m-%d %H:%M %Z} had failed."
    if new.problem:
        is_replaced = earlier.problem or (was_trial and _is_wanted(allowance, earlier, new.time))
        return new if is_replaced else earlier
    assert new.submitted
    first_date = earlier.submitted or new.submitted
    if first_date <= new.submitted and _is_same_work(earlier, new, out, allowance.course):
        # A rebase gives old work a new date, but the earlier collection shows that it existed.
        new.submitted = first_date
        if not earlier.problem:
            new.flags, new.note = earlier.flags, earlier.note
        elif not allowance.is_late(first_date):
            new.flags = []
    elif was_trial or earlier.problem:
        return new
    elif allowance.is_closed(new.submitted) and not refreshed:
        earlier.time = new.time  # which makes it final
        earlier.doubts.append(f"Commit {new.commit[:12]} came too late, and was not graded.")
        return earlier
    elif allowance.days_late(new.submitted) < allowance.days_late(earlier.time):
        new.flags.append(flag("backdated-commit", time=f"{earlier.time:%Y-%m-%d %H:%M %Z}"))
    return new


def _is_same_work(earlier: Record, new: Record, out: Path, course: Course) -> bool:
    if earlier.commit == new.commit:
        return True
    if not (out / earlier.zip_name).is_file():
        return False
    old_work = graded_files(collection.saved_zip(out / earlier.zip_name), course)
    new_work = graded_files(collection.saved_zip(out / new.zip_name), course)
    return bool(new_work) and new_work == old_work
