"""Imports the student's files, forgiving whatever goes wrong outside their functions."""

import os
import re
import sys
import time
import traceback
from bisect import bisect
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from operator import itemgetter
from types import FunctionType, ModuleType
from typing import Any

from autograder.sandbox.inside.statements import statements
from autograder.sandbox.inside.usage import side_work
from autograder.sandbox.protocol import Load, Progress, Raised

CELL = re.compile(r"# %% (cell \d+)\n")  # how the notebook reader marks each cell
SLOW_SECONDS = 0.1


class StudentCode(MetaPathFinder, Loader):
    def __init__(self, folder: str, progress: Progress, request: Load) -> None:
        self.folder, self.progress, self.request = folder, progress, request
        self.parts, self.skip = request.modules, request.skip
        self.slow: list[str] = []
        self.sources: dict[str, str] = {}
        self.cells: dict[str, list[tuple[int, str]]] = {}
        self.modules: list[ModuleType] = []
        self.notes: list[str] = []

    def load(self) -> dict[str, ModuleType]:
        sys.path.append(self.folder)  # last, so that a student's numpy.py hides nothing
        sys.meta_path.insert(0, self)
        modules = {name: import_module(name) for name in self.parts}
        for name in self.request.helpers:  # or a function that imports one would pay for its faults
            with suppress(ImportError):
                import_module(name)
        return modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None
        if name in self.parts:
            spec = ModuleSpec(name, self, origin=os.path.join(self.folder, f"{name}.py"))
            spec.has_location = True
            return spec
        spec = None if name in sys.builtin_module_names else PathFinder.find_spec(name, path)
        if spec and (spec.origin or "").startswith(self.folder + os.sep):
            spec.loader = self
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        filename = path.removeprefix(self.folder + os.sep).replace(os.sep, "/")
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            source = self.sources[filename] = file.read()
        self.cells[filename] = [
            (source.count("\n", 0, cell.start()) + 1, cell[1]) for cell in CELL.finditer(source)
        ]
        self.modules.append(module)
        importer = self.progress.place
        self.progress.at(filename)
        found = [] if filename in self.skip else list(statements(source, filename))
        extras = side_work(found, strict=self.request.strict)
        # Once a file has hung or crashed, only what its functions need is worth the risk.
        cautious = self.request.strict or any(
            self.place(filename, each.line) in self.skip for each in found if self.skip
        )
        namespace = vars(module)
        functions: dict[str, object] = {}
        for statement in found:
            place = self.place(filename, statement.line)
            if statement.error:
                self.notes.append(f"{place} has a syntax error: {statement.error}.")
            if not statement.code or place in self.skip or (cautious and extras.get(statement)):
                continue
            self.progress.at(place)
            began = time.monotonic()
            try:
                exec(statement.code, namespace)
            except BaseException as error:
                raised = self.describe(error)
                self.notes.append(
                    f"{place} is outside any function, and was "
                    f"passed over because it raised {raised.kind}: {raised.text}"
                )
            if time.monotonic() - began > SLOW_SECONDS and extras.get(statement):
                self.slow.append(place)
            for name in statement.code.co_names:
                if isinstance(namespace.get(name), FunctionType | type):
                    functions[name] = namespace[name]
                elif name in functions and not callable(namespace.get(name)):
                    namespace[name] = functions[name]  # as after `total = total([1, 2])`
        self.progress.at(importer)
        if extras and not cautious:
            first = self.place(filename, next(iter(extras)).line)
            self.notes.append(
                f"{first} runs whenever the file is imported. "
                'That costs no marks, but such code belongs under `if __name__ == "__main__":`.'
            )

    def place(self, filename: str, line: int) -> str:
        cells = self.cells[filename]
        if index := bisect(cells, line, key=itemgetter(0)):
            start, cell = cells[index - 1]
            return f"Notebook {cell}, line {line - start}"
        return f"{filename}, line {line}"

    def describe(self, error: BaseException) -> Raised:
        """The error, at the innermost line that the student wrote."""
        try:
            text = str(error)[:300].replace(self.folder, ".")
        except BaseException:
            text = ""
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text).encode(errors="replace").decode()
        place = function = ""
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            filename, function = frame.f_code.co_filename, frame.f_code.co_name
            if filename in self.sources and line:
                code = "".join(self.sources[filename].split("\n")[line - 1 : line]).strip()
                place = f"{self.place(filename, line)}: {code[:120]}"
                break
        return Raised(type(error).__name__[:100], text, place, function[:100])
