"""Files and folders, whether on disk, in an archive or in a commit, and what kind each file is."""

import os
import re
import stat
import unicodedata
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from hashlib import sha256
from typing import IO, NamedTuple

from autograder.intake.limits import MAX_ENTRIES, MAX_READ, MB
from autograder.model.errors import Refused

CHUNK = 2**16
HEAD = 1024  # enough of a file to tell its kind
CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "venv", "thumbs.db"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
ENVIRONMENT = {"bin", "dlls", "etc", "include", "lib", "lib64", "library", "scripts", "share"}

CODE = {".py", ".ipynb"}
DOCUMENTS = {".doc", ".docx", ".odt", ".pages", ".pdf", ".pptx"}
ARCHIVES = {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz"}
WEIGHTS = {".ckpt", ".h5", ".joblib", ".keras", ".onnx", ".pkl", ".pt", ".pth", ".safetensors"}
# These are never opened to see whether they hold work. Several of them are zips inside.
NOT_WORK = {
    *(".csv", ".dat", ".ini", ".npy", ".npz", ".ods", ".toml", ".tsv", ".xlsx", ".yaml", ".yml"),
    *WEIGHTS,
    *(".gif", ".jar", ".jpeg", ".jpg", ".png", ".pyc", ".svg", ".whl"),
}

COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh.1AY&SY)|(?P<lzma>\xfd7zXZ\0)")
UNSUPPORTED = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
DOCUMENT = re.compile(rb"(?i)\s*+(?:%PDF-|\{\\rtf|<(?:!doctype|html|\?xml|head|body|div|p\b))")
JSON_OBJECT = re.compile(rb'\s*+\{\s*+"')
NOTEBOOK_KEY = re.compile(rb'"(?:cells|nbformat|kernelspec|colab)"\s*+:')

Source = str | IO[bytes]  # a path, or an open file


class Entry(NamedTuple):
    """A file or a folder, which is read only when asked.

    A folder has `scan` and a file has `chunks`. Anything else, such as a link, has neither. An
    entry of a class can be pickled, so that another process may read it.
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
        """Say whether this is a folder, or a file that is named as an archive."""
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
        """List what a folder holds, in order, without hidden files and Python environments."""
        entries = sorted(self.scan() if self.scan else [], key=lambda entry: entry.name)
        skipped = CLUTTER
        if any(entry.name in ENVIRONMENT_MARKS for entry in entries):
            skipped = CLUTTER | ENVIRONMENT | ENVIRONMENT_MARKS
        return [  # `..` stays, so that it can be refused
            entry
            for entry in entries
            if entry.name == ".." or (entry.name[0] != "." and entry.name.lower() not in skipped)
        ]

    def peek(self) -> "list[Entry]":
        """List a folder's children, or none if this is not a folder that can be read."""
        try:
            return self.children()
        except Refused:
            return []


@lru_cache(4096)
def split_name(name: str) -> tuple[str, str]:
    """Return the stem and the lower-case suffix. Editors may save `a.py` as `a.py.txt`."""
    name = re.sub(r"(?i)(\.py|\.ipynb|\.md)\.(?:txt|py|json)\Z|(\.tar)\.[^.]*\Z", r"\1\2", name)
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem else (name, "")


def folder_of(name: str, entries: list[Entry]) -> Entry:
    return Entry(name, scan=partial(list, entries))


def file_in(name: str, source: Source, size: int, start: int = 0) -> Entry:
    """Make a file from a stretch of `source`."""
    return Entry(name, chunks=partial(_chunks, source, start, size), size=size)


def on_disk(name: str, path: str, status: os.stat_result) -> Entry:
    name, size = _as_text(name), status.st_size
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, scan=partial(_scan, path), path=path)
    if stat.S_ISREG(status.st_mode):
        return Entry(name, chunks=partial(_chunks, path, 0, size), size=size, path=path)
    return Entry(name)


def digest_of(root: Entry, context: object) -> str:
    """Return a digest of every name and byte under an entry, or "" if they pass the limits."""
    digest, room = sha256(ascii(context).encode()), MAX_READ
    entries = [(0, root)]
    try:
        for place, (parent, entry) in enumerate(entries, 1):
            room -= entry.size
            if room < 0 or len(entries) > MAX_ENTRIES:
                return ""
            facts = (parent, entry.name, entry.is_folder, entry.is_file, entry.size, entry.age)
            digest.update(ascii(facts).encode())
            for chunk in entry.stream(entry.size) if entry.is_file else ():
                digest.update(chunk)
            entries += [(place, child) for child in entry.children()] if entry.is_folder else []
    except Refused:
        return ""
    return digest.hexdigest()


def nest(members: Iterable[Entry]) -> list[Entry]:
    """Build the top level of an archive whose members are named by their whole paths."""
    files, folders = {}, defaultdict(list)
    for member in members:
        top, slash, rest = member.name.partition("/")
        if slash:
            folders[top].append(member._replace(name=rest))
        elif top:
            files[top] = member
    return [*files.values(), *(Entry(top, partial(nest, rest)) for top, rest in folders.items())]


def member_path(name: str) -> str:
    """Give an archive member's path plain slashes. An absolute one then starts with `..`."""
    steps = re.sub(r"^([A-Za-z]:)?/", "../", _as_text(name.replace("\\", "/"))).split("/")
    kept = "/".join(step for step in steps if step not in ("", "."))
    return kept + "/" if kept and not steps[-1] else kept


def open_source(source: Source) -> AbstractContextManager[IO[bytes]]:
    """Open a path afresh for each read, so that no two processes share a position in it."""
    return open(source, "rb", buffering=0) if isinstance(source, str) else nullcontext(source)


def _as_text(name: str) -> str:
    """Spell out undecodable bytes, and join the accents that macOS stores apart."""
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


# Kinds of file, told by the first bytes, which are called the head.


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or is_tar(head) or bool(compressor(head))


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def compressor(head: bytes) -> str | None:
    """Return the name of the standard module that unpacks it."""
    found = COMPRESSED.match(head)
    return found.lastgroup if found else None


def why_unsupported(head: bytes) -> str:
    """Explain a Git LFS pointer or an archive of an unknown kind. Return "" for other files."""
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        return "is a Git LFS pointer, not the file itself. Commit the file without LFS."
    kind = UNSUPPORTED.get(head[:4])
    return f"is a {kind} archive, which cannot be opened. Hand in a zip instead." if kind else ""


def is_document(head: bytes) -> bool:
    return bool(DOCUMENT.match(head.removeprefix(BOM_UTF8)))


def is_notebook(head: bytes) -> bool:
    head = head.replace(b"\0", b"").lstrip(BOM_UTF8 + BOM_UTF16_LE)  # UTF-16 then reads as ASCII
    return bool(JSON_OBJECT.match(head) and NOTEBOOK_KEY.search(head))


def is_binary(head: bytes) -> bool:
    """Say whether over a twentieth of it is nulls. A stray one can get into a module."""
    return head.count(0) * 20 > len(head) and not head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
