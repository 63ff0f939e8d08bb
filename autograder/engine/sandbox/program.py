"""A set of files, running in the sandbox. A worker that hangs or dies is replaced by a new one."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec
from msgspec import msgpack
from msgspec.structs import replace

from autograder.course.settings import Limits
from autograder.engine.proxy.wire import BATCH, CALL, CONTROL, MAX_MESSAGE, MB, STAND_IN
from autograder.engine.sandbox import protocol
from autograder.engine.sandbox.channel import Channel, Stopped
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.libraries import Libraries
from autograder.engine.sandbox.protocol import Begin, Done, Exceeded, Progress, StatusPage
from autograder.engine.sandbox.watchdog import BLOCK, Budget, Watch, folder_size
from autograder.model.errors import GraderError

LOAD_ATTEMPTS = 12
STARTING = Limits(call_seconds=60, question_seconds=60, wall_seconds=60, memory_mb=4096)
NEXT_QUESTION = msgpack.encode(protocol.NextQuestion())

decode_reply = msgpack.Decoder(protocol.Reply).decode
decode_batch = msgpack.Decoder(list[bytes]).decode
StandIn = Callable[[bytes, Limits], bytes]  # answers a request, within the question's limits


class Program:
    """`modules` are imported as each worker starts, and everything is charged to `budget`."""

    def __init__(
        self,
        sandbox: Sandbox,
        files: dict[str, bytes],
        modules: list[str],
        limits: Limits,
        libraries: Libraries,
        budget: Budget | None = None,
    ) -> None:
        self.sandbox, self.files, self.modules = sandbox, files, modules
        self.libraries, self.limits = libraries, limits
        self.budget = budget or Budget(limits.student_seconds)
        # Each module or statement outside a function gets as long as a whole question.
        self.top_level = replace(
            limits, call_seconds=limits.question_seconds, question_seconds=limits.student_seconds
        )
        given = sum(len(content) + 2 * BLOCK for content in files.values())
        self.folder_limit = limits.scratch_mb * MB + given

        # How the files are imported, and how that went.
        self.experiments = True  # if not, top-level code that would upset a function is left out
        self.forgive: list[str] = []  # the modules that hang or crash as written
        self.stuck: dict[tuple[str, int], str] = {}  # the statements that do it, and how
        self.loaded = Done()
        self.progress = Progress()

        # The present worker.
        self.channel: Channel | None = None
        self.folder = ""
        self.first_names: list[str] = []  # what the folder held at the start
        self.page: StatusPage | None = None
        self.earlier_refusals = 0
        self.stand_in: StandIn | None = None
        self.batching: Begin | None = None

        self.question = ""
        self.times: dict[str, tuple[float, ...]] = {}  # by question: longest call, all, and asleep

    @property
    def refused(self) -> list[str]:
        """Describe what the sandbox has refused since the last `allow`, or since loading began.

        The student's code chooses the paths in these, so they are for the staff alone.
        """
        return self.page.refusals(self.earlier_refusals) if self.page else []

    def begin(self, session: Begin, stand_in: StandIn | None = None, batch: bool = False) -> None:
        """Start a session. Batches leave nothing behind, so one after another they share one."""
        channel, self.stand_in = self.open(), stand_in
        if not (batch and self.batching == session):
            channel.send(CONTROL, msgpack.encode(session), later=True)
        self.batching = session if batch else None

    def call_all(self, requests: list[bytes]) -> list[bytes]:
        """Return a reply to each request, or none at all if the answers need handles."""
        assert self.channel
        try:
            replies = decode_batch(self.call(msgpack.encode(requests), BATCH))
        except msgspec.MsgspecError:
            self.channel.stop("garbled")
        return replies if len(replies) == len(requests) and all(replies) else []

    def last_call(self) -> int:
        """Return the place in its batch of the call that was being made, even after a stop."""
        return self.page.counters[StatusPage.CALL] if self.page else 0

    def open(self) -> Channel:
        """Return the channel to a worker that has loaded the files, starting one if need be."""
        self._settle_times()
        if self.budget.exhausted:
            raise Stopped("student")
        if not self.channel or self.channel.status is not None:
            self._load()
        assert self.channel
        return self.channel

    def allow(self, limits: Limits, announce: bool = False, question: str = "") -> None:
        """Start the clocks afresh, for the next question."""
        assert self.channel and self.page
        self._settle_times()
        self.question = question
        self.earlier_refusals = self.page.counters[StatusPage.REFUSALS]
        pid = self.channel.process.pid
        watch = Watch(pid, limits, self.folder, self.folder_limit, self.budget, self.page)
        self.channel.allow(watch)
        if announce:
            self.channel.send(CONTROL, NEXT_QUESTION, later=True)

    def _settle_times(self) -> None:
        if self.channel:
            self.channel.settle()
            watch = self.channel.watch
            self.times[self.question] = watch.longest_call, watch.seconds, watch.asleep

    def run(self, module: str, function: str, payload: bytes) -> bytes:
        """Return `module.function(payload)` from the worker, without the proxy.

        The module is one that `Sandbox.with_modules` has loaded. The student can forge the reply.
        """
        return self.call(msgpack.encode(protocol.Run(module, function, payload)), CONTROL)

    def call(self, request: bytes, kind: int = CALL) -> bytes:
        """Relay one message to the worker, and return its reply."""
        assert self.channel
        if self.sandbox.confinement == "user":  # the test may have made files for it
            protocol.give_to_worker(self.folder, self.channel.process.pid)
        self.channel.send(kind, request)
        reply = self._reply(self.channel, CALL if kind == CONTROL else kind)
        return reply if isinstance(reply, bytes) else self.channel.stop("garbled")

    def _request(self, channel: Channel, request: protocol.Request, limits: Limits) -> Done:
        self.allow(limits)
        channel.send(CONTROL, msgpack.encode(request))
        reply = self._reply(channel, CONTROL)
        return reply if isinstance(reply, Done) else channel.stop("garbled")

    def _reply(self, channel: Channel, wanted: int) -> bytes | Done:
        """Wait for a reply of that kind, serving the stand-in and noting progress meanwhile."""
        while True:
            kind, body = channel.receive()
            if kind == wanted != CONTROL:
                return body
            if kind == STAND_IN and self.stand_in:
                try:
                    channel.wire.send(STAND_IN, self.stand_in(body, channel.watch.limits))
                except Stopped as stopped:
                    channel.stop(stopped.cause)
                except ConnectionError:
                    channel.stop("exit")
                continue
            try:
                message: protocol.Reply = decode_reply(body)
            except (msgspec.MsgspecError, UnicodeError):
                channel.stop("garbled")
            if isinstance(message, Done):
                return message
            if message == Exceeded("disk"):
                raise GraderError("the disk is full")
            if isinstance(message, Exceeded):
                channel.stop(message.limit)
            self.progress = message
            channel.watch.new_call = True
            channel.watch.bookkeeping += message.bookkeeping

    def check_scratch(self) -> None:
        """Stop the worker if its folder is too large, whether or not the watch saw it in time."""
        assert self.channel
        has_changed = os.listdir(self.folder) != self.first_names
        if has_changed and folder_size(self.folder) > self.folder_limit:
            self.channel.stop("scratch")

    def _load(self) -> None:
        """Start a worker and import the modules, passing over each statement that stops it."""
        own = [*self.libraries.roots, *self.libraries.helpers]
        modules = self.modules if self.experiments else [*self.modules, *self.libraries.helpers]
        for _ in range(LOAD_ATTEMPTS):
            channel = self._start()
            load = protocol.Load(modules, self.forgive, list(self.stuck), self.experiments, own)
            try:
                self.loaded = self._request(channel, load, self.top_level)
                return
            except Stopped as stopped:
                if stopped.cause == "student":
                    raise
                if self.progress.line:
                    self.stuck[self.progress.file, self.progress.line] = stopped.cause
                else:
                    self.forgive.append(self.progress.file)
        raise Stopped("load")

    def _start(self) -> Channel:
        """Start a confined worker that holds the files and has run none of them."""
        self.close()
        limits, sandbox = self.limits, self.sandbox
        self.folder = sandbox.new_folder(self.files)
        self.first_names = os.listdir(self.folder)
        self.page = StatusPage(self.folder)
        self.batching, self.question = Begin(), ""
        start = protocol.Start(self.folder, limits.memory_mb, limits.output_mb, limits.scratch_mb)
        try:
            process = sandbox.start(self.libraries.preloaded)
            watch = Watch(process.pid, STARTING)
            confined = sandbox.confinement != "none"
            self.channel = Channel(process, watch, MAX_MESSAGE, confined)
            self.channel.send(CONTROL, msgpack.encode(start))
            self._reply(self.channel, CONTROL)
        except (Stopped, GraderError) as error:
            cause = sandbox.last_words() or error
            raise GraderError(f"a worker could not start: {cause}") from error
        return self.channel

    def close(self) -> None:
        """End the worker and remove its folder. The next `open` starts another."""
        self._settle_times()
        channel, self.channel = self.channel, None
        try:
            if channel:
                channel.close()
        finally:
            if self.folder:
                with suppress(OSError):
                    os.unlink(self.folder + StatusPage.SUFFIX)
                with suppress(RecursionError):
                    shutil.rmtree(self.folder, ignore_errors=True)
                self.folder = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
