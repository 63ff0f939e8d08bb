"""One lazy view of files and folders, whether they are on disk, in an archive or in a commit."""

import io
import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache, partial
from typing import IO, Any, NamedTuple

from autograder.records.errors import Refused

MB = 2**20
CHUNK = 2**16
MAX_INDEX = 16 * MB  # a zip's own list of names: about 100,000 files

TEXT = (".py", ".ipynb", ".md")
ARCHIVES = {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz"}
CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ENVIRONMENT = {"bin", "dlls", "etc", "include", "lib", "lib64", "library", "scripts", "share"}


class Entry(NamedTuple):
    """A folder can be listed and a file copied. Anything else, such as a link, has only a name.

    An entry of a class can be pickled, so that another process may read it.
    """

    name: str
    scan: "Callable[[], list[Entry]] | None" = None
    copy: Callable[[IO[bytes]], object] | None = None
    size: int = 0
    path: str = ""  # where it is on disk, if it is
    age: int = 0  # by the platform's word, how many uploads came after this one

    @property
    def suffix(self) -> str:
        return "" if self.scan else split_name(self.name)[1]

    @property
    def stem(self) -> str:
        return self.name if self.scan else split_name(self.name)[0]

    @property
    def is_container(self) -> bool:
        return bool(self.scan or (self.copy and self.suffix in ARCHIVES))

    def read(self, limit: int) -> bytes:
        buffer = io.BytesIO()
        self.write_to(buffer, limit)
        return buffer.getvalue()

    def head(self) -> bytes:
        """The first bytes, which say what kind of file it is."""
        target = _Head()
        with suppress(_Enough):
            self.write_to(target, self.size)
        return target.getvalue()

    def write_to(self, target: IO[bytes], limit: int) -> None:
        if not self.copy:
            raise Refused(f"{self.name} is not an ordinary file.")
        if self.size > limit:
            raise Refused(f"{self.name} is larger than the limit of {limit / MB:g} MB.")
        self.copy(target)

    def children(self) -> "list[Entry]":
        """What a folder holds, in order, without hidden files and Python environments."""
        entries = sorted(self.scan() if self.scan else [], key=lambda each: each.name)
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
            return self.children()
        except Refused:
            return []


class _Enough(Exception):
    pass


class _Head(io.BytesIO):
    def write(self, data: Any) -> int:
        super().write(data[:1024])
        raise _Enough


@lru_cache(4096)
def split_name(name: str) -> tuple[str, str]:
    """The stem and the lower-case suffix. Editors and browsers save `a.py` as `a.py.txt`."""
    stem, dot, suffix = name.rpartition(".")
    if not stem:
        return name, ""
    added = suffix.lower() in ("txt", "py", "json") and stem.lower().endswith(TEXT)
    if added or stem.lower().endswith(".tar"):
        stem, dot, suffix = stem.rpartition(".")
    return stem, dot + suffix.lower()


def folder_of(name: str, entries: list[Entry]) -> Entry:
    return Entry(name, scan=partial(list, entries))


def on_disk(name: str, path: str, status: os.stat_result) -> Entry:
    name = _as_text(name)
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, scan=partial(_scan, path), path=path)
    if stat.S_ISREG(status.st_mode):
        size = status.st_size
        return Entry(name, copy=partial(copy_bytes, path, 0, size), size=size, path=path)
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


def open_source(source: str | IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """A path is opened afresh for each read, so that no two processes share a position in it."""
    return open(source, "rb", buffering=0) if isinstance(source, str) else nullcontext(source)


def copy_bytes(source: str | IO[bytes], start: int, size: int, target: IO[bytes]) -> None:
    try:
        with open_source(source) as file:
            file.seek(start)
            while size and (chunk := file.read(min(size, CHUNK))):
                size -= target.write(chunk)
    except OSError as error:
        raise Refused(f"A file cannot be read: {error.strerror}.") from error
