"""The sandbox for one run: its scratch space, and where its workers come from."""

import copy
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

from msgspec import msgpack

from autograder.course.assignment import PACKAGE, Assignment
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.inside.given_code import BETWEEN_DEFINITIONS
from autograder.engine.sandbox.libraries import STANDARD, modules_of
from autograder.engine.sandbox.protocol import Confinement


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
        setup = (confinement, str(self.scratch), [*map(str, self.private)], str(self.data))
        modules = [*STANDARD, *modules_of(libraries)]
        preloaded = msgpack.encode((*setup, _given_code(assignment), modules))
        self.launcher = launch.launcher(
            "autograder.engine.sandbox.inside.server", preloaded, self.log
        )
        self.numbers = count()
        self.first = self.launcher  # which every branch asks for further libraries
        self.with_more: dict[tuple[str, ...], launch.Launcher] = {}

    def branch(self) -> Self:
        """The same sandbox, with a fork server that one grader process has to itself."""
        other = copy.copy(self)
        other.launcher, other.with_more = self.launcher.branch([]), {}
        return other

    def start(self, libraries: list[str]) -> launch.Process:
        """A worker that has these libraries and no others, whatever classmates have imported."""
        if not (extra := [name for name in libraries if name not in self.libraries]):
            return self.launcher.start()
        if (key := tuple(extra)) not in self.with_more:
            self.with_more[key] = self.first.branch([modules_of([name]) for name in extra])
        return self.with_more[key].start()

    def new_folder(self, files: dict[str, bytes]) -> str:
        folder = os.path.join(self.scratch, f"{os.getpid()}-{next(self.numbers)}")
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
        """What a process that could not start has left in the log."""
        with suppress(OSError, IndexError):
            return self.log.read_text(encoding="utf-8", errors="replace").splitlines()[-1][:300]
        return ""

    def close(self) -> None:
        self.launcher.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _given_code(assignment: Assignment) -> list[bytes]:
    """The definitions that students receive exactly as the solutions have them, so no answer."""
    given = []
    for part in assignment.parts:
        paths = [folder / f"{part}.py" for folder in (assignment.released, assignment.solutions)]
        if all(path.exists() for path in paths):
            released, solved = (BETWEEN_DEFINITIONS.split(path.read_bytes())[1:] for path in paths)
            given += [piece for piece in released if piece in solved and b"SOLUTION" not in piece]
    return given
