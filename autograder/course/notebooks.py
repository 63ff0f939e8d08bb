"""Reads an nbgrader assignment: a folder of source notebooks, such as source/ps1."""

import math
import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from autograder.course.nbgrader_config import DEFAULTS, read_config
from autograder.formats.answers import fenced
from autograder.formats.ipynb import Cell, language_of, read_cells
from autograder.model.errors import UsageError

Config = dict[str, Any]
# An "answer" is the student's to edit. A "task" is marked by hand, and has no cell for its answer.
Role = Literal["plain", "read-only", "answer", "test", "task"]

AUTOTEST = re.compile(r"(?m)^\s*#.*AUTOTEST")


@dataclass(frozen=True)
class SourceCell:
    role: Role
    is_code: bool
    grade_id: str
    points: float
    tags: list[str]
    solved: str  # as the instructor wrote it, so never for a student's worker
    tested: str  # with no solution and no mark scheme
    released: str  # with no hidden test either
    question: str  # its id, or "" if the cell is not graded

    @property
    def is_marked_by_hand(self) -> bool:
        return bool(self.question) and self.role != "test"


@dataclass(frozen=True)
class NotebookCourse:
    """What nbgrader would autograde with."""

    notebooks: dict[str, list[SourceCell]]  # those with a graded cell, by name without .ipynb
    ungraded: list[str]  # the names of the other notebooks
    supporting: dict[str, Path]  # the other files that students receive, by relative path
    editable: list[str]  # those of them that do not replace a student's own copy
    config: Config

    @property
    def cell_seconds(self) -> float:
        """Return nbgrader's limit for a cell. A course that has none gets an hour."""
        timeout: float = self.config["Execute.timeout"]
        return timeout if timeout > 0 else 3600

    @property
    def harmless_stderr(self) -> str:
        """Return the pattern of what a test cell may write to stderr, or ""."""
        return self.config["IgnorePattern.pattern"] if self.config["IgnorePattern.enabled"] else ""

    def supporting_files(self, *, solved: bool) -> dict[str, bytes]:
        """Read the supporting files, with or without any solutions that are marked in them."""
        files = {name: path.read_bytes() for name, path in self.supporting.items()}
        for name in [] if solved else self.editable:
            if _holds_a_solution(self.supporting[name], self.config):
                text = files[name].decode(errors="surrogateescape")
                stubbed = _without_solutions(text, _code_stub(self.config), self.config)
                files[name] = stubbed.encode(errors="surrogateescape")
        return files


def read_notebook_course(folder: Path) -> NotebookCourse:
    config = read_config(folder.parent.parent)
    files = _released_files(folder, config["CourseDirectory.ignore"])
    notebooks = {
        path.stem: _read_notebook(path, config)
        for path in files
        if path.suffix == ".ipynb" and path.parent == folder
    }
    if not any(cell.points for cells in notebooks.values() for cell in cells):
        raise UsageError(
            f"no notebook in {folder} has a graded cell with more than 0 points. "
            "`source` names the folder of one assignment, such as source/ps1"
        )
    supporting = {p.relative_to(folder).as_posix(): p for p in files if p.suffix != ".ipynb"}
    excluded = config["Autograde.exclude_overwriting"].get(folder.name, [])
    editable = [
        name
        for name, path in supporting.items()
        if name in excluded or _holds_a_solution(path, config)
    ]
    graded = _with_questions(notebooks)
    ungraded = [name for name in notebooks if name not in graded]
    return NotebookCourse(graded, ungraded, supporting, editable, config)


def _released_files(folder: Path, ignored: list[str]) -> list[Path]:
    def is_ignored(path: Path) -> bool:
        names = path.relative_to(folder).parts
        return any(fnmatch(name, pattern) for name in names for pattern in ignored)

    return sorted(path for path in folder.rglob("*") if path.is_file() and not is_ignored(path))


def _holds_a_solution(path: Path, config: Config) -> bool:
    markers = [config[f"ClearSolutions.{end}_solution_delimeter"] for end in ("begin", "end")]
    return path.suffix == ".py" and all(text.encode() in path.read_bytes() for text in markers)


def _read_notebook(path: Path, config: Config) -> list[SourceCell]:
    course_folder = path.parent.parent.parent
    header, footer = (config[f"IncludeHeaderFooter.{name}"] for name in ("header", "footer"))
    cells: list[SourceCell] = []
    for piece in (course_folder / name for name in (header, path, footer) if name):
        try:
            data = piece.read_bytes()
            cells += (_source_cell(cell, path, config) for cell in read_cells(data))
            language = language_of(data)
        except (OSError, ValueError) as error:
            raise UsageError(f"{piece} cannot be used: {error}") from error
        if piece == path and not language.lower().startswith("python"):
            raise UsageError(f"{path} is written in {language}, and only Python can be graded")
    ids = Counter(cell.grade_id for cell in cells if cell.grade_id)
    if repeated := [id_ for id_, count in ids.items() if count > 1]:
        raise UsageError(f"{path} has two cells with the id {repeated[0]}")
    return cells


