"""Where workers come from: a fresh interpreter with a bare environment, and the libraries loaded.

It never sees a solution, a test or a submission, so a worker inherits none. When the command goes,
however it goes, this cleans up.
"""

import os
import shutil
import signal
import socket
import sys
import time
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from msgspec import msgpack

from autograder.engine.proxy.codecs import add_library
from autograder.engine.sandbox.inside import forks
from autograder.engine.sandbox.inside.worker import Worker

if TYPE_CHECKING:
    from autograder.engine.sandbox.inside.confine import Confiner

CHANNEL = 3


def serve_forks(control: socket.socket, setup: bytes) -> NoReturn:
    from autograder.engine.sandbox.inside.confine import Confiner

    confinement, scratch, private, data, command, libraries = msgpack.decode(setup)
    cleans_up = os.getppid() == command  # and not one that a grader process started again
    if control.fileno() != CHANNEL:  # so that nothing which a worker needs gets that number
        os.dup2(0, CHANNEL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # from outside, it is not the student's error
    confiner = Confiner(confinement, scratch, private, data)
    _prepare(libraries)
    forks.serve(control, partial(_become_worker, confiner))
    for _ in range(100 if cleans_up else 0):  # dying processes may still be writing there
        shutil.rmtree(scratch, ignore_errors=True)
        if not os.path.exists(scratch):
            break
        time.sleep(0.01)
    os._exit(0)


def run_alone(connection: socket.socket, setup: bytes) -> NoReturn:
    _prepare(msgpack.decode(setup)[-1])
    Worker(connection).serve()


def _prepare(libraries: list[str]) -> None:
    forks.import_libraries(libraries)
    if "numpy" in sys.modules:
        add_library("numpy")


def _become_worker(confiner: "Confiner", connection: socket.socket) -> NoReturn:
    os.dup2(connection.detach(), CHANNEL)
    worker = Worker(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, CHANNEL))
    confiner.apply(worker.start, CHANNEL, worker.progress.add_refusal)
    worker.serve()
