"""Imports the student's modules as written, and forgivingly only those that fail as written."""

import __future__

import ast
import builtins
import copy
import os
import sys
import traceback
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder, SourceFileLoader
from itertools import takewhile
from types import CodeType, ModuleType
from typing import Any

from autograder import source
from autograder.engine.sandbox.protocol import Done, Load, Progress, Remark, RemarkKind

CAREFUL_AFTER = 2  # statements that hung or crashed; from then on, no top-level loop is run
MAX_REMARKS = 50
NOTEBOOK_CELL = b"# %% cell "  # starts a line of any module that was made from a notebook
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Importer:
    """Finds the modules that lie in the student's folder, from the front of `sys.meta_path`."""

    last_preloaded = ""  # the student's modules come after this one in `sys.modules`

    def __init__(self, folder: str, request: Load, tell: Callable[[Progress], None]) -> None:
        self.folder, self.request, self.tell = folder, request, tell
        self.forgiving = not request.experiments
        self.displaced: dict[str, ModuleType] = {}  # the modules whose names the student has taken
        self.notebooks: dict[bytes, ModuleType] = {}  # by their text
        self.errors: list[Remark] = []
        self.left_out: list[Remark] = []

    def load(self) -> Done:
        """Import the modules that the grader asks for, and return what was passed over."""
        self._displace_namesakes()
        Importer.last_preloaded = next(reversed(sys.modules))
        sys.meta_path.insert(0, self)
        for name in self.request.modules:
            self.tell(Progress(name))
            if name in self.request.forgive or not _imports(name):
                self.forgiving = True
                _imports(name)
                self.forgiving = not self.request.experiments
        return Done(self.errors[:MAX_REMARKS], self.left_out[:MAX_REMARKS])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in sys.builtin_module_names:
            return None
        spec = PathFinder.find_spec(name, path)
        origin = (spec and spec.origin) or ""
        if not (spec and origin.startswith(self.folder) and origin.endswith(".py")):
            return None
        spec.loader = _Loader(name, origin, self)
        return spec

    def _displace_namesakes(self) -> None:
        """Unload each module that has the name of a file which the student's code imports."""
        parts = {name.partition(".")[0] for name in self.request.modules}
        for name in sys.modules.keys() & self.request.own:
            spec = PathFinder.find_spec(name, [self.folder])
            if not (spec and spec.origin):  # Python prefers any module to a bare folder
                continue
            if name not in parts:
                if name in sys.builtin_module_names or FrozenImporter.find_spec(name):
                    continue  # and its own modules to any file
                self.displaced[name] = sys.modules[name]
            del sys.modules[name]
            if name in parts or spec.submodule_search_locations:
                for inner in [loaded for loaded in sys.modules if loaded.startswith(f"{name}.")]:
                    del sys.modules[inner]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def exec_module(self, module: ModuleType) -> None:
        importer, text = self.importer, self.get_data(self.path)
        # A notebook stands for every part that it holds, and is one module under all their names.
        first = importer.notebooks.get(text)
        if first and first.__name__ != self.name and sys.modules.get(first.__name__) is first:
            sys.modules[self.name] = first
            return
        if b"\n" + NOTEBOOK_CELL in b"\n" + text:
            importer.notebooks[text] = module
        if self.name in importer.displaced:
            _fall_back(module, importer.displaced[self.name])
        if importer.forgiving:
            _ForgivingRun(importer, self.path, vars(module)).run(source.outline(text))
        else:
            exec(compile(text, self.path, "exec", dont_inherit=True), vars(module))


