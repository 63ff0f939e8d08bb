"""The sandbox for one run: its scratch space, and where its workers come from."""

import copy
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import msgpack

from autograder.course.assignment import PACKAGE, Assignment
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.libraries import STANDARD, modules_of, staff_libraries
from autograder.engine.sandbox.protocol import Confinement, Setup

SERVER = "autograder.engine.sandbox.inside.server"


class Sandbox:
    """Every worker has imported `libraries`. None can read what `private` names."""

    def __init__(
        self,
        assignment: Assignment,
        confinement: Confinement,
        private: Sequence[Path] = (),
        libraries: Sequence[str] = (),
    ) -> None:
        self.confinement, self.data, self.libraries = confinement, assignment.data, set(libraries)
        self.secrets = [PACKAGE, assignment.solutions, assignment.grading]
        self.private = [path.resolve() for path in (*self.secrets, *private)]
        self.scratch = Path(tempfile.mkdtemp(prefix="autograder-")).resolve()
        if confinement == "user":
            self.scratch.chmod(0o711)
        self.notes = self.scratch / "notes"  # for the grader's own processes
        self.notes.mkdir(0o700)
        self.log = self.notes / "log"
        self.data_files = {
            f"data/{path.relative_to(self.data).as_posix()}": path
            for path in self.data.rglob("*")
            if path.is_file()
        }
        if self.data_files:  # the solutions find it one folder up, so a student's code may too
            self._link(self.data, f"{self.scratch}/data")
        modules = [*STANDARD, *modules_of(libraries), *staff_libraries(assignment)]
        hidden = [str(path) for path in self.private]
        setup = Setup(confinement, str(self.scratch), hidden, str(self.data), os.getpid(), modules)
        self.launcher = launch.launcher(SERVER, msgpack.encode(setup), self.log)
        self.first = self.launcher  # which every branch asks for further libraries
        self.modules: tuple[str, ...] = ()  # those that `with_modules` has added
        self.with_more: dict[tuple[tuple[str, ...], ...], launch.Launcher] = {}
        self.variants: dict[tuple[str, ...], Self] = {}

    def branch(self) -> Self:
        """Return the same sandbox, with a fork server that one grader process has to itself."""
        other = copy.copy(self)
        other.launcher = self.launcher.branch([])
        other.with_more, other.variants = {}, {}
        return other

    def with_modules(self, names: list[str]) -> Self:
        """Return the same sandbox, but with workers that have also imported these modules.

        They are imported unconfined, so no name may be one that a student chose.
        """
        modules = (*self.modules, *names)
        if modules not in self.variants:
            self.variants[modules] = copy.copy(self)
            self.variants[modules].modules = modules
        return self.variants[modules]

    def start(self, libraries: list[str]) -> launch.Process:
        """Start a worker that has these libraries and no others, whatever classmates imported."""
        groups = [tuple(modules_of([name])) for name in libraries if name not in self.libraries]
        key = (self.modules, *groups) if self.modules else tuple(groups)
        if not key:
            return self.launcher.start()
        if key not in self.with_more:
            self.with_more[key] = self.first.branch([list(group) for group in key])
        return self.with_more[key].start()

    def new_folder(self, files: dict[str, bytes]) -> str:
        """Make a folder for one worker, with these files and the assignment's data."""
        # A worker can learn the size of any file that it can name, so the name cannot be guessed.
        folder = os.path.join(self.scratch, f"{os.getpid()}-{int.from_bytes(os.urandom(8)):020}")
        os.mkdir(folder, 0o700)
        for name, content in files.items():
            if "/" in name:
                os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
            with open(f"{folder}/{name}", "wb", buffering=0) as file:
                if file.write(content) != len(content):
                    raise OSError("the disk is full")
        if any(name.startswith("data/") for name in files):
            for name in self.data_files.keys() - files.keys():
                os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
                self._link(self.data_files[name], f"{folder}/{name}")
        elif self.data_files:
            self._link(self.data, f"{folder}/data")
        return folder

    def _link(self, target: Path, name: str) -> None:
        if os.name == "nt":  # where a link takes special rights
            (shutil.copytree if target.is_dir() else shutil.copy)(target, name)
        else:
            with suppress(FileExistsError):
                os.symlink(target, name)

    def last_words(self) -> str:
        """Return the last line that a process which could not start has left in the log."""
        with suppress(OSError, IndexError):
            return self.log.read_text(encoding="utf-8", errors="replace").splitlines()[-1][:300]
        return ""

    def close(self) -> None:
        self.launcher.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
