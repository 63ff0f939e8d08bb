"""Starts and ends worker processes: by a fork server on Linux, and afresh anywhere else."""

import os
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec import msgpack

from autograder.records.errors import GraderError, UsageError
from autograder.records.paths import PACKAGE

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # the order of a set must not change a mark
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # an arena for each thread would use up the memory limit
    "MPLBACKEND": "Agg",
}
# What Python and its libraries need in order to start. Tokens and the rest stay behind.
PASSED_ON = ("HOME", "USERPROFILE", "SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


class Process(NamedTuple):
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    end: Callable[[], int]  # kills it if need be, and gives its exit status


def can_fork() -> bool:
    return sys.platform == "linux" and hasattr(os, "fork")  # NumPy on macOS is unsafe after fork


def refusal(reason: object) -> UsageError:
    return UsageError(
        f"student code cannot be confined here ({reason}). Grade on Linux 5.13 or later with "
        "Landlock and libseccomp, on WSL2 or in GitHub Actions. For code that you trust, "
        "add --no-sandbox."
    )


def _python(module: str, log: Path, **streams: Any) -> subprocess.Popen[bytes]:
    code = (
        "import gc, sys; gc.disable(); sys.path.insert(0, sys.argv.pop()); import autograder; "
        f"del sys.path[0]; from autograder.sandbox.inside.{module} import main; main()"
    )
    flags = ["-P", "-W", "ignore", *([] if site.ENABLE_USER_SITE else ["-s"])]
    environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    with log.open("ab") as errors:
        return subprocess.Popen(
            [sys.executable, *flags, "-c", code, PACKAGE.parent],
            env=environment | ENVIRONMENT,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is for the grader, which then ends its workers
            **streams,
        )


def spawn(log: Path) -> Process:
    child = _python("spawned", log, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin and child.stdout

    def end() -> int:
        child.kill()
        return child.wait()

    return Process(child.pid, child.stdin, child.stdout, end)


class ForkServer:
    def __init__(self, log: Path, setup: object) -> None:
        self.lock = threading.Lock()
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = _python("server", log, stdin=theirs, stdout=subprocess.DEVNULL)
        self.control.send(msgpack.encode(setup))
        self.imported: set[str] = set()

    def preload(self, libraries: list[str]) -> None:
        """Has the server import these, without waiting for it."""
        if not self.imported.issuperset(libraries):
            self.control.send(msgpack.encode(["import", libraries]))
            self.imported.update(libraries)

    def fork(self) -> Process:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        streams = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        try:
            pid = self._order(["fork"], [their_requests, their_replies])
        finally:
            os.close(their_requests)
            os.close(their_replies)
        return Process(pid, *streams, lambda: self._order(["end", pid], []))

    def _order(self, order: list[object], pipes: list[int]) -> int:
        with self.lock, suppress(OSError):
            socket.send_fds(self.control, [msgpack.encode(order)], pipes)
            if reply := self.control.recv(16):
                return msgpack.decode(reply, type=int)
        raise GraderError("the sandbox's fork server has stopped")

    def close(self) -> None:
        """The server ends its workers and itself on seeing this."""
        self.control.shutdown(socket.SHUT_RDWR)
        self.process.wait()
        self.control.close()
