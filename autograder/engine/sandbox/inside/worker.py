"""The process that holds one student's code, and answers the tests' calls on it."""

import errno
import io
import os
import random
import socket
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property, wraps
from importlib import import_module
from typing import Any, NoReturn

from msgspec import msgpack

from autograder.engine.proxy.student_side import StudentSide
from autograder.engine.proxy.wire import (
    BATCH,
    CALL,
    CONTROL,
    MAX_MESSAGE,
    MB,
    STAND_IN,
    TooLong,
    Wire,
)
from autograder.engine.sandbox import protocol
from autograder.engine.sandbox.inside import stand_in
from autograder.engine.sandbox.inside.library_imports import adapt_libraries, excuse_imports
from autograder.engine.sandbox.inside.loader import Importer, own_modules
from autograder.engine.sandbox.protocol import Done, Exceeded, Progress, StatusPage

MAX_WARNINGS = 100  # for one call
MAX_BATCH = 4 * MB
THREAD_STACK = 2 * MB  # the usual 8 MB each would use up the memory limit
LIMIT_OF_ERRNO: dict[int | None, Exceeded] = {
    errno.ENOMEM: Exceeded("memory"),
    errno.EFBIG: Exceeded("scratch"),
}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
PROBE = 1 << 16  # bytes

decode_request = msgpack.Decoder(protocol.Request).decode
decode_start = msgpack.Decoder(protocol.Start).decode
running: list["Worker"] = []


def next_call() -> None:
    """Restart the clock for one call. This is `autograder.testing.next_call` in a worker."""
    running[0].progress.tick()


def _counted(sleep: Callable[[Any], None], page: StatusPage) -> Callable[[Any], None]:
    """Return a `time.sleep` that reports itself, since the watch cannot see very short naps."""

    @wraps(sleep)
    def counted_sleep(seconds: Any, /) -> None:
        sleep(seconds)
        if threading.current_thread() is threading.main_thread():  # others may sleep side by side
            page.add_sleep(seconds)

    return counted_sleep


def _is_full(folder: str) -> bool:
    """Say whether the disk is really full, since a student's code can raise any error."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE))
    except OSError as error:
        return error.errno in NO_ROOM
    return False


class Output(io.RawIOBase):
    """Where printing goes. It is counted, and kept only while a test is capturing it."""

    def __init__(self, worker: "Worker", stream: int) -> None:
        self.worker, self.stream, self.name = worker, stream, ("<stdout>", "<stderr>")[stream]

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 + self.stream  # the null device

    def write(self, data: Any) -> int:
        worker = self.worker
        worker.room -= len(data)
        if worker.room < 0:
            worker.give_up(Exceeded("output"))
        if worker.side.listening:
            worker.printed.append((self.stream, bytes(data).decode(errors="replace")))
        return len(data)


class TimedSide(StudentSide):
    """Reports its time spent looking for changes to shared values, as not the student's."""

    spent = 0.0

    def _changes(self, fresh: int) -> list[Any]:
        began = time.thread_time()
        changes = super()._changes(fresh)
        self.spent += time.thread_time() - began
        if self.spent > 0.05:
            running[0].tell(Progress(bookkeeping=self.spent))
            self.spent = 0
        return changes


