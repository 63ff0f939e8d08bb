"""Sits between a judge and a student's worker: relays their calls, and enforces the limits."""

import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from autograder.boundary.wire import CALL, CONTROL
from autograder.judge.orders import Finished, Order, Quote, Report, RunChecks
from autograder.records.errors import GraderError
from autograder.records.settings import Limits
from autograder.sandbox.channel import Channel, Stopped
from autograder.sandbox.launch import Launcher
from autograder.sandbox.program import Program
from autograder.sandbox.watchdog import Watch

MAX_REMEMBERED = 64 << 20  # bytes, in one grader process
MAX_EXCHANGE = 1 << 20  # bytes of one exchange that is worth remembering
NODE = 300  # bytes that a remembered step costs besides its messages


@dataclass(slots=True)
class Exchange:
    """What a judge said, up to its next call, and how it went on after each reply seen so far."""

    reports: list[Report] = field(default_factory=list)
    request: bytes | None = None  # None at the end
    after: dict[bytes, "Exchange"] = field(default_factory=dict)


class Diverged(Exception):
    """A judge did not repeat itself, so its earlier exchange is no guide."""


class StoppedIn(Stopped):
    def __init__(self, cause: str, quote: Quote | None) -> None:
        super().__init__(cause)
        self.quote = quote


class Judges:
    """A judge serves one order. It serves another only if the first left it unchanged.

    An order with a `key` is one whose outcome depends on the student's replies alone. The student's
    code always runs, but while it replies exactly as someone's did before, no judge is needed.
    """

    def __init__(self, launcher: Launcher, reuse: bool = True) -> None:
        self.launcher, self.reuse = launcher, reuse
        self.idle: dict[str, Channel] = {}
        self.remembered: dict[Hashable, Exchange] = {}
        self.size = 0
        self.busy: Channel | None = None

    def allow(self, limits: Limits) -> None:
        """A test may be as slow as the code that it tests, but a student cannot make it endless."""
        seconds = limits.question_seconds
        self.limits = Limits(seconds, 3 * seconds + 60, wall_seconds=seconds + 30, memory_mb=4096)
        if self.busy:
            self.busy.allow(Watch(self.busy.process.pid, self.limits))

    def run(
        self,
        order: Order,
        program: Program | None,
        on_report: Callable[[Report], object],
        key: Hashable = None,
    ) -> Finished:
        key = key if self.reuse else None
        past: list[tuple[Exchange, bytes | Stopped]] = []
        node = self.remembered.get(key)
        while node:
            for report in node.reports:
                on_report(report)
            if node.request is None:
                assert isinstance(node.reports[-1], Finished)
                return node.reports[-1]
            past.append((node, reply := _ask(program, node.request)))
            node = node.after.get(reply) if isinstance(reply, bytes) else None
        role = "explains" if not isinstance(order, RunChecks) else "pure" if order.pure else ""
        self.busy = judge = self.idle.pop(role, None) or self._start()
        judge.allow(Watch(judge.process.pid, self.limits))
        try:
            judge.send(CONTROL, pickle.dumps(order))
            finished = self._relay(judge, program, on_report, key, past)
            if finished.reusable and role and self.reuse:
                self.idle[role] = judge
            return finished
        except Diverged:
            self.remembered.pop(key)
            raise
        except StoppedIn:
            raise
        except Stopped as stopped:
            if stopped.cause == "exit":
                raise GraderError("a judge has failed") from stopped
            raise StoppedIn("judge", None) from stopped
        finally:
            self.busy = None
            if self.idle.get(role) is not judge:
                judge.close()

    def _start(self) -> Channel:
        process = self.launcher.start()
        return Channel(process, Watch(process.pid, self.limits), 1 << 32, confined=True)

    def _relay(
        self,
        judge: Channel,
        program: Program | None,
        on_report: Callable[[Report], object],
        key: Hashable,
        past: list[tuple[Exchange, bytes | Stopped]],
    ) -> Finished:
        branch: dict[Any, Exchange] = self.remembered
        for earlier, given in past:  # the judge catches up, with replies that the worker has given
            while (message := judge.receive())[0] == CONTROL:
                pass
            if message[1] != earlier.request:
                raise Diverged
            branch, key = earlier.after, _pass_on(judge, given)
        first = node = Exchange()
        size = len(key) if isinstance(key, bytes) else 0
        while True:
            kind, body = judge.receive()
            if kind == CONTROL:
                on_report(report := pickle.loads(body))
                node.reports.append(report)
                if isinstance(report, Finished):
                    break
                continue
            reply = _pass_on(judge, _ask(program, body))
            size += len(body) + len(reply) + NODE
            if key is not None and size < MAX_EXCHANGE:
                node.request = body
                node = node.after.setdefault(reply, Exchange())
        if key is not None and size < MAX_EXCHANGE and self.size + size < MAX_REMEMBERED:
            self.size += size
            branch[key] = first
        return report

    def close(self) -> None:
        while self.idle:
            with suppress(GraderError):
                self.idle.popitem()[1].close()


def _ask(program: Program | None, request: bytes) -> bytes | Stopped:
    assert program
    try:
        return program.call(request)
    except Stopped as stopped:
        return stopped


def _pass_on(judge: Channel, reply: bytes | Stopped) -> bytes:
    if isinstance(reply, bytes):
        judge.send(CALL, reply)
        return reply
    quote = None
    with suppress(Stopped):
        judge.send(CONTROL, b"")
        quote = pickle.loads(judge.receive()[1]).result
    raise StoppedIn(reply.cause, quote)
