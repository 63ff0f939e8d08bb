"""The grader's end of one process that it started. While it waits, it enforces the limits."""

import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from typing import NoReturn

from autograder.engine.proxy.wire import TooLong, Wire
from autograder.engine.sandbox.inside.forks import LOST
from autograder.engine.sandbox.launch import Process
from autograder.engine.sandbox.watchdog import TICK, Watch
from autograder.model.errors import GraderError

# The signals that a confined process can bring on itself. Any other came from the machine.
OWN_SIGNALS = """
    SIGABRT SIGSEGV SIGBUS SIGFPE SIGILL SIGTRAP SIGALRM SIGVTALRM SIGPROF SIGPIPE SIGXFSZ
"""


class Stopped(Exception):
    """The process is gone, through what the student's code did."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


class Channel:
    def __init__(self, process: Process, watch: Watch, limit: int, confined: bool) -> None:
        self.process, self.watch, self.confined = process, watch, confined
        self.wire = Wire(process.socket, limit)
        self.wire.on_wait = self._check
        self.status: int | None = None
        self.checked = time.monotonic()
        if sys.platform == "linux":  # which saves a system call on every message
            tick = struct.pack("ll", 0, int(TICK * 1e6))
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                process.socket.setsockopt(socket.SOL_SOCKET, option, tick)
        else:
            process.socket.settimeout(TICK)

    def send(self, kind: int, body: bytes, later: bool = False) -> None:
        self.watch.new_call = True
        with suppress(ConnectionError):  # its last words, or its silence, will say why
            self.wire.send(kind, body, later)

    def receive(self) -> tuple[int, bytes]:
        try:
            message = self.wire.receive()
        except (EOFError, ConnectionError):
            self._died()
        except TooLong:
            self.stop("garbled")
        self._check(waited=False)
        return message

    def allow(self, watch: Watch) -> None:
        """Hand the process over to a new watch, once the old one's budget has been charged."""
        self.settle()
        self.watch, self.checked = watch, time.monotonic()

    def settle(self) -> None:
        """Charge the watch's budget for all that the process has used so far."""
        if self.status is None:
            self.watch.settle()

    def _check(self, waited: bool) -> None:
        if not (waited or time.monotonic() - self.checked > TICK or self.watch.budget.exhausted):
            return
        self.checked = time.monotonic()
        if cause := self.watch.check(self._is_silent if waited else None):
            self.stop(cause)

    def _is_silent(self) -> bool:
        """Say whether there is still nothing to read. On a busy machine, a check may come late."""
        if sys.platform != "linux":
            return True
        with suppress(OSError):
            return not self.process.socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        return True

    def _died(self) -> NoReturn:
        """Raise for a process that has closed its socket, once it has ended by itself."""
        import psutil

        with suppress(psutil.Error):
            while psutil.Process(self.process.pid).status() != "zombie":
                time.sleep(0.001)
                if time.monotonic() - self.checked > TICK:
                    self._check(waited=True)
        status = self.close()
        if status == LOST:
            raise GraderError("a fork server has stopped")
        own = [-getattr(signal, name, 0) for name in OWN_SIGNALS.split()]
        if status < 0 and status not in own and self.confined:
            raise GraderError(f"the system ended a process of the grader's, by signal {-status}")
        raise Stopped("exit" if status in range(256) else "crash")

    def stop(self, cause: str) -> NoReturn:
        self.close()
        raise Stopped(cause)

    def close(self) -> int:
        """End the process, and return its exit status."""
        if self.status is None:
            self.watch.settle()
            self.status = 0
            try:
                self.status = self.process.end()
            finally:
                self.process.socket.close()
        return self.status
