"""Chooses what a worker that runs tests is given of grading/."""

from functools import cache
from pathlib import Path

from autograder.engine.runner.processes import Processes
from autograder.engine.runner.protocol import Check
from autograder.model.submission import Files
from autograder.source import as_text, definitions, imports

STAFF_ONLY = ("mistakes/", "right_forms/", "samples.toml")  # these hold answers
SETTINGS_FILES = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def suite_files(processes: Processes, chosen: list[Check], others: list[Check]) -> Files:
    """Return the files that the chosen checks need, without the other checks or any answer."""
    solutions = set(processes.solutions.values()) - {b"", *processes.given.values()}
    files = _grading_files(processes.course.assignment.grading)
    files = {path: text for path, text in files.items() if text not in solutions}
    with_others = {check.file for check in others} & files.keys()
    unneeded = with_others - {check.file for check in chosen}
    imported = {
        name.rpartition(".")[2]
        for path, text in files.items()
        if path.endswith(".py") and path not in unneeded
        for name in imports(text)
    }
    names = {_name_of(check) for check in others} - {_name_of(check) for check in chosen}
    for path in with_others:
        if path in unneeded and Path(path).stem not in imported:
            del files[path]
        elif names:
            files[path] = _without_functions(files[path], names)
    return {f"grading/{path}": text for path, text in files.items()}


def _name_of(check: Check) -> str:
    return check.test.rpartition("::")[2]


@cache
def _grading_files(grading: Path) -> Files:
    files = {}
    for path in sorted(grading.rglob("*")):
        name = path.relative_to(grading).as_posix()
        is_own = "/." not in f"/{name}" and "__pycache__" not in name
        if is_own and path.is_file() and not name.startswith(STAFF_ONLY):
            files[name] = path.read_bytes()
    if files.keys().isdisjoint(SETTINGS_FILES):  # or the student's own would be found
        outer = grading.with_name("pytest.ini")
        files["pytest.ini"] = outer.read_bytes() if outer.exists() else b"[pytest]\n"
    return files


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
