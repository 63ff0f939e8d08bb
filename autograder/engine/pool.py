"""One single-threaded grader process for each core, each fed from the one queue."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn, Protocol, Self, TypeVar

from autograder.engine.sandbox.inside.forks import end_with_parent
from autograder.engine.sandbox.launch import can_fork


class Branching(Protocol):
    def branch(self) -> Self:
        """Return the same grader with fork servers of its own, for another process."""

    def let_go(self) -> None:
        """Leave a branch to the process that now has it."""


Grader = TypeVar("Grader", bound=Branching)
Task = TypeVar("Task")
Result = TypeVar("Result")


def in_parallel(
    grader: Grader,
    jobs: int | None,
    tasks: Iterable[Task],
    work: Callable[[Grader, Task], Result],
) -> Iterator[tuple[Task, Result | None]]:
    """Yield each task and its result, or None if the machine killed its process."""
    queue = deque(tasks)
    cores = sorted(os.sched_getaffinity(0)) if can_fork() else [0]
    jobs = jobs or len(cores)
    if min(jobs, len(queue)) < 2 or not can_fork():
        while queue:
            task = queue.popleft()
            yield task, work(grader, task)
        return
    from multiprocessing.connection import Pipe, wait

    pids: dict[Any, int] = {}
    busy: dict[Any, Task] = {}
    try:
        while queue or busy:
            while queue and len(busy) < jobs:
                if not (idle := next((each for each in pids if each not in busy), None)):
                    (idle, theirs), own = Pipe(), grader.branch()
                    pids[idle] = os.fork() or _serve(theirs, own, work)
                    if jobs == len(cores):
                        _pin(list(pids.values()), cores)
                    theirs.close()
                    own.let_go()
                busy[idle] = queue.popleft()
                with suppress(OSError):
                    idle.send(busy[idle])
            ready: Any
            for ready in wait(list(busy)):
                try:
                    result = ready.recv()
                except (EOFError, OSError):
                    result = None
                    os.waitpid(pids.pop(ready), 0)
                yield busy.pop(ready), result
    finally:
        for pid in pids.values():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _pin(pids: list[int], cores: list[int]) -> None:
    """Give each grader a core. It takes turns with its tester and worker, which follow it there."""
    for pid, core in zip(pids, cores, strict=False):
        with suppress(OSError):  # a machine may forbid it, which costs only time
            os.sched_setaffinity(pid, [core])


def _serve(connection: Any, grader: Grader, work: Callable[[Grader, Any], object]) -> NoReturn:
    try:
        end_with_parent()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which ends this
        while True:
            connection.send(work(grader, connection.recv()))
    finally:
        os._exit(1)
