"""A table as a spreadsheet saves it, whatever the encoding, the separator and the title rows."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from autograder.formats.text import decode
from autograder.model.errors import UsageError

MAX_BYTES = 20_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_TITLE_ROWS = 50
BLANK = {"", "-", "–", "—", "n/a"}


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by line number, each as wide as the header
    warnings: list[str] = field(default_factory=list)  # for the report: what had to be assumed

    def find(self, *names: str) -> int | None:
        """Return the column of the first of these names that the header has."""
        keys = [key(cell) for cell in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise UsageError(f"{self.path}: two columns are called {name!r}")
            if name in keys:
                return keys.index(name)
        return None

    def column(self, index: int | None) -> dict[int, str]:
        """Return each line's cell. A column that is not there is blank."""
        return {line: "" if index is None else row[index] for line, row in self.rows.items()}

    def cells(self, *names: str) -> dict[int, str]:
        return self.column(self.find(*names))

    def filled(self, index: int | None) -> dict[int, str]:
        """Return the column without its blank cells, which people also write as a dash or N/A."""
        cells = self.column(index)
        return {line: cell for line, cell in cells.items() if cell.lower() not in BLANK}

    def ids(self, index: int) -> dict[int, str]:
        """Return a column of ids, as text. Every row must have one."""
        ids = {}
        for line, cell in self.column(index).items():
            ids[line] = id_ = re.sub(r'^="(.*)"$', r"\1", cell)  # a spreadsheet's way to keep zeros
            if not id_ or "\n" in id_:
                raise self.fault(line, index, "is not an id, and every row needs one")
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+", id_, re.IGNORECASE):
                raise self.fault(line, index, "was rounded by a spreadsheet; format ids as text")
        return ids

    def numbers(
        self, index: int | None, problem: str, fits: Callable[[float], bool] = lambda value: True
    ) -> dict[int, float]:
        """Return the filled cells as numbers, and refuse one that is none or does not fit."""
        numbers = {}
        for line, cell in self.filled(index).items():
            if (value := number(cell)) is None or not fits(value):
                raise self.fault(line, index, problem)
            numbers[line] = value
        return numbers

    def refuse_misspelt(
        self, names: list[str], likeness: float, known: Collection[str] = ()
    ) -> None:
        """Refuse a heading that is nearly one of `names`, whose column would be ignored unseen."""
        missing = [name for name in names if name not in map(key, self.header)]
        for heading in (heading for heading in self.header if key(heading) not in known):
            if close := get_close_matches(key(heading)[:40], missing, 1, likeness):
                right = close[0].replace(" ", "_")
                raise UsageError(f"{self.path}: should the column {heading!r} be {right!r}?")

    def heading(self, index: int | None, usual: str) -> str:
        """Return the heading to write back: the usual spelling, unless the file's is translated."""
        if index is None or key(self.header[index]) == key(usual):
            return usual
        return self.header[index]

    def maximum(self, line: int, index: int) -> float | None:
        """Return a maximum mark, and refuse one such as 1,000, which could be 1 or 1000."""
        cell = self.rows[line][index]
        if cell and (number(cell) is None or re.fullmatch(r"\d[.,]000", cell)):
            raise self.fault(line, index, "is not clearly a maximum mark; write it like 1000")
        return number(cell)

    def fault(self, line: int, index: int | None, problem: str) -> UsageError:
        assert index is not None  # a column that is not there has no cell to be at fault
        column, cell = self.header[index][:60], self.rows[line][index][:60]
        return UsageError(f"{self.path}, line {line}, column {column!r}: {cell!r} {problem}")


def key(heading: str) -> str:
    """Return a heading or a name as it is compared, without case, underscores or spacing."""
    return " ".join(normalize("NFKC", heading).casefold().replace("_", " ").split())


def number(cell: str) -> float | None:
    """Read a number of points, in any decimal mark. Return None if the cell holds anything else.

    It has no sign: "+3" may mean three more. `signed_number` is for a column of changes.
    """
    cell = re.sub("[\u066b\u06d4]", ".", cell)  # the decimal marks of Arabic and Urdu
    if grouped := re.fullmatch(r"(\d{1,3})[., \xa0\u202f](\d{3}[.,]\d+)", cell):
        cell = grouped[1] + grouped[2]
    is_number = re.fullmatch(r"(\d{1,9}([.,]\d*)?|[.,]\d+)(E[+-]0\d)?", cell)
    return float(cell.replace(",", ".")) if is_number else None


def signed_number(cell: str) -> float | None:
    value = number(re.sub(r"^[-+−–]\s*", "", cell))
    return -value if value and cell[0] in "-−–" else value


def read_table(path: Path, headings: Collection[str]) -> Table:
    """Read a table, which may have no rows. `headings`, spelt by `key`, help to find its header."""
    text, warnings = _text(path)
    csv.field_size_limit(MAX_BYTES)  # a Moodle worksheet holds whole online-text submissions
    start, separator = _find_header(path, text, headings)
    body = _rows(path, text, separator, start)
    _, header = next(body)
    if len(header) > MAX_COLUMNS:
        raise UsageError(f"{path}: a table may have at most {MAX_COLUMNS:,} columns")
    rows: dict[int, list[str]] = {}
    for line, row in body:
        if any(row[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: more cells than the header has; "
                f"put quotes around a cell that holds {separator!r}"
            )
        if len(rows) == MAX_ROWS or (len(rows) + 1) * len(header) > MAX_BYTES:  # rows are padded
            raise UsageError(
                f"{path}: a table may have at most {MAX_ROWS:,} rows and {MAX_BYTES:,} cells"
            )
        if row != header:
            rows[line] = (row + [""] * len(header))[: len(header)]
    if rows and key(rows[max(rows)][0]) in ("total", "totals", "average"):
        rows.popitem()
    return Table(path, header, rows, warnings)


def _find_header(path: Path, text: str, headings: Collection[str]) -> tuple[int, str]:
    """Return the line and separator of the row with most of the headings, or else the fullest."""
    ranks = {}
    for separator in ",;\t|":
        with suppress(UsageError):  # the wrong separator makes nonsense of the quotes
            for line, row in islice(_rows(path, text, separator), MAX_TITLE_ROWS):
                known = len({key(cell) for cell in row[:MAX_COLUMNS]}.intersection(headings))
                filled = 0 if known else sum(map(bool, row))
                ranks[line, separator] = known, filled, -line, len(row)
    if not ranks:
        raise UsageError(f"{path}: found no header row; it needs a column called id")
    return max(ranks, key=ranks.__getitem__)


def _text(path: Path) -> tuple[str, list[str]]:
    """Return the file's text, and a warning if its encoding had to be assumed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}: a table may be at most {MAX_BYTES // 10**6} MB")
    text, encoding = decode(data)
    if "\0" in text:
        raise UsageError(f"{path}: this is not CSV text; in a spreadsheet, save as CSV UTF-8")
    assumed = (
        f"{path.name} is not UTF-8, so its encoding was assumed to be {encoding}. "
        "If any text looks wrong, save it as CSV UTF-8."
    )
    return text, [] if encoding.startswith("utf") else [assumed]


def _rows(path: Path, text: str, separator: str, start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not empty, each with the line on which it starts."""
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
