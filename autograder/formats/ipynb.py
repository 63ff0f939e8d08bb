"""Reads a notebook's cells. Outputs are decoded only on request, since they are most of the file.

nbformat is not used, since importing it takes seconds and it refuses notebooks that Jupyter opens.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec

from autograder.formats.text import decode

T = TypeVar("T")

MAX_CELLS = 10_000
MAX_TEXT_MB = 4
MAX_ITEMS = 500_000  # in a file that has to be parsed whole
PASTED_IMAGE = re.compile(r"data:image/[\w+.-]++;base64,([\w+/=]++)")


class Grading(msgspec.Struct, frozen=True):
    """nbgrader's metadata. Its oldest schema leaves out what is false, and has points as text."""

    grade_id: str = ""
    grade: bool = False
    solution: bool = False
    locked: bool = False
    task: bool = False
    points: float | str | None = None


class Cell(NamedTuple):
    is_code: bool
    text: str  # an image that was pasted into Markdown is named here as an attachment
    grading: Grading
    tags: list[str]
    attachments: dict[str, str]  # in base64, by name
    id: str = ""
    stored_outputs: msgspec.Raw = msgspec.Raw(b"[]")

    def outputs(self) -> "list[Output]":
        """Decode what the cell showed when it was last run."""
        stored: list[_Output] = _or_default(self.stored_outputs, list[_Output], [])
        return [
            Output("".join(one.text or one.data.text), "".join(one.data.png or one.data.jpeg))
            for one in stored
        ]


class Output(NamedTuple):
    text: str
    picture: str  # in base64, or "" if it is only text


class _Forms(msgspec.Struct):
    text: str | list[str] = msgspec.field(default="", name="text/plain")
    png: str | list[str] = msgspec.field(default="", name="image/png")
    jpeg: str | list[str] = msgspec.field(default="", name="image/jpeg")


class _Output(msgspec.Struct):
    text: str | list[str] = ""
    data: _Forms = msgspec.field(default_factory=_Forms)


class _Grading(msgspec.Struct):
    nbgrader: Grading = Grading()


class _Tags(msgspec.Struct):
    tags: list[str] = []


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: msgspec.Raw = msgspec.Raw(b"{}")
    attachments: msgspec.Raw = msgspec.Raw(b"{}")
    outputs: msgspec.Raw = msgspec.Raw(b"[]")
    id: str | int | None = None


class _Cells(msgspec.Struct):
    cells: list[_Cell]


class _Language(msgspec.Struct):
    language: str = ""
    name: str = ""


class _Languages(msgspec.Struct):
    kernelspec: _Language = msgspec.field(default_factory=_Language)
    language_info: _Language = msgspec.field(default_factory=_Language)


class _Metadata(msgspec.Struct):
    metadata: _Languages = msgspec.field(default_factory=_Languages)


def read_cells(data: bytes) -> list[Cell]:
    """Return a notebook's cells, or raise ValueError with the reason why it cannot be read."""
    found = _parse(data, _Cells).cells
    if len(found) > MAX_CELLS:
        raise ValueError(f"it has more than the limit of {MAX_CELLS:,} cells")
    cells = [_cell(cell) for cell in found]
    if sum(len(cell.text) for cell in cells) > MAX_TEXT_MB * 2**20:
        raise ValueError(f"its text is over the limit of {MAX_TEXT_MB} MB")
    return cells


def language_of(data: bytes) -> str:
    """Return the language of a notebook's kernel. Like nbgrader, assume Python if none is named."""
    metadata = _parse(data, _Metadata).metadata
    return metadata.kernelspec.language or metadata.language_info.name or "python"


def _parse(data: bytes, shape: type[T]) -> T:
    try:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(data, type=shape)
        # Python's own JSON, which Jupyter writes, may hold NaN. An editor may change the encoding.
        if sum(map(data.count, (b",", b"[", b"{"))) > MAX_ITEMS:
            raise ValueError("it is not valid JSON")
        strict = json.dumps(json.loads(decode(data)[0], parse_constant=str), ensure_ascii=False)
        return msgspec.json.decode(strict.encode(errors="replace"), type=shape)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _cell(cell: _Cell) -> Cell:
    bundles: dict[str, dict[str, str | list[str]]] = {}
    bundles = _or_default(cell.attachments, dict[str, dict[str, str | list[str]]], bundles)
    attachments = {name: "".join(text) for name in bundles for text in bundles[name].values()}

    def attach(pasted: re.Match[str]) -> str:
        name = f"pasted-{len(attachments) + 1}"
        attachments[name] = pasted[1]
        return f"attachment:{name}"

    is_code = cell.cell_type == "code"
    text = "".join(cell.source).replace("\r\n", "\n").replace("\r", "\n")
    return Cell(
        is_code,
        text if is_code else PASTED_IMAGE.sub(attach, text),
        _or_default(cell.metadata, _Grading, _Grading()).nbgrader,
        _or_default(cell.metadata, _Tags, _Tags()).tags,
        attachments,
        str(cell.id or ""),
        cell.outputs,
    )


def _or_default(raw: msgspec.Raw, shape: Any, default: T) -> T:
    """Decode an optional field. One of the wrong shape does not make the notebook unreadable."""
    with suppress(msgspec.MsgspecError, UnicodeError):
        default = msgspec.json.decode(raw, type=shape)
    return default
