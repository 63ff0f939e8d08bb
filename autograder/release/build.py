"""Builds, in memory, everything that a student receives."""

import json
import re
from copy import copy
from typing import Any

from autograder.course.settings import Course
from autograder.course.solution_markers import BEGIN, END, fault
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.public.questions import FILE
from autograder.release import public_tests
from autograder.release.answers import Solutions, as_text, part_of, read_solutions
from autograder.release.folders import BACKUPS, read_folder
from autograder.release.handout import HANDOUT, completed
from autograder.release.leaks import refuse_answers, refuse_copies, refuse_private_helpers
from autograder.release.stubs import stub
from autograder.release.templates import DEFAULTS, render

CHECKLIST = f"{public_tests.FOLDER}/{FILE}"  # the questions; every release has it
KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def build(
    course: Course, solutions: Solutions | None = None, held: list[str] | None = None
) -> Files:
    """`held` names parts that students already have. They stay, though the course omits them."""
    solutions = solutions or read_solutions(course.assignment)
    described = with_parts(course, course.released_parts)  # by the handout
    given = with_parts(course, [*described.parts, *(held or [])])
    _refuse_missing_markers(course, solutions)
    files = _parts_to_fill_in(given, solutions)
    generated = public_tests.files(given)

    def ship(name: str, data: bytes, origin: str) -> None:
        if name in files or name in generated:
            raise UsageError(f"{origin} and another file would both ship as {name}")
        text = data.decode(errors="replace").replace("\0", "")  # so that UTF-16 hides nothing
        refuse_copies(origin, text, solutions)
        refuse_answers(origin, text, solutions)
        files[name] = data

    own = {name.removesuffix(".j2") for name in solutions.files}
    defaults = {n: d for n, d in read_folder(DEFAULTS).items() if n.removesuffix(".j2") not in own}
    others = {name: data for name, data in solutions.files.items() if name not in files}
    for name, data in (others | defaults).items():
        origin, shipped = f"solutions/{name}", name.removesuffix(".j2")
        if _is_withheld(shipped, given):
            continue
        if name != shipped:
            data = render(origin, data, described if shipped == HANDOUT else given, solutions)
        if shipped == HANDOUT:
            data = completed(as_text(name, data), described, solutions).encode()
        if shipped.endswith(".ipynb"):
            data = _notebook(origin, data, given)
        ship(shipped, data, origin)
    for name, data in read_folder(course.assignment.data, BACKUPS).items():
        ship(f"data/{name}", data, f"data/{name}")
    # It holds the catalogue's hints. The other generated files are the grader's own code.
    refuse_answers(f"the generated {CHECKLIST}", generated[CHECKLIST].decode(), solutions)
    return dict(sorted((files | generated).items()))


def with_parts(course: Course, parts: list[str]) -> Course:
    other = copy(course)
    other.parts = [name for name in course.assignment.parts if name in parts]
    return other


def _refuse_missing_markers(course: Course, solutions: Solutions) -> None:
    for question in course.assignment.questions if course.assignment.declared else []:
        if not question.function or solutions.answers_to(question):
            continue
        for path, text in solutions.modules.items():
            found = re.search(rf"\b(def|class) {question.function_name}\b", text)
            if found and part_of(path) == question.part:
                line = text.count("\n", 0, found.start()) + 1
                problem = f"the body of {question.function} needs {BEGIN} and {END} around it"
                raise fault(f"solutions/{path}", line, problem)
        raise UsageError(
            f"solutions/questions.toml: {question.part} defines no {question.function}. Give "
            f"{question.id} a `function` to name its stub, or `uses` if it has none of its own"
        )
    if solutions.modules and not solutions.answers:
        raise UsageError(
            f"solutions/{min(solutions.modules)} would ship whole. Put the lines {BEGIN} and "
            f"{END} around the body of each function that students write"
        )


def _parts_to_fill_in(course: Course, solutions: Solutions) -> Files:
    """The files of the course's parts that have a place for an answer."""
    texts = {f"{name}.md": part.filled_with({}) for name, part in solutions.written.items()}
    # Blanked, so that a refusal gives the line in the source and not in the stub.
    outside = {
        f"solutions/{path}": _blanked(solutions.files[path].decode())
        for path in (*solutions.modules, *texts)
        if part_of(path) in course.parts
    }
    for origin, text in outside.items():
        refuse_answers(origin, text, solutions)
    refuse_private_helpers({k: v for k, v in outside.items() if k.endswith(".py")}, solutions)
    texts |= {path: stub(solutions, path) for path in {each.path for each in solutions.answers}}
    return {path: text.encode() for path, text in texts.items() if part_of(path) in course.parts}


def _blanked(text: str) -> str:
    """With empty lines in place of the answers."""
    region = f"(?s){BEGIN}.*?{END}"
    return re.sub(region, lambda found: "\n" * found[0].count("\n"), text)


def _is_withheld(name: str, course: Course) -> bool:
    later = course.assignment.parts.keys() - set(course.parts)
    tests = {f"tests/test_{part}.py" for part in later}
    return name == "questions.toml" or part_of(name) in later or name in tests


def _notebook(origin: str, data: bytes, course: Course) -> bytes:
    """The released parts' cells, with nothing that running or saving the notebook added."""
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
    tags = cell["metadata"].get("tags", [])
    return next((tag.removeprefix("part:") for tag in tags if tag.startswith("part:")), None)


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).encode() + b"\n"
