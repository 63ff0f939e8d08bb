"""autograder collect: save each student's repository as it stood at their deadline."""

import shutil
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from autograder.read.collected import MANIFEST, Record, decode
from autograder.read.repository import save_head
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course, read_course, refuse_unread_settings
from autograder.roster.columns import Student
from autograder.roster.students import read_roster
from autograder.write import terminal

CLONES_AT_ONCE = 8


def run(options: Namespace) -> int:
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework)
    students = [each for each in read_roster(options.roster, course).students if each.repo]
    if not students:
        raise UsageError(f"{options.roster}: nobody has a git URL in a `repo` column")
    if not shutil.which("git"):
        raise UsageError("collect needs git, which is not on the PATH")
    ids = {student.id for student in students}
    refresh = ids if options.refresh == [] else set(options.refresh or [])
    if unknown := sorted(refresh - ids):
        raise UsageError(f"--refresh: the roster has no repository for {unknown[0]!r}")
    records = _open_folder(options.out)

    now = datetime.now(UTC)
    due = {s.id for s in students if _is_due(s, records.get(s.id), course, now)}
    wanted = [student for student in students if student.id in due | refresh]
    lines, fetched = [], 0
    pool = ThreadPoolExecutor(CLONES_AT_ONCE)
    try:
        attempts = pool.map(lambda student: _attempt(student, options.out), wanted)
        for student, record in zip(wanted, attempts, strict=True):
            earlier = records.get(student.id)
            fetched += not record.problem
            if earlier and record.problem and not earlier.problem and student.id not in due:
                lines.append(f"{student.id}: {record.problem} The earlier commit is kept.")
                continue
            if earlier and record.problem:
                record.commit = earlier.commit  # so that the staff can still find its zip
            elif earlier and earlier.problem:
                record.note = f"An attempt at {earlier.time:%Y-%m-%d %H:%M %Z} had failed."
            records[student.id] = record
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        _save(records, options.out)

    failed = [f"{id_}: {records[id_].problem}" for id_ in sorted(ids) if records[id_].problem]
    kept = len(students) - fetched - len(failed)
    summary = f"Collected {fetched}, kept {kept} from before, and could not collect {len(failed)}."
    terminal.show([" ".join(line.split()) for line in [*lines, *failed, summary]])
    if failed:
        print("`--refresh ID` tries again, and takes whatever the repository holds by then.")
    return 0


def _is_due(student: Student, record: Record | None, course: Course, now: datetime) -> bool:
    """The first attempt after a student's deadline is final, even if it fails.

    Otherwise hiding a repository for a few days would be an extension.
    """
    deadline = course.due_for(student.due)
    if record is None:
        return True
    if deadline is None:
        return bool(record.problem)
    return record.time < deadline and bool(record.problem or student.due or deadline <= now)


def _attempt(student: Student, out: Path) -> Record:
    record = Record(datetime.now(UTC).replace(microsecond=0))
    try:
        record.commit = save_head(student.repo, out)
    except Refused as error:
        record.problem = str(error)
    return record


def _open_folder(out: Path) -> dict[str, Record]:
    if (out / MANIFEST).is_file():
        return decode((out / MANIFEST).read_bytes())
    if out.exists() and not (out.is_dir() and all(p.name[0] == "." for p in out.iterdir())):
        raise UsageError(f"{out} holds something other than collected work; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    _save({}, out)
    return {}


def _save(records: dict[str, Record], out: Path) -> None:
    partly = out / f".{MANIFEST}"
    partly.write_bytes(msgspec.json.format(msgspec.json.encode(records, order="sorted")) + b"\n")
    partly.replace(out / MANIFEST)
