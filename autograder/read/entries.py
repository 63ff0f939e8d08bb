"""One lazy view of files and folders, whether they are on disk, in a zip or in a commit."""

import io
import os
import re
import stat
import threading
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import IO, NamedTuple

from autograder.records.errors import Refused

MB = 2**20
MAX_INDEX = 16 * MB  # a zip's own list of names: about 100,000 files
MAX_INNER_ZIP = 1024 * MB

CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ENVIRONMENT = {"bin", "dlls", "etc", "include", "lib", "lib64", "library", "scripts", "share"}


class Entry(NamedTuple):
    """A folder can be listed and a file copied. Anything else, such as a link, has only a name."""

    name: str
    scan: "Callable[[], list[Entry]] | None" = None
    copy: Callable[[IO[bytes]], object] | None = None
    size: int = 0
    path: str = ""  # where it is on disk, if it is
    upload: int = 0  # the platform's serial number: a higher one was handed in later

    @property
    def suffix(self) -> str:
        return "" if self.scan else split_name(self.name)[1]

    @property
    def stem(self) -> str:
        return self.name if self.scan else split_name(self.name)[0]

    @property
    def is_container(self) -> bool:
        return bool(self.scan or (self.copy and self.suffix == ".zip"))

    def read(self, limit: int) -> bytes:
        buffer = io.BytesIO()
        self.write_to(buffer, limit)
        return buffer.getvalue()

    def write_to(self, target: IO[bytes], limit: int) -> None:
        if not self.copy:
            raise Refused(f"{self.name} is not an ordinary file.")
        if self.size > limit:
            raise Refused(f"{self.name} is larger than the limit of {limit / MB:g} MB.")
        self.copy(target)

    def children(self) -> "list[Entry]":
        """What a folder or zip holds, in order, without hidden files and Python environments."""
        entries = sorted(self.scan() if self.scan else _unzip(self), key=lambda each: each.name)
        skipped = CLUTTER
        if any(each.name in ENVIRONMENT_MARKS for each in entries):
            skipped = CLUTTER | ENVIRONMENT | ENVIRONMENT_MARKS
        return [
            each
            for each in entries
            if each.name == ".." or (each.name[0] != "." and each.name.lower() not in skipped)
        ]

    def peek(self) -> "list[Entry]":
        """A folder's children, or none if this is not a folder that can be read."""
        try:
            return self.children() if self.scan else []
        except Refused:
            return []


def split_name(name: str) -> tuple[str, str]:
    """The stem and the lower-case suffix. Editors and browsers save `a.py` as `a.py.txt`."""
    stem, dot, suffix = name.rpartition(".")
    if not stem:
        return name, ""
    if stem.lower().endswith((".py", ".ipynb", ".tar")) and suffix.lower() in ("txt", "py", "gz"):
        stem, dot, suffix = stem.rpartition(".")
    return stem, dot + suffix.lower()


def folder_of(name: str, entries: list[Entry]) -> Entry:
    return Entry(name, scan=lambda: entries)


def on_disk(name: str, path: str, status: os.stat_result) -> Entry:
    name = _as_text(name)
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, scan=partial(_scan, path), path=path)
    if stat.S_ISREG(status.st_mode):
        size = status.st_size
        return Entry(name, copy=partial(_copy_file, path, size), size=size, path=path)
    return Entry(name)


def nest(members: Iterable[Entry]) -> list[Entry]:
    """The top level of an archive whose members are named by their whole paths."""
    files, folders = {}, defaultdict(list)
    for member in members:
        top, slash, rest = member.name.partition("/")
        if slash:
            folders[top].append(member._replace(name=rest))
        elif top:
            files[top] = member
    return [*files.values(), *(Entry(top, partial(nest, rest)) for top, rest in folders.items())]


def member_path(name: str) -> str:
    """An archive's name for a member, with `..` standing for any start outside the archive."""
    steps = re.sub(r"^([A-Za-z]:)?/", "../", _as_text(name.replace("\\", "/"))).split("/")
    kept = "/".join(step for step in steps if step not in ("", "."))
    return kept + "/" if kept and not steps[-1] else kept


def _as_text(name: str) -> str:
    """Spells out undecodable bytes, and joins the accents that macOS stores apart."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _scan(path: str) -> list[Entry]:
    try:
        with os.scandir(path) as found:
            return [on_disk(e.name, e.path, e.stat(follow_symlinks=False)) for e in found]
    except OSError as error:
        raise Refused(f"A folder cannot be read: {error.strerror}.") from error


def _copy_file(path: str, size: int, target: IO[bytes]) -> None:
    try:
        with open(path, "rb", buffering=0) as file:
            target.write(file.read(size))
    except OSError as error:
        raise Refused(f"A file cannot be read: {error.strerror}.") from error


def _unzip(entry: Entry, max_index: int = MAX_INDEX) -> list[Entry]:
    import tempfile
    import zipfile

    damage = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError)
    lock = threading.Lock()

    def copy(info: zipfile.ZipInfo, target: IO[bytes]) -> None:
        # Python cannot bound what the other methods unpack to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refused(f"{entry.name} uses an unusual compression method. Zip it again.")
        if info.file_size > max(64 * MB, 20 * info.compress_size):
            raise Refused(f"{entry.name} unpacks to over 20 times its size, which is the limit.")
        try:
            with lock, archive.open(info) as member:
                while chunk := member.read(MB):
                    target.write(chunk)
        except damage as error:
            raise Refused(f"{entry.name} is a corrupt zip.") from error

    file: IO[bytes]
    if not entry.path:
        file = io.BytesIO() if entry.size < 16 * MB else tempfile.TemporaryFile()  # noqa: SIM115
        entry.write_to(file, MAX_INNER_ZIP)
    try:
        if entry.path:
            with open(entry.path, "rb") as file:
                index = _index_size(file)
        else:
            index = _index_size(file)
        if index > max_index:
            raise Refused(f"{entry.name} lists more files than the limit, about 100,000.")
        try:  # Many tools write UTF-8 names without the flag that says so.
            archive = zipfile.ZipFile(entry.path or file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(entry.path or file)
    except (*damage, OSError) as error:
        raise Refused(f"{entry.name} is a corrupt zip, or cannot be read.") from error
    members = []
    for info in archive.infolist():
        name = member_path(info.filename)
        if info.flag_bits & 1:
            raise Refused(f"{entry.name} is encrypted. Zip it again without a password.")
        if not 0 <= info.header_offset < entry.size:
            raise Refused(f"{entry.name} is a corrupt zip.")
        if stat.S_ISLNK(info.external_attr >> 16):
            members.append(Entry(name))
        else:
            members.append(Entry(name, copy=partial(copy, info), size=info.file_size))
    archive.filelist, archive.NameToInfo = [], {}  # so that what is passed over is freed
    return nest(members)


def _index_size(file: IO[bytes]) -> int:
    """The size that a zip's end record gives its list of names, which zipfile loads whole."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16 - 128))
    tail = file.read()
    if (record := tail.rfind(b"PK\6\6")) >= 0 and tail[record + 56 : record + 60] == b"PK\6\7":
        return int.from_bytes(tail[record + 40 : record + 48], "little")
    return int.from_bytes(tail.rpartition(b"PK\5\6")[2][8:12], "little") if b"PK\5\6" in tail else 0


def opened(entry: Entry) -> Entry:
    """The instructor's own zip as a folder: listed once, however many students it holds."""
    return folder_of(entry.stem, _unzip(entry, 8 * MAX_INDEX)) if not entry.scan else entry
