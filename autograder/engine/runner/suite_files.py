"""Lays grading/ over a student's files, for a worker that runs tests beside their code.

That is how Gradescope and a course's own repository have them, so a suite's imports and relative
paths work as they did there.
"""

import re
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from autograder.engine.runner.processes import Processes
from autograder.engine.runner.protocol import settings_file
from autograder.model.submission import Files
from autograder.source import as_text, definitions

STAFF_ONLY = ("mistakes/", "right_forms/", "samples.toml")  # these hold answers
ALWAYS_LOADED = ("conftest.py", "__init__.py")  # by pytest, though nothing names them


class SuiteFiles(NamedTuple):
    files: Files  # by their paths in the worker's folder
    root: str  # the folder that stands for grading/
    settings: str  # pytest's file, if there is one

    def over(self, own: Files) -> Files:
        """Return these files, with those of the student's that are not in their way."""
        modules = {_top_name(path) for path in self.files if path.endswith(".py")}
        folders = {str(folder) for path in self.files for folder in PurePosixPath(path).parents}

        def is_in_the_way(path: str) -> bool:
            name = PurePosixPath(path)
            return (
                name.name == "conftest.py"
                or path == "__init__.py"
                or (name.suffix == ".py" and _top_name(path) in modules)
                or path in folders
                or any(str(folder) in self.files for folder in name.parents)
            )

        return {path: data for path, data in own.items() if not is_in_the_way(path)} | self.files


@cache
def suite_files(processes: Processes, chosen: frozenset[str], others: frozenset[str]) -> SuiteFiles:
    """Return the files for the chosen tests, without the other tests or what only they name.

    Each test is given by its node id.
    """
    grading = processes.course.assignment.grading
    answers = set(processes.solutions.values()) - {b"", *processes.given.values()}
    whole = {
        path: data
        for path, data in _read_folder(grading).items()
        if path not in processes.solutions and data not in answers
    }
    names = {_function_of(test) for test in others} - {_function_of(test) for test in chosen}
    with_others = {_file_of(test) for test in others} & whole.keys()
    files = whole | {path: _without_functions(whole[path], names) for path in with_others}
    if others:
        loaded = {path for path in files if PurePosixPath(path).name in ALWAYS_LOADED}
        needed = _named_from(files, {_file_of(test) for test in chosen} | loaded)
        withheld = _named_from(whole, with_others) - needed
        files = {path: data for path, data in files.items() if path not in withheld}

    # A package needs its own folder, and a folder with a module's name would be taken for it.
    modules = {_top_name(path) for path in processes.solutions}
    is_apart = "__init__.py" in whole or not modules.isdisjoint(map(_top_name, whole))
    root = "grading/" if is_apart else ""
    settings = settings_file(grading)
    if settings:
        files[settings.name] = settings.read_bytes()
    files = {root + path: data for path, data in files.items()}
    return SuiteFiles(files, root, root + settings.name if settings else "")


def _top_name(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def _function_of(test: str) -> str:
    return test.rpartition("::")[2]


@cache
def _read_folder(grading: Path) -> Files:
    files = {}
    for path in sorted(grading.rglob("*")):
        name = path.relative_to(grading).as_posix()
        is_own = "/." not in f"/{name}" and "__pycache__" not in name
        if is_own and path.is_file() and not name.startswith(STAFF_ONLY):
            files[name] = path.read_bytes()
    return files


def _named_from(files: Files, first: set[str]) -> set[str]:
    """Return these files, those that their code names, and so on. Data may go by its folder."""
    found = sorted(first & files.keys())
    for naming in found:
        if not naming.endswith(".py"):
            continue
        words = set(_words(as_text(files[naming])))
        for path in sorted(files.keys() - set(found)):
            name = PurePosixPath(path)
            steps = [name.stem] if name.suffix == ".py" else [name.stem, *name.parent.parts]
            if any(words.issuperset(_words(step)) for step in steps):
                found.append(path)
    return set(found)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _without_functions(source: bytes, names: set[str]) -> bytes:
    """Blank these functions out, and keep every other line where it is."""
    lines = as_text(source).split("\n")
    for found in definitions(source):
        if found.kind == "def" and found.name.rpartition(".")[2] in names:
            first = lines[found.first - 1]
            indent = first[: len(first) - len(first.lstrip())]
            blank = [""] * (found.last - found.first)
            lines[found.first - 1 : found.last] = [f"{indent}pass", *blank]
    return "\n".join(lines).encode()
