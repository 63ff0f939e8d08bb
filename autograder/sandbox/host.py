"""Owns the fork servers, the scratch space and the watchdog for one run."""

import itertools
import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from weakref import WeakSet

from autograder.records.assignment import PACKAGE, Assignment
from autograder.records.errors import GraderError
from autograder.records.settings import Course, Limits
from autograder.sandbox import launch
from autograder.sandbox.channel import Channel, Stopped
from autograder.sandbox.libraries import COMMON
from autograder.sandbox.protocol import Confinement, Start
from autograder.sandbox.watchdog import TICK

STARTING = Limits(call_seconds=60, question_seconds=60, wall_seconds=60, memory_mb=4096)


class Sandbox:
    def __init__(self, course: Course, confinement: Confinement, private: Sequence[Path]) -> None:
        self.limits, self.confinement = course.limits, confinement
        self.assignment = assignment = course.assignment
        self.private = [
            path.resolve() for path in (PACKAGE, assignment.solutions, assignment.grading, *private)
        ]
        self.scratch = Path(tempfile.mkdtemp(prefix="autograder-")).resolve()
        if confinement == "user":
            self.scratch.chmod(0o711)
        self.log = self.scratch / "log"
        drivers = assignment.grading / "drivers.py"
        self.drivers = drivers.read_text(encoding="utf-8") if drivers.exists() else ""
        self.numbers = itertools.count()
        self.lock = threading.Lock()
        self.channels: WeakSet[Channel] = WeakSet()
        self.servers: dict[bool, launch.ForkServer] = {}
        self.closing = threading.Event()
        self.prepare([])
        threading.Thread(target=self._watch, daemon=True).start()

    def prepare(self, slow_libraries: list[str]) -> launch.ForkServer | None:
        """The fork server for these libraries. Slow ones get their own, as they slow each fork."""
        if not launch.can_fork():
            return None
        with self.lock:
            if self.closing.is_set():
                raise GraderError("the run was stopped")
            slow = bool(slow_libraries)
            if slow not in self.servers:
                private = [str(path) for path in self.private]
                setup = (
                    self.confinement,
                    str(self.scratch),
                    private,
                    _released(self.assignment),
                    self.drivers,
                )
                self.servers[slow] = launch.ForkServer(self.log, setup)
            self.servers[slow].preload([*COMMON, *slow_libraries])
            return self.servers[slow]

    def start(self, files: dict[str, bytes], slow_libraries: list[str]) -> Channel:
        """A confined worker that holds these files and has run none of them."""
        limits, folder = self.limits, str(self.scratch / str(next(self.numbers)))
        start = Start(
            folder, files, self.drivers, limits.memory_mb, limits.output_mb, limits.scratch_mb
        )
        try:
            server = self.prepare(slow_libraries)
            process = server.fork() if server else launch.spawn(self.log)
            channel = Channel(process, start, confined=self.confinement != "none")
            with self.lock:
                self.channels.add(channel)
            # On Windows, the process that was started may be only a launcher.
            channel.pid = channel.request(start, STARTING).pid
        except (Stopped, GraderError) as error:
            log = self.log.read_text(encoding="utf-8", errors="replace").splitlines()
            raise GraderError(f"a worker could not start: {log[-1] if log else error}") from error
        return channel

    def _watch(self) -> None:
        while not self.closing.wait(TICK):
            for channel in self._open_channels():
                channel.check()

    def _open_channels(self) -> list[Channel]:
        with self.lock:
            return [channel for channel in self.channels if channel.status is None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        for channel in self._open_channels():
            channel.kill(GraderError("the run was stopped"))
        for server in self.servers.values():
            server.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _released(assignment: Assignment) -> dict[str, str]:
    """The released modules, to compile in advance: but not one that someone has filled in."""
    sources = {}
    for name, part in assignment.parts.items():
        if (path := assignment.released / f"{name}.py").exists():
            source = path.read_text(encoding="utf-8", errors="replace")
            stubs = source.count("# YOUR CODE HERE\n") + source.count("raise NotImplementedError()")
            if stubs == 2 * sum(bool(question.function) for question in part.questions):
                sources[path.name] = source
    return sources
