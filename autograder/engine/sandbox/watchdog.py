"""Decides when a process has used too much: from outside, where the process cannot stop it."""

import sys
from typing import Any

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import MB
from autograder.engine.sandbox.protocol import CallCounter, folder_size

TICK = 0.02
MAX_THREADS = 32
MAX_BOOKKEEPING = 60  # seconds for one question; the worker reports them, so they have a cap


class Watch:
    """One question's use of its allowance. Nearly every question ends before its first check."""

    def __init__(self, pid: int, limits: Limits, folder: str = "", folder_limit: float = 0) -> None:
        self.pid, self.limits = pid, limits
        self.folder, self.folder_limit = folder, folder_limit
        self.process: Any = None
        self.new_call = True
        self.asleep = self.bookkeeping = self.began = self.call_began = self.cpu = 0.0
        self.longest_call = 0.0
        self.memory = self.written = self.ticks = 0

    @property
    def seconds(self) -> float:
        return self.cpu - self.began - min(self.bookkeeping, MAX_BOOKKEEPING)

    def check(self, waited: bool) -> str | None:
        """The limit that has been passed, if any. `waited` says that a whole tick was silent."""
        import psutil

        try:
            return self._measure(self.process or psutil.Process(self.pid), waited)
        except psutil.NoSuchProcess:
            return None

    def _measure(self, process: Any, waited: bool) -> str | None:
        limits = self.limits
        with process.oneshot():
            cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
            status, threads = process.status(), process.num_threads()
        if not self.process:
            self.process, self.memory, self.written = process, memory, _written(process)
            self.began = self.cpu = cpu
        ticks = CallCounter.read(self.folder)[0] if self.folder else 0
        if self.new_call or ticks != self.ticks:
            self.new_call, self.ticks, self.call_began = False, ticks, cpu
        # Waiting for a core or a disk is the machine's doing. Only Linux can tell that apart.
        idle = status == "sleeping" or sys.platform != "linux"
        if waited and idle and cpu == self.cpu:
            self.asleep += TICK
        self.cpu, self.longest_call = cpu, max(self.longest_call, cpu - self.call_began)

        grown = (memory - self.memory) / MB
        slow = cpu - self.call_began > limits.call_seconds
        if grown > limits.memory_mb or (slow and grown > limits.memory_mb / 8):
            return "memory"
        if slow or self.seconds > limits.question_seconds:
            return "call" if slow else "question"
        if self.asleep > limits.wall_seconds:
            return "sleep"
        if threads > MAX_THREADS:
            return "threads"
        if not self.folder:
            return None
        # A file that was deleted while open, or is being renamed, shows only in what was written.
        written = _written(process) - self.written
        return "scratch" if max(folder_size(self.folder), written) > self.folder_limit else None


def _written(process: Any) -> int:
    try:
        return int(process.io_counters().write_chars)
    except Exception:  # only some kernels count this
        return 0
