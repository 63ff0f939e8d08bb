"""Decides when a process has used too much: from outside, where the process cannot stop it."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import MB
from autograder.engine.sandbox.protocol import StatusPage, folder_size

TICK = 0.02
MAX_THREADS = 32
MAX_BOOKKEEPING = 60  # seconds for one question; the worker reports them, so they have a cap


@dataclass
class Budget:
    """The seconds of processor time and sleep that one student may cost, over all processes."""

    allowed: float
    spent: float = 0.0

    @property
    def exhausted(self) -> bool:
        return self.spent > self.allowed


class Watch:
    """One question's use of its allowance. Nearly every question ends before its first check."""

    def __init__(
        self,
        pid: int,
        limits: Limits,
        folder: str = "",
        folder_limit: float = 0,
        budget: Budget | None = None,
        page: StatusPage | None = None,
    ) -> None:
        self.pid, self.limits, self.page = pid, limits, page
        self.folder, self.folder_limit = folder, folder_limit
        self.budget = budget or Budget(float("inf"))
        self.process: Any = None
        self.new_call = True
        self.began = self.call_began = self.cpu = processor_seconds(pid)
        self.asleep = self.bookkeeping = self.longest_call = 0.0
        self.memory = self.written = self.ticks = 0

    @property
    def seconds(self) -> float:
        return self.cpu - self.began - min(self.bookkeeping, MAX_BOOKKEEPING)

    def settle(self) -> None:
        """Charge the budget for the processor time used since the last check."""
        cpu = max(self.cpu, processor_seconds(self.pid))
        self.budget.spent += cpu - self.cpu
        self.cpu = cpu

    def check(self, waited: bool) -> str | None:
        """Return the limit that has been passed, if any. `waited` says that a tick was silent."""
        import psutil

        try:
            return self._measure(self.process or psutil.Process(self.pid), waited)
        except psutil.NoSuchProcess:
            return None

    def _measure(self, process: Any, waited: bool) -> str | None:
        limits, before = self.limits, self.cpu
        with process.oneshot():
            memory = process.memory_info().rss
            status, threads = process.status(), process.num_threads()
        self.settle()
        cpu = self.cpu
        if not self.process:
            self.process, self.memory, self.written = process, memory, _written(process)
        ticks = self.page.ticks if self.page else 0
        if self.new_call or ticks != self.ticks:
            self.new_call, self.ticks, self.call_began = False, ticks, cpu
        # Waiting for a core or a disk is the machine's doing. Only Linux can tell that apart.
        idle = status == "sleeping" or sys.platform != "linux"
        if waited and idle and cpu - before < TICK / 10:
            self.asleep += TICK
            self.budget.spent += TICK
        self.longest_call = max(self.longest_call, cpu - self.call_began)

        if memory - self.memory > limits.memory_mb * MB:
            return "memory"
        if cpu - self.call_began > limits.call_seconds:
            return "call"
        if self.seconds > limits.question_seconds:
            return "question"
        if self.asleep > limits.wall_seconds:
            return "sleep"
        if self.budget.exhausted:
            return "student"
        if threads > MAX_THREADS:
            return "threads"
        if not self.folder:
            return None
        # A file that was deleted while open, or is being renamed, shows only in what was written.
        written = _written(process) - self.written
        return "scratch" if max(folder_size(self.folder), written) > self.folder_limit else None


def processor_seconds(pid: int) -> float:
    """Return the processor time that a process has used, or 0 if it is gone."""
    if sys.platform == "linux":
        try:
            return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives
        except OSError:
            return 0.0
    import psutil

    with suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0


def _written(process: Any) -> int:
    try:
        return int(process.io_counters().write_chars)
    except Exception:  # only some kernels count this
        return 0
