import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest

NEEDS_TORCH = "needs PyTorch, which is too large for CI to install"
HAS_SANDBOX, NO_SANDBOX_REASON = sys.platform == "linux", "confinement takes Linux"
linux_only = pytest.mark.skipif(not HAS_SANDBOX, reason=NO_SANDBOX_REASON)
IDENTITY = ["-c", "user.name=Sample", "-c", "user.email=sample@example.org"]


def run_main(main, arguments, cwd):
    """Calls a command's `main` as if it were a process, which spares starting and importing it."""
    arguments, out, errors = [*map(str, arguments)], io.StringIO(), io.StringIO()
    with chdir(cwd), redirect_stdout(out), redirect_stderr(errors):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
    return subprocess.CompletedProcess(arguments, status or 0, out.getvalue(), errors.getvalue())


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def write_submissions(folder, submissions):
    for student, files in submissions.items():
        write(folder / student, files)
    return folder


def contents(folder):
    """Every file under a folder, by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def git(folder, *arguments, input=None, date=None):
    command = ["git", *IDENTITY, "-c", "commit.gpgsign=false", *map(str, arguments)]
    dates = ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
    env = os.environ | dict.fromkeys(dates, date.isoformat()) if date else None
    done = subprocess.run(
        command, cwd=folder, input=input, env=env, capture_output=True, check=True
    )
    return done.stdout.decode().strip()


def commit(folder, files, *options, date=None):
    """Commits these files, making the repository if need be, and returns the commit."""
    folder.mkdir(parents=True, exist_ok=True)
    git(write(folder, files), "init", "--quiet")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Work", *options, date=date)
    return git(folder, "rev-parse", "HEAD")


def students_in(out):
    """The records in a folder's results.json, by id."""
    students = json.loads((out / "results.json").read_bytes())["students"]
    return {student["id"]: student for student in students}


def lost(student):
    """The questions that did not get full marks."""
    return [name for name, q in student["questions"].items() if q["score"] < q["max_score"]]


def said(student, question):
    return "\n".join(student["questions"][question]["messages"])
