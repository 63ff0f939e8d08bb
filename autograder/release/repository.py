"""Creates or updates the students' git repository.

Each release commit carries a trailer, so the history itself says which files a release wrote.
"""

import os
import subprocess
from copy import copy
from pathlib import Path

from autograder.course.settings import Course
from autograder.course.written import UNANSWERED
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.platforms.git.commands import STAFF, environment
from autograder.release.answers import Solutions, part_of
from autograder.release.build import build
from autograder.release.folders import read_folder, write_folder
from autograder.release.leaks import refuse_answers

TRAILER = "Released-by: autograder"
OURS = f"--grep=^{TRAILER}$"


def updated(
    course: Course, solutions: Solutions, folder: Path, written: set[str]
) -> tuple[Files, list[str]]:
    """Return what the repository holds after this release, and notes for the staff.

    `written` names the files of earlier releases. A part that students hold keeps its public
    tests. Its own files change only when this release is the one that gives it out.
    """
    held = [name for name in course.assignment.parts if name in map(part_of, written)]
    earlier = {name for homework in course.released_homeworks[:-1] for name in homework.parts}
    kept = [name for name in held if name in earlier or name not in course.parts]
    notes: list[str] = []
    files = build(_latest(course, held), solutions, held, notes)
    present = read_folder(folder)
    theirs = {name: present[name] for name in present if name in written and part_of(name) in kept}
    notes += [
        f"{name} differs from solutions/, and stays as students have it. "
        "To change it, release its own part again."
        for name, data in theirs.items()
        if files.get(name) != data
    ]
    if left_out := [name for name in held if name not in course.released_parts]:
        notes.append(f"Students already have {', '.join(left_out)}, so that stays too.")
    return files | theirs, notes


def _latest(course: Course, held: list[str]) -> Course:
    """Return the course as of the last homework that students have, for the handout."""
    latest, known = copy(course), set(course.released_parts)
    for homework in course.homeworks[len(course.released_homeworks) :]:
        if (set(homework.parts) - known) & set(held):
            latest.homework = homework.name
        known.update(homework.parts)
    return latest


def publish(files: Files, folder: Path, written: set[str]) -> bool:
    """Commit the files, and return whether anything changed. Pushing is left to the caller.

    `written` is from `released_before`. Those that are not among `files` go, unless students may
    have worked in them.
    """
    for name in files:
        path = folder / name
        if os.path.realpath(path) != str(path) or (path.exists() and name not in written):
            raise UsageError(f"{path} is in the way, and no release wrote it. Move it first")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        _git(folder, "init", "--initial-branch=main")
    stale = sorted(name for name in written - set(files) if not _may_hold_work(folder, name))
    write_folder(folder, files, remove=stale)
    _git(folder, "-c", "core.safecrlf=false", "add", "--force", "--", *files, *stale)
    if not _git(folder, "diff", "--cached", "--name-only"):
        return False
    identity = []
    for key, fallback in STAFF.items():
        identity += ["-c", f"{key}={_git(folder, 'config', '--default', fallback, key).strip()}"]
    subject = "Update the assignment" if written else "Release the assignment"
    _git(folder, *identity, "commit", "-m", subject, "-m", TRAILER)
    return True


def _may_hold_work(folder: Path, name: str) -> bool:
    if name.endswith(".md"):
        return UNANSWERED.encode() in (folder / name).read_bytes()
    return name.endswith(".py") and not name.startswith("tests/")


def released_before(folder: Path, solutions: Solutions) -> set[str]:
    """Return the tracked files that a release wrote. Refuse any folder but the students' own."""
    held = {path.name for path in folder.iterdir()} - {".DS_Store"} if folder.exists() else set()
    roots = _git(folder, "rev-list", "--all", "--max-parents=0").split() if ".git" in held else []
    if not roots and held <= {".git"}:
        return set()
    if not roots or not set(roots) <= set(_git(folder, "rev-list", "--all", OURS).split()):
        raise UsageError(
            f"{folder} holds files or history that no release began. "
            "Name a new folder, or a clone of an empty repository or of the students' one"
        )
    if _git(folder, "status", "--porcelain", "--untracked-files=no"):
        raise UsageError(f"{folder} has uncommitted changes, which a release could overwrite")
    for commit in _git(folder, "rev-list", "--all", "--invert-grep", OURS).split():
        refuse_answers(f"{folder}, commit {commit[:10]}", _git(folder, "show", commit), solutions)
    released = _git(folder, "log", OURS, "--format=", "--name-only", "--no-renames", "-z")
    return set(released.split("\0")) & set(_git(folder, "ls-files", "-z").split("\0")) - {""}


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        ["git", "--literal-pathspecs", "-C", folder, *arguments],
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise UsageError(f"git failed in {folder}: {done.stderr.strip()}")
    return done.stdout
