"""A table as a spreadsheet saves it, whatever the encoding, the separator and the title rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from autograder.records.errors import UsageError

MAX_BYTES = 20_000_000
MAX_TITLE_ROWS = 50


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by line number, each as wide as the header

    def find(self, *names: str) -> int | None:
        """The column of the first of these names that the header has."""
        keys = [key(cell) for cell in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise UsageError(f"{self.path}: two columns are called {name!r}")
            if name in keys:
                return keys.index(name)
        return None

    def column(self, index: int | None) -> dict[int, str]:
        """Each line's cell. A column that is not there is blank."""
        return {line: "" if index is None else row[index] for line, row in self.rows.items()}

    def cells(self, *names: str) -> dict[int, str]:
        return self.column(self.find(*names))

    def fault(self, line: int, index: int, problem: str) -> UsageError:
        column, cell = self.header[index][:60], self.rows[line][index][:60]
        return UsageError(f"{self.path}, line {line}, column {column!r}: {cell!r} {problem}")


def key(heading: str) -> str:
    return " ".join(heading.casefold().replace("_", " ").split())


def number(cell: str) -> float | None:
    """A number of points, with a decimal point or comma. None if the cell holds anything else."""
    if grouped := re.fullmatch(r"(\d{1,3})[., \xa0\u202f](\d{3}[.,]\d+)", cell):
        cell = grouped[1] + grouped[2]
    is_number = re.fullmatch(r"\+?(\d{1,9}([.,]\d*)?|[.,]\d+)(E[+-]0\d)?", cell)
    return float(cell.replace(",", ".")) if is_number else None


def read_table(path: Path, headings: Collection[str]) -> Table:
    """The header is the row near the top with the most of these headings, or else the fullest."""
    text = _text(path)
    csv.field_size_limit(MAX_BYTES)  # a Moodle worksheet holds whole online-text submissions
    candidates = []
    for separator in ",;\t|":
        with suppress(UsageError):  # the wrong separator makes nonsense of the quotes
            for line, row in islice(_rows(path, text, separator), MAX_TITLE_ROWS):
                known = len({key(cell) for cell in row}.intersection(headings))
                rank = (known, 0 if known else sum(map(bool, row)), -line, len(row))
                candidates.append((rank, line, separator))
    if not candidates:
        raise UsageError(f"{path}: found no header row; a roster needs a column called id")
    _, start, separator = max(candidates, key=lambda candidate: candidate[0])
    (_, header), *body = _rows(path, text, separator, start)
    rows: dict[int, list[str]] = {}
    for line, row in body:
        if any(row[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: more cells than the header has; "
                f"put quotes around a cell that holds {separator!r}"
            )
        if (len(rows) + 1) * len(header) > MAX_BYTES:  # short rows are padded
            raise UsageError(f"{path}: a roster may have at most {MAX_BYTES:,} cells")
        if row != header:
            rows[line] = (row + [""] * len(header))[: len(header)]
    if rows and key(rows[max(rows)][0]) in ("total", "totals", "average"):
        rows.popitem()
    return Table(path, header, rows)


def _text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}: a roster may be at most {MAX_BYTES // 10**6} MB")
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Nearly any bytes are valid Windows-1252, and rare letters can make it look the likelier.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise UsageError(f"{path}: this is not CSV text; in a spreadsheet, save as CSV UTF-8")
    return str(text).lstrip("\ufeff")


def _rows(path: Path, text: str, separator: str, start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    text = re.sub(rf'" ++(?=[{separator}\r\n]|\Z)', '"', text)  # strict, but not about spaces
    lines = islice(io.StringIO(text, newline=None), start - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: a quotation mark is out of place") from error
