"""Decides when a worker has used too much: from outside, where the worker cannot stop it."""

import sys
from dataclasses import dataclass
from typing import Any

from autograder.records.settings import Limits
from autograder.sandbox.protocol import MB, Progress, folder_size

TICK = 0.02
MAX_THREADS = 32


@dataclass
class Watch:
    """One request's use of its allowance. `check` is called once a tick."""

    pid: int
    folder: str
    limits: Limits
    folder_limit: float
    process: Any = None
    seen: bool = False
    paused: bool = False  # the grader is working out a reply
    asleep: float = 0

    def check(self) -> str | None:
        """The limit that has been passed, if any."""
        if not self.seen:  # nearly every request ends before its second tick
            self.seen = True
            return None
        import psutil

        try:
            return self._measure(self.process or psutil.Process(self.pid))
        except (psutil.NoSuchProcess, FileNotFoundError):
            return None

    def _measure(self, process: Any) -> str | None:
        limits = self.limits
        ticks, waiting, _ = Progress.read(self.folder)
        with process.oneshot():
            cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
            status, threads = process.status(), process.num_threads()
        if not self.process:
            self.process, self.ticks = process, ticks
            self.began = self.call_began = self.cpu = cpu
            self.memory = memory
        if ticks != self.ticks:
            self.ticks, self.call_began = ticks, cpu
        # Waiting for a core or a disk is the machine's doing. Only Linux can tell that apart.
        queued = sys.platform == "linux" and status in ("running", "disk-sleep")
        if cpu == self.cpu and not queued and not self.paused:
            # `waiting` could be forged, so it slows the clock and does not stop it.
            self.asleep += TICK * limits.wall_seconds / 20 if waiting else TICK
        self.cpu = cpu

        grown = (memory - self.memory) / MB
        slow = cpu - self.call_began > limits.call_seconds
        if grown > limits.memory_mb or (slow and grown > limits.memory_mb / 8):
            return "memory"
        if slow or cpu - self.began > limits.question_seconds:
            return "call" if slow else "question"
        if self.asleep > limits.wall_seconds:
            return "sleep"
        if threads > MAX_THREADS:
            return "threads"
        return "scratch" if self._written() > self.folder_limit else None

    def _written(self) -> float:
        """What is in the folder, or, since deleted files can be kept open, all that was written."""
        try:
            written = self.process.io_counters().write_chars - self.limits.output_mb * MB
        except Exception:  # only some kernels count this
            written = 0
        return float(max(folder_size(self.folder), written))
