"""Notes what the kernel is about to refuse a worker, so that the staff can be told.

This only describes. The kernel does the refusing, whatever a student does to these notes.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any

PROCESS, NETWORK = "start a process", "open a network connection"
# Python's audit events: https://docs.python.org/3/library/audit_events.html
ALWAYS_REFUSED = {
    "os.exec": PROCESS,
    "os.fork": PROCESS,
    "os.forkpty": PROCESS,
    "os.posix_spawn": PROCESS,
    "os.system": PROCESS,
    "subprocess.Popen": PROCESS,
    "socket.bind": NETWORK,
    "socket.connect": NETWORK,
    "socket.getaddrinfo": NETWORK,
    "socket.gethostbyname": NETWORK,
}
READS = {"open", "os.listdir", "os.scandir"}
CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir"}
WATCHED = {*ALWAYS_REFUSED, *READS, *CHANGES, "socket.__new__"}

_open = ctypes.pythonapi.open


def note_refusals(folder: str, note: Callable[[str], None]) -> None:
    """Call `note` with a description of each refused attempt, from now on."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in WATCHED and (refused := _describe(event, arguments, folder)):
            note(refused)

    sys.addaudithook(hook)


def _describe(event: str, arguments: tuple[Any, ...], folder: str) -> str | None:
    if event in ALWAYS_REFUSED:
        return ALWAYS_REFUSED[event]
    if event == "socket.__new__":
        is_local = arguments[1] in (1, -1)  # AF_UNIX, or a descriptor that is open already
        return None if is_local else NETWORK
    if not isinstance(arguments[0], str | bytes | os.PathLike):
        return None
    path = os.fsdecode(arguments[0])
    if "\0" in path or path in sys.path:  # libraries look for packages in every folder there
        return None
    if event in CHANGES or (event == "open" and arguments[2] & os.O_ACCMODE):
        is_there_already = event == "os.mkdir" and os.path.exists(path)
        return None if is_there_already or _may_change(path, folder) else f"write {path}"
    return None if _may_read(path) else f"read {path}"


def _may_change(path: str, folder: str) -> bool:
    path = os.path.realpath(path)
    is_own = os.path.join(path, "").startswith(os.path.join(folder, ""))
    return is_own or path == os.devnull or not os.path.isdir(os.path.dirname(path))


def _may_read(path: str) -> bool:
    """Ask the kernel, by a call that raises no audit event for opening a file."""
    descriptor = _open(os.fsencode(path), os.O_RDONLY | os.O_NONBLOCK)
    if descriptor < 0:
        return not os.path.exists(path)
    os.close(descriptor)
    return True
