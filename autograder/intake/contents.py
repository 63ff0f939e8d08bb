"""Sorts a submission's files by what they hold, whatever their names say."""

import re
from typing import TYPE_CHECKING

from autograder.formats.text import decode
from autograder.intake import kinds
from autograder.intake.definitions import defined_in
from autograder.intake.entries import HEAD, Entry, member_path
from autograder.intake.expected import Expected
from autograder.intake.limits import MAX_ENTRIES, MAX_FILE, MAX_NOTEBOOK, MAX_READ, MB
from autograder.intake.listing import File, Listing
from autograder.model.errors import Refused

if TYPE_CHECKING:
    from autograder.intake.notebook import Notebook

CODING_LINE = re.compile(rb"\A((?:.*+\n)??[ \t]*+#.*?coding[:=][ \t]*+)([-\w.]++)")
KEYWORD = re.compile(rb"d\0?e\0?f|c\0?l\0?a\0?s")  # in UTF-16 too, and quicker than decoding
ADVICE = "Hand in the .py file or the notebook itself."


class Contents:
    def __init__(self, root: Entry, expected: Expected) -> None:
        self.listing, self.expected = Listing(root), expected
        self.texts: list[tuple[File, bytes]] = []  # as UTF-8
        self.notebooks: list[tuple[File, Notebook]] = []
        self.made: dict[File, bytes] = {}  # by %%writefile
        self.unread = list(self.listing.broken)  # why each file that should hold work was not read
        self.documents: list[tuple[File, str]] = []  # the same for reports, PDFs and the like
        self._room = MAX_READ  # for looking through other files, of which too many refuse nobody

        files = [file for file in self.files if not kinds.is_test(file.entry.name)]
        self.listing.check_size([file for file in files if _is_code_that_fits(file.entry)])
        for file in files:
            try:
                self._sort(file)
            except Refused as error:
                if expected.part_of(file.entry):
                    raise
                self.unread.append(str(error))

    @property
    def files(self) -> list[File]:
        return [*self.made, *(file for file in self.listing.files if file.entry.is_file)]

    def data(self, file: File) -> bytes:
        """A file as the engine is given it."""
        data = self.made[file] if file.made_by else self.listing.read(file)
        return as_utf8(data) if file.entry.suffix == ".py" else data

    def _sort(self, file: File) -> None:
        entry = file.entry
        if entry.suffix in kinds.DOCUMENTS:
            self.documents.append((file, f"is a document. {ADVICE}"))
        elif _is_code_that_fits(entry):
            self._add(file, self.listing.read(file, MAX_NOTEBOOK))
        elif entry.suffix not in kinds.NOT_WORK and not entry.is_container:
            self._look_into(file)

    def _look_into(self, file: File) -> None:
        """For a file that is not named as code, or is too large for what it is named as."""
        head, size = file.entry.head(), file.entry.size
        limit = MAX_NOTEBOOK if kinds.is_notebook(head) else MAX_FILE
        if size <= min(limit, self._room):
            self._room -= size
            self._add(file, file.entry.read(limit))
        elif file.entry.suffix in kinds.CODE or kinds.is_notebook(head):
            most = f"{limit // MB} MB" if size > limit else f"{MAX_READ // MB} MB in all"
            raise Refused(f"{file.path} is larger than the limit of {most}.")
        elif why := _why_unreadable(head):
            self._add_unreadable(file, head, why)
        elif b"\0" not in head:
            self.documents.append((file, "is too large to look through."))

    def _add(self, file: File, data: bytes) -> None:
        if data in self.expected.without_work:
            return
        head, suffix = data[:HEAD], file.entry.suffix
        if b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        if why := _why_unreadable(head):
            self._add_unreadable(file, head, why)
        elif kinds.is_binary(head):
            if suffix in kinds.CODE:
                self.unread.append(f"{file.path} is not text. {ADVICE}")
        elif kinds.is_notebook(head) or (suffix == ".ipynb" and not self._is_module(data)):
            self._add_notebook(file, as_utf8(data))
        elif suffix == ".py" or self.expected.written or self._is_module(data):
            self.texts.append((file, as_utf8(data)))

    def _add_unreadable(self, file: File, head: bytes, why: str) -> None:
        if kinds.is_document(head) and file.entry.suffix not in kinds.CODE:
            self.documents.append((file, why))
        else:
            self.unread.append(f"{file.path} {why}")

    def _is_module(self, data: bytes) -> bool:
        """Whether it is plain text that defines any of the assignment's names."""
        if kinds.JSON_OBJECT.match(data) or not KEYWORD.search(data):
            return False
        return not defined_in(as_utf8(data).decode()).isdisjoint(self.expected.names)

    def _add_notebook(self, file: File, data: bytes) -> None:
        from autograder.intake.notebook import read_notebook

        notebook = read_notebook(file.path, data, self.expected)
        if len(self.made) + len(notebook.written) > MAX_ENTRIES:
            raise Refused(f"{file.path} writes more files than the limit.")
        self.notebooks.append((file, notebook))
        for path, text in notebook.written.items():
            *folders, name = member_path(path).split("/")
            if ".." in folders or path.startswith("~"):  # a place on the student's own machine
                folders = []
            made = File((*file.folders, *folders), Entry(name), file.age, made_by=file.path)
            self.made[made] = text.encode()
            if made.entry.suffix == ".py" and not kinds.is_test(name):
                self.texts.append((made, self.made[made]))


def as_utf8(data: bytes) -> bytes:
    """A `coding` line says how to read it, and is then made to say UTF-8."""
    declared = CODING_LINE.match(data[:500])
    text, encoding = decode(data, declared[2].decode() if declared else "")
    data = text.encode(errors="replace")
    return data if encoding == "utf-8" else CODING_LINE.sub(rb"\1utf-8", data[:500]) + data[500:]


def _is_code_that_fits(entry: Entry) -> bool:
    limit = MAX_NOTEBOOK if entry.suffix == ".ipynb" else MAX_FILE
    return entry.suffix in kinds.CODE and entry.size <= limit


def _why_unreadable(head: bytes) -> str:
    """For a kind of file that may hold work but cannot be read. It is "" for any other."""
    if kinds.is_archive(head):
        return "is an archive. Give it its own suffix, such as .zip."
    if kinds.is_document(head):
        return f"is a web page or a document. {ADVICE}"
    return kinds.why_unsupported(head)
