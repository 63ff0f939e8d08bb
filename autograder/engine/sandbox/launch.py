"""Starts and ends the processes of a run: by a fork server on Linux, and afresh anywhere else."""

import os
import site
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import msgpack

from autograder.course.assignment import PACKAGE
from autograder.engine.sandbox.inside.forks import LOST, import_libraries
from autograder.model.errors import GraderError, UsageError

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # the order of a set must not change a mark
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",  # `n_jobs` then starts no process
    "MALLOC_ARENA_MAX": "1",  # an arena for each thread would use up the memory limit
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # far fewer page faults for a large value
    "MPLBACKEND": "Agg",
    "USER": "student",  # for getpass.getuser(), since /etc/passwd cannot be read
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
        """Return another launcher, whose processes have also imported these groups of modules."""
        ...

    def let_go(self) -> None:
        """Close this process's connection to it, and no other's."""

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
    """Return a launcher of processes that run `module`.

    It must have `serve_forks(control, setup)`, and `run_alone(connection, setup)`.
    """
    if not can_fork():
        return Spawner(module, setup)
    setup_file = log.with_name(module)
    setup_file.write_bytes(setup)
    return ForkServer(partial(_start_interpreter, module, setup_file, log))


def _start_interpreter(
    module: str, setup_file: Path, log: Path, control: socket.socket
) -> "subprocess.Popen[bytes]":
    code = (
        "import gc, socket, sys; gc.disable(); sys.path.insert(0, sys.argv[1]); import autograder; "
        f"del sys.path[0]; from {module} import serve_forks; "
        "serve_forks(socket.socket(fileno=int(sys.argv[2])), open(sys.argv[3], 'rb').read())"
    )
    flags = ["-P", *([] if site.ENABLE_USER_SITE else ["-s"])]
    with log.open("ab") as errors:
        return subprocess.Popen(
            [sys.executable, *flags, "-c", code, PACKAGE.parent, str(control.fileno()), setup_file],
            env=_environment(),
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            pass_fds=[control.fileno()],
            start_new_session=True,  # Ctrl-C is for the command, which then ends all the rest
        )


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | ENVIRONMENT


class ForkServer:
    """The grader's end of inside/forks.py. A server that has died is started again.

    `create` starts one on the socket that it is given, and returns it if it is this one's child.
    """

    def __init__(self, create: Callable[[socket.socket], "subprocess.Popen[bytes] | None"]) -> None:
        self.create = create
        self._connect()

    def _connect(self) -> None:
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.child = self.create(theirs)

    def _restart(self) -> None:
        self.control.close()
        if self.child:
            self.child.poll()
        self._connect()

    def start(self) -> Process:
        process = self._fork()
        if not process:
            self._restart()
            process = self._fork()
        if not process:
            raise GraderError("a fork server has stopped")
        return process

    def _fork(self) -> Process | None:
        ours, theirs = socket.socketpair()
        with theirs:
            _send(self.control, ["fork", sorted(os.sched_getaffinity(0))], theirs)
        if pid := _receive(self.control):
            return Process(pid, ours, partial(_end, self.control, pid))
        ours.close()
        return None

    def branch(self, libraries: list[list[str]]) -> "ForkServer":
        return ForkServer(partial(self._order_branch, libraries))

    def _order_branch(self, libraries: list[list[str]], control: socket.socket) -> None:
        if not _send(self.control, ["branch", libraries], control):
            self._restart()
            _send(self.control, ["branch", libraries], control)

    def let_go(self) -> None:
        self.control.close()

    def close(self) -> None:
        """Have the server end its processes and itself."""
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        if self.child:
            self.child.wait()
        self.control.close()


def _send(control: socket.socket, order: list[object], *sockets: socket.socket) -> bool:
    with suppress(OSError):
        socket.send_fds(control, [msgpack.encode(order)], [sent.fileno() for sent in sockets])
        return True
    return False


def _receive(control: socket.socket) -> int | None:
    with suppress(OSError):
        if reply := control.recv(16):
            return msgpack.decode(reply, type=int)
    return None


def _end(control: socket.socket, pid: int) -> int:
    _send(control, ["end", pid])
    status = _receive(control)
    return LOST if status is None else status


class Spawner:
    """For systems with no safe fork: each process is a fresh interpreter."""

    def __init__(self, module: str, setup: bytes, libraries: Sequence[str] = ()) -> None:
        self.module, self.setup, self.libraries = module, setup, list(libraries)

    def start(self) -> Process:
        import multiprocessing

        ours, theirs = socket.socketpair()
        arguments = (self.module, theirs, self.setup, self.libraries)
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
        names = [name for group in libraries for name in group]
        return Spawner(self.module, self.setup, [*self.libraries, *names])

    def let_go(self) -> None:
        pass

    def close(self) -> None:
        pass


def _run_alone(module: str, connection: socket.socket, setup: bytes, libraries: list[str]) -> None:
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
        import_libraries(libraries)
    finally:
        connection.send(b"\0")
    run(connection, setup)
