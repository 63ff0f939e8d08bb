"""A fork server's loop. Workers and the tests' processes each come from one, so each starts clean.

launch.py has the other end. An order is one of:

    ["fork", cores]     start a process on those cores and the socket sent, and reply with its pid
    ["end", pid]        kill that process, and reply with its exit status
    ["branch", groups]  start another server on the socket sent with it, which has also imported
                        these groups of modules. There is no reply, so anyone may send this.
"""

import ctypes
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn

from msgspec import msgpack

PR_SET_PDEATHSIG = 1
LOST = -1000  # the exit status of a process that ended with its fork server

Run = Callable[[socket.socket], object]


def end_with_parent() -> None:
    ctypes.pythonapi.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def import_libraries(names: list[str]) -> None:
    for name in names:
        with suppress(BaseException):  # whoever needs it will import it, and see what is wrong
            import_module(name)


def serve(control: socket.socket, run: Run) -> None:
    """Obey orders until the other end of `control` is closed, and then end all the children."""
    server = _Server(control, run)
    with suppress(ConnectionError):
        while server.obey_one():
            pass
    for pid in list(server.children):
        server.end(pid)


class _Server:
    def __init__(self, control: socket.socket, run: Run) -> None:
        self.control, self.run = control, run
        self.children: set[int] = set()
        self.importers: dict[tuple[str, ...], socket.socket] = {}  # servers with one more group

    def obey_one(self) -> bool:
        message, descriptors, *_ = socket.recv_fds(self.control, 1 << 16, 1)
        if not message:
            return False
        match msgpack.decode(message):
            case ["fork", cores]:
                with suppress(OSError):
                    os.sched_setaffinity(0, cores)
                self.control.send(msgpack.encode(self._fork(descriptors[0], self._run)))
            case ["end", pid]:
                self.control.send(msgpack.encode(self.end(pid)))
            case ["branch", []]:
                self._fork(descriptors[0], partial(self._serve_with, []))
            case ["branch", [modules, *rest]]:
                self._pass_on(descriptors[0], modules, rest)
        return True

    def end(self, pid: int) -> int:
        """Kill a child. Only this reaps one, so until then its pid cannot be another process's."""
        if pid not in self.children:
            return LOST
        self.children.remove(pid)
        os.kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _pass_on(self, descriptor: int, modules: list[str], rest: list[list[str]]) -> None:
        """Leave a branch to the server that has these modules, so that they are imported once."""
        key, order = tuple(modules), msgpack.encode(["branch", rest])
        try:
            socket.send_fds(self.importers[key], [order], [descriptor])
        except (KeyError, OSError):  # there is none yet, or it has died
            self.importers[key], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            socket.send_fds(self.importers[key], [order], [descriptor])
            self._fork(theirs.detach(), partial(self._serve_with, modules), descriptor)
        os.close(descriptor)

    def _fork(self, descriptor: int, become: Run, *unwanted: int) -> int:
        gc.freeze()  # a collection in the child would copy every page
        pid = os.fork()
        if not pid:
            for inherited in (self.control.detach(), *unwanted):
                os.close(inherited)
            _child(descriptor, become)
        self.children.add(pid)
        os.close(descriptor)
        return pid

    def _run(self, connection: socket.socket) -> None:
        gc.enable()
        self.run(connection)

    def _serve_with(self, modules: list[str], control: socket.socket) -> None:
        import_libraries(modules)
        serve(control, self.run)


def _child(descriptor: int, become: Run) -> NoReturn:
    try:
        end_with_parent()
        become(socket.socket(fileno=descriptor))
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)
