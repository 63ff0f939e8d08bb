"""Builds, in memory, everything that a student receives."""

import json
import re
import traceback
from typing import Any

import jinja2

from autograder.records.errors import UsageError
from autograder.records.paths import DATA, ROOT, SOLUTIONS
from autograder.records.questions import all_parts, read_toml
from autograder.records.settings import Course
from autograder.release.folders import BACKUPS, Files, read_folder
from autograder.release.leaks import refuse_answers, refuse_copies, refuse_private_helpers
from autograder.release.public_hints import generated_files
from autograder.release.stubs import BEGIN, END, Solution, stub

HANDOUT = "README.md"
KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def build(course: Course, solutions: dict[str, Solution]) -> Files:
    withheld = {"questions.toml", *(f"{part}.py" for part in solutions)}
    withheld |= {f"tests/test_{part}.py" for part in solutions if part not in course.parts}
    files = {}

    def ship(name: str, data: bytes, origin: str) -> None:
        if name in files:
            raise UsageError(f"{origin} and another file would both ship as {name}")
        text = data.decode(errors="replace")
        refuse_copies(origin, text, solutions)
        refuse_answers(origin, text, solutions)
        files[name] = data

    for part in course.parts:
        # Blanked first, so that a refusal gives the line in the source and not in the stub.
        origin, outside = f"solutions/{part}.py", _blanked(solutions[part].text)
        refuse_answers(origin, outside, solutions)
        refuse_private_helpers(origin, outside)
        files[f"{part}.py"] = stub(solutions[part].text).encode()
    for name, data in read_folder(SOLUTIONS, BACKUPS).items():
        origin, shipped = f"solutions/{name}", name.removesuffix(".j2")
        if shipped not in withheld:
            data = _render(origin, data, course) if name != shipped else data
            data = _notebook(origin, data, course) if shipped.endswith(".ipynb") else data
            ship(shipped, data, origin)
    for name, data in read_folder(DATA, BACKUPS).items():
        ship(f"data/{name}", data, f"data/{name}")
    fields = ("id", "part", "function", "uses", "points")
    questions = [{key: getattr(each, key) for key in fields} for each in course.questions]
    generated = {"tests/questions.json": as_json(questions)} | generated_files(course)
    for name, data in generated.items():
        ship(name, data, f"the generated {name}")
    return dict(sorted(files.items()))


def _blanked(text: str) -> str:
    region = f"(?s){BEGIN}.*?{END}"
    return re.sub(region, lambda found: "\n" * found[0].count("\n"), text)


def _render(origin: str, template: bytes, course: Course) -> bytes:
    requirements = (ROOT / "requirements.txt").read_text(encoding="utf-8-sig")
    variables = {
        "course": course,
        "parts": {name: all_parts()[name] for name in course.parts},
        "slides": read_toml(DATA / "slides.toml", dict[str, Any]),
        "pins": dict(re.findall(r"(?m)^([\w.-]+)==([^\s;]+)", requirements)),
    }
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        return environment.from_string(template.decode()).render(variables).encode()
    except Exception as error:  # a template can raise whatever its expressions do
        frames = traceback.extract_tb(error.__traceback__)
        lines = [each.lineno for each in frames if each.filename in ("<template>", "<unknown>")]
        raise UsageError(f"{origin}, line {lines[-1] if lines else 1}: {error}") from error


def _notebook(origin: str, data: bytes, course: Course) -> bytes:
    """The released parts' cells, with nothing that running or saving the notebook added."""
    try:
        notebook = json.loads(data)
        cells = [cell for cell in notebook["cells"] if part_of(cell) in (None, *course.parts)]
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{origin} is not a notebook: {error}") from error
    for cell in cells:
        cell["metadata"] = {key: tags for key, tags in cell["metadata"].items() if key == "tags"}
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return as_json(notebook | {"cells": cells, "metadata": KERNEL})


def part_of(cell: dict[str, Any]) -> str | None:
    tags = cell["metadata"].get("tags", [])
    return next((tag.removeprefix("part:") for tag in tags if tag.startswith("part:")), None)


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).encode() + b"\n"
