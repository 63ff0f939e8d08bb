"""An unconfined worker that starts as a fresh interpreter, for systems with no safe fork."""

import gc
import os
import threading
from contextlib import suppress
from typing import NoReturn

import numpy as np
import psutil

from autograder.sandbox.inside.worker import Worker


def end_with_grader(grader: psutil.Process) -> None:
    with suppress(psutil.Error):
        grader.wait()
    os._exit(0)


def main() -> NoReturn:
    gc.enable()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    worker = Worker(requests, replies)
    np.random.seed(0)
    threading.Thread(target=end_with_grader, args=[psutil.Process().parent()], daemon=True).start()
    worker.serve()
