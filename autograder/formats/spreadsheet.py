"""Writes CSV that a spreadsheet opens safely, and saves again without loss."""

import csv
import io
import re
from collections.abc import Iterable

Cell = str | float | None

# The marking page's script uses these two patterns too, so they must also be valid JavaScript.
# Where a formula could start. If the separator is ";", a spreadsheet splits a cell there too.
FORMULA = re.compile(r"""(^|[;\t\r\n])(?='*[ "]*[=+@-])""")
# Text that a spreadsheet would take for a value and write differently: 007, 1e5, 3/4, 10%, true.
VALUE = re.compile(
    r"^(?![1-9][0-9]{0,10}$|0$)(?='*(?:[$(.,]*[0-9][0-9 .,:/%)eE+-]*|[Tt]rue|TRUE|[Ff]alse|FALSE)$)"
)
# The apostrophe that guards a formula. One that opens a quoted operator, as in '-', is not one.
FORMULA_GUARD = re.compile(r"""(^|[;\t\r\n])'(?='*[ "]*[=+@-])(?![=+@-]+')""")


def as_csv(rows: Iterable[Iterable[Cell]]) -> bytes:
    """Return the rows as a file. Text that could run as a formula gets an apostrophe in front."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_as_text, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def keep_as_text(text: str) -> str:
    """Put an apostrophe before text that looks like a value, for a cell that will be read back."""
    return VALUE.sub("'", text)


def unguarded(cell: str) -> str:
    """Remove the apostrophes that `as_csv` and `keep_as_text` added."""
    if cell.startswith("'") and VALUE.match(cell[1:]):
        return cell[1:]
    return FORMULA_GUARD.sub(r"\1", cell)


def _as_text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell if cell == "-" else FORMULA.sub(r"\1'", cell)
    return f"{cell + 0:.12g}"  # adding 0 turns -0.0 into 0.0
