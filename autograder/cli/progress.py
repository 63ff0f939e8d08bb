"""Shows on standard error that a long run is getting on."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOADING = "Running the solutions through the tests"
PATIENCE = 3  # seconds before anything is said
LOG_INTERVAL = 30  # seconds between lines, where the output is a log


class TerminalProgress:
    @contextmanager
    def loading(self) -> Iterator[None]:
        is_over = threading.Event()
        clock = threading.Thread(target=_show_the_time, args=[is_over], daemon=True)
        clock.start()
        try:
            yield
        finally:
            is_over.set()
            clock.join()  # the graders are forked next, which is safe only with one thread

    @contextmanager
    def grading(self, count: int) -> Iterator[Callable[[], object]]:
        if count < 2 or not sys.stderr.isatty():
            yield lambda: None
            return
        from tqdm import tqdm

        with tqdm(total=count, desc="Grading", unit=" students", leave=False) as bar:
            yield bar.update


def _show_the_time(is_over: threading.Event) -> None:
    began, is_terminal, line = time.monotonic(), sys.stderr.isatty(), ""
    wait = PATIENCE if is_terminal else LOG_INTERVAL
    while not is_over.wait(wait):
        line = f"{LOADING}: {time.monotonic() - began:.0f} s"
        print(line, end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)
        wait = 1 if is_terminal else LOG_INTERVAL
    if is_terminal and line:
        print(" " * len(line), end="\r", file=sys.stderr, flush=True)
