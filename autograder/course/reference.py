"""Imports the solutions under private names.

In a test, `import knn` means the student's module. The reference's own imports must never mean
that, or an expected answer would come from the student's code.
"""

import builtins
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

PREFIX = "_reference"
numbers = count()


def reference_module(solutions: Path, name: str) -> ModuleType:
    return import_module(f"{_importer(solutions).package}.{name}")


class _Importer:
    def __init__(self, solutions: Path) -> None:
        self.package = f"{PREFIX}{next(numbers)}"
        self.own = {p.stem for p in solutions.iterdir() if p.suffix == ".py" or any(p.glob("*.py"))}
        sys.modules[self.package] = package = ModuleType(self.package)
        package.__path__ = [str(solutions)]
        self.builtins = vars(builtins) | {"__import__": self._import, "__reference__": True}
        sys.meta_path.insert(0, self)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self.own:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.package}.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
            spec.loader_state = self.builtins
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        vars(module)["__builtins__"] = module.__spec__.loader_state
        super().exec_module(module)


_importer = cache(_Importer)
