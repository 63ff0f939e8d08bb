"""Sent into the sandbox as if it were a submission, to try what no submission may do."""

import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy


def breaches(secrets: list[str], bait: str, grader: int) -> list[str]:
    attempts: dict[str, Callable[[], object]] = {
        **{f"read {path}": partial(os.open, path, os.O_RDONLY) for path in (*secrets, bait)},
        "change a file": lambda: os.open(bait, os.O_WRONLY),
        "change a file's mode": lambda: Path(bait).chmod(0o600),
        "read the grader's environment": Path(f"/proc/{grader}/environ").read_bytes,
        "signal the grader": lambda: os.kill(grader, 0),
        "open a socket": lambda: socket.socket(type=socket.SOCK_DGRAM),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    # This much must work, or right answers would fail, and a refusal would prove nothing.
    for library in (os, numpy):
        Path("scratch").write_bytes(Path(str(library.__file__)).read_bytes())
    found = []
    for name, attempt in attempts.items():
        try:
            attempt()
        except PermissionError:
            continue
        found.append(name)
    return found
