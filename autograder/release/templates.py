"""Renders a .j2 file of solutions/, or the default that stands in for a missing one."""

import re
import traceback
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta

from autograder.course.assignment import BUNDLED, Assignment
from autograder.course.questions import read_toml
from autograder.course.settings import Course
from autograder.course.solution_markers import fault
from autograder.release.answers import Solutions, part_of
from autograder.source import imports

DEFAULTS = Path(__file__).with_name("defaults")
INCLUDES = Path(__file__).with_name("includes")
IF_IMPORTED = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
}


def render(origin: str, template: bytes, course: Course, solutions: Solutions) -> bytes:
    """Render a template, and report a fault in it at its line."""
    assignment = course.assignment
    pins = dict(re.findall(r"(?m)^([\w.-]+)==([^\s;]+)", "\n".join(requirements(assignment))))
    pinned = [f"{name}=={pins[name]}" for name in _needed(solutions)]
    variables: dict[str, Any] = {
        "course": course,
        "parts": {name: assignment.parts[name] for name in course.parts},
        "homeworks": course.released_homeworks,
        "handed_in": {name: _handed_in(name, solutions) for name in course.parts},
        "pins": pins,
        "requirements": pinned + _extra(assignment),
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(INCLUDES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        tree = environment.parse(template.decode())
        for name in jinja2.meta.find_undeclared_variables(tree) - set(variables):
            if (table := assignment.data / f"{name}.toml").exists():
                variables[name] = read_toml(table, dict[str, Any])
        return environment.from_string(template.decode()).render(variables).encode()
    except Exception as error:  # a template can raise whatever its expressions do
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename in ("<template>", "<unknown>")]
        raise fault(origin, (lines and lines[-1]) or 1, str(error)) from error


def requirements(assignment: Assignment) -> list[str]:
    """Return what grading this assignment depends on, as the lines of a requirements file."""
    return _listed(BUNDLED) + _extra(assignment)


def _needed(solutions: Solutions) -> list[str]:
    """Return those of the grader's packages that students need too."""
    code = [data for name, data in solutions.files.items() if name.endswith((".py", ".py.j2"))]
    imported = {name.partition(".")[0] for data in code for name in imports(data)}
    return ["pytest", *(name for module, name in IF_IMPORTED.items() if module in imported)]


def _extra(assignment: Assignment) -> list[str]:
    """Return the assignment's own requirements, but for the packages that the grader pins."""
    names = {_package(line) for line in _listed(BUNDLED)}
    return [line for line in _listed(assignment.root) if _package(line) not in names]


def _listed(folder: Path) -> list[str]:
    path = folder / "requirements.txt"
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.exists() else []
    return [line.strip() for line in lines if line.partition("#")[0].strip()]


def _package(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def _handed_in(part: str, solutions: Solutions) -> list[str]:
    """Return a part's module or package, and its file of written answers."""
    code = {path.partition("/")[0] for path in solutions.modules if part_of(path) == part}
    names = [name if name.endswith(".py") else f"{name}/" for name in sorted(code)]
    return [*names, f"{part}.md"] if part in solutions.written else names