def _source_cell(cell: Cell, path: Path, config: Config) -> SourceCell:
    role, grading, solved = _role(cell), cell.grading, cell.text
    grade_id = "" if role == "plain" else grading.grade_id
    is_graded = grading.grade or grading.task
    points = float(grading.points or 0) if is_graded else 0.0
    if not (math.isfinite(points) and points >= 0):
        raise ValueError(f"the cell {grade_id} has {points:g} points")
    if is_graded and not grade_id:
        raise ValueError("a graded cell has no id")
    if role == "test" and AUTOTEST.search(solved):
        solved = _generated_test(path, grade_id)

    stub = _code_stub(config) if cell.is_code else config["ClearSolutions.text_stub"]
    tested = _without_solutions(solved, stub, config)
    if role == "answer" and config["ClearSolutions.begin_solution_delimeter"] not in solved:
        tested = stub  # with no markers, all of it is the solution
    tested = _without(tested, "ClearMarkScheme.{}_mark_scheme_delimeter", config)
    released = _without(tested, "ClearHiddenTests.{}_test_delimeter", config)
    question = grade_id if is_graded else ""
    return SourceCell(
        role, cell.is_code, grade_id, points, cell.tags, solved, tested, released, question
    )


def _role(cell: Cell) -> Role:
    grading = cell.grading
    if grading.solution:
        return "answer"
    if grading.task or (grading.grade and not cell.is_code):
        return "task"
    if grading.grade:
        return "test"
    return "read-only" if grading.locked else "plain"


def _code_stub(config: Config) -> str:
    stubs: dict[str, str] = (
        DEFAULTS["ClearSolutions.code_stub"] | config["ClearSolutions.code_stub"]
    )
    return stubs["python"]


def _without_solutions(text: str, stub: str, config: Config) -> str:
    return _without(text, "ClearSolutions.{}_solution_delimeter", config, stub)


def _without(text: str, setting: str, config: Config, stub: str | None = None) -> str:
    """Remove each region between the markers that this setting names, or put a stub in its place.

    As in nbgrader, a marker counts anywhere in a line.
    """
    begin, end = config[setting.format("begin")], config[setting.format("end")]
    kept: list[str] = []
    inside = False
    for line in text.split("\n"):
        if begin in line:
            if inside:
                break
            inside = True
            indent = line.removesuffix(line.lstrip())
            kept += [] if stub is None else [indent + piece for piece in stub.split("\n")]
        elif end in line:
            inside = False
        elif not inside:
            kept.append(line)
    if inside:
        raise ValueError(f"a {begin} has no {end} after it")
    return "\n".join(kept)


def _generated_test(path: Path, grade_id: str) -> str:
    """Return the code that `nbgrader generate_assignment` made from a cell's AUTOTEST comments."""
    import sqlite3

    query = """
        SELECT source_cell.source FROM source_cell
        JOIN notebook ON notebook.id = source_cell.notebook_id
        JOIN assignment ON assignment.id = notebook.assignment_id
        WHERE (assignment.name, notebook.name, source_cell.name) = (?, ?, ?)
    """
    address = f"{(path.parent.parent.parent / 'gradebook.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as gradebook:
        for (source,) in gradebook.execute(query, (path.parent.name, path.stem, grade_id)):
            return str(source)
    raise ValueError(
        f"the cell {grade_id} has AUTOTEST lines, and the course's gradebook.db lacks their tests. "
        f"Run `nbgrader generate_assignment {path.parent.name}` first"
    )


def _with_questions(notebooks: dict[str, list[SourceCell]]) -> dict[str, list[SourceCell]]:
    """Keep the notebooks with a question. An id that two share gets the notebook's name first."""
    uses = Counter(cell.question for cells in notebooks.values() for cell in cells)
    taken: set[str] = set()

    def named(cell: SourceCell, notebook: str) -> SourceCell:
        id_ = cell.grade_id if uses[cell.grade_id] == 1 else f"{notebook}-{cell.grade_id}"
        id_ = re.sub(r"[^\w-]+", "-", id_)
        if id_ in taken:
            raise UsageError(f"two graded cells would have the id {id_}. Rename one")
        taken.add(id_)
        return replace(cell, question=id_)

    return {
        name: [named(cell, name) if cell.question else cell for cell in cells]
        for name, cells in notebooks.items()
        if any(cell.question for cell in cells)
    }


def prompt_for(cells: list[SourceCell], index: int) -> str:
    """Return what a hand-marked cell asks: a task's own text, or the Markdown above an answer."""
    if cells[index].role == "task":
        return as_markdown(cells[index].released, is_code=cells[index].is_code)
    for cell in reversed(cells[:index]):
        if not cell.is_code and cell.role != "answer" and cell.released.strip():
            return cell.released.strip()
    return ""


def as_markdown(text: str, *, is_code: bool) -> str:
    return fenced(text, "python") if is_code else text.strip()
