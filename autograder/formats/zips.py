"""Writes a zip whose bytes depend on its files alone, and not on the clock or the system."""

import io
import stat
from collections.abc import Collection

from autograder.model.submission import Files


def zipped(
    files: Files, mode: int = 0o644, executable: Collection[str] = (), links: Collection[str] = ()
) -> bytes:
    from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path, data in files.items():
            member = ZipInfo(path)  # dated 1980
            member.create_system = 3  # Unix, or the modes are ignored
            kind = stat.S_IFLNK if path in links else stat.S_IFREG
            member.external_attr = (kind | (0o755 if path in executable else mode)) << 16
            archive.writestr(member, data, ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
