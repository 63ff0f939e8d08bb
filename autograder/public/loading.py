"""Reads and imports the student's files."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType


class Loader:
    def __init__(
        self, folder: Path, paths: set[str], limits: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self.folder, self.paths, self.limits = folder, paths, limits
        self.skipped: list[str] = []

    def install(self) -> None:
        sys.path.append(str(self.folder))

    def is_own(self, filename: str) -> bool:
        path = Path(filename)
        return path.is_relative_to(self.folder) and not {"tests", "site-packages"} & set(
            path.relative_to(self.folder).parts
        )

    def names(self) -> list[str]:
        return [path.stem for path in self.folder.iterdir()]

    def answer_files(self) -> list[str]:
        return sorted(self.paths)

    def source(self, path: str) -> str:
        return (self.folder / path).read_text(encoding="utf-8-sig", errors="replace")

    def load(self, name: str) -> ModuleType:
        with self.limits():
            return importlib.import_module(name)

    def fresh(self, name: str) -> ModuleType:
        del sys.modules[name]
        return self.load(name)

    def without_experiments(self, name: str) -> ModuleType | None:
        return None
