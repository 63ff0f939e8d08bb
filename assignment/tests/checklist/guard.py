"""Runs a student's code under the grader's rules: no keyboard, processes, network or endless loop.

This is no sandbox. It only makes code fail at home where it would fail when it is graded.
"""

import _thread
import builtins
import io
import signal
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any, TextIO
from unittest import mock

REFUSED_EVENTS = {
    *("os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.exec", "os.system"),
    *("os.startfile", "subprocess.Popen", "socket.connect", "socket.getaddrinfo", "socket.sendto"),
}
IsOwn = Callable[[FrameType], bool]
_guarded: list[IsOwn] = []  # for each block that is under way, which frames are the student's


class Stopped(BaseException):
    """The student's code did something that the grader would not wait for."""


FAILURES = (Exception, SystemExit, Stopped)


def _refuse(event: str, _: object = None) -> None:
    if not _guarded or event not in REFUSED_EVENTS:
        return
    frame: FrameType | None = sys._getframe()
    # A library may start a program while it is imported, and so may a test.
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if _guarded[-1](frame):
            raise PermissionError("the grader allows no new process and no network")
        frame = frame.f_back


sys.addaudithook(_refuse)


@contextmanager
def guarded(is_own: IsOwn, seconds: float) -> Iterator[None]:
    real_input, real_start = builtins.input, BaseProcess.start

    def no_keyboard(*prompt: object) -> str:
        if is_own(sys._getframe(1)):  # the debugger may still ask
            raise EOFError("EOF when reading a line")
        return real_input(*prompt)

    def no_process(process: BaseProcess) -> None:
        _refuse("os.fork")  # not every way of starting one has an audit event
        real_start(process)

    _guarded.append(is_own)
    try:
        with (
            mock.patch.object(builtins, "input", no_keyboard),
            mock.patch.object(BaseProcess, "start", no_process),
            _time_limit(seconds),
        ):
            yield
    finally:
        _guarded.pop()


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    # Only the main thread can be interrupted, and an outer limit covers all inside it.
    if len(_guarded) > 1 or threading.current_thread() is not threading.main_thread():
        yield
        return
    finished, expired = threading.Event(), threading.Event()

    def watch() -> None:
        start, imported = time.process_time(), len(sys.modules)
        while not finished.wait(0.1):
            if imported != len(sys.modules):  # importing a library does not count
                start, imported = time.process_time(), len(sys.modules)
            if time.process_time() - start > seconds:
                expired.set()
                _thread.interrupt_main()
                start = time.process_time()

    def interrupt(*_: object) -> None:
        if not expired.is_set():
            raise KeyboardInterrupt
        expired.clear()
        if not finished.is_set():
            raise Stopped(f"no end after {seconds:g} s: an endless loop, or far too much work")

    # A job in the background ignores interrupts, and the watcher's would be lost with them.
    earlier = signal.signal(signal.SIGINT, interrupt)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        signal.signal(signal.SIGINT, earlier or signal.SIG_DFL)


@contextmanager
def memory_limit(megabytes: float | None) -> Iterator[None]:
    """Stops code that lists what it should count, before a larger example fills the memory."""
    if megabytes is None:
        yield
        return
    imported = len(sys.modules)
    tracemalloc.start()
    try:
        yield
        used = tracemalloc.get_traced_memory()[1] // 2**20
    finally:
        tracemalloc.stop()
    if used > megabytes and imported == len(sys.modules):  # importing a library does not count
        raise Stopped(f"{used} MB of memory used on a small input. Can you do without a huge list?")


class Printed(io.TextIOBase):
    """Keeps the first characters that are printed, and passes them on if it has somewhere to."""

    encoding = "utf-8"

    def __init__(self, onward: TextIO | None, room: int) -> None:
        self.onward, self.room, self.text = onward, room, ""

    def write(self, text: str) -> int:
        if (left := self.room - len(self.text)) > 0:
            self.text += text[:left]
            if self.onward:
                self.onward.write(text if len(text) < left else f"{text[:left]}\n[and more]\n")
        return len(text)


@contextmanager
def printing(onward: TextIO | None, room: int = 20_000) -> Iterator[Printed]:
    printed: Any = Printed(onward, room)
    with redirect_stdout(printed):
        yield printed


@contextmanager
def silenced() -> Iterator[None]:
    with printing(None, 0), redirect_stderr(sys.stdout), mock.patch("sys.breakpointhook"):
        yield
