"""Copies the work in a student's repository into a collection."""

import subprocess
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from autograder.course.settings import Course
from autograder.intake.beside import work_in_use
from autograder.intake.entries import Entry, member_path, nest
from autograder.intake.limits import MAX_INDEX
from autograder.intake.work import read_work
from autograder.model.errors import Refused
from autograder.model.wording import listed
from autograder.platforms.collection.manifest import Record, save
from autograder.platforms.collection.pack import pack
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


def collect_repository(
    url: str, out: Path, course: Course, now: datetime, is_late: IsLate
) -> tuple[Record, str]:
    """Writes `<commit>.zip` into `out`, or raises Refused. Also gives the last commit on time."""
    with scratch_copy(url, TOKEN) as git:
        doubts = []
        try:
            git.clone(f"--depth={HISTORY}", "--no-single-branch")
        except OverLimit:  # the size may be in files that the student has since removed
            git.clone("--depth=1")
            doubts.append("The history is too large to fetch, so other branches were not seen.")
        empty = "is empty, or has no commit on its default branch"
        git.run("rev-parse", "--quiet", "--verify", "HEAD^{commit}", failure=empty)
        commits = _back_to_the_deadline(git, now, is_late)
        commit, date = _oldest_with_the_same_work(git, commits, course)
        archive, left_out = _pack_commit(git, commit)
        if branches := _unmerged_branches(git):
            doubts.append(
                "Only the default branch is graded. These have commits that it lacks: "
                f"{listed(branches)}."
            )
    save(out / f"{commit}.zip", archive)
    on_time = next((each for each, dated in commits if not is_late(dated)), "")
    return Record(now, commit=commit, submitted=date, doubts=doubts + left_out), on_time


def _back_to_the_deadline(git: Git, now: datetime, is_late: IsLate) -> list[tuple[str, datetime]]:
    """The default branch's commits with their dates, from the newest to the first on time."""
    commits = []
    for line in git.run("rev-list", "--first-parent", "--timestamp", "HEAD", "--").splitlines():
        seconds, commit = line.split()
        # A wrong clock may date a commit later than it was collected.
        date = datetime.fromtimestamp(min(int(seconds), now.timestamp()), UTC)
        commits.append((commit, date))
        if not is_late(date):
            break
    return commits


def _oldest_with_the_same_work(
    git: Git, commits: list[tuple[str, datetime]], course: Course
) -> tuple[str, datetime]:
    """Pulling or starting the next homework after the deadline does not make this one late."""
    if len(commits) == 1 or not (newest := _work_in(git, commits[0][0], course)):
        return commits[0]
    first_other = bisect_left(commits, True, 1, key=lambda c: _work_in(git, c[0], course) != newest)
    return commits[first_other - 1]


def _work_in(git: Git, commit: str, course: Course) -> object:
    """What would be graded at this commit, to compare with another. None if nothing would."""
    try:
        data, doubts = _pack_commit(git, commit)
        work = read_work(Entry("work.zip", chunks=lambda: [data], size=len(data)), course)
    except Refused:
        return None
    return work_in_use(work, course), doubts


def _unmerged_branches(git: Git) -> list[str]:
    """Those with commits that the default branch lacks, apart from what `publish` made."""
    shape = "--format=%(refname:lstrip=2)%00%(trailers:separator=%x20)"
    lines = git.run("for-each-ref", "--no-merged=HEAD", shape, "refs/heads").split("\n")
    branches = (line.partition("\0") for line in lines if "\0" in line)
    return [member_path(name) for name, _, trailers in branches if FEEDBACK_TRAILER not in trailers]


def _pack_commit(git: Git, commit: str) -> tuple[bytes, list[str]]:
    # A few small trees that repeat one another can list millions of files.
    tree = git.run("ls-tree", "-rtlz", commit, room=MAX_INDEX)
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
        return pack(nest(members))