class _ForgivingRun:
    """Runs a file one top-level statement at a time, so that one that fails costs only itself.

    Without experiments, the names that a function uses also keep the values that they had when it
    was defined, and calls that only change a library's settings are left out.
    """

    def __init__(self, importer: Importer, path: str, namespace: dict[str, Any]) -> None:
        self.importer, self.path, self.namespace = importer, path, namespace
        self.file = os.path.relpath(path, importer.folder).replace(os.sep, "/")
        self.relied_on: dict[str, object] = {}

    def run(self, outline: source.Outline) -> None:
        errors = [(e.lineno or 1, e.msg) for found in outline.errors.values() for e in found]
        errors += [(lines.start, "a merge conflict was left in") for lines in outline.conflicts]
        for line, message in sorted(errors):
            self._remark("syntax", line, f"has a syntax error: {message}.".replace("?.", "?"))
        for statement in outline.tree.body:
            decorators = getattr(statement, "decorator_list", [])
            line = (decorators[0] if decorators else statement).lineno
            if self._may_run(statement, line):
                self.importer.tell(Progress(self.file, line))
                is_broken = getattr(statement, "name", None) in outline.errors
                self._run_one(statement, line, is_broken)

    def _may_run(self, statement: ast.stmt, line: int) -> bool:
        request = self.importer.request
        if (self.file, line) in request.stuck:
            return False
        if len(request.stuck) >= CAREFUL_AFTER and isinstance(statement, ast.For | ast.While):
            return False
        if not request.experiments and _only_calls_a_library(statement, self.namespace):
            self._remark("experiment", line, "changes a library's settings, or may do")
            return False
        return True

    def _run_one(self, statement: ast.stmt, line: int, is_broken: bool) -> None:
        code = None
        try:
            code = self._compile(statement)
            exec(code, self.namespace)
        except BaseException as error:
            raised = "".join(traceback.format_exception_only(error)).strip()[:300]
            text = f"is outside any function, and was passed over because it raised {raised}"
            self._remark("raised", line, text)
            self._import_one_by_one(statement)
        if not code or self.importer.request.experiments:
            return
        known = ChainMap(self.namespace, vars(builtins))
        for name in sorted(self.relied_on.keys() & code.co_names):
            if known.get(name) is not self.relied_on[name]:
                self.namespace[name] = self.relied_on[name]
                self._remark("experiment", line, f"gives `{name}` a new meaning")
        if isinstance(statement, DEFINITIONS):
            names = _names_in(code)
            if is_broken or any(map(source.is_stub_raise, ast.walk(statement))):
                names.discard(statement.name)  # a finished copy may follow
            names.discard("__doc__")  # every class sets its own, and any loose string the module's
            self.relied_on |= {name: known[name] for name in names if name in known}

    def _import_one_by_one(self, statement: ast.stmt) -> None:
        """Import what can be: after `import missing, math` has failed, `math` is worth having."""
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            return
        for alias in statement.names:
            single = copy.copy(statement)
            single.names = [alias]
            with suppress(Exception):
                exec(self._compile(single), self.namespace)

    def _compile(self, statement: ast.stmt) -> CodeType:
        flags = __future__.annotations.compiler_flag  # an annotation may name what was passed over
        module = ast.Module([statement], [])
        code: CodeType = compile(module, self.path, "exec", flags, dont_inherit=True)
        return code

    def _remark(self, kind: RemarkKind, line: int, text: str) -> None:
        importer = self.importer
        text = text.replace(importer.folder[:-1], ".")[:600].encode(errors="replace").decode()
        remarks = importer.left_out if kind == "experiment" else importer.errors
        remarks.append(Remark(self.file[:600], line, text, kind))


def own_modules(folder: str) -> list[ModuleType]:
    """Return each module that was loaded from the student's folder, once."""

    def is_own(module: object) -> bool:
        return str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder)

    # Touching the preloaded ones would copy their pages from the fork server.
    names = list(takewhile(Importer.last_preloaded.__ne__, reversed(sys.modules)))
    modules = filter(is_own, [sys.modules[name] for name in reversed(names)])
    return list({id(module): module for module in modules}.values())


def _imports(name: str) -> bool:
    with suppress(BaseException):  # the forgiving import says what went wrong
        return bool(import_module(name))
    return False


def _fall_back(module: ModuleType, standard: ModuleType) -> None:
    """Take what a student's module lacks from the one that it displaced.

    Libraries that are imported later need that, and so does a stray `random.py` of experiments.
    """

    def missing(name: str) -> object:
        if name != "__all__":
            return getattr(standard, name)
        names = [*getattr(standard, "__all__", vars(standard)), *vars(module)]
        return [public for public in names if not public.startswith("_")]

    vars(module)["__getattr__"] = missing


def _only_calls_a_library(statement: ast.stmt, namespace: dict[str, Any]) -> bool:
    """Say whether it is such as `np.seterr(all="raise")`, and not `sys.path.append(...)`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute() as function)):
            dotted = ast.unparse(function)
            is_library = isinstance(namespace.get(dotted.partition(".")[0]), ModuleType)
            return is_library and not dotted.startswith("sys.path")
    return False


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
