"""Reads the file that --marks names."""

from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.formats.table import Table, key, number, read_table, signed_number
from autograder.gradebook.marks import Marks, Row
from autograder.model.errors import UsageError
from autograder.model.results import HandMark

COLUMNS = ["id", "question", "points", "change", "comment"]


def read_marks(path: Path, course: Course, students: list[str]) -> Marks:
    table = read_table(path, COLUMNS)
    column = _columns(table)
    points, changes, comments = (table.filled(column.get(name)) for name in COLUMNS[2:])
    # A row of the template that nobody has filled in is no decision.
    table.rows = {line: table.rows[line] for line in sorted({*points, *changes, *comments})}
    questions = {question.id: question for question in course.questions}
    student_named, question_named = _name_finder(students), _name_finder(list(questions))
    marks = Marks({}, warnings=table.warnings)
    lines: dict[Row, int] = {}
    for line, cell in table.ids(column["id"]).items():
        row = id_, name = student_named(cell), question_named(table.rows[line][column["question"]])
        if not (question := questions.get(name)):
            close = get_close_matches(name[:80], questions, 1)
            guess = f"; is it {close[0]}?" if close else " of this homework"
            raise table.fault(line, column["question"], f"is not a question{guess}")
        if line in points and line in changes:
            raise table.fault(line, column["change"], "stands beside points; give only one")
        mark = HandMark(
            *row,
            _points(table, line, column["points"], question) if line in points else None,
            _change(table, line, column["change"], question) if line in changes else None,
            comments.get(line, ""),
        )
        if marks.rows.setdefault(row, mark) != mark:
            raise UsageError(
                f"{path}, lines {lines[row]} and {line}: {id_!r} has two marks for {name}"
            )
        lines[row] = line
        problem = f"is neither a student nor an answer group of {name}"
        marks.if_unknown[row] = str(table.fault(line, column["id"], problem))
    marks.rows = dict(sorted(marks.rows.items()))
    return marks


def _columns(table: Table) -> dict[str, int]:
    found = {name: i for name in COLUMNS if (i := table.find(name, f"{name}s")) is not None}
    table.refuse_misspelt([name for name in COLUMNS if name not in found], 0.8)
    if not (found.keys() >= {"id", "question"} and found.keys() & {"points", "change"}):
        raise UsageError(f"{table.path}: it needs the columns id, question, and points or change")
    return found


def _name_finder(names: list[str]) -> Callable[[str], str]:
    """Gives the name that a cell means: exactly, after a `'`, or in any case if only one fits."""
    exact = {f"'{name}": name for name in names} | {name: name for name in names}
    uses = Counter(map(key, names))
    loose = {key(name): name for name in names if uses[key(name)] == 1}
    return lambda cell: exact.get(cell) or loose.get(key(cell), cell)


def _points(table: Table, line: int, column: int, question: Question) -> float:
    cell = table.rows[line][column]
    if (points := number(cell)) is None or points > question.points:
        advice = "; a number with a sign belongs under change" if cell[0] in "+-−" else ""
        raise table.fault(line, column, f"is not a mark from 0 to {question.points:g}{advice}")
    return points


def _change(table: Table, line: int, column: int, question: Question) -> float:
    change, most = signed_number(table.rows[line][column]), question.points
    if change is None or abs(change) > most:
        raise table.fault(line, column, f"is not a change from -{most:g} to +{most:g}")
    return change
