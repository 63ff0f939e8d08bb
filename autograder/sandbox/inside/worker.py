"""The process that holds one student's code and answers the grader's calls on it."""

import io
import os
import random
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import IO, Any, NoReturn

import numpy as np
from msgspec import msgpack

from autograder.sandbox import plain, protocol
from autograder.sandbox.calls import perform
from autograder.sandbox.inside.loader import StudentCode
from autograder.sandbox.inside.stand_in import install
from autograder.sandbox.inside.usage import names_used
from autograder.sandbox.protocol import MB, Answer, Call, Done, Exceeded, Progress, Start

decode_request = msgpack.Decoder(protocol.Request).decode
decode_start = msgpack.Decoder(Start).decode


@cache
def load_drivers(source: str) -> ModuleType:
    module = ModuleType("drivers")
    exec(compile(source, "<drivers>", "exec"), vars(module))
    return module


def import_libraries(names: list[str]) -> None:
    for name in names:
        with suppress(BaseException):  # the student's own import will say what is wrong
            import_module(name)


class Discard(io.RawIOBase):
    """Where printing goes. It is counted and never kept."""

    def __init__(self, on_flood: Callable[[], None]) -> None:
        self.on_flood = on_flood
        self.room = 0.0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # the null device

    def write(self, data: Any) -> int:
        self.room -= len(data)
        if self.room < 0:
            self.on_flood()
        return len(data)


class Worker:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.requests, self.replies = requests, replies
        self.start = decode_start(protocol.receive(requests))
        self.progress = Progress(self.start.folder)
        os.mkdir(self.start.folder, 0o700)
        os.chdir(self.start.folder)
        for name, content in self.start.files.items():
            if "/" in name:
                os.makedirs(os.path.dirname(name), exist_ok=True)
            with open(name, "wb") as file:
                file.write(content)
        self.own_names = os.listdir(self.start.folder)
        self.drivers = load_drivers(self.start.drivers)
        vars(self.drivers)["next_call"] = self.progress.tick
        self.modules: dict[str, ModuleType] = {}

    def serve(self) -> NoReturn:
        null = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(null, standard)
        os.close(null)
        os.environ["HOME"] = os.environ["TMPDIR"] = os.environ["MPLCONFIGDIR"] = self.start.folder
        random.seed(0)
        output = Discard(lambda: self.give_up(Exceeded("output")))
        sys.stdout = sys.stderr = io.TextIOWrapper(output, "utf-8", "replace")
        reply = Done(pid=os.getpid())
        while True:
            request = self.exchange(reply)
            output.room = self.start.output_mb * MB
            match request:
                case protocol.Import(libraries):
                    import_libraries(libraries)
                    reply = Done()
                case protocol.Load():
                    self.student = StudentCode(self.start.folder, self.progress, request)
                    self.modules = self.student.load()
                    reply = Done(notes=self.student.notes, slow=self.student.slow)
                case protocol.Survey():
                    reply = Done(uses=names_used(self.start.files))
                case protocol.Run(calls, stand_ins):
                    with ExitStack() as installed:
                        for each in stand_ins:
                            installed.enter_context(self.stand_in(each))
                        reply = Done([self.answer(index, call) for index, call in enumerate(calls)])
            self.check_scratch()

    def exchange(self, reply: protocol.Message) -> Any:
        self.progress.waiting(for_grader=True)
        try:
            protocol.send(self.replies, reply)
            return decode_request(protocol.receive(self.requests))
        except (EOFError, OSError):
            os._exit(0)
        finally:
            self.progress.waiting(for_grader=False)

    def give_up(self, reply: Exceeded) -> NoReturn:
        """Ends the process, so that no `except` in the student's code can carry on."""
        protocol.send(self.replies, reply)
        os._exit(0)

    def answer(self, index: int, call: Call) -> Answer:
        self.progress.at(str(index))
        try:
            return perform(call, self.modules[call.module], self.drivers)
        except plain.TooLarge:
            self.give_up(Exceeded("value"))
        except MemoryError as error:
            error.__traceback__ = None  # frees what the student's frames hold
            self.give_up(Exceeded("memory"))
        except BaseException as error:
            return self.student.describe(error)

    def check_scratch(self) -> None:
        """The watchdog enforces the limit. This makes the verdict independent of its timing."""
        folder = self.start.folder
        grown = os.listdir(folder) != self.own_names
        if grown and protocol.folder_size(folder) > self.start.folder_limit:
            self.give_up(Exceeded("scratch"))

    def stand_in(self, wanted: protocol.StandInFor) -> ExitStack:
        part, name = wanted.module, wanted.function

        def remote(args: tuple[object, ...], kwargs: dict[str, object]) -> object:
            answer = self.exchange(Call(part, name, plain.encode((args, kwargs))))
            if isinstance(answer, protocol.Raised):
                raise ValueError(f"a right {name} cannot take these arguments")
            value = plain.decode(answer.value)
            return np.float64(value) if isinstance(value, float) else value  # passes for both

        return install(self.modules[part], name, wanted.arity, remote, self.student.modules)
