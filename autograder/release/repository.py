"""Creates or updates the students' git repository.

Each release commit carries a trailer, so the history itself says which files a release wrote.
"""

import subprocess
from pathlib import Path

from autograder.course.written import UNANSWERED
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.platforms.git.commands import STAFF, environment
from autograder.release.answers import Solutions
from autograder.release.folders import write_folder
from autograder.release.leaks import refuse_answers

TRAILER = "Released-by: autograder"
OURS = f"--grep=^{TRAILER}$"


def publish(files: Files, folder: Path, written: set[str]) -> bool:
    """Commits the files, and returns whether anything changed. Pushing is left to the caller.

    `written` is from `released_before`. Those that are not among `files` go, unless students may
    have worked in them.
    """
    for name in files:
        path = folder / name
        if path.resolve() != path or (path.exists() and name not in written):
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
    """The tracked files that came from a release. Refuses any folder but the students' own."""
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
