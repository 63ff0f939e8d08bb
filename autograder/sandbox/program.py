"""A set of files, running in the sandbox. A worker that hangs or dies is replaced by a new one."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from autograder.records.settings import Limits
from autograder.sandbox import protocol
from autograder.sandbox.channel import Channel, StandIn, Stopped
from autograder.sandbox.host import Sandbox
from autograder.sandbox.libraries import libraries
from autograder.sandbox.protocol import Answer, Call

LOAD_ATTEMPTS = 8
STRICT_AFTER = 2


class Program:
    def __init__(self, sandbox: Sandbox, files: dict[str, bytes], modules: list[str]) -> None:
        self.sandbox, self.files, self.modules = sandbox, files, modules
        self.libraries = libraries(files, modules)
        self.channel: Channel | None = None
        self.stuck: list[Stopped] = []  # top-level statements that are no longer run
        self.slow: list[str] = []  # and those that are not worth running a second time
        # What the first load found. Later ones come after hidden inputs, so are never shown.
        self.loaded = False
        self.notes: list[str] = []
        self.first_stuck: list[Stopped] = []

    def run(
        self,
        calls: list[Call],
        limits: Limits,
        stand_ins: Sequence[protocol.StandInFor] = (),
        stand_in: StandIn | None = None,
    ) -> list[Answer]:
        answers = self._request(protocol.Run(calls, list(stand_ins)), limits, stand_in).answers
        if len(answers) != len(calls):
            self.close()
            raise Stopped("garbled")
        return answers

    def uses(self) -> dict[str, list[str]]:
        return self._request(protocol.Survey(), self.sandbox.limits, None).uses

    def _request(
        self, message: protocol.Message, limits: Limits, stand_in: StandIn | None
    ) -> protocol.Done:
        channel, self.channel = self.channel or self._load(), None
        done = channel.request(message, limits, stand_in)
        self.channel = channel
        return done

    def _load(self) -> Channel:
        limits = self.sandbox.limits
        seconds = limits.import_seconds
        importing = replace(
            limits, call_seconds=seconds, question_seconds=seconds, wall_seconds=seconds
        )
        while len(self.stuck) < LOAD_ATTEMPTS:
            channel = self.sandbox.start(self.files, self.libraries.slow)
            try:
                channel.request(protocol.Import(self.libraries.named), importing)
            except Stopped:
                if not self.libraries.named:
                    break
                self.libraries.named.clear()  # the statement that imports it will be found out
                continue
            skip = [*self.slow, *(stopped.place for stopped in self.stuck)]
            strict = len(self.stuck) >= STRICT_AFTER
            try:
                load = protocol.Load(self.modules, self.libraries.helpers, skip, strict)
                done = channel.request(load, limits)
            except Stopped as stopped:
                self.stuck.append(stopped)
                self.first_stuck += [] if self.loaded else [stopped]
                continue
            if not self.loaded:
                self.loaded, self.notes, self.slow = True, done.notes, done.slow
            return channel
        raise Stopped("load")

    def close(self) -> None:
        channel, self.channel = self.channel, None
        if channel:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
