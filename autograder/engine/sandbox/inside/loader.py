"""Imports the student's modules as written, and forgivingly only those that fail as written."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from autograder.engine.sandbox.inside.forgiving_import import ForgivingImporter, Statement
from autograder.engine.sandbox.protocol import Done, Load, Progress, Remark

CAREFUL_AFTER = 2  # statements that hung or crashed


class Loader(ForgivingImporter):
    def __init__(self, folder: str, request: Load, tell: Callable[[Progress], None]) -> None:
        super().__init__(folder, request.experiments)
        self.request, self.tell = request, tell

    def load(self) -> Done:
        for name in sys.modules.keys() & self.request.modules:  # a standard module has its name
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]
        if not self.experiments:
            sys.meta_path.insert(0, self)
        for name in self.request.modules:
            self.tell(Progress(name))
            if name in self.request.forgive or not self._imports(name):
                sys.meta_path.insert(0, self)
                self._imports(name)
                sys.meta_path.remove(self)
        errors, left_out = (
            [Remark(file[:600], line, _valid(text)) for file, line, text in remarks[:50]]
            for remarks in (self.errors, self.left_out)
        )
        return Done(errors, left_out)

    def _imports(self, name: str) -> bool:
        with suppress(BaseException):  # the forgiving import says what went wrong
            return bool(import_module(name))
        return False

    def may_run(self, filename: str, statement: Statement) -> bool:
        stuck = self.request.stuck
        if (filename, statement.line) in stuck:
            return False
        if len(stuck) >= CAREFUL_AFTER and statement.text.startswith(("for ", "while ")):
            return False
        self.tell(Progress(filename, statement.line))
        return True


def _valid(text: str) -> str:
    return text.replace(os.getcwd(), ".")[:600].encode(errors="replace").decode()


def own_modules(folder: str) -> list[ModuleType]:
    def is_own(module: object) -> bool:
        return str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder)

    return list(filter(is_own, list(sys.modules.values())))
