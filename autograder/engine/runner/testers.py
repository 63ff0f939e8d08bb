"""Starts testers, relays their calls to a student's worker, and holds them to their limits."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import CALL, CONTROL
from autograder.engine.runner.protocol import Finished, Order, Quote, Report, RunChecks
from autograder.engine.sandbox.channel import Channel, Stopped
from autograder.engine.sandbox.launch import Launcher
from autograder.engine.sandbox.watchdog import Budget, Watch
from autograder.model.errors import GraderError

MAX_REPORT = 1 << 32
MAX_CACHE_BYTES = 32 << 20
MAX_ENTRY = 1 << 19

Key = tuple[object, ...]


class StoppedInCall(Stopped):
    """A worker was stopped, in the call that is quoted."""

    def __init__(self, cause: str, quote: Quote | None) -> None:
        super().__init__(cause)
        self.quote = quote


class Testers:
    """Ordinary tests get a new tester each time, so nothing of one student's reaches the next.

    Pure checks and hints change nothing, so they share one.
    """

    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.idle: Channel | None = None
        self.busy: Channel | None = None
        self.budget: Budget | None = None

    def allow(self, limits: Limits) -> None:
        """Start the clocks of the tester that is at work afresh, for the next question."""
        assert self.busy
        # A test may be as slow as the code that it tests, but no answer can make it endless.
        seconds = limits.question_seconds
        own = Limits(
            call_seconds=seconds,
            question_seconds=3 * seconds + 60,
            wall_seconds=3 * seconds + 60,
            memory_mb=4096,
        )
        self.busy.allow(Watch(self.busy.process.pid, own, budget=self.budget))

    def run(
        self,
        order: Order,
        limits: Limits,
        ask_worker: Callable[[bytes], bytes],
        on_report: Callable[[Report], object] = lambda _: None,
        budget: Budget | None = None,
    ) -> Finished:
        """Have a tester carry out an order, and charge its time to the budget."""
        is_shared = not (isinstance(order, RunChecks) and order.batch is None)
        if is_shared and self.idle:
            tester, self.idle = self.idle, None
        else:
            process = self.launcher.start()
            tester = Channel(process, Watch(process.pid, limits), MAX_REPORT, confined=True)
        self.busy, self.budget = tester, budget
        try:
            self.allow(limits)
            tester.send(CONTROL, pickle.dumps(order))
            finished = _relay(tester, ask_worker, on_report)
            if is_shared and finished.reusable:
                tester.settle()
                self.idle = tester
            return finished
        finally:
            self.busy = None
            if self.idle is not tester:
                tester.close()

    def close(self) -> None:
        tester, self.idle = self.idle, None
        if tester:
            tester.close()


def _relay(
    tester: Channel, ask_worker: Callable[[bytes], bytes], on_report: Callable[[Report], object]
) -> Finished:
    """Pass calls and reports on, until the tester has finished."""
    stopped: Stopped | None = None
    has_begun = False
    while True:
        try:
            kind, body = tester.receive()
        except Stopped as own:
            if own.cause == "exit" and not has_begun:
                raise GraderError("a tester could not start") from own
            cause = (stopped or own).cause if stopped or own.cause == "student" else "tests"
            raise StoppedInCall(cause, None) from own
        has_begun = True
        if kind == CALL:
            try:
                tester.send(CALL, ask_worker(body))
            except Stopped as error:
                stopped = error
                tester.send(CONTROL, b"")  # which asks what the call was
            continue
        report: Report = pickle.loads(body)
        if not isinstance(report, Finished):
            on_report(report)
        elif report.crash:
            raise GraderError(f"a tester has failed: {report.crash}")
        elif stopped and not report.interrupted:  # or else the suite's own time limit came first
            raise StoppedInCall(stopped.cause, report.quote)
        else:
            return report


class VerdictCache:
    """What testers have already said about given replies, shared by all the graders of one run.

    A key holds every reply that its outcome depends on.
    """

    def __init__(self, file: Path) -> None:
        self.file, self.bytes_read = file, 0
        self.known: dict[Key, Any] = {}

    def get(self, key: Key) -> Any:
        """Return the outcome that any grader has stored, or None."""
        if key not in self.known:
            self._catch_up()
        return self.known.get(key)

    def add(self, key: Key, outcome: object) -> None:
        if self.bytes_read > MAX_CACHE_BYTES:
            return
        entry = pickle.dumps((key, outcome))
        if len(entry) < MAX_ENTRY:
            self.known[key] = outcome
            with self.file.open("ab", buffering=0) as file:  # one write, so entries never mix
                file.write(len(entry).to_bytes(4) + entry)

    def _catch_up(self) -> None:
        if not self.file.exists():
            return
        with self.file.open("rb") as file:
            file.seek(self.bytes_read)
            while size := int.from_bytes(file.read(4)):
                entry = file.read(size)
                if len(entry) < size:  # another grader is still writing it
                    return
                key, outcome = pickle.loads(entry)
                self.known[key] = outcome
                self.bytes_read += 4 + size
