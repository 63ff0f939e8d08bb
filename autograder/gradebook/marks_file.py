"""Reads the files that --marks names."""

from collections import Counter
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.formats.spreadsheet import unguarded
from autograder.formats.table import Table, key, number, read_table, signed_number
from autograder.gradebook.marks import Marks, RowKey
from autograder.model.errors import UsageError
from autograder.model.results import HandMark
from autograder.model.wording import clipped, points

COLUMNS = list(HandMark.__struct_fields__)
MAX_DISAGREEMENTS = 50  # that one refusal lists


class Row(NamedTuple):
    mark: HandMark
    place: str  # the file and the line
    if_unknown: str  # the error to give if the id turns out to name nobody


def read_marks(paths: list[Path], course: Course, students: list[str]) -> Marks:
    """Join the markers' files into one set of marks. Refuse rows that disagree, and list them."""
    rows: dict[RowKey, Row] = {}
    warnings, disagreements = [], []
    for path in paths:
        table = read_table(path, COLUMNS)
        warnings += table.warnings
        for row in _rows(table, course, students):
            row_key = row.mark.id, row.mark.question
            first = rows.setdefault(row_key, row)
            if not _agree(first.mark, row.mark):
                disagreements.append(_disagreement(first, row))
            elif row.mark.comment:
                rows[row_key] = row
    if disagreements:
        lines = disagreements[:MAX_DISAGREEMENTS]
        if len(disagreements) > MAX_DISAGREEMENTS:
            lines.append(f"and {len(disagreements) - MAX_DISAGREEMENTS} more")
        advice = "the hand marks disagree. Correct or delete one row of each pair:"
        raise UsageError("\n  ".join([advice, *lines]))
    return Marks(
        rows={row_key: rows[row_key].mark for row_key in sorted(rows)},
        if_unknown={row_key: row.if_unknown for row_key, row in rows.items()},
        warnings=warnings,
    )


def _agree(first: HandMark, second: HandMark) -> bool:
    """Say whether two rows are the same, but for a comment that only one of them has."""
    if first.comment and second.comment:
        return first == second
    return replace(first, comment="") == replace(second, comment="")


def _disagreement(first: Row, second: Row) -> str:
    versions = [f"{_describe(row.mark)} ({row.place})" for row in (first, second)]
    return f"{first.mark.id!r} has two marks for {first.mark.question}: {' and '.join(versions)}"


def _describe(mark: HandMark) -> str:
    value = points(mark.points) if mark.change is None else f"{mark.change:+g}"
    comment = repr(clipped(mark.comment, 40)) if mark.comment else ""
    return f"{value} {comment}".strip()


def _rows(table: Table, course: Course, students: list[str]) -> Iterator[Row]:
    """Yield the rows that hold a decision. A template's row that nobody has filled in has none."""
    column = _columns(table)
    scores, changes, comments = (table.filled(column.get(name)) for name in COLUMNS[2:])
    table.rows = {line: table.rows[line] for line in sorted({*scores, *changes, *comments})}
    questions = {question.id: question for question in course.questions}
    student_named = _name_finder(students)
    question_named = _name_finder(list(questions))
    for line, id_cell in table.ids(column["id"]).items():
        name = question_named(table.rows[line][column["question"]])
        if not (question := questions.get(name)):
            close = get_close_matches(name[:80], questions, 1)
            guess = f"; is it {close[0]}?" if close else " of this homework"
            raise table.fault(line, column["question"], f"is not a question{guess}")
        if line in scores and line in changes:
            raise table.fault(line, column["change"], "stands beside points; give only one")
        mark = HandMark(
            id=student_named(id_cell),
            question=name,
            points=_points(table, line, column["points"], question) if line in scores else None,
            change=_change(table, line, column["change"], question) if line in changes else None,
            comment=unguarded(comments.get(line, "")),
        )
        problem = f"is neither a student nor an answer group of {name}"
        if_unknown = str(table.fault(line, column["id"], problem))
        yield Row(mark, f"{table.path}, line {line}", if_unknown)


def _columns(table: Table) -> dict[str, int]:
    found = {name: i for name in COLUMNS if (i := table.find(name, f"{name}s")) is not None}
    table.refuse_misspelt([name for name in COLUMNS if name not in found], 0.8)
    if not (found.keys() >= {"id", "question"} and found.keys() & {"points", "change"}):
        raise UsageError(f"{table.path}: it needs the columns id, question, and points or change")
    return found


def _name_finder(names: list[str]) -> Callable[[str], str]:
    """Return a function that gives the name that a cell means.

    The cell may have an apostrophe in front, and may be in another case if only one name fits.
    """
    exact = {f"'{name}": name for name in names} | {name: name for name in names}
    uses = Counter(map(key, names))
    loose = {key(name): name for name in names if uses[key(name)] == 1}

    def find(cell: str) -> str:
        return exact.get(cell) or loose.get(key(cell)) or unguarded(cell)

    return find


def _points(table: Table, line: int, column: int, question: Question) -> float:
    cell = table.rows[line][column]
    value = number(cell)
    if value is None or value > question.points:
        advice = "; a number with a sign belongs under change" if cell[0] in "+-−" else ""
        raise table.fault(line, column, f"is not a mark from 0 to {question.points:g}{advice}")
    return value


def _change(table: Table, line: int, column: int, question: Question) -> float:
    change, most = signed_number(table.rows[line][column]), question.points
    if change is None or abs(change) > most:
        raise table.fault(line, column, f"is not a change from -{most:g} to +{most:g}")
    return change
