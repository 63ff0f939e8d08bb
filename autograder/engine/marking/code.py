"""What the text of a submission says: where a line is, and which mechanical faults it has."""

import builtins
import re
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from autograder import source
from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.runner.protocol import Error
from autograder.engine.sandbox.libraries import sources_by_module
from autograder.model.flags import Place
from autograder.model.submission import CELL, Files

if TYPE_CHECKING:
    from autograder.engine.hints.faults import Fault

DEFINITION = re.compile(r"(?:async +)?(?:def|class) +(\w+)")
PREPARATION = re.compile(r"(?:import|from) |([A-Za-z_]\w*) *[:=]")
HARMLESS = ("@", '""', "if __name__")


class StudentCode:
    def __init__(self, course: Course, files: Files) -> None:
        self.course, self.files = course, files

    def text(self, file: str) -> str:
        return source.as_text(self.files.get(file, b""))

    def line(self, place: Place) -> str:
        return "".join(self.text(place.file).split("\n")[place.line - 1 : place.line]).strip()

    def name(self, place: Place) -> str:
        """Name a line as the student knows it: in a notebook, by its cell."""
        lines = self.text(place.file).split("\n")
        for back, text in enumerate(reversed(lines[: place.line])):
            if cell := CELL.fullmatch(text):
                return f"Notebook {cell[1]}, line {back}"
        if any(map(CELL.fullmatch, lines)):  # above the first cell, in a file that the reader made
            return "The notebook"
        return f"{place.file}, line {place.line}"

    def place_of(self, error: Error | None) -> Place | None:
        is_known = error and error.file in self.files and error.line > 0
        return Place(error.file, error.line) if error and is_known else None

    @cached_property
    def by_module(self) -> dict[str, list[str]]:
        return sources_by_module(self.files)

    @cached_property
    def imported(self) -> list[str]:
        """The parts and whatever they import, by top-level name, whether or not it is here."""
        names = [part for part in self.course.modules if part in self.by_module]
        for name in names:
            for path in self.by_module.get(name, ()):
                found = {module.partition(".")[0] for module in source.imports(self.files[path])}
                names += sorted(found - set(names))
        return names

    @property
    def used_files(self) -> list[str]:
        return [path for name in self.imported for path in self.by_module.get(name, ())]

    def _solution(self, part: str) -> str:
        return _read(self.course.assignment.solutions / f"{part}.py")

    def faults(self, question: Question) -> list[tuple[Place, "Fault"]]:
        """Find what spoils a right idea, such as an answer under the `raise`."""
        file = f"{question.part}.py"
        modules = frozenset([*self.by_module, *self.course.assignment.parts])
        found = _faults(self.text(file), question.subject, self._solution(question.part), modules)
        return [(Place(file, fault.line), fault) for fault in found]

    def is_untouched(self, question: Question) -> bool:
        text, solution = self.text(f"{question.part}.py"), self._solution(question.part)
        return bool(question.subject) and source.is_untouched(text, question.subject, solution)

    def is_given_name(self, name: str) -> bool:
        """Say whether the solutions define a function or a method of this dotted name."""
        folder = self.course.assignment.solutions
        return any(name in _names_defined(folder, part) for part in self.course.modules)

    def answer_to(self, question: Question) -> list[str]:
        """Return the lines of the question's function, or else of its part, without layout."""
        lines = []
        for path in self.by_module.get(question.part, ()):
            text = self.text(path)
            own = [found for found in source.definitions(text) if found.name == question.subject]
            numbered = enumerate(text.split("\n"), 1)
            lines += [
                "".join(line.split())
                for number, line in numbered
                if not own or any(found.first <= number <= found.last for found in own)
            ]
        return [line for line in lines if line and not line.startswith("#")]

    def helpers(self, question: Question) -> set[str]:
        """Return the functions that the student added, and that this question's answer calls."""
        text = self.text(f"{question.part}.py")
        added = source.top_level_names(text) - source.top_level_names(self._solution(question.part))
        if not added:
            return set()
        own = source.outline(text).functions.get(question.function)
        return set(source.names_read(own[-1])) & added if own else set()

    @cached_property
    def may_hold_experiments(self) -> bool:
        """Whether any file is more than imports and constants, and then new definitions."""
        return any(_may_hold_experiments(self.files[path]) for path in self.used_files)

    def strings(self) -> set[str]:
        """Return the literal strings in the code."""
        import ast

        trees = (source.outline(self.files[path]).tree for path in self.used_files)
        constants = (
            node for tree in trees for node in ast.walk(tree) if type(node) is ast.Constant
        )
        return {node.value for node in constants if isinstance(node.value, str)}

    def forbidden_uses(self) -> list[tuple[Place, str]]:
        if not self.course.forbidden:
            return []
        from autograder.engine.hints.faults import forbidden_uses

        return [
            (Place(file, line), text)
            for file in self.used_files
            for line, text in forbidden_uses(self.text(file), self.course.forbidden)
        ]

    def newer_python(self, files: set[str]) -> tuple[str, str] | None:
        """Return a file that fails only because it is for a later Python, and that version."""
        from autograder.engine.hints.errors import needs_newer_python

        for file in sorted(files):
            if version := needs_newer_python(self.text(file)):
                return file, version
        return None


def _may_hold_experiments(text: bytes) -> bool:
    above: set[str] = set()
    is_defining = False
    for line in source.logical_lines(text):
        if line.indent or line.code.startswith(HARMLESS):
            continue
        if found := DEFINITION.match(line.code):
            is_defining = True
            if found[1] in above:
                return True
        elif is_defining or not (found := PREPARATION.match(line.code)):
            return True
        if found[1] and hasattr(builtins, found[1]):
            return True
        above.update([found[1]] if is_defining else re.findall(r"\w+", line.code))
    return False


@lru_cache(64)  # many students hand in the same untouched file
def _faults(text: str, function: str, solution: str, modules: frozenset[str]) -> list["Fault"]:
    from autograder.engine.hints.faults import faults_in

    return faults_in(text, function, solution, modules)


@cache
def _names_defined(solutions: Path, part: str) -> set[str]:
    paths = [solutions / f"{part}.py", *(solutions / part).rglob("*.py")]
    return {found.name for path in paths for found in source.definitions(_read(path))}


@cache
def _read(path: Path) -> str:
    return source.as_text(path.read_bytes()) if path.exists() else ""
