"""The fork server: imports the libraries once, then forks a worker for each request.

It is a fresh interpreter with a bare environment, and it never sees a solution or a submission,
so a worker inherits neither. When the grader goes, however it goes, the server cleans up.
"""

import gc
import os
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from msgspec import msgpack

from autograder.sandbox.inside.confine import Confiner
from autograder.sandbox.inside.statements import statements
from autograder.sandbox.inside.worker import Worker, import_libraries, load_drivers

CHANNEL = [3, 4]


def main() -> NoReturn:
    control = socket.socket(fileno=os.dup(0))
    os.dup(0)  # now both numbers in CHANNEL are taken, so nothing that a worker needs gets one
    confinement, scratch, private, released, drivers = msgpack.decode(control.recv(1 << 20))
    workers: set[int] = set()
    try:
        confiner = Confiner(confinement, scratch, private)
        np.random.seed(0)
        load_drivers(drivers)
        for filename, source in released.items():
            list(statements(source, filename))
        with suppress(ConnectionError):
            serve(control, confiner, workers)
    except Exception:
        traceback.print_exc()
    else:
        for pid in workers:
            end(pid)
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def serve(control: socket.socket, confiner: Confiner, workers: set[int]) -> None:
    while True:
        data, pipes, _, _ = socket.recv_fds(control, 1 << 16, len(CHANNEL))
        if not data:
            return
        order: Any = msgpack.decode(data)
        match order:
            case ["import", libraries]:
                import_libraries(libraries)
            case ["fork"]:
                gc.freeze()  # a collection in the worker would copy every page
                pid = os.fork() or become_worker(pipes, confiner)
                workers.add(pid)
                for pipe in pipes:
                    os.close(pipe)
                control.send(msgpack.encode(pid))
            case ["end", pid]:
                workers.remove(pid)
                control.send(msgpack.encode(end(pid)))


def end(pid: int) -> int:
    """Only this reaps a worker, so until then its pid cannot come to mean another process."""
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def become_worker(pipes: list[int], confiner: Confiner) -> NoReturn:
    try:
        gc.enable()
        for target, pipe in zip(CHANNEL, pipes, strict=True):
            os.dup2(pipe, target)
        worker = Worker(os.fdopen(CHANNEL[0], "rb"), os.fdopen(CHANNEL[1], "wb"))
        confiner.apply(worker.start, CHANNEL)
        worker.serve()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)
