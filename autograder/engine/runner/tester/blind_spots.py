"""Finds a test that passes on the reference, but would pass for everyone across the boundary.

Running the reference cannot show these. A test that patches `sorted` to raise, in order to forbid
it, passes whether or not the patch reaches the student's process.
"""

import builtins
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from types import ModuleType
from typing import Any

import pytest

from autograder.engine.proxy.handles import is_handle
from autograder.engine.runner.tester import pytest_internals
from autograder.engine.runner.tester.modules import RemoteModule, StudentModules

CARRIED = {(sys, name) for name in ("stdout", "stderr", "stdin")}
CARRIED |= {(builtins, "input"), (builtins, "print")}
PYTESTS_OWN = ("excepthook", "unraisablehook", "showwarning")
LOOKS_AT_ITS_PROCESS = {
    *("caplog", "assertLogs", "assertNoLogs", "doctest", "testmod", "get_fignums"),
    *("tracemalloc", "getrusage", "process_time", "settrace", "setprofile", "getrefcount"),
}
IMPORT_CHECK = r"assert.*\bsys\.modules"
FIRST_CALLS = 3  # of a test, before which the modules are searched for a replaced function


class PatchWatch:
    """Notices a patch of a library that is in force when a test calls the student's code."""

    def __init__(self, modules: StudentModules) -> None:
        self.modules = modules
        self.monkeypatches: list[Any] = []
        self.mocks: list[Any] = []
        _note_calls(pytest.MonkeyPatch, "__init__", self.monkeypatches)
        if modules.mentions("mock"):
            from unittest import mock

            _note_calls(mock._patch, "__enter__", self.mocks)
        held = [value for names in modules.namespaces() for value in names.values()]
        self.functions = [
            (module, name, value)
            for module in {builtins, *(value for value in held if type(value) is ModuleType)}
            if not modules.is_suite(module.__name__) and module.__name__ != "warnings"
            for name, value in vars(module).items()
            if callable(value) and name not in PYTESTS_OWN
        ]

    def check(self) -> None:
        """Refuse the test if it has patched what the student's code would have used."""
        for target, name in self._patched():
            if self._is_a_librarys(target) and (target, name) not in CARRIED:
                raise self.modules.live().refuse(f"it patches {target.__name__}.{name}")

    def _patched(self) -> Iterator[tuple[Any, str]]:
        for monkeypatch in self.monkeypatches:
            yield from pytest_internals.patched_by(monkeypatch)
        for patch in self.mocks:
            if hasattr(patch, "temp_original"):  # it is still in force
                yield patch.target, patch.attribute
        if self.modules.live().position < FIRST_CALLS:
            for module, name, value in self.functions:
                if vars(module).get(name) is not value:
                    yield module, name

    def _is_a_librarys(self, target: Any) -> bool:
        if is_handle(target) or type(target) is RemoteModule:
            return False
        if not isinstance(target, ModuleType | type):
            return False
        module = target.__name__ if isinstance(target, ModuleType) else target.__module__
        file = str(getattr(sys.modules.get(module), "__file__", ""))
        is_the_suites = file.startswith(str(self.modules.assignment.grading))
        return not (is_the_suites or module.startswith("_pytest"))


def _note_calls(kind: type, method: str, noted: list[Any]) -> None:
    original: Callable[..., Any] = getattr(kind, method)

    @wraps(original)
    def noting(self: Any, *arguments: Any) -> Any:
        result = original(self, *arguments)
        noted.append(self)
        return result

    setattr(kind, method, noting)


def looks_at_its_own_process(item: pytest.Item) -> str:
    """Return the tool with which a test would see its own process and not the student's."""
    code = getattr(getattr(item, "function", None), "__code__", None)
    names = {*(code.co_names if code else ()), *getattr(item, "fixturenames", ())}
    found = names & LOOKS_AT_ITS_PROCESS
    with suppress(OSError):
        if code and "modules" in names and re.search(IMPORT_CHECK, inspect.getsource(code)):
            found.add("sys.modules")
    return min(found, default="")
