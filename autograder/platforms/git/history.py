"""Finds the commit that a repository's work dates from, and saves its files in a collection."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from autograder.course.settings import Course
from autograder.intake.entries import Entry, folder_of, member_path, nest
from autograder.intake.limits import MAX_INDEX
from autograder.model.errors import Refused
from autograder.model.flags import flag
from autograder.model.submission import Files
from autograder.model.wording import listed
from autograder.platforms.attempts import graded_files
from autograder.platforms.collection import Record, pack, save
from autograder.platforms.git.commands import (
    FEEDBACK_TRAILER,
    Git,
    OverLimit,
    environment,
    scratch_copy,
)

TOKEN = "COLLECT_TOKEN"
HISTORY = 100  # commits of each branch

IsLate = Callable[[datetime], bool]


class Commit(NamedTuple):
    id: str
    date: datetime
    written: datetime  # its author's date, which a rebase keeps; for a merge, its last parent's


def save_work(
    url: str, out: Path, course: Course, now: datetime, is_late: IsLate
) -> tuple[Record, str]:
    """Write `<commit>.zip` into `out`, and return its record and the last commit on time."""
    with scratch_copy(url, TOKEN) as git:
        doubts = []
        try:
            git.clone(f"--depth={HISTORY}", "--no-single-branch")
        except OverLimit:  # the size may be in files that the student has since removed
            git.clone("--depth=1")
            doubts.append("The history is too large to fetch, so other branches were not seen.")
        empty = "is empty, or has no commit on its default branch"
        git.run("rev-parse", "--quiet", "--verify", "HEAD^{commit}", failure=empty)
        commits = _history(git, now, "HEAD")
        # A squash merge leaves the work's own commits on their branch.
        unmerged = _history(git, now, "--branches", "^HEAD") if is_late(commits[0].date) else []
        commit = _earliest_with_the_work(git, commits + unmerged, course, is_late)
        with _files_of(git, commit) as entries:
            archive, left_out = pack(entries, course)
        if branches := _unmerged_branches(git):
            doubts.append(
                "Only the default branch is graded. These have commits that it lacks: "
                f"{listed(branches)}."
            )
    save(out / f"{commit.id}.zip", archive)
    record = Record(now, commit=commit.id, submitted=commit.date, doubts=doubts + left_out)
    if is_late(commit.date) and not is_late(commit.written):
        record.flags.append(flag("late-rewrite"))
    return record, next((earlier.id for earlier in commits if not is_late(earlier.date)), "")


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
    git: Git, commits: list[Commit], course: Course, is_late: IsLate
) -> Commit:
    """Return the earliest commit with the same work as the tip, or the first found on time."""
    earliest, *ancestors = commits
    work = _work_in(git, earliest, course) if is_late(earliest.date) else []
    for commit in ancestors:
        if not (work and is_late(earliest.date)):
            break
        if commit.date < earliest.date and _work_in(git, commit, course) == work:
            earliest = commit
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
