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
    importers: dict[tuple[str, ...], socket.socket] = {}  # servers with one more library each

    def fork(descriptor: int, order: Any, *others: int) -> int:
        gc.freeze()  # a collection in the child would copy every page
        if not (pid := os.fork()):
            for each in (control.detach(), *others):
                os.close(each)
            _child(descriptor, order, run)
        children.add(pid)
        os.close(descriptor)
        return pid

    with suppress(ConnectionError):
        while (message := socket.recv_fds(control, 1 << 16, 1))[0]:
            order, descriptors = msgpack.decode(message[0]), message[1]
            match order:
                case ["fork", cores]:  # those of the grader that asks
                    with suppress(OSError):  # a machine may forbid it, which costs only time
                        os.sched_setaffinity(0, cores)
                    control.send(msgpack.encode(fork(descriptors[0], order)))
                case ["end", pid]:
                    children.remove(pid)
                    control.send(msgpack.encode(_end(pid)))
                case ["branch", []]:
                    fork(descriptors[0], order)
                case ["branch", [modules, *rest]]:  # which are imported once, whoever asks
                    if (key := tuple(modules)) not in importers:
                        importers[key], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                        fork(theirs.detach(), ["branch", modules], *descriptors)
                    with suppress(OSError):
                        passed_on = msgpack.encode(["branch", rest])
                        socket.send_fds(importers[key], [passed_on], descriptors)
                    os.close(descriptors[0])
    for pid in children:
        _end(pid)


def _end(pid: int) -> int:
    """Only this reaps a child, so until then its pid cannot come to mean another process."""
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _child(descriptor: int, order: Any, run: Callable[[socket.socket], object]) -> NoReturn:
    try:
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
