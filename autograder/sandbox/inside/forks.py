"""A fork server's loop. Workers and judges each come from one, so each starts clean."""

import ctypes
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from msgspec import msgpack

PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    ctypes.pythonapi.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def import_libraries(names: list[str]) -> None:
    for name in names:
        with suppress(BaseException):  # the student's own import will say what is wrong
            import_module(name)


def serve(control: socket.socket, run: Callable[[socket.socket], object]) -> None:
    """Returns, with all its children ended, once the other end of `control` is closed."""
    children: set[int] = set()
    with suppress(ConnectionError):
        while True:
            data, descriptors, _, _ = socket.recv_fds(control, 1 << 16, 1)
            if not data:
                break
            order: Any = msgpack.decode(data)
            if order[0] == "end":
                children.remove(order[1])
                control.send(msgpack.encode(_end(order[1])))
                continue
            gc.freeze()  # a collection in the child would copy every page
            children.add(pid := os.fork() or _child(control, descriptors[0], order, run))
            os.close(descriptors[0])
            if order[0] == "fork":
                control.send(msgpack.encode(pid))
    for pid in children:
        _end(pid)


def _end(pid: int) -> int:
    """Only this reaps a child, so until then its pid cannot come to mean another process."""
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _child(
    control: socket.socket, descriptor: int, order: Any, run: Callable[[socket.socket], object]
) -> NoReturn:
    try:
        control.close()
        end_with_parent()
        connection = socket.socket(fileno=descriptor)
        if order[0] == "branch":
            import_libraries(order[1])
            serve(connection, run)
        else:
            gc.enable()
            run(connection)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)
