"""What the text of a submission says: where a line is, and which mechanical faults it has."""

import builtins
import re
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.runner.orders import Error
from autograder.engine.sandbox.libraries import sources_by_module
from autograder.model.flags import Place
from autograder.model.submission import CELL, REDIRECT

LONG_STRING = re.compile(rb'(?s)"""(?:.*?)"""')
AT_THE_MARGIN = re.compile(rb"(?m)^[^\s#)\]}@].*")
DEFINITION = re.compile(rb"(?:def|class) +(\w+)")
PREPARATION = re.compile(rb"(?:import|from) |([A-Za-z_]\w*) *[:=]")
FUNCTION = re.compile(r"(?m)^def +(\w+)")


class Sources:
    def __init__(self, course: Course, files: dict[str, bytes]) -> None:
        self.course, self.files = course, files

    def text(self, file: str) -> str:
        return self.files.get(file, b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def name(self, file: str, line: int) -> str:
        lines = self.text(file).split("\n")
        for back, text in enumerate(reversed(lines[:line])):
            if cell := CELL.fullmatch(text):
                return f"Notebook {cell[1]}, line {back}"
        if any(map(CELL.fullmatch, lines)):  # above the first cell, in a file that the reader made
            return "The notebook"
        return f"{file}, line {line}"

    def code(self, file: str, line: int) -> str:
        return "".join(self.text(file).split("\n")[line - 1 : line]).strip()

    def place(self, error: Error | None) -> Place | None:
        known = error and error.file in self.files and error.line > 0
        return Place(error.file, error.line) if error and known else None

    @cached_property
    def code_files(self) -> list[str]:
        return [path for path in self.files if path.endswith(".py")]

    def _file_of(self, part: str) -> str:
        other = REDIRECT.fullmatch(self.text(f"{part}.py"))
        return f"{other[1] if other else part}.py"

    def _solution(self, part: str) -> str:
        return _read(self.course.assignment.solutions / f"{part}.py")

    def faults(self, question: Question) -> list[tuple[Place, str]]:
        file, function = self._file_of(question.part), question.subject
        original = self._solution(question.part)
        modules = frozenset([*sources_by_module(self.files), *self.course.assignment.parts])
        found = _faults(self.text(file), function, original, modules)
        return [(Place(file, line), f"{self.name(file, line)}: {text}") for line, text in found]

    def is_untouched(self, question: Question) -> bool:
        from autograder.source import is_untouched

        function = question.subject
        return bool(function) and is_untouched(self.text(self._file_of(question.part)), function)

    def helpers(self, question: Question) -> set[str]:
        """The functions that the student added, and that the answer to this question calls."""
        from autograder.source import names_read, outline

        text = self.text(self._file_of(question.part))
        original = self._solution(question.part)
        if not (added := set(FUNCTION.findall(text)) - set(FUNCTION.findall(original))):
            return set()
        own = outline(text).functions
        called = set(names_read(own[question.function][-1])) if question.function in own else set()
        return called & added

    def may_hold_experiments(self, modules: list[str]) -> bool:
        """False only if each file is imports and constants, and then definitions with new names."""
        sources = sources_by_module(self.files)
        for source in (self.files[path] for module in modules for path in sources.get(module, ())):
            above: set[bytes] = set()
            defining = False
            for line in AT_THE_MARGIN.findall(LONG_STRING.sub(b"", source)):
                if found := DEFINITION.match(line):
                    defining = True
                    if found[1] in above:
                        return True
                elif line.startswith(b"if __name__"):
                    continue
                elif defining or not (found := PREPARATION.match(line)):
                    return True
                if found[1] and hasattr(builtins, found[1].decode()):
                    return True
                above.update([found[1]] if defining else re.findall(rb"\w+", line))
        return False

    def forbidden_uses(self) -> list[str]:
        if not self.course.forbidden:
            return []
        from autograder.engine.hints.faults import forbidden_uses

        return [
            f"{self.name(file, line)}: {text}"
            for file in self.code_files
            for line, text in forbidden_uses(self.text(file), self.course.forbidden)
        ]

    def newer_python(self, files: set[str]) -> str:
        """Advice, if one of these files fails only because it is written for a later Python."""
        from autograder.engine.hints.newer_python import needs_newer_python

        for file in sorted(files):
            if version := needs_newer_python(self.text(file)):
                return (
                    f"{file} uses syntax from Python {version}, which is newer than the grader's. "
                    f"Grade this student again with Python {version} or later."
                )
        return ""


@lru_cache(64)  # many students hand in the same untouched file
def _faults(source: str, function: str, original: str, modules: frozenset[str]) -> list[Any]:
    from autograder.engine.hints.faults import find_faults

    return find_faults(source, function, original, modules)


@cache
def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""
