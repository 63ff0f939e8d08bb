"""Builds, in memory, everything that a student receives."""

import json
from collections.abc import Iterator
from copy import copy
from typing import Any

from autograder.course.settings import Course
from autograder.course.solution_markers import BEGIN, END, fault
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.release import leaks, public_tests
from autograder.release.answers import (
    Solutions,
    decoded,
    part_of,
    read_solutions,
    without_answers,
)
from autograder.release.folders import BACKUPS, read_folder
from autograder.release.handout import HANDOUT, completed
from autograder.release.stubs import stub
from autograder.release.templates import DEFAULTS, render
from autograder.source import definitions

DEFAULT = "a default file"
KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def build(
    course: Course,
    solutions: Solutions | None = None,
    held: list[str] | None = None,
    notes: list[str] | None = None,
) -> Files:
    """Return the students' files, by path. What the staff should know is added to `notes`.

    `held` names parts that students already have. They stay, though the course omits them.
    """
    solutions = solutions or read_solutions(course.assignment)
    described = _with_parts(course, course.released_parts)  # by the handout
    given = _with_parts(course, [*described.parts, *(held or [])])
    _refuse_missing_markers(course, solutions)
    parts = _parts_to_fill_in(given, solutions)

    others: Files = {}
    origins: dict[str, str] = {}
    for name, data, origin in _other_files(given, described, solutions, parts):
        if name in parts or name in others:
            raise UsageError(f"{origin} and another file would both ship as {name}")
        others[name] = data
        origins[name] = origin
    always = {name: data for name, data in others.items() if _always_ships(name, solutions)}
    rest = {name: data for name, data in others.items() if name not in always}
    for name in leaks.named_only_by_answers(rest, parts | always, solutions):
        del others[name]
        if notes is not None:
            notes.append(
                f"{origins[name]} is not released, since only an answer names it. "
                "To release it, name it in the handout."
            )
    for name, data in others.items():
        if origins[name] == DEFAULT:  # it was written before any answer was
            continue
        text = data.decode(errors="replace").replace("\0", "")  # so that UTF-16 hides nothing
        leaks.refuse_copies(origins[name], text, solutions)
        leaks.refuse_answers(origins[name], text, solutions)

    generated = public_tests.generated_files(given, solutions, parts | others)
    for name in generated.keys() & others:
        raise UsageError(f"{origins[name]} and a generated file would both ship as {name}")
    hints = generated[public_tests.QUESTIONS].decode()
    leaks.refuse_answers(f"the hints in {public_tests.QUESTIONS}", hints, solutions)
    return dict(sorted((parts | others | generated).items()))


def _other_files(
    given: Course, described: Course, solutions: Solutions, parts: Files
) -> Iterator[tuple[str, bytes, str]]:
    """Yield the name, the content and the origin of each file that has no answer to fill in."""
    own = {name.removesuffix(".j2") for name in solutions.files}
    sources = {name: data for name, data in solutions.files.items() if name not in parts}
    sources |= {n: d for n, d in read_folder(DEFAULTS).items() if n.removesuffix(".j2") not in own}
    for source, data in sources.items():
        origin = f"solutions/{source}" if source in solutions.files else DEFAULT
        name = source.removesuffix(".j2")
        if _is_withheld(name, given):
            continue
        if name != source:
            data = render(origin, data, described if name == HANDOUT else given, solutions)
        if name == HANDOUT:
            origin = f"solutions/{source}"  # it gains the docstrings, so it is never a mere default
            data = completed(decoded(source, data), described, solutions).encode()
        if name.endswith(".ipynb"):
            data = _notebook(origin, data, given)
        yield name, data, origin
    for name, data in read_folder(given.assignment.data, BACKUPS).items():
        yield f"data/{name}", data, f"data/{name}"


def _always_ships(name: str, solutions: Solutions) -> bool:
    """Say whether a file is the release's own, though a model answer may mention it."""
    has_default = (DEFAULTS / name).exists() or (DEFAULTS / f"{name}.j2").exists()
    return has_default or name in solutions.modules or name.startswith("tests/test_")


def _with_parts(course: Course, parts: list[str]) -> Course:
    other = copy(course)
    other.parts = [name for name in course.assignment.parts if name in parts]
    return other


def _refuse_missing_markers(course: Course, solutions: Solutions) -> None:
    for question in course.assignment.questions if course.assignment.declared else []:
        if not question.function or solutions.answers_to(question):
            continue
        for path in (path for path in solutions.modules if part_of(path) == question.part):
            for definition in definitions(solutions.modules[path]):
                if definition.name.rpartition(".")[2] == question.function_name:
                    problem = f"the answer to {question.id} needs {BEGIN} and {END} around it"
                    raise fault(f"solutions/{path}", definition.first, problem)
        raise UsageError(
            f"solutions/questions.toml: {question.part} defines no {question.function} that has "
            f"markers. Add them, or give {question.id} a `function` to name its stub, or `uses` "
            "if it has none of its own"
        )
    if solutions.modules and not solutions.answers:
        raise UsageError(
            f"solutions/{min(solutions.modules)} would ship whole. Put the lines {BEGIN} and "
            f"{END} around what students write"
        )


def _parts_to_fill_in(course: Course, solutions: Solutions) -> Files:
    """Return the files of the course's parts that have a place for an answer."""
    texts = {f"{name}.md": part.filled_with({}) for name, part in solutions.written.items()}
    # These are checked, and not the stubs, so that a refusal gives the line in the source.
    outside = {
        f"solutions/{path}": without_answers(solutions.files[path].decode())
        for path in (*solutions.modules, *texts)
        if part_of(path) in course.parts
    }
    for origin, text in outside.items():
        leaks.refuse_answers(origin, text, solutions)
    modules = {origin: text for origin, text in outside.items() if origin.endswith(".py")}
    leaks.refuse_private_helpers(modules, solutions)
    texts |= {path: stub(solutions, path) for path in {answer.path for answer in solutions.answers}}
    return {path: text.encode() for path, text in texts.items() if part_of(path) in course.parts}


def _is_withheld(name: str, course: Course) -> bool:
    later = course.assignment.parts.keys() - set(course.parts)
    tests = {f"tests/test_{part}.py" for part in later}
    return name == "questions.toml" or part_of(name) in later or name in tests


def _notebook(origin: str, data: bytes, course: Course) -> bytes:
    """Keep the released parts' cells, with nothing that running or saving the notebook added."""
    try:
        notebook = json.loads(data)
        cells = [cell for cell in notebook["cells"] if tagged_part(cell) in (None, *course.parts)]
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{origin} is not a notebook: {error}") from error
    for cell in cells:
        cell["metadata"] = {key: tags for key, tags in cell["metadata"].items() if key == "tags"}
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return as_json(notebook | {"cells": cells, "metadata": KERNEL})


def tagged_part(cell: dict[str, Any]) -> str | None:
    """Return the part that a notebook's cell belongs to, by its tag `part:<name>`."""
    tags = cell["metadata"].get("tags", [])
    return next((tag.removeprefix("part:") for tag in tags if tag.startswith("part:")), None)


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).encode() + b"\n"
