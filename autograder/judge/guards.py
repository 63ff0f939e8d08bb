"""Notices a test that would mean something else across the boundary, and keeps the judge safe.

The judge shares a folder with the student's code, so it never runs, imports or unpickles anything
from there. Nor does it open a path outside that folder just because the student's code named it.
"""

import builtins
import os
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from types import FrameType, ModuleType
from typing import Any

import pytest

from autograder.boundary.mirrors import is_handle
from autograder.judge.modules import RemoteModule, StudentModules
from autograder.records.assignment import PACKAGE

PROCESSES = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.spawn"}
WATCHED = PROCESSES | {"open", "exec", "pickle.find_class"}
CARRIED = {
    (sys, "stdout"),
    (sys, "stderr"),
    (sys, "stdin"),
    (builtins, "input"),
    (builtins, "print"),
}


class FileGuard:
    """`known` holds the files outside the shared folder that the reference's run opened."""

    def __init__(self, modules: StudentModules, known: set[str] | None) -> None:
        self.modules, self.known = modules, known
        self.opened: set[str] = set()
        self.has_read_shared = False
        assignment = modules.assignment
        self.solutions = tuple(str(assignment.solutions / part) for part in assignment.parts)
        self.grading = str(assignment.grading)
        self.free = (
            sys.prefix,
            sys.base_prefix,
            str(PACKAGE),
            str(assignment.data),
            "/usr",
            "/dev",
        )
        sys.path_hooks.insert(0, self._no_imports)
        sys.addaudithook(self._audit)

    def _no_imports(self, entry: str) -> Any:
        if not entry.endswith(".py") and os.path.realpath(entry).startswith(self.modules.folder):
            return _NoModules()
        raise ImportError

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in WATCHED or not (side := self.modules.side):
            return
        shared = self.modules.folder
        if event == "exec":
            if (
                os.path.realpath(name := arguments[0].co_filename).startswith(shared)
                and name[0] != "<"
            ):
                raise side.refuse("it runs a file from the student's folder in its own process")
        elif event == "pickle.find_class":
            if self.has_read_shared and self._by_suite():
                raise side.refuse("it unpickles a file that the student's code could have written")
        elif event != "open":
            if self._by_suite():
                raise side.refuse("it starts a process, in which the code would not be confined")
        elif isinstance(arguments[0], str | os.PathLike):
            self._open(os.path.realpath(arguments[0]), shared)

    def _open(self, path: str, shared: str) -> None:
        if path.startswith(shared):
            self.has_read_shared = True
        elif not path.startswith(self.free) and self._by_suite():
            if path.removesuffix(".py") in self.solutions:
                cause = "it opens the reference's file, where the student's is `module.__file__`"
                raise self.modules.live().refuse(cause)
            if self.known is not None and path not in self.known:
                raise PermissionError(f"the tests do not open {os.path.basename(path)}")
            self.opened.add(path)

    def _by_suite(self) -> bool:
        """Whether a test is doing it, and not the judge, pytest or a library's import."""
        frame: FrameType | None = sys._getframe(2)
        while frame and not (name := frame.f_code.co_filename).startswith(self.grading):
            if name.startswith("<frozen importlib._bootstrap>") or name.endswith(OWN_WORK):
                return False
            frame = frame.f_back
        return frame is not None


OWN_WORK = ("linecache.py", os.path.join("judge", "steps.py"))


class _NoModules:
    def find_spec(self, name: str, target: object = None) -> None:
        return None


class PatchGuard:
    """On the reference's run: a patch here would not reach the student's process."""

    def __init__(self, modules: StudentModules) -> None:
        self.modules = modules
        self.monkeypatches: list[Any] = []
        self.mocks: list[Any] = []
        _note_calls(pytest.MonkeyPatch, "__init__", self.monkeypatches)
        sources = (path.read_bytes() for path in modules.assignment.grading.rglob("*.py"))
        if any(b"mock" in source for source in sources):
            from unittest import mock

            _note_calls(mock._patch, "__enter__", self.mocks)
        self.environment = _environment()
        held = [each for names in modules.namespaces() for each in names.values()]
        self.functions = [
            (module, name, value)
            for module in {builtins, *(each for each in held if type(each) is ModuleType)}
            if not modules.is_suite(module.__name__)
            for name, value in vars(module).items()
            if callable(value) and name not in ("excepthook", "unraisablehook", "showwarning")
            if module.__name__ != "warnings"
        ]

    def _patched(self) -> Iterator[tuple[Any, str]]:
        yield from (change[:2] for each in self.monkeypatches for change in each._setattr)
        yield from ((m.target, m.attribute) for m in self.mocks if hasattr(m, "temp_original"))
        if (side := self.modules.live()).calls - side.calls_before < 3:
            yield from ((m, n) for m, n, value in self.functions if vars(m).get(n) is not value)
            if _environment() != self.environment:
                yield os, "environ"

    def check(self) -> None:
        for target, name in self._patched():
            if is_handle(target) or type(target) is RemoteModule:
                continue
            owner = target.__name__ if isinstance(target, ModuleType) else None
            owner = target.__module__ if isinstance(target, type) else owner
            file = str(getattr(sys.modules.get(owner or ""), "__file__", ""))
            is_tests_own = (
                not owner
                or owner.startswith("_pytest")
                or file.startswith(str(self.modules.assignment.grading))
            )
            if not is_tests_own and (target, name) not in CARRIED:
                cause = (
                    f"it patches {target.__name__}.{name}, which the student's code would not see"
                )
                raise self.modules.live().refuse(cause)


def _environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}


def _note_calls(kind: type, method: str, noted: list[Any]) -> None:
    original: Callable[..., Any] = getattr(kind, method)

    @wraps(original)
    def noting(self: Any, *arguments: Any) -> Any:
        result = original(self, *arguments)
        noted.append(self)
        return result

    setattr(kind, method, noting)


def measures_this_process(item: pytest.Item) -> str:
    """Why the test would see nothing of the student's code, if that is so."""
    code = getattr(getattr(item, "function", None), "__code__", None)
    names = {*(code.co_names if code else ()), *getattr(item, "fixturenames", ())}
    if found := names & {"caplog", "assertLogs", "assertNoLogs"}:
        return f"it uses {min(found)}, and log records stay in the student's process"
    measures = {"tracemalloc", "getrusage", "process_time", "settrace", "setprofile", "getrefcount"}
    if found := names & measures:
        return f"it uses {min(found)}, which would measure the test's process and not the student's"
    return ""
