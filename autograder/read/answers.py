"""Finds the written answers, in Markdown files and in notebooks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from autograder.read.contents import Contents
from autograder.read.expected import Expected
from autograder.read.names import part_named
from autograder.read.walk import File
from autograder.records.written import HEADING, UNANSWERED, WrittenPart, grade_id, sections

if TYPE_CHECKING:
    from autograder.read.notebook import Cell


def find_answers(contents: Contents, expected: Expected) -> dict[str, str]:
    """By question. An answer is "" if it was left untouched, and absent if it has no place."""
    found: dict[str, list[tuple[File, str]]] = defaultdict(list)
    for part, written in expected.written.items():
        for file, data in contents.texts:
            # The handout has the questions' headings too, and so has the given code.
            given = file.entry.name in expected.shipped or file.entry.stem.lower() == "readme"
            own = part_named(file.entry.stem, [part])
            if file.entry.suffix != ".py" and (own or not given):
                for id_, text in written.answers_in(data.decode()).items():
                    found[id_].append((file, text))
        for file, notebook in contents.notebooks:
            for id_, text in _in_cells(notebook.cells, written):
                found[id_].append((file, text))
    return {id_: _as_one(copies) for id_, copies in found.items()}


def _in_cells(cells: "list[Cell]", written: WrittenPart) -> Iterator[tuple[str, str]]:
    """A cell with the question's grade_id, or else the text from its heading to the next."""
    ids = {grade_id(id_): id_ for id_ in written.questions}
    answered = set()
    for cell in cells:
        if not cell.is_code and (id_ := ids.get(cell.grade_id)):
            text = cell.text.replace(UNANSWERED, "").strip()
            answered |= {id_} if text else set()
            yield id_, text
    runs: list[list[str]] = []
    is_open = False
    for cell in cells:
        if cell.is_code:
            is_open = is_open and not cell.text.strip()
        elif any(sections(cell.text.split("\n"), written.questions)):
            runs.append([cell.text])
            is_open = True
        elif is_open and not _starts_a_section(cell):
            runs[-1].append(cell.text)
        else:
            is_open = False
    for run in runs:
        for id_, text in written.answers_in("\n\n".join(run)).items():
            if id_ not in answered:
                yield id_, text


def _starts_a_section(cell: "Cell") -> bool:
    """A student's answer may have small headings of its own."""
    first = cell.text.lstrip("\n").partition("\n")[0]
    big = first.lstrip().startswith(("# ", "## "))
    return bool(cell.grade_id or (HEADING.match(first) and (big or "`" in first)))


def _as_one(copies: list[tuple[File, str]]) -> str:
    """Of the latest upload's copies, the marker is shown all that differ."""
    copies = [(file, text) for file, text in copies if text]
    latest = min((file.age for file, _ in copies), default=0)
    texts = {text: file for file, text in reversed(copies) if file.age == latest}
    if len(texts) < 2:
        return next(iter(texts), "")
    return "\n\n".join(f"From {file.path}:\n\n{text}" for text, file in reversed(texts.items()))
