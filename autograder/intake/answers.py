"""Finds the written answers in Markdown files and notebooks, with their code and pictures."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

from autograder.course.written import HEADING, POINTS, UNANSWERED, WrittenPart, grade_id, sections
from autograder.formats.answers import MAX_PICTURE, Pictures, fenced
from autograder.formats.ipynb import Cell, read_cells
from autograder.intake.expected import Expected
from autograder.intake.listing import Contents, File
from autograder.intake.names import part_named
from autograder.intake.notebook import EDITION
from autograder.model.errors import Refused
from autograder.model.submission import Files, answer_path
from autograder.model.wording import clipped

MAX_OUTPUTS = 100  # of one cell
MAX_OUTPUT = 5000  # characters in one of them
ATTACHMENT = re.compile(r"""(?<=[("'])attachment:((?:[^()"'\n]|\(\d+\))++)""")
EDITION_CELL = re.compile(r"cell-\d+")  # the id of a cell that the notebook edition wrote


def find_answers(contents: Contents) -> dict[str, Files]:
    """Return the files of each answer: none if it is untouched, and no entry if it has no place."""
    copies: dict[str, list[tuple[File, str]]] = defaultdict(list)
    for part, written in contents.expected.written.items():
        for file, data in contents.texts:
            # The handout has the questions' headings too, and so has the given code.
            entry = file.entry
            given = entry.name in contents.expected.shipped or entry.stem.lower() == "readme"
            if entry.suffix != ".py" and (part_named(entry.stem, [part]) or not given):
                for id_, text in written.answers_in(data.decode()).items():
                    copies[id_].append((file, text))
        for file, notebook in contents.notebooks:
            for id_, text in _in_cells(notebook.cells, written, contents.expected).items():
                copies[id_].append((file, text))
    return {id_: _as_files(id_, found, contents) for id_, found in copies.items()}


def cell_as_markdown(cell: Cell) -> str:
    """Return a cell with what it showed. Pictures are inline, for `Pictures.gather` to take out."""
    text = cell.text.replace(UNANSWERED, "")
    if not cell.is_code:
        attachments = dict(cell.attachments)

        def inline(found: re.Match[str]) -> str:
            encoded = attachments.pop(unquote(found[1]), "")  # once, since it may be large
            return _data_uri(encoded) if encoded else found[0]

        return ATTACHMENT.sub(inline, text)
    blocks = [fenced(text, "python")]
    for output in cell.outputs()[:MAX_OUTPUTS]:
        if output.picture:
            blocks.append(f"![]({_data_uri(output.picture)})")
        else:
            blocks.append(fenced(clipped(output.text, MAX_OUTPUT), "text"))
    return "\n\n".join(filter(None, blocks))


def _in_cells(cells: list[Cell], written: WrittenPart, expected: Expected) -> dict[str, str]:
    """Read every cell from a question's heading, or its own cell, up to what was given next."""
    by_grade_id = {grade_id(id_): question for id_, question in written.questions.items()}
    passages: list[list[str]] = [[]]
    for cell in cells:
        if _is_given(cell, expected):
            passages.append([])
        if question := by_grade_id.get(cell.grading.grade_id):
            passages[-1].append(question.heading)
        has_heading = not cell.is_code and any(sections(cell.text.split("\n"), written.questions))
        if passages[-1] or has_heading:
            passages[-1].append(cell_as_markdown(cell).strip("\n"))
    return written.answers_in(*("\n\n".join(filter(None, texts)) for texts in passages))


def _is_given(cell: Cell, expected: Expected) -> bool:
    """Say whether a cell is plainly the assignment's own. In doubt, the marker is shown it."""
    text = cell.text.strip()
    if cell.grading.grade_id or text.startswith("**Given code.**"):
        return True
    if cell.is_code:
        return text.startswith("%%module") or bool(EDITION.match(text))
    assignment = expected.course.assignment
    first_line = text.partition("\n")[0]
    if not HEADING.match(first_line):
        return text in _given_texts(assignment.released)
    title = POINTS.sub("", first_line).strip("# ")
    return (
        bool(EDITION_CELL.fullmatch(cell.id))
        or first_line in _given_texts(assignment.released)
        or any(title == part.title for part in assignment.parts.values())
        or any(title == f"`{question.id}`" for question in assignment.questions)
    )


@cache
def _given_texts(released: Path) -> set[str]:
    """Collect the handout's headings, and the Markdown cells of the notebooks that come with it."""
    texts: set[str] = set()
    for path in released.glob("README.md"):
        texts.update(filter(HEADING.match, path.read_text(encoding="utf-8").splitlines()))
    for path in released.glob("*.ipynb"):
        with suppress(ValueError):
            texts.update(cell.text.strip() for cell in read_cells(path.read_bytes()))
    return texts - {"", UNANSWERED}


def _as_files(id_: str, copies: list[tuple[File, str]], contents: Contents) -> Files:
    """Make one answer of the latest upload's copies. The marker is shown all that differ."""
    copies = [(file, text) for file, text in copies if text]
    if not copies:
        return {}
    latest = min(file.age for file, _ in copies)
    pictures = Pictures(id_)
    sources: dict[str, File] = {}
    for file, text in copies:
        if file.age == latest:
            beside = partial(_picture_beside, file=file, contents=contents)
            sources.setdefault(pictures.gather(text, beside), file)
    texts = [f"From {file.path}:\n\n{text}" for text, file in sources.items()]
    answer = "\n\n".join(texts if len(texts) > 1 else sources)
    return {answer_path(id_): answer.encode()} | pictures.files


def _picture_beside(target: str, file: File, contents: Contents) -> bytes:
    """Read the submission's file at this path, or else its only file of that name."""
    path = posixpath.normpath("/".join((*file.folders, target.replace("\\", "/"))))
    namesakes = [other for other in contents.files if other.entry.name == posixpath.basename(path)]
    exact = [other for other in namesakes if other.path == path]
    found = exact[:1] or namesakes
    if len(found) == 1 and found[0].entry.size <= MAX_PICTURE:
        with suppress(Refused):
            return contents.data(found[0])
    return b""


def _data_uri(encoded: str) -> str:
    return "data:;base64," + "".join(encoded.split())