class Worker:
    def __init__(self, connection: socket.socket) -> None:
        self.wire = Wire(connection)
        self.start = decode_start(self.wire.receive()[1])
        self.folder = os.path.join(self.start.folder, "")
        self.side = TimedSide(self.exchange, self.report)
        self.progress = StatusPage(self.start.folder)
        self.installed = ExitStack()
        self.room = self.start.output_mb * MB
        self.printed: list[tuple[int, str]] = []
        self.warned: list[Warning] = []
        self.lift_memory_limit: Callable[[], AbstractContextManager[object]] = nullcontext
        running.append(self)

    def serve(self) -> NoReturn:
        self._settle_in()
        self.tell(Done())
        try:
            while True:
                kind, body = self.wire.receive()
                if kind == CALL:
                    self.send(CALL, self.side.answer(body))
                elif kind == BATCH:
                    self.send(BATCH, msgpack.encode(self.answer_all(msgpack.decode(body))))
                elif kind == STAND_IN:
                    self.send(STAND_IN, self.reference.answer(body))
                else:
                    self.obey(decode_request(body))
        except MemoryError as error:
            error.__traceback__ = None
            self.give_up(Exceeded("memory"))
        except (RecursionError, TooLong):
            self.give_up(Exceeded("value"))
        finally:
            os._exit(0)

    def answer_all(self, requests: list[bytes]) -> list[bytes]:
        """Answer a batch, or return nothing if an answer needs a handle or all are too large."""
        self.room = self.start.output_mb * MB
        replies, size = [], 0
        for index, request in enumerate(requests):
            self.progress.begin_call(index)
            side = StudentSide(self.exchange, self.report)
            replies.append(side.answer(request))
            size += len(replies[-1])
            if side.has_lent or size > MAX_BATCH:
                return []
        return replies

    def _settle_in(self) -> None:
        os.chdir(self.folder)
        null = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(null, standard)
        os.close(null)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = self.start.folder
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(Output(self, stream), "utf-8", "replace", write_through=True)
            for stream in range(2)
        )
        sys.argv, sys.dont_write_bytecode = [""], True
        warnings.simplefilter("always")
        warnings.showwarning = self._warn
        threading.stack_size(THREAD_STACK)
        time.sleep = _counted(time.sleep, self.progress)
        adapt_libraries()
        excuse_imports(self.folder, self._importing_a_library)

    @contextmanager
    def _importing_a_library(self) -> Iterator[None]:
        with self.progress.importing(), self.lift_memory_limit():
            yield

    def _warn(self, message: Any, *_: Any, **__: Any) -> None:
        if len(self.warned) < MAX_WARNINGS and isinstance(message, Warning):
            self.warned.append(message)

    def obey(self, request: protocol.Request) -> None:
        self.room = self.start.output_mb * MB
        match request:
            case protocol.Load():
                random.seed(0)
                sys.path.insert(0, self.start.folder)
                self.tell(Importer(self.folder, request, self.tell).load())
                self.warned.clear()
            case protocol.Run(module, function, payload):
                self.send(CALL, getattr(import_module(module), function)(payload))
            case protocol.Begin(stand_ins, imports):
                self.side.undo.close()
                self.side = TimedSide(self.exchange, self.report)
                self.installed.close()
                if stand_ins:
                    self._install(stand_ins)
                for statement in imports:
                    self._supply(statement, own_modules(self.folder))

    def _install(self, stand_ins: tuple[tuple[str, str], ...]) -> None:
        student = stand_in.Student(self.ask, self.folder)
        self.installed = student.undo
        for module, function in stand_ins:
            if module in sys.modules:
                student.install(module, function)

    @cached_property
    def reference(self) -> stand_in.Reference:
        """What answers for a student's functions, in a worker that holds the solutions."""
        return stand_in.Reference(self.ask, self.folder)

    def _supply(self, statement: str, modules: list[Any]) -> None:
        names: dict[str, object] = {}
        with suppress(ImportError):
            exec(statement, {}, names)
        for module in modules:
            vars(module).update(names | vars(module))

    def report(self, error: BaseException | None, listening: bool) -> dict[str, Any] | None:
        """Return what was printed, warned and raised during a call, if anything."""
        if not (error or self.printed or self.warned):
            return None
        report: dict[str, Any] = {"printed": tuple(self.printed), "warned": tuple(self.warned)}
        self.printed, self.warned = [], []
        if isinstance(error, MemoryError):
            error.__traceback__ = None  # frees what the student's frames hold
            self.give_up(Exceeded("memory"))
        if isinstance(error, OSError) and error.errno in LIMIT_OF_ERRNO:
            self.give_up(LIMIT_OF_ERRNO[error.errno])
        if isinstance(error, OSError) and error.errno in NO_ROOM and _is_full(self.folder):
            self.give_up(Exceeded("disk"))
        is_refusal = isinstance(error, PermissionError) and error.errno == errno.EPERM
        if is_refusal and not self.progress.counters[StatusPage.REFUSALS]:
            self.progress.add_refusal("make a system call that is not allowed")
        return report | {"error": self._describe(error)} if error else report

    def _describe(self, error: BaseException) -> tuple[str, str, str, int, str]:
        """Return the error's kind and text, and the innermost place that the student wrote."""
        try:
            text = str(error)[:300]
        except BaseException:
            text = ""
        file, line, function = "", 0, ""
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename.startswith(self.folder) and number:
                file = frame.f_code.co_filename.removeprefix(self.folder).replace(os.sep, "/")
                line, function = number, frame.f_code.co_qualname
        return type(error).__name__, text.replace(self.start.folder, "."), file, line, function

    def send(self, kind: int, body: bytes) -> None:
        if len(body) > MAX_MESSAGE:
            self.give_up(Exceeded("value"))
        self.wire.send(kind, body)

    def exchange(self, message: bytes, kind: int = CALL) -> bytes:
        self.send(kind, message)
        while (reply := self.wire.receive())[0] == CONTROL:
            self.obey(decode_request(reply[1]))
        return reply[1]

    def ask(self, request: bytes) -> bytes:
        with self.side.lock:
            return self.exchange(request, STAND_IN)

    def tell(self, reply: protocol.Reply) -> None:
        self.wire.send(CONTROL, msgpack.encode(reply))

    def give_up(self, reply: Exceeded) -> NoReturn:
        """End the process, so that no `except` in the student's code can carry on."""
        self.tell(reply)
        os._exit(0)
