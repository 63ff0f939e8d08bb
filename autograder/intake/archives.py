"""Opens zip and tar archives as folders, within the limits. Nothing is unpacked to its own name."""

import atexit
import io
import os
import stat
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO

from autograder.intake.entries import (
    CHUNK,
    Entry,
    Source,
    compressor,
    file_in,
    folder_of,
    is_tar,
    member_path,
    nest,
    open_source,
    why_unsupported,
)
from autograder.intake.limits import MAX_INDEX, MAX_MEMBERS, MAX_UNPACKED, MB
from autograder.model.errors import Refused

CLASS_SCALE = 8  # a whole class's archive may be this many times the limits for a student's
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error),
    *(EOFError, ValueError, OverflowError, RuntimeError, OSError, MemoryError),
)
TOO_DENSE = "unpacks to over 20 times its size, which is the limit."
TOO_MANY = f"lists more files than the limit, about {MAX_MEMBERS:,}."


class Archive:
    """An archive, listed as `folder`. That may take `room` bytes, and took `taken`."""

    def __init__(self, entry: Entry, room: int = MAX_UNPACKED, *, of_class: bool = False) -> None:
        self.entry, self.of_class = entry, of_class
        self.scale = CLASS_SCALE if of_class else 1
        self.room, self.taken = room * self.scale, entry.size
        try:
            self.folder = folder_of(entry.stem, nest(self._members()))
        except DAMAGE as error:
            raise self._refusal("is a corrupt archive, or cannot be read.") from error

    def _members(self) -> list[Entry]:
        source: Source = self.entry.path
        if not source:  # it is inside another archive
            source, file = self._scratch(self.entry.size)
            file.writelines(self.entry.stream(self.room))
            file.flush()
        head = self.entry.head()
        if module_name := compressor(head):
            source, size = self._decompress(source, module_name)
            inner = file_in(self.entry.stem, source, size)
            return self._tar(source) if is_tar(inner.head()) else [inner]
        if why := why_unsupported(head):
            raise self._refusal(why)
        return self._tar(source) if is_tar(head) else self._zip(source)

    def _scratch(self, size: int) -> tuple[Source, IO[bytes]]:
        """Open a temporary file. A class's has a path, by which other processes open it."""
        if not self.of_class:
            file: IO[bytes] = io.BytesIO() if size < 4 * MB else tempfile.TemporaryFile()  # noqa: SIM115
            return file, file
        descriptor, path = tempfile.mkstemp(prefix="autograder-")
        file = os.fdopen(descriptor, "wb")
        atexit.register(Path(path).unlink, missing_ok=True)
        atexit.register(file.close)
        return path, file

    def _decompress(self, source: Source, module_name: str) -> tuple[Source, int]:
        limit = _most_unpacked(self.entry.size)
        target, file = self._scratch(limit)
        with open_source(source) as packed:
            packed.seek(0)
            for chunk in _decompressed(packed, module_name):
                self.taken += file.write(chunk)
                if file.tell() > limit:
                    raise self._refusal(TOO_DENSE)
                if self.taken > self.room:
                    raise self._refusal("is past the limit on the size of archives.")
        file.flush()
        return target, file.tell()

    def _tar(self, source: Source) -> list[Entry]:
        members = []
        with open_source(source) as file:
            file.seek(0)
            headers = _Bounded(file, CHUNK, self._refusal(TOO_MANY))
            with tarfile.open(fileobj=headers, mode="r:", encoding="utf-8") as tar:
                for count, info in enumerate(tar):
                    if count >= MAX_MEMBERS * self.scale:
                        raise self._refusal(TOO_MANY)
                    if len(tar.pax_headers) > 10:  # tarfile copies these into every member
                        raise ValueError("too many global headers")
                    name = member_path(info.name)
                    if info.isreg() and not info.issparse() and info.size >= 0:
                        members.append(file_in(name, source, info.size, info.offset_data))
                    elif not info.isdir():
                        members.append(Entry(name))
        return members

    def _zip(self, source: Source) -> list[Entry]:
        with open_source(source) as file:
            index = _Bounded(file, MAX_INDEX * self.scale, self._refusal(TOO_MANY))
            try:  # Many tools write UTF-8 names without the flag that says so.
                archive = zipfile.ZipFile(index, metadata_encoding="utf-8")
            except UnicodeDecodeError:
                archive = zipfile.ZipFile(index)
        members = []
        for info in archive.infolist():
            name = member_path(info.filename)
            if info.flag_bits & 1:
                raise self._refusal("is encrypted. Zip it again without a password.")
            if not 0 <= info.header_offset < self.entry.size:
                raise ValueError(name)
            if stat.S_ISLNK(info.external_attr >> 16):
                members.append(Entry(name))
            else:
                chunks = partial(_unzip, self.entry.name, source, info)
                members.append(Entry(name, chunks=chunks, size=info.file_size))
        return members

    def _refusal(self, why: str) -> Refused:
        return Refused(f"{self.entry.name} {why}")


class _Bounded(io.BufferedIOBase):
    """A file that refuses huge reads, since zipfile and tarfile load a header of any size."""

    def __init__(self, file: IO[bytes], most_at_once: int, refusal: Refused) -> None:
        self.file, self.most_at_once, self.refusal = file, most_at_once, refusal
        self.left = 128 * MB + most_at_once

    def read(self, size: int | None = -1) -> bytes:
        most = min(self.most_at_once, self.left)
        data = self.file.read(size if size is not None and 0 <= size <= most else most + 1)
        if len(data) > most:
            raise self.refusal
        self.left -= len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()


def _decompressed(packed: IO[bytes], module_name: str) -> Iterator[bytes]:
    module = import_module(module_name)  # only now, since Python may be built without lzma or bz2
    stream = module.open(packed)
    try:
        while chunk := stream.read(MB):
            yield chunk
    except getattr(module, "LZMAError", OSError) as error:  # lzma has an error of its own
        raise ValueError(error) from error


def _most_unpacked(packed: int) -> int:
    return max(64 * MB, 20 * packed)


def _unzip(name: str, source: Source, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Read a member by its position, so that a class's index is not loaded for each student."""
    # Python cannot bound what the other methods unpack to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused(f"{name} uses an unusual compression method. Zip it again.")
    if info.file_size > _most_unpacked(info.compress_size):
        raise Refused(f"{name} {TOO_DENSE}")
    try:
        with open_source(source) as file:
            file.seek(info.header_offset)
            signature, name_size, extra_size = struct.unpack("<4s22xHH", file.read(30))
            if signature != b"PK\3\4":
                raise ValueError(signature)
            file.seek(name_size + extra_size, os.SEEK_CUR)
            member = zipfile.ZipExtFile(file, "r", info)  # which checks the size and the CRC
            while chunk := member.read(CHUNK):
                yield chunk
    except DAMAGE as error:
        raise Refused(f"{name} is a corrupt archive.") from error
