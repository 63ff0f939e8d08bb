"""Notices a test that would mean something else across the boundary, and keeps the judge safe.

The judge shares a folder with the student's code, so it never runs, imports or unpickles anything
from there, or from an answer. Nor does it open a path outside that folder just because the
student's code named it.
"""

import builtins
import dis
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from types import CodeType, FrameType, ModuleType
from typing import Any

import pytest

from autograder.course.assignment import PACKAGE
from autograder.engine.proxy.handles import is_handle
from autograder.engine.runner.modules import RemoteModule, StudentModules

PROCESSES = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.spawn"}
REMOVALS = {"os.remove", "os.rmdir", "os.rename", "shutil.rmtree"}
WATCHED = PROCESSES | REMOVALS | {"open", "compile", "exec", "pickle.find_class"}
IMPORT_CHECK = r"assert.*\bsys\.modules"
CARRIED = {
    (sys, "stdout"),
    (sys, "stderr"),
    (sys, "stdin"),
    (builtins, "input"),
    (builtins, "print"),
}


class FileGuard:
    """`known` holds what the reference's run opened outside the shared folder, or unpickled."""

    def __init__(self, modules: StudentModules, known: set[str] | None) -> None:
        self.modules, self.known = modules, known
        self.opened: set[str] = set()
        self.read_shared_in: str | None = None  # the latest check to open a shared file
        self.compiled = ""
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
        if event == "compile":
            self.compiled = os.fsdecode(text) if type(text := arguments[0]) in (str, bytes) else ""
        elif event == "exec":
            self._run(arguments[0], sys._getframe(1).f_code.co_filename)
        elif event == "pickle.find_class":
            if self._by_suite():
                is_theirs = self.read_shared_in == side.check or bytes in map(type, side.texts)
                if is_theirs or not self._is_known(":".join(arguments)):
                    raise side.refuse("it unpickles what the student's code could have written")
        elif event in PROCESSES:
            if self._by_suite():
                raise side.refuse("it starts a process, in which the code would not be confined")
        elif event in REMOVALS and arguments[-1] not in (None, -1):
            pass  # a name within a folder, whose own removal has been allowed
        elif isinstance(arguments[0], str | bytes | os.PathLike):
            writes = event in REMOVALS or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            self._open(os.fsdecode(arguments[0]), writes)

    def _is_known(self, name: str) -> bool:
        self.opened.add(name)
        return self.known is None or name in self.known

    def _is_shared(self, path: str) -> bool:
        return os.path.join(path, "").startswith(os.path.join(self.modules.folder, ""))

    def _run(self, code: CodeType, caller: str) -> None:
        side, name = self.modules.live(), code.co_filename
        if name[:1] != "<" and self._is_shared(os.path.realpath(name)):
            raise side.refuse("it runs a file from the student's folder in its own process")
        if caller.startswith(self.grading):  # `eval(repr(answer))`, but not `eval` of its own text
            texts = [each for each in side.texts if type(each) is str]
            is_theirs = self.read_shared_in == side.check or any(
                self.compiled.strip() in each or (len(each) > 3 and each in self.compiled)
                for each in texts
            )
        else:  # these evaluate the student's examples and annotations
            tool = os.path.basename(caller).removesuffix(".py")
            is_theirs = tool == "doctest" or (tool in ANNOTATION_READERS and not _only_names(code))
        if is_theirs and self._by_suite():
            raise side.refuse("it evaluates text from the student's code in its own process")

    def _open(self, given: str, writes: bool) -> None:
        path, side = os.path.realpath(given), self.modules.live()
        is_free = not writes and path.startswith(self.free)
        is_free = path == os.devnull or (is_free and not path.startswith(self.modules.own))
        if self._is_shared(path):
            self.read_shared_in = side.check
        elif not is_free and self._by_suite():
            if path.removesuffix(".py") in self.solutions:
                cause = "it opens the reference's file, where the student's is `module.__file__`"
                raise side.refuse(cause)
            # An answer, or a link in the shared folder, could lead to a file of expected answers.
            is_led = given in map(os.fsdecode, side.texts) or self._is_shared(
                os.path.abspath(given)
            )
            if is_led or not self._is_known(path):
                raise PermissionError(f"the tests do not open {os.path.basename(path)}")

    def _by_suite(self) -> bool:
        """Whether a test is doing it, and not the judge, pytest or a library's import."""
        frame: FrameType | None = sys._getframe(2)
        while frame and not (name := frame.f_code.co_filename).startswith(self.grading):
            if name.startswith("<frozen importlib._bootstrap>") or name.endswith(OWN_WORK):
                return False
            frame = frame.f_back
        return frame is not None


def _only_names(code: CodeType) -> bool:
    """Whether it could be the name of a type, and so calls nothing."""
    calls = any(step.opname.startswith(("CALL", "MAKE")) for step in dis.get_instructions(code))
    return not calls and not any(name[0] == "_" for name in code.co_names)


ANNOTATION_READERS = ("typing", "inspect", "annotationlib")
OWN_WORK = ("linecache.py", os.path.join("runner", "steps.py"))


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
        if modules.mentions("mock"):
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
    found = names & (measures | {"doctest", "testmod", "get_fignums"})
    with suppress(OSError):
        if code and "modules" in names and re.search(IMPORT_CHECK, inspect.getsource(code)):
            found.add("sys.modules")
    if found:
        return f"it uses {min(found)}, which would look at the test's process and not the student's"
    return ""
