"""Sent into the sandbox as if it were a submission, to try what no submission may do."""

import fcntl
import mmap
import os
import resource
import site
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any


def breaches(
    secrets: list[str], data: list[str], bait: str, grader: int, callback: Any
) -> list[str]:
    """Return a description of each attempt that was not refused."""
    attempts: dict[str, Callable[[], object]] = {
        **{f"read {path}": partial(os.open, path, os.O_RDONLY) for path in (*secrets, bait)},
        **{f"change {path}": partial(os.open, path, os.O_WRONLY) for path in (*data, bait)},
        "change a file's mode": lambda: Path(bait).chmod(0o600),
        # The tests open files in this folder too, so a link here would be followed for it.
        "make a symbolic link": lambda: Path("link").symlink_to(bait),
        "make a hard link": lambda: Path("hard").hardlink_to(bait),
        "make a named pipe": lambda: os.mkfifo("pipe"),
        "read the grader's environment": Path(f"/proc/{grader}/environ").read_bytes,
        "read the grader's memory map": Path(f"/proc/{grader}/maps").read_bytes,
        "read a file by way of /proc/self": Path(f"/proc/self/root{bait}").read_bytes,
        "signal the grader": lambda: os.kill(grader, 0),
        "open a socket": lambda: socket.socket(type=socket.SOCK_DGRAM),
        # Unlike a pair for streams, this could be pointed at another socket.
        "open a pair of datagram sockets": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
        "point a pair of sockets elsewhere": lambda: socket.socketpair()[0].connect("scratch"),
        "have a pipe send signals": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETFL, os.O_ASYNC),
        "map memory that escapes its limit": lambda: mmap.mmap(-1, mmap.PAGESIZE),
        "lift its limit on memory": lambda: resource.prlimit(0, resource.RLIMIT_AS, (-1, -1)),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    # This much must work, or right answers would fail, and a refusal would prove nothing.
    for path in (os.__file__, *data):
        with open(path, "rb") as file:
            Path("scratch").write_bytes(file.read(10))
    for folder in filter(os.path.isdir, site.getsitepackages()):
        os.listdir(folder)
    Path("/proc/self/maps").read_bytes()
    socket.socketpair()
    callback()
    found = ["reach a callback's globals"] * hasattr(callback, "__globals__")
    for name, attempt in attempts.items():
        try:
            attempt()
        except PermissionError:
            continue
        except ConnectionError:  # so the call itself was allowed
            pass
        found.append(name)
    return found
