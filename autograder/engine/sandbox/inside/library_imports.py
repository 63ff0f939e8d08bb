"""Makes installed libraries at home in a worker.

Importing one costs the student neither time nor memory. The few that would start processes, or
differ from run to run, are told to do the same work in this process, and in the same way.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any


def excuse_imports(folder: str, excused: Callable[[], AbstractContextManager[object]]) -> None:
    """From now on, run each import of a library inside `excused()`, wherever it is written."""
    # Every way to import passes through this function, and only for a module not yet loaded.
    machinery: Any = import_module("importlib._bootstrap")
    find_and_load = machinery._find_and_load
    importing = threading.Lock()
    installed = list(sys.path)  # before the student's code can add to it

    def is_library(name: str) -> bool:
        package = name.partition(".")[0]
        own = os.path.join(folder, package)
        if os.path.exists(f"{own}.py") or os.path.exists(f"{own}/__init__.py"):
            return False
        return PathFinder.find_spec(package, installed) is not None

    def find_and_load_excused(name: str, importer: object) -> object:
        is_outermost = not importing.locked() and name not in sys.modules
        if not (is_outermost and is_library(name) and importing.acquire(blocking=False)):
            return find_and_load(name, importer)
        try:
            with excused():
                module = find_and_load(name, importer)
                adapt_libraries()
            return module
        finally:
            importing.release()

    machinery._find_and_load = find_and_load_excused


def adapt_libraries() -> None:
    """Adapt each library that has been imported since the last time."""
    for name in [name for name in ADAPTERS if name in sys.modules]:
        with suppress(AttributeError):  # it is half imported, or a student's file of that name
            ADAPTERS[name](sys.modules[name])
            del ADAPTERS[name]


def _adapt_shutil(shutil: Any) -> None:
    """Copy files without their modes and times, which Landlock cannot guard."""
    shutil.copymode = shutil.copystat = lambda *_, **__: None


def _adapt_multiprocessing(context: Any) -> None:
    """Use the locks of threads, since those of processes live in /dev/shm. ThreadPool then runs."""
    context.BaseContext.Lock = lambda _: threading.BoundedSemaphore()
    context.BaseContext.BoundedSemaphore = staticmethod(threading.BoundedSemaphore)


def _adapt_data_loader(data: Any) -> None:
    """Load batches in this process, whatever `num_workers` says."""
    iterate = data.DataLoader.__iter__

    def iterate_here(loader: Any) -> Any:
        asked_for = loader.num_workers, loader.timeout
        loader.num_workers = loader.timeout = 0
        try:
            return iterate(loader)
        finally:
            loader.num_workers, loader.timeout = asked_for

    data.DataLoader.__iter__ = iterate_here


ADAPTERS: dict[str, Callable[[Any], object]] = {
    "shutil": _adapt_shutil,
    "multiprocessing.context": _adapt_multiprocessing,
    "numpy.random": lambda generator: generator.seed(0),
    "torch": lambda torch: torch.default_generator.manual_seed(0),
    "torch.utils.data": _adapt_data_loader,
}
