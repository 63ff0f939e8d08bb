"""Chooses which of a student's files a collection keeps, and writes them as a zip."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from autograder.read.entries import MB, Entry, folder_of
from autograder.read.walk import CODE, DATA, DOCUMENTS, MAX_FILE, MAX_READ, NOT_WORK, File, Listing
from autograder.records.errors import Refused
from autograder.records.wording import listed

BY_NAME_ALONE = DOCUMENTS | (NOT_WORK - DATA)


class Kept(NamedTuple):
    zip: bytes
    doubts: list[str]  # about what could hold work and did not fit


def keep(entries: list[Entry]) -> Kept:
    """All the code, then every other file that could be work or data, from the smallest up."""
    files = Listing(folder_of("", entries), unzip=False).files
    files.sort(key=lambda file: (file.entry.suffix not in CODE, file.entry.size))
    buffer, room, left_out = io.BytesIO(), MAX_READ, []
    limit = f"the limit of {MAX_READ // MB} MB"
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            entry = file.entry
            if not entry.copy or entry.suffix in BY_NAME_ALONE:
                archive.writestr(_member(file), b"")
            elif entry.suffix in NOT_WORK and entry.size > MAX_FILE:
                continue  # data that the grader would leave out too
            elif entry.size <= room:
                room -= entry.size
                archive.writestr(_member(file), entry.read(MAX_READ), zipfile.ZIP_DEFLATED)
            elif entry.suffix in CODE:
                raise Refused(f"Its code is over {limit}.")
            else:
                left_out.append(file.path)
    doubts = [f"Not collected, as it would pass {limit}: {listed(left_out)}."] if left_out else []
    return Kept(buffer.getvalue(), doubts)


def _member(file: File) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(file.path)
    info.external_attr = (0o100644 if file.entry.copy else 0o120777) << 16
    return info


def save(path: Path, data: bytes) -> None:
    """Whole or not at all, even while a partner's copy is being saved under the same name."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        Path(folder, "partly").write_bytes(data)
        Path(folder, "partly").replace(path)
