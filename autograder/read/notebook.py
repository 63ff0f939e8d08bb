"""Turns a notebook into modules, with no kernel and without parsing the student's Python."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from textwrap import dedent
from typing import Any

import msgspec

from autograder.records.errors import Refused
from autograder.records.settings import Course
from autograder.records.submission import Work

MODULE = "notebook_cells"
# What release/notebook_edition.py writes to check, plot and mark: none of it is the student's.
EDITION = re.compile(
    r"""(?mx)^(?: from[ ](?:notebook_tools|autograder\.)
    | (?:check|plots\.\w++)\((?=.*\bmy_code\b) | mark\("\w++"\)$ ).*"""
)
CELL_MAGIC = re.compile(r"\s*+%%(\w+)(.*)")
MAYBE_MAGIC = re.compile(r"(?m)(?:^|=)[ \t]*+[%!?]|\?[ \t]*+$")
# Strings, comments and brackets are matched too, since within them a line is never a magic.
TOKEN = re.compile(
    r"""(?mx)
    ^(?P<indent>[ \t]*+)
        (?P<magic> (?:[\w.]++[ \t]*+=[ \t]*+)?(?:%[A-Za-z]|!(?!=)|\?) | [\w.]++\?++[ \t]*+$ )
    | (?P<quotes>"{3}|'{3}) (?s:\\.|.)*? (?:(?P=quotes)|\Z)
    | "(?:\\.|[^"\n])*+"? | '(?:\\.|[^'\n])*+'? | \#.* | \\\n[ \t]*+.
    | (?P<open>[(\[{]) | (?P<close>[)\]}])
    """
)
DEFINITION = re.compile(r"(?m)^(?:def|class) (\w+).*+(?:\n(?:[ \t#)].*+|$))*+")
STUB = re.compile(r'(?:"""|\):|-> [\w.]++:)\s*+raise NotImplementedError[()\s]*+(?:\Z|def |@)')


class Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: Any = None


class Notebook(msgspec.Struct):
    cells: list[Cell]


def notebook_files(name: str, data: bytes, course: Course) -> Work:
    try:
        notebook = _decode(data)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise Refused(f"{name} is not a notebook that can be read ({error})") from error
    files, cells = {}, {}
    for number, cell in enumerate(notebook.cells, 1):
        # One stray key press turns an answer cell into Markdown, so its metadata counts too.
        if cell.cell_type != "code" and "'solution': True" not in str(cell.metadata):
            continue
        text = cell.source if isinstance(cell.source, str) else "".join(cell.source)
        text = text.replace("\r\n", "\n").encode(errors="replace").decode()  # lone surrogates
        if magic := CELL_MAGIC.match(text):
            text = "\n" * magic[0].count("\n") + text[magic.end() :]
            written = magic[1] == "writefile" and re.fullmatch(r"(\w+)\.py", magic[2].strip())
            if written and written[1] not in course.modules:
                files[written[0]] = text.encode()
                continue
            if not written and magic[1] not in ("time", "capture", "prun"):
                continue
        if text.lstrip("\n").startswith((" ", "\t")):
            text = dedent(text)
        cells[number] = EDITION.sub("", _without_magics(text))

    notes = _settle_copies(cells)
    # Imports run first wherever their cell has gone, and the given ones even if it was deleted.
    order = sorted(cells, key=lambda number: not _only_imports(cells[number]))
    code = "".join(f"# %% cell {n}\n{cells[n]}\n" for n in order if cells[n].strip())
    defined = set(re.findall(r"def +(\w+)", code))
    parts = {q.part for q in course.questions if q.function_name in defined}
    if not parts:
        raise Refused(f"{name} defines none of the assignment's functions")
    files[f"{MODULE}.py"] = (
        _given_imports(course.assignment.released, *course.modules) + code
    ).encode()
    files |= {f"{part}.py": f"from {MODULE} import *\n".encode() for part in sorted(parts)}
    return Work(files, notes)


def _decode(data: bytes) -> Notebook:
    try:
        return msgspec.json.decode(data, type=Notebook)  # quick, as it skips the outputs
    except (msgspec.DecodeError, UnicodeError):  # but strict, and an output may hold NaN
        return msgspec.convert(json.loads(data), Notebook)


def _without_magics(text: str) -> str:
    """Plain Python with the same line numbers. What %time runs is kept."""
    if not MAYBE_MAGIC.search(text):
        return text
    pieces, copied, position, depth = [], 0, 0, 0
    while token := TOKEN.search(text, position):
        position = token.end()
        depth = max(0, depth + bool(token["open"]) - bool(token["close"]))
        if token["magic"] and not depth:
            start = token.end("indent")
            position = end if (end := text.find("\n", start)) >= 0 else len(text)
            timed = re.match(r"([^%!?]*+)%time +(.*)", text[start:position])
            pieces += [text[copied:start], timed[1] + timed[2] if timed else "pass"]
            copied = position
    return "".join(pieces) + text[copied:]


def _settle_copies(cells: dict[int, str]) -> list[str]:
    """Blanks each definition that has a more complete copy. Of equals the last wins, as it runs."""
    copies = defaultdict(list)
    for number, text in cells.items():
        for found in DEFINITION.finditer(text):
            copies[found[1]].append((number, found))
    notes, losers = [], defaultdict(set)
    for name, places in copies.items():
        if len(places) > 1:
            stubs = [len(STUB.findall(re.sub("#.*", "", found[0]))) for _, found in places]
            fewest = min(stubs)
            for (number, found), count in zip(places, stubs, strict=True):
                if count > fewest:
                    losers[number].add(found.start())
                else:
                    chosen = number
            notes.append(f"{name} is defined {len(places)} times. Cell {chosen} was graded.")
    for number, starts in losers.items():
        cells[number] = _blank(cells[number], starts)
    return notes


def _blank(text: str, starts: set[int]) -> str:
    return DEFINITION.sub(lambda d: "\n" * d[0].count("\n") if d.start() in starts else d[0], text)


def _only_imports(text: str) -> bool:
    return not re.search(r"(?m)^(?!import |from |pass$|[\s#)]|$)", text)


@cache
def _given_imports(released: Path, *parts: str) -> str:
    paths = (released / f"{part}.py" for part in parts)
    text = "".join(path.read_text(encoding="utf-8") for path in paths if path.exists())
    return "".join(sorted(set(re.findall(r"(?m)^import .*\n", text))))
