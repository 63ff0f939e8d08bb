"""Starts and ends the processes of a run: by a fork server on Linux, and afresh anywhere else."""

import os
import site
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import msgpack

from autograder.course.assignment import PACKAGE
from autograder.model.errors import GraderError, UsageError

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # the order of a set must not change a mark
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # an arena for each thread would use up the memory limit
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # far fewer page faults for a large value
    "MPLBACKEND": "Agg",
}
# What Python and its libraries need in order to start. Tokens and the rest stay behind.
PASSED_ON = ("HOME", "USERPROFILE", "SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


class Process(NamedTuple):
    pid: int
    socket: socket.socket
    end: Callable[[], int]  # kills it if need be, and gives its exit status


class Launcher(Protocol):
    def start(self) -> Process: ...

    def branch(self, libraries: list[list[str]]) -> "Launcher":
        """Another launcher, whose processes have also imported the modules of these."""
        ...

    def let_go(self) -> None:
        """Closes this process's connection to it, and no other's."""

    def close(self) -> None: ...


def can_fork() -> bool:
    return sys.platform == "linux" and hasattr(os, "fork")  # NumPy on macOS is unsafe after fork


def refusal(reason: object) -> UsageError:
    return UsageError(
        f"student code cannot be confined here ({reason}). Grade on Linux 5.13 or later with "
        "Landlock and libseccomp, on WSL2, in Docker or in GitHub Actions. For code that you "
        "trust, add --no-sandbox."
    )


def launcher(module: str, setup: bytes, log: Path) -> Launcher:
    """`module` has `serve_forks(control, setup)`, and `run_alone(connection, setup)`."""
    if not can_fork():
        return Spawner(module, setup)
    control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    setup_file = log.with_name(module)
    setup_file.write_bytes(setup)
    code = (
        "import gc, socket, sys; gc.disable(); sys.path.insert(0, sys.argv[1]); import autograder; "
        f"del sys.path[0]; from {module} import serve_forks; "
        "serve_forks(socket.socket(fileno=int(sys.argv[2])), open(sys.argv[3], 'rb').read())"
    )
    flags = ["-P", *([] if site.ENABLE_USER_SITE else ["-s"])]
    with theirs, log.open("ab") as errors:
        process = subprocess.Popen(
            [sys.executable, *flags, "-c", code, PACKAGE.parent, str(theirs.fileno()), setup_file],
            env=_environment(),
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C is for the command, which then ends all the rest
        )
    return ForkServer(control, process.wait)


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | ENVIRONMENT


class ForkServer:
    """The grader's end of sandbox/inside/forks.py."""

    def __init__(self, control: socket.socket, wait: Callable[[], object] = lambda: None) -> None:
        self.control, self.wait = control, wait

    def start(self) -> Process:
        ours, theirs = socket.socketpair()
        with theirs:
            self._send(["fork", os.sched_getaffinity(0)], theirs)
        pid = self._receive()
        return Process(pid, ours, lambda: self._end(pid))

    def branch(self, libraries: list[list[str]]) -> "ForkServer":
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._send(["branch", libraries], theirs)
        return ForkServer(ours)

    def _end(self, pid: int) -> int:
        self._send(["end", pid])
        return self._receive()

    def _send(self, order: list[object], *sockets: socket.socket) -> None:
        with suppress(OSError):  # the missing reply will tell
            socket.send_fds(self.control, [msgpack.encode(order)], [s.fileno() for s in sockets])

    def _receive(self) -> int:
        with suppress(OSError):
            if reply := self.control.recv(16):
                return msgpack.decode(reply, type=int)
        raise GraderError("a fork server has stopped")

    def let_go(self) -> None:
        self.control.close()

    def close(self) -> None:
        """The server ends its processes and itself on seeing this."""
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.wait()
        self.control.close()


class Spawner:
    """For systems with no safe fork: each process is a fresh interpreter."""

    def __init__(self, module: str, setup: bytes) -> None:
        self.module, self.setup = module, setup

    def start(self) -> Process:
        import multiprocessing

        ours, theirs = socket.socketpair()
        arguments = (self.module, theirs, self.setup)
        child = multiprocessing.get_context("spawn").Process(target=_run_alone, args=arguments)
        before, bare = dict(os.environ), _environment()
        try:
            os.environ.clear()  # multiprocessing has no other way to set the child's
            os.environ.update(bare)
            child.start()
        finally:
            os.environ.clear()
            os.environ.update(before)
        ours.recv(1)  # by now it has its own copy of the socket, and has imported what it needs
        theirs.close()

        def end() -> int:
            child.kill()
            child.join()
            return child.exitcode or 0

        return Process(child.pid or 0, ours, end)

    def branch(self, libraries: list[list[str]]) -> "Spawner":
        return self

    def let_go(self) -> None:
        pass

    def close(self) -> None:
        pass


def _run_alone(module: str, connection: socket.socket, setup: bytes) -> None:
    import multiprocessing
    import threading

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(0)

    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    null = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(null, standard)
    try:
        run = import_module(module).run_alone
    finally:
        connection.send(b"\0")
    run(connection, setup)
