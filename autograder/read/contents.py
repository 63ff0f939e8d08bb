"""Sorts a submission's files by what they hold, whatever their names say."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from autograder.read.archives import is_archive, unreadable_archive
from autograder.read.entries import MB, Entry, member_path
from autograder.read.expected import Expected, defined_in
from autograder.read.names import part_named
from autograder.read.walk import (
    CODE,
    DOCUMENTS,
    MAX_ENTRIES,
    MAX_FILE,
    MAX_NOTEBOOK,
    MAX_READ,
    NOT_WORK,
    File,
    Listing,
)
from autograder.records.errors import Refused

if TYPE_CHECKING:
    from autograder.read.notebook import Notebook

DOCUMENT = re.compile(rb"(?i)\s*+(?:%PDF-|\{\\rtf|<(?:!doctype|html|\?xml|head|body|div|p\b))")
JSON_OBJECT = re.compile(rb'\s*+\{\s*+"')
NOTEBOOK_KEY = re.compile(rb'"(?:cells|nbformat|kernelspec|colab)"\s*+:')
COOKIE = re.compile(rb"\A((?:.*+\n)??[ \t]*+#.*?coding[:=][ \t]*+)([-\w.]++)")
ADVICE = "Hand in the .py file or the notebook itself."


@dataclass
class Contents:
    listing: Listing
    texts: list[tuple[File, bytes]] = field(default_factory=list)  # as UTF-8
    notebooks: list[tuple[File, "Notebook"]] = field(default_factory=list)
    made: dict[File, bytes] = field(default_factory=dict)  # by %%writefile
    unread: list[str] = field(default_factory=list)  # why what should hold work was not read
    documents: list[tuple[File, str]] = field(default_factory=list)  # reports, PDFs and the like

    @property
    def files(self) -> list[File]:
        return [*self.made, *(file for file in self.listing.files if file.entry.copy)]

    def data(self, file: File) -> bytes:
        """A file as the engine is given it."""
        data = self.made[file] if file.made_by else self.listing.read(file)
        return as_utf8(data) if file.entry.suffix == ".py" else data


def is_test(name: str) -> bool:
    return name.lower().startswith(("test_", "conftest")) or name.lower().endswith("_test.py")


def as_utf8(data: bytes) -> bytes:
    with suppress(UnicodeError):  # the usual case, which is not worth importing a library for
        data.decode()
        return data.removeprefix(BOM_UTF8)
    from bs4.dammit import UnicodeDammit

    declared = [found[2].decode() for found in COOKIE.finditer(data[:500])]
    text = UnicodeDammit(data, declared, user_encodings=["windows-1252"]).unicode_markup or ""
    data = text.lstrip("\ufeff").encode(errors="replace")
    return COOKIE.sub(rb"\1utf-8", data[:500]) + data[500:]


def read_contents(root: Entry, expected: Expected) -> Contents:
    listing = Listing(root)
    contents = Contents(listing, unread=list(listing.broken))
    files = [file for file in listing.files if file.entry.copy and not is_test(file.entry.name)]
    code = [file for file in files if file.entry.suffix in CODE]
    listing.check_size([file for file in code if file.entry.size <= _limit(file)])
    room = MAX_READ  # other files are only looked through, so too many of them refuse nobody
    for file in files:
        entry = file.entry
        try:
            if entry.suffix in DOCUMENTS:
                contents.documents.append((file, f"is a document. {ADVICE}"))
            elif entry.suffix in CODE and entry.size <= _limit(file):
                _add(contents, file, listing.read(file, MAX_NOTEBOOK), expected)
            elif entry.suffix not in NOT_WORK and not entry.is_container:
                room -= _look_into(contents, file, room, expected)
        except Refused as error:
            if entry.suffix == ".py" and part_named(entry.stem, expected.modules):
                raise
            contents.unread.append(str(error))
    return contents


def _limit(file: File) -> int:
    return MAX_NOTEBOOK if file.entry.suffix == ".ipynb" else MAX_FILE


def _look_into(contents: Contents, file: File, room: int, expected: Expected) -> int:
    """Adds a file that is not named as code, or is too large for that. Gives the bytes read."""
    head, size = file.entry.head(), file.entry.size
    limit = MAX_NOTEBOOK if _is_notebook(head) else MAX_FILE
    if size <= min(limit, room):
        _add(contents, file, file.entry.read(limit), expected)
        return size
    if file.entry.suffix in CODE or _is_notebook(head):
        most = f"{limit // MB} MB" if size > limit else f"{MAX_READ // MB} MB in all"
        raise Refused(f"{file.path} is larger than the limit of {most}.")
    if not _add_foreign(contents, file, head) and b"\0" not in head:
        contents.documents.append((file, "is too large to look through."))
    return 0


def _is_notebook(head: bytes) -> bool:
    head = head.replace(b"\0", b"").lstrip(BOM_UTF8 + BOM_UTF16_LE)
    return bool(JSON_OBJECT.match(head) and NOTEBOOK_KEY.search(head))


def _add(contents: Contents, file: File, data: bytes, expected: Expected) -> None:
    head, suffix = data[:1024], file.entry.suffix
    if _add_foreign(contents, file, head):
        return
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    wide = head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if head.count(0) * 20 > len(head) and not wide:  # one stray null does not make it binary
        if suffix in CODE:
            contents.unread.append(f"{file.path} is not text. {ADVICE}")
    elif _is_notebook(head) or (suffix == ".ipynb" and not _holds_code(head, data, expected)):
        _add_notebook(contents, file, as_utf8(data), expected)
    elif suffix == ".py" or expected.written or _holds_code(head, data, expected):
        contents.texts.append((file, as_utf8(data)))


def _add_foreign(contents: Contents, file: File, head: bytes) -> bool:
    """Notes a kind of file that may stand for work and cannot be read. False for any other."""
    if why := unreadable_archive(head):
        contents.unread.append(f"{file.path} {why}")
    elif is_archive(head):
        contents.unread.append(f"{file.path} is an archive. Give it its own suffix, such as .zip.")
    elif DOCUMENT.match(head.removeprefix(BOM_UTF8)):
        why = f"is a web page or a document. {ADVICE}"
        if file.entry.suffix in CODE:
            contents.unread.append(f"{file.path} {why}")
        else:
            contents.documents.append((file, why))
    else:
        return False
    return True


def _holds_code(head: bytes, data: bytes, expected: Expected) -> bool:
    if JSON_OBJECT.match(head) or not re.search(rb"d\0?e\0?f|c\0?l\0?a\0?s", data):
        return False
    return not defined_in(as_utf8(data).decode()).isdisjoint(expected.names)


def _add_notebook(contents: Contents, file: File, data: bytes, expected: Expected) -> None:
    from autograder.read.notebook import read_notebook

    notebook = read_notebook(file.path, data, expected)
    if len(contents.made) + len(notebook.written) > MAX_ENTRIES:
        raise Refused(f"{file.path} writes more files than the limit.")
    contents.notebooks.append((file, notebook))
    for path, text in notebook.written.items():
        *folders, name = member_path(path).split("/")
        if ".." in folders or path.startswith("~"):  # a place on the student's own machine
            folders = []
        made = File((*file.folders, *folders), Entry(name), file.age, made_by=file.path)
        contents.made[made] = text.encode()
        if made.entry.suffix == ".py" and not is_test(name):
            contents.texts.append((made, contents.made[made]))
