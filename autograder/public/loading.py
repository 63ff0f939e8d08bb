"""Reads and imports the student's files, and forgives what the grader forgives."""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from fnmatch import fnmatch
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from autograder.engine.sandbox.inside.forgiving_import import ForgivingImporter, Remark
from autograder.public.guard import FAILURES

NOT_ANSWERS = ("tests", "test_*.py", "*_test.py", "conftest.py", "site-packages", ".*")


class Loader(ForgivingImporter):
    """Imports a file as written, and only if that fails one statement at a time."""

    def __init__(
        self,
        folder: Path,
        limits: Callable[[], AbstractContextManager[None]],
        experiments: bool = True,
    ) -> None:
        super().__init__(str(folder), experiments)
        self.root, self.limits = folder, limits

    def install(self) -> None:
        sys.path.insert(0, str(self.root))
        sys.meta_path.insert(0, self)

    def is_own(self, filename: str) -> bool:
        """Not a test, nor a library in an environment that the student made in this folder."""
        if not filename.startswith(self.folder):
            return False
        if sys.prefix.startswith(self.folder) and filename.startswith(sys.prefix):
            return False
        parts = Path(filename.removeprefix(self.folder)).parts
        return not any(fnmatch(part, pattern) for part in parts for pattern in NOT_ANSWERS)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = super().find_spec(name, path, target)
        return spec if spec and self.is_own(str(spec.origin)) else None

    def exec_module(self, module: ModuleType) -> None:
        path, blank = Path(str(module.__file__)), dict(vars(module))
        data = path.read_bytes()
        if not json.detect_encoding(data).startswith("utf-8"):
            text = "is not saved as UTF-8. The grader can read it, but Python itself cannot."
            self.errors.append(Remark(path.name, 1, text))
        with self.limits():
            if self.experiments:
                try:
                    return exec(compile(data, path, "exec", dont_inherit=True), vars(module))
                except FAILURES:
                    vars(module).clear()
                    vars(module).update(blank)
            return super().exec_module(module)

    def read(self, path: str) -> str:
        """A file's text, or "" if there is none. Windows tools may have saved it as UTF-16."""
        data = (self.root / path).read_bytes() if (self.root / path).is_file() else b""
        text = data.decode(json.detect_encoding(data), errors="replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def names(self) -> list[str]:
        return [path.stem for path in self.root.iterdir()]

    def own_modules(self) -> dict[str, str]:
        """The file of each of the student's modules that has been imported, by its name."""
        specs = {name: getattr(each, "__spec__", None) for name, each in sys.modules.copy().items()}
        return {
            name: Path(spec.origin).relative_to(self.root).as_posix()
            for name, spec in specs.items()
            if spec and isinstance(spec.loader, Loader) and spec.loader.root == self.root
        }

    def fresh(self, name: str, experiments: bool = True) -> ModuleType | None:
        """A new copy of a module. Without `experiments`, it is None if the file has none."""
        loader = Loader(self.root, self.limits, experiments)
        earlier = {each: sys.modules.pop(each) for each in self.own_modules()}
        sys.meta_path.insert(0, loader)
        try:
            module = import_module(name)
        finally:
            sys.meta_path.remove(loader)
            for each in self.own_modules():
                del sys.modules[each]
            sys.modules.update(earlier)
        return module if experiments or loader.left_out else None
