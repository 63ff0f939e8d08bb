"""Sits between a judge and a student's worker: relays their calls, and enforces the limits."""

import pickle
from collections.abc import Callable
from contextlib import suppress

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import CALL, CONTROL
from autograder.engine.runner.orders import Finished, Order, Quote, Report, RunChecks
from autograder.engine.sandbox.channel import Channel, Stopped
from autograder.engine.sandbox.launch import Launcher
from autograder.engine.sandbox.watchdog import Watch
from autograder.model.errors import GraderError


class StoppedIn(Stopped):
    def __init__(self, cause: str, quote: Quote | None) -> None:
        super().__init__(cause)
        self.quote = quote


class Judges:
    """Ordinary tests get a new judge each time, so nothing of one student's run reaches the next.

    Pure checks and explanations change nothing, so with `reuse` they share one.
    """

    def __init__(self, launcher: Launcher, reuse: bool) -> None:
        self.launcher, self.reuse = launcher, reuse
        self.idle: Channel | None = None
        self.busy: Channel | None = None
        self.limits = Limits()

    def allow(self, limits: Limits) -> None:
        self.limits = limits
        if self.busy:
            # A test may be as slow as the code that it tests, but no answer can make it endless.
            seconds = limits.question_seconds
            own = Limits(seconds, 3 * seconds + 60, wall_seconds=seconds + 30, memory_mb=4096)
            self.busy.allow(Watch(self.busy.process.pid, own))

    def run(
        self,
        order: Order,
        ask: Callable[[bytes], bytes],
        on_report: Callable[[Report], object] = lambda _: None,
    ) -> Finished:
        """`ask` puts one of the judge's calls to the worker."""
        shared = self.reuse and not (isinstance(order, RunChecks) and order.replies is None)
        if shared and self.idle:
            judge, self.idle = self.idle, None
        else:
            process = self.launcher.start()
            judge = Channel(process, Watch(process.pid, self.limits), 1 << 32, confined=True)
        self.busy = judge
        self.allow(self.limits)
        try:
            judge.send(CONTROL, pickle.dumps(order))
            while not isinstance(report := self._next_report(judge, ask), Finished):
                on_report(report)
            if shared and report.reusable:
                self.idle = judge
            return report
        finally:
            self.busy = None
            if self.idle is not judge:
                judge.close()

    def _next_report(self, judge: Channel, ask: Callable[[bytes], bytes]) -> Report:
        while True:
            try:
                kind, body = judge.receive()
            except Stopped as stopped:
                if stopped.cause == "exit":
                    raise GraderError("a judge has failed") from stopped
                raise StoppedIn("judge", None) from stopped
            if kind == CONTROL:
                report: Report = pickle.loads(body)
                return report
            try:
                reply = ask(body)
            except Stopped as stopped:
                raise StoppedIn(stopped.cause, _pending_call(judge)) from stopped
            judge.send(CALL, reply)

    def close(self) -> None:
        judge, self.idle = self.idle, None
        if judge:
            judge.close()


def _pending_call(judge: Channel) -> Quote | None:
    with suppress(Stopped):
        judge.send(CONTROL, b"")
        quote: Quote = pickle.loads(judge.receive()[1]).result
        return quote
    return None
