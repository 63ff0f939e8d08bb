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
from autograder.engine.sandbox.inside.library_imports import adapt_libraries
from autograder.engine.sandbox.inside.refusals import note_refusals
from autograder.engine.sandbox.inside.worker import Worker
from autograder.engine.sandbox.protocol import Setup

if TYPE_CHECKING:
    from autograder.engine.sandbox.inside.confine import Confiner

CHANNEL = 3


def serve_forks(control: socket.socket, encoded: bytes) -> NoReturn:
    from autograder.engine.sandbox.inside.confine import Confiner  # which needs Linux

    setup = msgpack.decode(encoded, type=Setup)
    # One that a grader process has started again ends with that process, while others work on.
    ends_with_the_command = os.getppid() == setup.command
    if control.fileno() != CHANNEL:  # so that nothing which a worker needs gets that number
        os.dup2(0, CHANNEL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # from outside, it is not the student's error
    confiner = Confiner(setup.confinement, setup.scratch, setup.private, setup.data)
    _prepare(setup.modules)
    forks.serve(control, partial(_become_worker, confiner))
    if ends_with_the_command:
        _remove(setup.scratch)
    os._exit(0)


def run_alone(connection: socket.socket, encoded: bytes) -> NoReturn:
    _prepare(msgpack.decode(encoded, type=Setup).modules)
    Worker(connection).serve()


def _prepare(modules: list[str]) -> None:
    forks.import_libraries(modules)
    adapt_libraries()
    if "numpy" in sys.modules:
        add_library("numpy")


def _become_worker(confiner: "Confiner", connection: socket.socket) -> NoReturn:
    os.dup2(connection.detach(), CHANNEL)
    worker = Worker(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, CHANNEL))
    worker.lift_memory_limit = confiner.apply(worker.start, CHANNEL).lifted
    if confiner.confinement != "none":
        note_refusals(worker.start.folder, worker.progress.add_refusal)
    worker.serve()


def _remove(scratch: str) -> None:
    """Remove the run's folder, in which processes that are being ended may still be writing."""
    for _ in range(100):
        shutil.rmtree(scratch, ignore_errors=True)
        if not os.path.exists(scratch):
            return
        time.sleep(0.01)
