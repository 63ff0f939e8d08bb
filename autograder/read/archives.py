"""Opens zip and tar archives as folders, within the limits. Nothing is unpacked to its own name."""

import atexit
import io
import os
import stat
import struct
import zlib
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING

from autograder.read.entries import (
    CHUNK,
    MAX_INDEX,
    MB,
    Entry,
    copy_bytes,
    folder_of,
    member_path,
    nest,
    open_source,
)
from autograder.records.errors import Refused

if TYPE_CHECKING:
    from zipfile import ZipInfo

MAX_UNPACKED = 1024 * MB
MAX_MEMBERS = 100_000
COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
DAMAGE = (zlib.error, struct.error, EOFError, ValueError, OverflowError, RuntimeError, OSError)
TOO_DENSE = "unpacks to over 20 times its size, which is the limit."
Source = str | IO[bytes]
LFS = b"version https://git-lfs.github.com/spec/"


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or _is_tar(head) or bool(_compressor(head))


def opened(entry: Entry) -> Entry:
    """The instructor's own archive as a folder: listed once, however many students it holds."""
    if entry.scan:
        return entry
    return _Archive(entry, 8 * MAX_UNPACKED, for_class=True).folder


def unpack(entry: Entry, room: int) -> tuple[Entry, int]:
    """A student's archive as a folder, and how much of `room` it took."""
    archive = _Archive(entry, room, for_class=False)
    return archive.folder, archive.taken


class _Archive:
    def __init__(self, entry: Entry, room: int, *, for_class: bool) -> None:
        self.entry, self.room, self.for_class = entry, room, for_class
        self.scale = 8 if for_class else 1
        self.taken = entry.size
        try:
            members = self._members()
        except (*DAMAGE, MemoryError) as error:
            raise self._refusal("is a corrupt archive, or cannot be read.") from error
        self.folder = folder_of(entry.stem, nest(members))

    def _members(self) -> list[Entry]:
        source: Source = self.entry.path
        if not source:
            source, file = self._scratch(self.entry.size)
            self.entry.write_to(file, self.room)
            file.flush()
        head = self.entry.head()
        if compressor := _compressor(head):
            source, size = self._decompress(source, compressor)
            inner = Entry(self.entry.stem, copy=partial(copy_bytes, source, 0, size), size=size)
            return self._tar(source) if _is_tar(inner.head()) else [inner]
        if advice := unreadable_archive(head):
            raise self._refusal(advice)
        return self._tar(source) if _is_tar(head) else self._zip(source)

    def _scratch(self, size: int) -> tuple[Source, IO[bytes]]:
        """A temporary file. A class's has a path, by which other processes open it."""
        import tempfile

        if not self.for_class:
            file: IO[bytes] = io.BytesIO() if size < 4 * MB else tempfile.TemporaryFile()  # noqa: SIM115
            return file, file
        descriptor, path = tempfile.mkstemp(prefix="autograder-")
        file = os.fdopen(descriptor, "wb")
        atexit.register(Path(path).unlink, missing_ok=True)
        atexit.register(file.close)
        return path, file

    def _decompress(self, source: Source, compressor: str) -> tuple[Source, int]:
        import lzma

        limit = _most_from(self.entry.size)
        target, file = self._scratch(limit)
        with open_source(source) as packed:
            packed.seek(0)
            stream = import_module(compressor).open(packed)
            try:
                while chunk := stream.read(MB):
                    self.taken += file.write(chunk)
                    if file.tell() > limit:
                        raise self._refusal(TOO_DENSE)
                    if self.taken > self.room:
                        raise self._refusal("is past the limit on the size of archives.")
            except lzma.LZMAError as error:
                raise ValueError(error) from error
        file.flush()
        return target, file.tell()

    def _tar(self, source: Source) -> list[Entry]:
        import tarfile

        members = []
        with open_source(source) as file:
            file.seek(0)
            try:
                with tarfile.open(fileobj=_SmallReads(file), mode="r:", encoding="utf-8") as tar:
                    for count, info in enumerate(tar):
                        if count >= MAX_MEMBERS * self.scale:
                            raise self._too_many()
                        if len(tar.pax_headers) > 10:  # tarfile copies these into every member
                            raise ValueError("too many global headers")
                        name = member_path(info.name)
                        if info.isreg() and not info.issparse() and info.size >= 0:
                            copy = partial(copy_bytes, source, info.offset_data, info.size)
                            members.append(Entry(name, copy=copy, size=info.size))
                        elif not info.isdir():
                            members.append(Entry(name))
            except tarfile.TarError as error:
                raise ValueError(error) from error
        return members

    def _zip(self, source: Source) -> list[Entry]:
        import zipfile

        with open_source(source) as file:
            if _index_size(file) > MAX_INDEX * self.scale:
                raise self._too_many()
            try:
                try:  # Many tools write UTF-8 names without the flag that says so.
                    archive = zipfile.ZipFile(file, metadata_encoding="utf-8")
                except UnicodeDecodeError:
                    archive = zipfile.ZipFile(file)
            except zipfile.BadZipFile as error:
                raise ValueError(error) from error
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
                copy = partial(_copy_member, self.entry.name, source, info)
                members.append(Entry(name, copy=copy, size=info.file_size))
        return members

    def _too_many(self) -> Refused:
        return self._refusal("lists more files than the limit, about 100,000.")

    def _refusal(self, why: str) -> Refused:
        return Refused(f"{self.entry.name} {why}")


class _SmallReads(io.BufferedIOBase):
    """tarfile loads a member's header whole, whatever size it claims. This bounds them."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.left = file, 128 * MB

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= min(CHUNK, self.left):
            raise ValueError("a header is too long")
        self.left -= size
        return self.file.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()


def unreadable_archive(head: bytes) -> str:
    """What to tell a student whose file is a pointer or an archive of an unknown kind, or ""."""
    if head.startswith(LFS):
        return "is a Git LFS pointer, not the file itself. Commit the file without LFS."
    kinds = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
    kind = kinds.get(head[:4])
    return f"is a {kind} archive, which cannot be opened. Hand in a zip instead." if kind else ""


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def _compressor(head: bytes) -> str:
    head = b"BZh9" + head[4:] if head.startswith(b"BZh") else head  # that digit is the level
    return next((name for start, name in COMPRESSORS.items() if head.startswith(start)), "")


def _most_from(packed: int) -> int:
    return max(64 * MB, 20 * packed)


def _copy_member(name: str, source: Source, info: "ZipInfo", target: IO[bytes]) -> None:
    """Reads by position, so that a class's list of names is not loaded again for each student."""
    import zipfile

    # Python cannot bound what the other methods unpack to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused(f"{name} uses an unusual compression method. Zip it again.")
    if info.file_size > _most_from(info.compress_size):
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
                target.write(chunk)
    except (*DAMAGE, zipfile.BadZipFile) as error:
        raise Refused(f"{name} is a corrupt archive.") from error


def _index_size(file: IO[bytes]) -> int:
    """The size that a zip's end record gives its list of names, which zipfile loads whole."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16 - 128))
    tail = file.read()
    if (record := tail.rfind(b"PK\6\6")) >= 0 and tail[record + 56 : record + 60] == b"PK\6\7":
        return int.from_bytes(tail[record + 40 : record + 48], "little")
    return int.from_bytes(tail.rpartition(b"PK\5\6")[2][8:12], "little") if b"PK\5\6" in tail else 0
