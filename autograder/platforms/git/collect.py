"""Collects each student's repository, dates its work, and decides which collection counts."""

import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from autograder.course.settings import Course
from autograder.formats.table import key
from autograder.gradebook.lateness import lateness
from autograder.gradebook.roster import Student
from autograder.intake.entries import Entry, folder_of, member_path, nest
from autograder.intake.limits import MAX_INDEX
from autograder.model.errors import Refused
from autograder.model.flags import flag
from autograder.model.submission import Files
from autograder.model.wording import listed
from autograder.platforms import collection
from autograder.platforms.attempts import graded_files
from autograder.platforms.collection import Collected, Record
from autograder.platforms.git.commands import (
    FEEDBACK_TRAILER,
    Git,
    OverLimit,
    environment,
    in_parallel,
    origin_of,
    require_git,
    scratch_copy,
)

TOKEN = "COLLECT_TOKEN"
HISTORY = 100  # commits of each branch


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
        with scratch_copy(allowance.repo, TOKEN) as git:
            return _save_work(git, allowance, out, now)
    except Refused as error:
        return Record(now, problem=str(error))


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


# Dating one repository's work.


class Commit(NamedTuple):
    id: str
    date: datetime
    written: datetime  # its author's date, which a rebase keeps; for a merge, its last parent's


def _save_work(git: Git, allowance: Allowance, out: Path, now: datetime) -> Record:
    """Write `<commit>.zip` into `out`, and return its record."""
    record = Record(now, origin=origin_of(allowance.repo))
    try:
        git.clone(f"--depth={HISTORY}", "--no-single-branch")
    except OverLimit:  # the size may be in files that the student has since removed
        git.clone("--depth=1")
        record.doubts.append("The history is too large to fetch, so other branches were not seen.")
    empty = "is empty, or has no commit on its default branch"
    git.run("rev-parse", "--quiet", "--verify", "HEAD^{commit}", failure=empty)
    commits = _history(git, now, "HEAD")
    commit = _earliest_with_the_work(git, commits, allowance, now)
    record.commit, record.submitted = commit.id, commit.date
    with _files_of(git, commit) as entries:
        archive, left_out = collection.pack(entries, allowance.course)
    if branches := _unmerged_branches(git):
        record.doubts.append(
            "Only the default branch is graded. These have commits that it lacks: "
            f"{listed(branches)}."
        )
    record.doubts += left_out
    collection.save(out / record.zip_name, archive)

    on_time = [earlier for earlier in commits if not allowance.is_late(earlier.date)]
    if on_time and allowance.is_closed(commit.date):
        record.flags.append(flag("late-commit", commit=on_time[0].id[:12]))
    if allowance.is_late(commit.date) and not allowance.is_late(commit.written):
        record.flags.append(flag("late-rewrite"))
    return record


def _history(git: Git, now: datetime, *tips: str) -> list[Commit]:
    """Return the commits from these tips back.

    It follows every parent, since `git pull` puts what was on the server second in its merge.
    """

    def time(seconds: str) -> datetime:
        # A wrong clock may date a commit later than it was collected.
        return datetime.fromtimestamp(min(int(seconds or 0), now.timestamp()), UTC)

    shape = "--format=%H,%ct,%at,%P"
    lines = git.run("rev-list", shape, f"--max-count={HISTORY}", *tips, "--").splitlines()
    rows = [line.split(",") for line in lines if not line.startswith("commit ")]
    dates = {id_: time(committed) for id_, committed, _, _ in rows}
    commits = []
    for id_, _, authored, parents in rows:
        merged = [dates.get(parent, dates[id_]) for parent in parents.split()]
        written = max(merged) if len(merged) > 1 else time(authored)
        commits.append(Commit(id_, dates[id_], written))
    return commits


def _earliest_with_the_work(
    git: Git, commits: list[Commit], allowance: Allowance, now: datetime
) -> Commit:
    """Return the earliest commit with the same work as the tip, or the first found on time."""
    earliest, *ancestors = commits
    work = _work_in(git, earliest, allowance.course) if allowance.is_late(earliest.date) else []
    if not work:
        return earliest
    # A squash merge leaves the work's own commits on their branch.
    for commit in ancestors + _history(git, now, "--branches", "^HEAD"):
        if commit.date < earliest.date and _work_in(git, commit, allowance.course) == work:
            earliest = commit
            if not allowance.is_late(commit.date):
                break
    return earliest


def _work_in(git: Git, commit: Commit, course: Course) -> list[Files]:
    try:
        with _files_of(git, commit) as entries:
            return graded_files(folder_of("work", entries), course)
    except Refused:
        return []


def _unmerged_branches(git: Git) -> list[str]:
    """Return those with commits that the default branch lacks, apart from what `publish` made."""
    shape = "--format=%(refname:lstrip=2)%00%(trailers:separator=%x20)"
    lines = git.run("for-each-ref", "--no-merged=HEAD", shape, "refs/heads").split("\n")
    branches = (line.partition("\0") for line in lines if "\0" in line)
    return [member_path(name) for name, _, trailers in branches if FEEDBACK_TRAILER not in trailers]


@contextmanager
def _files_of(git: Git, commit: Commit) -> Iterator[list[Entry]]:
    """Give a commit's files, each of which is taken from git only when it is read."""
    # A few small trees that repeat one another can list millions of files.
    tree = git.run("ls-tree", "-rtlz", commit.id, room=MAX_INDEX)
    command, pipe = [*git.command, "cat-file", "--batch"], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment()
    ) as blobs:

        def read(blob: str, size: int) -> list[bytes]:
            assert blobs.stdin and blobs.stdout
            blobs.stdin.write(f"{blob}\n".encode())
            blobs.stdin.flush()
            if blobs.stdout.readline().split()[1:2] != [b"blob"]:
                raise Refused("The repository is damaged.")
            return [blobs.stdout.read(size + 1)[:size]]  # git ends it with a line break

        members = []
        for line in tree.split("\0")[:-1]:
            details, _, path = line.partition("\t")
            mode, kind, blob, size = details.split()
            if mode.startswith("100") and size.isdecimal():
                chunks = partial(read, blob, int(size))
                members.append(Entry(member_path(path), chunks=chunks, size=int(size)))
            elif kind != "tree":
                members.append(Entry(member_path(path)))
        yield nest(members)
