"""Writes an nbgrader course folder, whose one notebook holds the handout and the modules.

The reader of submitted notebooks knows the shape of the check, mark and drawing cells, and skips
them.
"""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.course.solution_markers import BEGIN, END
from autograder.course.written import grade_id
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.model.wording import plural
from autograder.platforms.nbgrader import edition_code
from autograder.platforms.nbgrader.edition_code import Code
from autograder.release.answers import Answer, Solutions, module_name, part_of
from autograder.release.build import KERNEL, as_json, tagged_part
from autograder.release.folders import write_folder
from autograder.release.handout import HANDOUT, Handout, generated_passages
from autograder.release.nbgrader_marks import TOOLS
from autograder.release.public_tests import checklist
from autograder.release.staff_copy import SETTINGS, SOURCE_KEY, staff_copy

Cell = dict[str, Any]

CONFIGURE = "from autograder.release.nbgrader_steps import configure"
CONFIG = f"{CONFIGURE}\n\nconfigure(get_config())\n"
STAFF_COPY = "autograder-source"  # in the course folder, for an assignment that is not bundled
REPOSITORY_ONLY = [".*", "*.ipynb", HANDOUT, "get_update.py"]
INTRODUCTION = """\
Write each answer in place of `# YOUR CODE HERE` and `raise NotImplementedError()`. Its docstring
is its whole specification. Run the cell, then the check below it, which runs the public tests.
**Hidden tests remain**: they decide your mark, on other inputs. Save before you submit.

The notebook needs the packages in `requirements.txt`. Run this cell first."""
EARLIER = "## {title}\n\nThis homework builds on an earlier one. Paste your answers to it here."
MARK = """\
# The hidden tests of {id} go here when your work is marked.
### BEGIN HIDDEN TESTS
from autograder.release.nbgrader_marks import mark
mark({arguments})
### END HIDDEN TESTS"""


def write_course(
    files: Files, solutions: Solutions, course: Course, settings: Path, folder: Path
) -> Path:
    """Write or update the course in `folder`, and return the path of its notebook."""
    _refuse_partial_blanks(solutions, course)
    config = folder / "nbgrader_config.py"
    configured = config.exists() and CONFIGURE.encode() in config.read_bytes()
    if not configured and folder.exists() and any(folder.iterdir()):
        raise UsageError(
            f"{folder} is not empty. To use an existing course, first end its {config.name} with:"
            f"\n{CONFIG}"
        )
    name = course.homework or "assignment"  # of the nbgrader assignment, and of its one notebook
    known = {name, *(homework.name for homework in course.homeworks)}
    if others := sorted({path.parent.name for path in folder.glob(f"source/*/{TOOLS}")} - known):
        raise UsageError(
            f"{folder} also holds {others[0]}, which is no homework of this {SETTINGS} and so "
            "could no longer be graded. Name another folder"
        )
    in_cells = {*solutions.modules, *(f"{part}.md" for part in solutions.written)}
    given = {
        path: data
        for path, data in files.items()
        if path not in in_cells and not any(fnmatch(path, pattern) for pattern in REPOSITORY_ONLY)
    }
    cells = Notebook(files, solutions, course).cells()
    numbered = [cell | {"id": f"cell-{n}"} for n, cell in enumerate(cells)]
    notebook = {"cells": numbered, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5}
    given[f"{name}.ipynb"] = as_json(notebook)
    given[TOOLS] = Path(__file__).with_name(f"{TOOLS}.txt").read_bytes()

    top = {SETTINGS: settings.read_bytes()}
    if SOURCE_KEY.search(settings.read_text(encoding="utf-8-sig")):
        top = staff_copy(course.assignment, settings, STAFF_COPY)
    shutil.rmtree(folder / STAFF_COPY, ignore_errors=True)
    shutil.rmtree(folder / "source" / name / "tests", ignore_errors=True)
    write_folder(folder, top | ({} if configured else {config.name: CONFIG.encode()}))
    write_folder(folder / "source" / name, given)
    return folder / "source" / name / f"{name}.ipynb"


def _refuse_partial_blanks(solutions: Solutions, course: Course) -> None:
    for answer in (answer for answer in solutions.answers if answer.part in course.modules):
        if not all(blank.is_whole for blank in answer.blanks):
            raise UsageError(
                f"solutions/{answer.path}: {answer.function} has markers inside a statement, "
                "where nbgrader's `raise NotImplementedError()` would not be Python. "
                "For this edition, put them around the whole statement"
            )


