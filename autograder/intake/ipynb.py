"""Reads a notebook's cells. Outputs are skipped, and nothing is built until its size is known."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

import msgspec

from autograder.intake.limits import MAX_CELL_TEXT, MAX_CELLS, MB

MAX_ITEMS = 500_000  # in a file that has to be parsed whole
PASTED_IMAGE = re.compile(rb"data:image/[\w+.-]++;base64,[\w+/=]++")


class Cell(NamedTuple):
    is_code: bool
    text: str
    grade_id: str = ""  # nbgrader's
    is_answer: bool = False


class _Grading(msgspec.Struct):
    grade_id: str = ""
    solution: bool = False


class _Metadata(msgspec.Struct):
    nbgrader: _Grading = msgspec.field(default_factory=_Grading)


class _Cell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw = msgspec.Raw(b'""')
    metadata: msgspec.Raw = msgspec.Raw(b"{}")


class _File(msgspec.Struct):
    cells: list[_Cell]


def read_cells(data: bytes) -> list[Cell]:
    try:
        found = msgspec.json.decode(data, type=_File).cells
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:  # Python's own JSON, which Jupyter writes, may hold NaN
        if sum(map(data.count, (b",", b"[", b"{"))) > MAX_ITEMS:
            raise
        strict = json.dumps(json.loads(data, parse_constant=str), ensure_ascii=False)
        found = msgspec.json.decode(strict.encode(errors="replace"), type=_File).cells
    if len(found) > MAX_CELLS:
        raise ValueError(f"it has more than the limit of {MAX_CELLS:,} cells")
    cells, room = [], MAX_CELL_TEXT
    for cell in found:
        raw = bytes(cell.source)
        raw = raw if cell.cell_type == "code" else PASTED_IMAGE.sub(b"an-image", raw)
        if (room := room - len(raw)) < 0:
            raise ValueError(f"its text is over the limit of {MAX_CELL_TEXT // MB} MB")
        text = "".join(msgspec.json.decode(raw, type=str | list[str])).replace("\r\n", "\n")
        grading = _Grading()
        with suppress(msgspec.ValidationError):
            grading = msgspec.json.decode(cell.metadata, type=_Metadata).nbgrader
        cells.append(Cell(cell.cell_type == "code", text, grading.grade_id, grading.solution))
    return cells
