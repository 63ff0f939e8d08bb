"""The real command on the small assignment, caught while a student's function is waiting."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.helpers import students_in, write, write_submissions
from tests.small_assignment import SOURCE

# A right body for `area`, which first waits until the test lets it go on.
WAITS = """\
import os, time
open('waiting-for-the-test', 'w').close()
while not os.path.exists('go'):
    time.sleep(0.01)
return width * height
"""
PATIENCE = 60  # seconds


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Running:
    def __init__(self, folder, students, jobs=1):
        write_submissions(folder / "class", students)
        write(folder, {"course.toml": f"{SOURCE}[limits]\nwall_seconds = {PATIENCE}"})
        (folder / "tmp").mkdir()
        self.folder, self.seen = folder, set()
        command = [sys.executable, "-m", "autograder", "grade", "class", "--course", "course.toml"]
        self.command = psutil.Popen(
            [*command, "--jobs", str(jobs)],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder / "tmp"), "GITHUB_TOKEN": "secret-token"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def next_worker(self):
        """A worker that is waiting, and has not been given before."""

        def new_folders():
            assert self.command.poll() is None
            with suppress(FileNotFoundError):  # another worker's folder may go meanwhile
                flags = self.folder.glob("tmp/*/*/waiting-for-the-test")
                return {str(flag.parent) for flag in flags} - self.seen

        self.seen.add(folder := min(until(new_folders)))
        return next(each for each in self.family("sandbox.inside") if each.info["cwd"] == folder)

    def family(self, named=""):
        """The command's descendants that have this in their command line."""
        found = []
        for each in self.command.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                each.info = each.as_dict(["cwd", "cmdline"])
                found.append(each)
        return [each for each in found if named in " ".join(each.info["cmdline"] or [])]

    def let_go(self, worker):
        Path(worker.info["cwd"], "go").touch()

    def outcome(self):
        """The exit status, and each student's status and score."""
        status = self.command.wait(PATIENCE)
        students = students_in(self.folder / "results")
        return status, {id_: (each["status"], each["score"]) for id_, each in students.items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.command.poll() is None:
            self.command.kill()
            self.command.wait()