class Notebook:
    """The cells of the edition's notebook."""

    def __init__(self, files: Files, solutions: Solutions, course: Course) -> None:
        self.files, self.solutions, self.course = files, solutions, course
        self.handout = Handout(files[HANDOUT].decode())
        self.public = checklist(course, solutions)
        self.shared = edition_code.shares_one_namespace(course, files, solutions)
        # The cells of the release's own notebooks that are tagged with a part follow that part.
        notebooks = [json.loads(data) for path, data in files.items() if path.endswith(".ipynb")]
        cells = [cell for notebook in notebooks for cell in notebook["cells"]]
        self.tagged = [cell for cell in cells if tagged_part(cell) in course.parts and self.shared]

    def cells(self) -> Iterator[Cell]:
        title = self.handout.blocks[0].partition("\n")[0]
        yield _markdown(f"{title}\n\n{INTRODUCTION}")
        tools = ["check", "my_code" if self.shared else "my_module"]
        tools += sorted(set(filter(None, map(self._given_module_called, self.tagged))))
        yield _code(f"from notebook_tools import {', '.join(tools)}", "tools", locked=True)
        for part in self.course.assignment.parts:
            if part in self.course.parts:
                yield from self._part(part)
            elif part in self.course.modules:
                yield _markdown(EARLIER.format(title=self.course.assignment.parts[part].title))
                yield from self._code_cells(self._code_of(part))
        blocks = self.handout.blocks
        yield from map(_markdown, (b for b in blocks if b.startswith("## How it is marked")))

    def _part(self, part: str) -> Iterator[Cell]:
        names = [name for name, _ in generated_passages(part, self.course, self.solutions)]
        if names and (first := self.handout.find(names[0])):
            introduction = self.handout.blocks[self.handout.parent(first) or first : first]
            yield _markdown("".join(introduction))
        if self.shared and self.course.assignment.declared:
            yield from self._question_by_question(part)
        else:
            yield from (_markdown(self.handout.passage(name)) for name in names)
            yield from self._all_code_then_tests(part)

    def _all_code_then_tests(self, part: str) -> Iterator[Cell]:
        yield from self._code_cells(self._code_of(part))
        if not self.course.assignment.declared:  # then the checks are by stub, not by question
            own = [id_ for id_, entry in self.public.items() if part_of(entry.file) == part]
            yield from map(self._check, own)
        for question in self.course.assignment.parts[part].questions:
            yield from self._written(question) if question.manual else self._tests(question)

    def _question_by_question(self, part: str) -> Iterator[Cell]:
        code = list(self._code_of(part))
        while code and not code[0].answers:
            yield _code(code.pop(0).text)
        for question in self.course.assignment.parts[part].questions:
            if question.manual:
                yield from self._written(question)
                continue
            yield _markdown(self.handout.passage(question.id))
            needed = edition_code.take_needed(code, self.solutions.answers_to(question))
            yield from self._code_cells(needed)
            yield from self._tests(question)
        yield from self._code_cells(code)
        yield from self._drawings(part)

    def _code_of(self, part: str) -> Iterator[Code]:
        if self.shared:
            return edition_code.cells_of_definitions(part, self.course, self.files, self.solutions)
        return edition_code.cells_of_files(part, self.files, self.solutions)

    def _code_cells(self, cells: Iterable[Code]) -> Iterator[Cell]:
        for code in cells:
            if code.answers:
                yield _code(code.text, f"answer-{self._name_of(code.answers[0])}", solution=True)
            else:
                yield _markdown("**Given code.** Run this as it is.")
                yield _code(code.text)

    def _name_of(self, answer: Answer) -> str:
        """Return the id of the question that starts with this answer, or else its dotted name."""
        for question in self.course.assignment.questions:
            if question.function and self.solutions.answers_to(question)[:1] == [answer]:
                return question.id
        return answer.full_name

    def _check(self, id_: str) -> Cell:
        name = module_name(self.public[id_].file)
        module = "my_code" if self.shared else f'my_module("{name}")'
        return _code(f'check("{id_}", {module})', f"check-{id_}", points=0)

    def _tests(self, question: Question) -> Iterator[Cell]:
        # Two cells, since a failing public check would take away the partial credit.
        if self.course.assignment.declared:
            yield self._check(question.id)
        arguments = ", ".join(map(json.dumps, filter(None, [question.id, self.course.homework])))
        text = MARK.format(id=question.id, arguments=arguments)
        yield _code(text, question.id, points=question.points)

    def _written(self, question: Question) -> Iterator[Cell]:
        written = self.solutions.written[question.part].questions[question.id]
        yield _markdown(
            f"{written.heading} ({plural(question.points, 'point')})\n\n{written.prompt}"
        )
        answer = _markdown(f"{BEGIN}\n{written.model_answer}\n{END}")
        role = {"solution": True, "locked": False, "points": question.points}
        yield answer | {"metadata": _metadata(question.id, role)}

    def _drawings(self, part: str) -> Iterator[Cell]:
        """Yield the part's tagged prose, and its calls of given code on the student's work."""
        parts = "|".join(self.course.assignment.parts)
        for cell in (cell for cell in self.tagged if tagged_part(cell) == part):
            text = "".join(cell["source"])
            if cell["cell_type"] == "markdown" and not text.startswith("## "):
                yield _markdown(text)
            elif self._given_module_called(cell):
                yield _code(re.sub(rf"\b({parts})\b", "my_code", text))

    def _given_module_called(self, cell: Cell) -> str:
        """Return the given module that a code cell starts with, as in `draw.curve(shapes)`."""
        name = "".join(cell["source"]).partition(".")[0]
        is_given = f"{name}.py" in self.files and name not in self.course.assignment.parts
        return name if is_given and cell["cell_type"] == "code" else ""


def _markdown(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.strip()}


def _code(text: str, name: str = "", **role: float) -> Cell:
    blank: Cell = {"execution_count": None, "outputs": []}
    metadata = _metadata(name, role) if name else {}
    return {"cell_type": "code", "metadata": metadata, "source": text} | blank


def _metadata(name: str, role: dict[str, float]) -> dict[str, Any]:
    flags = {"grade": "points" in role, "locked": "points" in role, "solution": False}
    return {"nbgrader": {"schema_version": 3, "grade_id": grade_id(name)} | flags | role}
