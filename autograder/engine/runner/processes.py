"""The fork servers and caches that one grader uses for student after student."""

import copy
import pickle
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from autograder.course.assignment import Assignment
from autograder.course.settings import Course
from autograder.engine.runner.protocol import Setup
from autograder.engine.runner.testers import Testers, VerdictCache
from autograder.engine.sandbox import launch
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.libraries import libraries, modules_of, sources_by_module
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Confinement
from autograder.engine.sandbox.watchdog import Budget
from autograder.model.submission import Files
from autograder.source import imports

TOOLS = {"autograder", "gradescope_utils", "hypothesis", *sys.stdlib_module_names}
NOT_A_MODULE = re.compile(r"test_|tests$|conftest|__")


class Processes:
    def __init__(self, course: Course, confinement: Confinement, private: Sequence[Path]) -> None:
        assignment = course.assignment
        self.course = course
        self.is_confined = confinement != "none"
        modules = _modules_in(assignment)
        self.solutions = _sources(assignment, modules)
        self.given = _sources(assignment, [name for name in modules if _is_given(assignment, name)])
        self.test_files = {
            path.relative_to(assignment.grading).as_posix(): path.read_bytes()
            for path in sorted(assignment.grading.rglob("*.py"))
        }
        tests = {f"{n}.py": text for n, text in enumerate(self.test_files.values())}
        roots = [*assignment.parts, *(name.removesuffix(".py") for name in tests)]
        self.libraries = libraries(self.solutions | tests, roots).preloaded
        # What the suite imports besides libraries, which a worker that runs tests has ready.
        own = {
            step for path in (*self.solutions, *self.test_files) for step in re.split("[/.]", path)
        }
        imported = {name for text in tests.values() for name in imports(text)}
        self.tools = sorted(name for name in imported if name.partition(".")[0] in TOOLS - own)
        # NumPy would import this on first use, and so once for each student.
        self.lazy = ["numpy.testing"] if any(b"np.testing" in t for t in tests.values()) else []
        self.tools += self.lazy
        self.sandbox = Sandbox(assignment, confinement, private, self.libraries)
        self.verdicts = VerdictCache(self.sandbox.notes / "verdicts")
        self.stand_in_replies: dict[bytes, bytes] = {}
        self._testers: Testers | None = None

    def start_testers(self, ignored: list[str]) -> None:
        """Start the testers' fork server, which collects every test file but those ignored."""
        if not self._testers:
            preloaded = [*modules_of(self.libraries), *self.lazy]
            setup = Setup(self.course, str(self.sandbox.notes), preloaded, ignored)
            module = "autograder.engine.runner.tester.server"
            launcher = launch.launcher(module, pickle.dumps(setup), self.sandbox.log)
            self._testers = Testers(launcher)

    @property
    def testers(self) -> Testers:
        assert self._testers, "every test runs beside the student's code"
        return self._testers

    def with_given(self, files: Files) -> Files:
        """Add the modules that students received finished, where they have none of that name."""
        own = sources_by_module(files)
        supplied = {
            path: text
            for path, text in self.given.items()
            if path.partition("/")[0].removesuffix(".py") not in own
        }
        return supplied | files

    def program(self, files: Files, modules: list[str], budget: Budget) -> Program:
        """Return the files as a program, whose workers import those of the modules that it has."""
        own = sources_by_module(files)
        present = [name for name in modules if name.partition(".")[0] in own]
        used = libraries(files, sorted({name.partition(".")[0] for name in present}))
        return Program(self.sandbox, files, present, self.course.limits, used, budget)

    def branch(self) -> Self:
        """Return the same processes, with fork servers that one grader has to itself."""
        other = copy.copy(self)
        other.sandbox = self.sandbox.branch()
        if self._testers:
            other._testers = Testers(self._testers.launcher.branch([]))
        return other

    def let_go(self) -> None:
        """Leave a branch to the process that now has it."""
        self.sandbox.launcher.let_go()
        if self._testers:
            self._testers.launcher.let_go()

    def end_idle_tester(self) -> None:
        if self._testers:
            self._testers.close()

    def close(self) -> None:
        self.end_idle_tester()  # where there is no fork, Python would wait for it at exit
        if self._testers:
            self._testers.launcher.close()
        self.sandbox.close()


def _modules_in(assignment: Assignment) -> list[str]:
    """List the modules and packages in solutions/, but for any tests."""
    names = [
        path.stem
        for path in sorted(assignment.solutions.iterdir())
        if path.suffix == ".py" or (path.is_dir() and any(path.glob("*.py")))
    ]
    others = [name for name in names if name.isidentifier() and not NOT_A_MODULE.match(name)]
    return list(dict.fromkeys([*assignment.parts, *others]))


def _is_given(assignment: Assignment, module: str) -> bool:
    """Say whether students received a module finished, so that it is no secret."""
    if module in assignment.parts:
        return assignment.is_handed_out_whole(module)
    if not all((assignment.released / f"{part}.py").exists() for part in assignment.required_parts):
        return True
    # A release leaves out a helper that only the answers import.
    if (assignment.released / f"{module}.py").exists() or (assignment.released / module).exists():
        return True
    imported = (imports(path.read_bytes()) for path in assignment.released.glob("*.py"))
    return any(module in names for names in imported)


def _sources(assignment: Assignment, modules: list[str]) -> Files:
    return {path: text for name in modules for path, text in assignment.source_of(name).items()}
