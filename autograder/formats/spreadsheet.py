"""Rows as a CSV file that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable

from autograder.model.wording import points

Cell = str | float | None
# What a spreadsheet would run. Where the separator is ";", it would split a cell there too.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+@-])")


def as_csv(rows: Iterable[Iterable[Cell]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_as_text, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _as_text(cell: Cell) -> str:
    if not isinstance(cell, str):
        return points(cell)
    return cell if cell == "-" else FORMULA.sub(r"\1'", cell)
