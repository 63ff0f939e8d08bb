"""Finds the written answers, in Markdown files and in notebooks."""

from collections import defaultdict
from typing import TYPE_CHECKING

from autograder.course.written import HEADING, UNANSWERED, WrittenPart, grade_id, sections
from autograder.intake.contents import Contents
from autograder.intake.listing import File
from autograder.intake.names import part_named

if TYPE_CHECKING:
    from autograder.intake.ipynb import Cell


def find_answers(contents: Contents) -> dict[str, str]:
    """By question. An answer is "" if it was left untouched, and absent if it has no place."""
    found: dict[str, list[tuple[File, str]]] = defaultdict(list)
    for part, written in contents.expected.written.items():
        for file, data in contents.texts:
            # The handout has the questions' headings too, and so has the given code.
            entry = file.entry
            given = entry.name in contents.expected.shipped or entry.stem.lower() == "readme"
            if entry.suffix != ".py" and (part_named(entry.stem, [part]) or not given):
                for id_, text in written.answers_in(data.decode()).items():
                    found[id_].append((file, text))
        for file, notebook in contents.notebooks:
            for id_, text in _in_cells(notebook.cells, written):
                found[id_].append((file, text))
    return {id_: _as_one(copies) for id_, copies in found.items()}


def _in_cells(cells: "list[Cell]", written: WrittenPart) -> list[tuple[str, str]]:
    """A cell with the question's grade_id, or else the text from its heading to the next."""
    ids = {grade_id(id_): id_ for id_ in written.questions}
    answers = [
        (ids[cell.grade_id], cell.text.replace(UNANSWERED, "").strip())
        for cell in cells
        if not cell.is_code and cell.grade_id in ids
    ]
    answered = {id_ for id_, text in answers if text}
    for passage in _passages(cells, written):
        answers += [each for each in written.answers_in(passage).items() if each[0] not in answered]
    return answers


def _passages(cells: "list[Cell]", written: WrittenPart) -> list[str]:
    """The Markdown from each cell with a question's heading, up to code or the next section."""
    passages: list[list[str]] = []
    goes_on = False
    for cell in cells:
        if cell.is_code:
            goes_on = goes_on and not cell.text.strip()
        elif any(sections(cell.text.split("\n"), written.questions)):
            passages.append([cell.text])
            goes_on = True
        elif goes_on and not _starts_a_section(cell):
            passages[-1].append(cell.text)
        else:
            goes_on = False
    return ["\n\n".join(each) for each in passages]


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
