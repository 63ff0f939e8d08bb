"""One lazy view of files and folders, whether they are on disk, in an archive or in a commit."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from typing import IO, NamedTuple

from autograder.intake.kinds import ARCHIVES
from autograder.intake.limits import MB
from autograder.model.errors import Refused

CHUNK = 2**16
HEAD = 1024  # enough of a file to tell its kind
CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ENVIRONMENT = {"bin", "dlls", "etc", "include", "lib", "lib64", "library", "scripts", "share"}

Source = str | IO[bytes]  # a path, or an open file


class Entry(NamedTuple):
    """A folder has `scan` and a file has `chunks`. Anything else, such as a link, has neither.

    An entry of a class can be pickled, so that another process may read it.
    """

    name: str
    scan: "Callable[[], list[Entry]] | None" = None
    chunks: Callable[[], Iterable[bytes]] | None = None
    size: int = 0
    path: str = ""  # where it is on disk, if it is
    age: int = 0  # how many uploads came after this one, if the platform says

    @property
    def is_folder(self) -> bool:
        return self.scan is not None

    @property
    def is_file(self) -> bool:
        return self.chunks is not None

    @property
    def is_container(self) -> bool:
        """A folder, or a file that is named as an archive."""
        return self.is_folder or (self.is_file and self.suffix in ARCHIVES)

    @property
    def stem(self) -> str:
        return self.name if self.scan else split_name(self.name)[0]

    @property
    def suffix(self) -> str:
        return "" if self.scan else split_name(self.name)[1]

    def stream(self, limit: int) -> Iterable[bytes]:
        if not self.chunks:
            raise Refused(f"{self.name} is not an ordinary file.")
        if self.size > limit:
            raise Refused(f"{self.name} is larger than the limit of {limit / MB:g} MB.")
        return self.chunks()

    def read(self, limit: int) -> bytes:
        return b"".join(self.stream(limit))

    def head(self) -> bytes:
        return next(iter(self.stream(self.size)), b"")[:HEAD]

    def children(self) -> "list[Entry]":
        """What a folder holds, in order, without hidden files and Python environments."""
        entries = sorted(self.scan() if self.scan else [], key=lambda each: each.name)
        skipped = CLUTTER
        if any(each.name in ENVIRONMENT_MARKS for each in entries):
            skipped = CLUTTER | ENVIRONMENT | ENVIRONMENT_MARKS
        return [  # `..` stays, so that it can be refused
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


@lru_cache(4096)
def split_name(name: str) -> tuple[str, str]:
    """The stem and the lower-case suffix. Editors and browsers save `a.py` as `a.py.txt`."""
    name = re.sub(r"(?i)(\.py|\.ipynb|\.md)\.(?:txt|py|json)\Z|(\.tar)\.[^.]*\Z", r"\1\2", name)
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem else (name, "")


def folder_of(name: str, entries: list[Entry]) -> Entry:
    return Entry(name, scan=partial(list, entries))


def file_in(name: str, source: Source, size: int, start: int = 0) -> Entry:
    """The file that is this stretch of `source`."""
    return Entry(name, chunks=partial(_chunks, source, start, size), size=size)


def on_disk(name: str, path: str, status: os.stat_result) -> Entry:
    name, size = _as_text(name), status.st_size
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, scan=partial(_scan, path), path=path)
    if stat.S_ISREG(status.st_mode):
        return Entry(name, chunks=partial(_chunks, path, 0, size), size=size, path=path)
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
    """An archive's name for a member, with plain slashes. An absolute one starts with `..`."""
    steps = re.sub(r"^([A-Za-z]:)?/", "../", _as_text(name.replace("\\", "/"))).split("/")
    kept = "/".join(step for step in steps if step not in ("", "."))
    return kept + "/" if kept and not steps[-1] else kept


def open_source(source: Source) -> AbstractContextManager[IO[bytes]]:
    """A path is opened afresh for each read, so that no two processes share a position in it."""
    return open(source, "rb", buffering=0) if isinstance(source, str) else nullcontext(source)


def _as_text(name: str) -> str:
    """Spells out undecodable bytes, and joins the accents that macOS stores apart."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _scan(path: str) -> list[Entry]:
    try:
        with os.scandir(path) as found:
            return [on_disk(e.name, e.path, e.stat(follow_symlinks=False)) for e in found]
    except OSError as error:
        raise Refused(f"A folder cannot be read: {error.strerror}.") from error


def _chunks(source: Source, start: int, size: int) -> Iterator[bytes]:
    try:
        with open_source(source) as file:
            file.seek(start)
            while size and (chunk := file.read(min(size, CHUNK))):
                size -= len(chunk)
                yield chunk
    except OSError as error:
        raise Refused(f"A file cannot be read: {error.strerror}.") from error
