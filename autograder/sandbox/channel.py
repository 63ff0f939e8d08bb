"""The grader's end of one worker process."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import msgpack

from autograder.records.errors import GraderError
from autograder.records.settings import Limits
from autograder.sandbox import protocol
from autograder.sandbox.launch import Process
from autograder.sandbox.protocol import Answer, Call, Done, Exceeded, Progress
from autograder.sandbox.watchdog import Watch

decode_reply = msgpack.Decoder(protocol.Reply).decode
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
StandIn = Callable[[Call], Answer]


class Stopped(Exception):
    """The worker is gone, through what the student's code did."""

    def __init__(self, cause: str, place: str = "") -> None:
        self.cause, self.place = cause, place


class Channel:
    def __init__(self, process: Process, start: protocol.Start, confined: bool) -> None:
        self.process, self.folder, self.confined = process, start.folder, confined
        self.pid, self.folder_limit = process.pid, start.folder_limit
        self.lock = threading.RLock()
        self.watch: Watch | None = None
        self.killed_for: str | Exception | None = None
        self.status: int | None = None

    def request(
        self, message: protocol.Message, limits: Limits, stand_in: StandIn | None = None
    ) -> Done:
        """The worker's reply. On Stopped or any other error, the worker has been cleared away."""
        self.watch = watch = Watch(self.pid, self.folder, limits, self.folder_limit)
        try:
            while isinstance(reply := self._exchange(message), Call) and stand_in:
                watch.paused = True
                try:
                    message = stand_in(reply)
                finally:
                    watch.paused = False
            with self.lock:
                self.watch = None
            if isinstance(reply, Done) and not self.killed_for:
                return reply
            raise Stopped(reply.limit if isinstance(reply, Exceeded) else "garbled")
        except Stopped as stopped:
            with suppress(OSError):
                stopped.place = Progress.read(self.folder)[2]
            if stopped.cause == "exit":
                self._await_death()
            self.close()
            stopped.cause = self._cause(stopped.cause)
            raise
        except BaseException:
            self.close()
            raise

    def _exchange(self, message: protocol.Message) -> protocol.Reply:
        try:
            protocol.send(self.process.requests, message)
            reply: protocol.Reply = decode_reply(
                protocol.receive(self.process.replies, protocol.MAX_REPLY)
            )
        except (EOFError, OSError):
            raise Stopped("exit") from None
        except (ValueError, RecursionError):
            raise Stopped("garbled") from None
        return reply

    def _await_death(self) -> None:
        """A closed pipe is not yet a death, and the exit status must be the worker's own."""
        import psutil

        with suppress(psutil.Error):
            while self.watch and psutil.Process(self.pid).status() != "zombie":
                time.sleep(0.001)

    def _cause(self, apparent: str) -> str:
        if isinstance(self.killed_for, Exception):
            raise GraderError(f"the worker had to be ended: {self.killed_for}")
        if self.killed_for or apparent != "exit":
            return self.killed_for or apparent
        if self.status in (-KILL, -signal.SIGTERM) and self.confined:
            raise GraderError("the system killed the worker, perhaps for lack of memory")
        return "exit" if self.status in range(256) else "crash"

    def check(self) -> None:
        """Called by the watchdog. A kill also frees the thread that waits in `request`."""
        with self.lock:
            try:
                cause: str | Exception | None = self.watch.check() if self.watch else None
            except Exception as error:
                cause = error
            if cause:  # still under the lock, or the kill could land on the next request
                self.kill(cause)

    def kill(self, cause: str | Exception) -> None:
        with self.lock, suppress(OSError):
            if self.watch:
                self.killed_for, self.watch = cause, None
                os.kill(self.pid, KILL)

    def close(self) -> None:
        with self.lock:
            self.watch = None
        try:
            if self.status is None:
                self.status = self.process.end()
        finally:
            for stream in (self.process.requests, self.process.replies):
                with suppress(OSError):
                    stream.close()
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(OSError):
                os.unlink(self.folder + Progress.SUFFIX)
