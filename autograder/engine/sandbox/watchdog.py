"""Decides when a process has used too much: from outside, where the process cannot stop it."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import MB
from autograder.engine.sandbox.protocol import StatusPage

TICK = 0.02  # seconds between checks
MAX_THREADS = 64  # a default ThreadPoolExecutor starts up to 32, by the number of cores
MAX_BOOKKEEPING = 60  # seconds for one question; the worker reports them, so they have a cap
MAX_DEPTH = 40  # of folders; any deeper could be neither measured nor removed
BLOCK = 4096
FILE_SYSTEM_SLACK = 64 * MB  # the kernel's count of dirty pages includes its own records


@dataclass
class Budget:
    """The seconds of processor time and sleep that one student may cost, over all processes."""

    allowed: float
    spent: float = 0.0

    @property
    def exhausted(self) -> bool:
        return self.spent > self.allowed


class Watch:
    """One question's use of its allowance. Nearly every question ends before its first check.

    The budget is charged for everything. The other limits leave out the import of libraries,
    which a worker reports on its `page`.
    """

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
        self.cpu = 0.0  # all the processor time that the process has used
        self.own_cpu = 0.0  # the same, without imports
        self._read_clocks()
        self.began = self.call_began = self.own_cpu
        self.new_call = True
        self.ticks = 0
        self.longest_call = self.bookkeeping = 0.0
        self.asleep = 0.0  # the greater of what was seen from outside and what the worker reports
        self.sleep_seen = 0.0
        self.slept_before = page.slept if page else 0.0
        self.seen_asleep: tuple[float, float] | None = None  # when, and `cpu` at the time
        self.measured_at = self.cpu
        # These are set when space is first measured.
        self.process: Any = None
        self.first_written = (0, 0)
        self.first_memory = 0
        self.imports: int | None = None

    @property
    def seconds(self) -> float:
        return self.own_cpu - self.began - min(self.bookkeeping, MAX_BOOKKEEPING)

    def settle(self) -> None:
        """Charge the budget for the processor time and sleep since the last time."""
        before = self.cpu + self.asleep
        self._read_clocks()
        reported = self.page.slept - self.slept_before if self.page else 0.0
        self.asleep = max(self.asleep, self.sleep_seen, reported)
        self.budget.spent += self.cpu + self.asleep - before

    def _read_clocks(self) -> None:
        imports = self._imports()
        self.cpu = max(self.cpu, processor_seconds(self.pid))
        if imports == self._imports():  # otherwise the two clocks were read at different moments
            self.own_cpu = StatusPage.without_imports(self.cpu, imports)

    def _imports(self) -> int:
        return self.page.counters[StatusPage.IMPORTS] if self.page else 0

    def check(self, is_silent: Callable[[], bool] | None = None) -> str | None:
        """Return the limit that has been passed, if any.

        `is_silent` is given after a whole tick with no reply, and says whether there is still none.
        """
        if is_silent:
            self._look_for_sleep(is_silent)
        self.settle()
        if cause := self._time_limit():
            return cause
        # Space is slow to measure, and grows only while the process runs.
        unmeasured = self.cpu - self.measured_at
        if unmeasured < TICK and not (unmeasured and self.seen_asleep):
            return None
        self.measured_at = self.cpu
        import psutil

        try:
            return self._space_limit(self.process or psutil.Process(self.pid))
        except psutil.NoSuchProcess:
            return None

    def _look_for_sleep(self, is_silent: Callable[[], bool]) -> None:
        """Count the time that the process has slept. Waiting for a core or a disk is not sleep."""
        now, cpu = time.monotonic(), processor_seconds(self.pid)
        before, self.seen_asleep = self.seen_asleep, None
        if sys.platform == "linux" and not _all_threads_sleep(self.pid):
            return
        # A thread that ran meanwhile may have woken one that had been seen asleep.
        if processor_seconds(self.pid) != cpu or not is_silent():
            return
        self.seen_asleep = now, cpu
        if before and before[1] == cpu and not self.new_call:
            self.sleep_seen += now - before[0]  # it has not run at all, however late this check is
        elif sys.platform == "linux":
            self.sleep_seen += TICK

    def _time_limit(self) -> str | None:
        limits = self.limits
        ticks = self.page.counters[StatusPage.TICKS] if self.page else 0
        if self.new_call or ticks != self.ticks:
            self.new_call, self.ticks, self.call_began = False, ticks, self.own_cpu
        call = self.own_cpu - self.call_began
        self.longest_call = max(self.longest_call, call)
        if call > limits.call_seconds:
            return "call"
        if self.seconds > limits.question_seconds:
            return "question"
        if self.cpu - self.own_cpu > limits.import_seconds:
            return "import"
        if self.asleep > limits.wall_seconds:
            return "sleep"
        return "student" if self.budget.exhausted else None

    def _space_limit(self, process: Any) -> str | None:
        if not self.process:
            self.process = process
            self.first_written = _written(self.process)
        # On Linux the worker's own limit on address space acts first, unless it has been lifted.
        memory = _private_memory(self.process)
        imports = self._imports()
        if imports != self.imports or StatusPage.is_importing(imports):
            self.imports, self.first_memory = imports, memory
        if memory - self.first_memory > self.limits.memory_mb * MB:
            return "memory"
        if self.process.num_threads() > MAX_THREADS:
            return "threads"
        if not self.folder:
            return None
        # A file that was deleted while open, or is being renamed, shows only in what was written.
        by_calls, by_pages = _written(self.process)
        by_calls -= self.first_written[0]
        by_pages -= self.first_written[1] + FILE_SYSTEM_SLACK
        size = max(folder_size(self.folder), by_calls, by_pages)
        return "scratch" if size > self.folder_limit else None


def processor_seconds(pid: int) -> float:
    """Return the processor time that a process has used, or 0 if it is gone."""
    if sys.platform == "linux":
        with suppress(OSError):  # this clock is far finer than /proc's, and quicker to read
            return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives
    import psutil

    with suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0


def _all_threads_sleep(pid: int) -> bool:
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb") as file:
                state = file.read().rpartition(b") ")[2][:1]
            if state != b"S":
                return False
    except OSError:  # one has just ended
        return False
    return True


def _private_memory(process: Any) -> int:
    """Return the bytes that a process holds, without the pages of libraries' files."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _written(process: Any) -> tuple[int, int]:
    """Return the bytes passed to `write`, and those made dirty, which include mapped files."""
    try:
        counters = process.io_counters()
        return counters.write_chars, counters.write_bytes
    except Exception:  # only some kernels count these
        return 0, 0


def folder_size(folder: str) -> int:
    """Return the bytes in use, with a block for each name. A file that moves is passed over."""
    size, waiting = 0, [folder]
    while waiting:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                size += BLOCK
                with suppress(FileNotFoundError):
                    if not entry.is_dir(follow_symlinks=False):
                        size += entry.stat(follow_symlinks=False).st_size
                    elif entry.path.count(os.sep) - folder.count(os.sep) < MAX_DEPTH:
                        waiting.append(entry.path)
                    else:
                        return sys.maxsize
    return size
