"""Lists one submission's files within the limits, and sorts them by what they hold."""

import re
from typing import NamedTuple

from autograder.formats.text import decode
from autograder.intake import entries, limits
from autograder.intake.entries import CODE, DOCUMENTS, HEAD, NOT_WORK, Entry
from autograder.intake.expected import Expected
from autograder.intake.limits import MAX_FILE, MAX_NOTEBOOK, MAX_READ, MB
from autograder.intake.notebook import Notebook, read_notebook
from autograder.model.errors import Refused

CODING_LINE = re.compile(rb"\A((?:.*+\n)??[ \t]*+#.*?coding[:=][ \t]*+)([-\w.]++)")
KEYWORD = re.compile(rb"d\0?e\0?f|c\0?l\0?a\0?s")  # in UTF-16 too, and quicker than decoding
ADVICE = "Hand in the .py file or the notebook itself."


class File(NamedTuple):
    folders: tuple[str, ...]
    entry: Entry
    age: int = 0  # how many uploads came after it
    made_by: str = ""  # the notebook that writes it, if it is not a file of its own

    @property
    def path(self) -> str:
        return "/".join((*self.folders, self.entry.name))

    @property
    def upload(self) -> str:
        """Return the path of what was handed in: the file, or the notebook that writes it."""
        return self.made_by or self.path

    @property
    def label(self) -> str:
        """Name the file, for a note."""
        if self.made_by:
            return f"the cell of {self.made_by} that writes {self.entry.name}"
        return f"{self.path} of an earlier upload" if self.age else self.path


class Listing:
    """The files at any depth of a submission, and in its archives. Past a limit it is refused."""

    def __init__(self, root: Entry, *, unzip: bool = True) -> None:
        self.files: list[File] = []
        self.archives: list[File] = []  # those that were opened; their members are in `files`
        self.broken: list[str] = []  # why each archive that would not open did not
        self._unzip = unzip
        self._count = 0
        self._room = limits.MAX_UNPACKED
        root = opened(root) if root.is_container else root
        self._add(root.children() if root.is_folder else [root], folders=(), age=0, depth=0)

    def _add(self, inside: list[Entry], folders: tuple[str, ...], age: int, depth: int) -> None:
        """Add a folder's entries. `depth` is how many archives they are in."""
        self._count += len(inside)
        _check(self._count, limits.MAX_ENTRIES, "It holds more than {} files and folders.")
        _check(len(folders), limits.MAX_DEPTH, "Its folders are nested deeper than {}.")
        for entry in inside:
            file = File(folders, entry, age or entry.age)
            if entry.name == "..":
                raise Refused("It holds a path that leaves its folder.")
            if entry.is_folder:
                self._add(entry.children(), (*folders, entry.name), file.age, depth)
            elif self._unzip and _is_archive(entry):
                self._add_archive(file, depth + 1)
            else:
                self.files.append(file)

    def _add_archive(self, file: File, depth: int) -> None:
        from autograder.intake.archives import Archive

        count = len(self.archives) + len(self.broken) + 1
        _check(count, limits.MAX_ARCHIVES, "It holds more than {} archives.")
        _check(depth, limits.MAX_ARCHIVE_DEPTH, "Its archives are nested deeper than {}.")
        if file.entry.size > self._room:
            most = f"{limits.MAX_UNPACKED // MB:,} MB"
            raise Refused(f"Its archives are larger than the limit of {most}.")
        try:
            archive = Archive(file.entry, self._room)
        except Refused as error:
            self.broken.append(str(error))
            self._room -= file.entry.size
        else:
            self._room -= archive.taken
            self.archives.append(file)
            self._add(archive.folder.children(), (*file.folders, file.entry.name), file.age, depth)


class Contents:
    """A submission's files, sorted by what they hold, whatever their names say."""

    def __init__(self, root: Entry, expected: Expected) -> None:
        self.listing, self.expected = Listing(root), expected
        self.files = [file for file in self.listing.files if file.entry.is_file]
        self.texts: list[tuple[File, bytes]] = []  # as UTF-8
        self.notebooks: list[tuple[File, Notebook]] = []
        self.unread = list(self.listing.broken)  # why each file that should hold work was not read
        self.documents: list[tuple[File, str]] = []  # the same for reports, PDFs and the like
        self._data: dict[int, bytes] = {}  # by the id of each file that has been read
        self._room = MAX_READ  # for looking through other files, of which too many refuse nobody

        searched = [file for file in self.files if not expected.is_test(file.entry)]
        if sum(file.entry.size for file in searched if _is_code_that_fits(file.entry)) > MAX_READ:
            raise Refused(f"Its code is larger than the limit of {MAX_READ // MB} MB.")
        for file in searched:
            try:
                self._sort(file)
            except Refused as error:
                if expected.part_of(file.entry):
                    raise
                self.unread.append(str(error))

    def data(self, file: File) -> bytes:
        """Read a file as the engine is given it. The caller has checked its size."""
        data = self._read(file)
        return as_utf8(data) if file.entry.suffix == ".py" else data

    def _read(self, file: File) -> bytes:
        if id(file) not in self._data:
            self._data[id(file)] = file.entry.read(file.entry.size)
        return self._data[id(file)]

    def _sort(self, file: File) -> None:
        entry = file.entry
        if entry.suffix in DOCUMENTS:
            self.documents.append((file, f"is a document. {ADVICE}"))
        elif _is_code_that_fits(entry):
            self._add(file)
        elif entry.suffix not in NOT_WORK and not entry.is_container:
            self._look_into(file)

    def _look_into(self, file: File) -> None:
        """Sort a file that is not named as code, or is too large for what it is named as."""
        head, size = file.entry.head(), file.entry.size
        limit = MAX_NOTEBOOK if entries.is_notebook(head) else MAX_FILE
        if size <= min(limit, self._room):
            self._room -= size
            self._add(file)
        elif file.entry.suffix in CODE or entries.is_notebook(head):
            most = f"{limit // MB} MB" if size > limit else f"{MAX_READ // MB} MB in all"
            raise Refused(f"{file.path} is larger than the limit of {most}.")
        elif why := _why_unreadable(head):
            self._add_unreadable(file, head, why)

    def _add(self, file: File) -> None:
        data = self._read(file)
        if data in self.expected.without_work:
            return
        head, suffix = data[:HEAD], file.entry.suffix
        if b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        if why := _why_unreadable(head):
            self._add_unreadable(file, head, why)
        elif entries.is_binary(head):
            if suffix in CODE:
                self.unread.append(f"{file.path} is not text. {ADVICE}")
        elif entries.is_notebook(head) or (suffix == ".ipynb" and not self._is_module(data)):
            self._add_notebook(file, as_utf8(data))
        elif suffix == ".py" or self.expected.written or self._is_module(data):
            self.texts.append((file, as_utf8(data)))

    def _add_unreadable(self, file: File, head: bytes, why: str) -> None:
        if entries.is_document(head) and file.entry.suffix not in CODE:
            self.documents.append((file, why))
        else:
            self.unread.append(f"{file.path} {why}")

    def _is_module(self, data: bytes) -> bool:
        """Say whether this is plain text that defines any of the assignment's names."""
        if entries.JSON_OBJECT.match(data) or not KEYWORD.search(data):
            return False
        return self.expected.holds_code(as_utf8(data))

    def _add_notebook(self, file: File, data: bytes) -> None:
        """Add a notebook, and each file that it writes as if that lay beside it."""
        notebook = read_notebook(file.path, data, self.expected)
        if len(self.files) + len(notebook.written) > 2 * limits.MAX_ENTRIES:
            raise Refused(f"{file.path} writes more files than the limit.")
        self.notebooks.append((file, notebook))
        for path, text in notebook.written.items():
            *folders, name = entries.member_path(path).split("/")
            if ".." in folders or path.startswith("~"):  # a place on the student's own machine
                folders = []
            content = text.encode()
            entry = Entry(name, size=len(content))
            made = File((*file.folders, *folders), entry, file.age, made_by=file.path)
            self.files.append(made)
            self._data[id(made)] = content
            if entry.suffix == ".py" and not self.expected.is_test(entry):
                self.texts.append((made, content))


def opened(container: Entry, *, of_class: bool = False) -> Entry:
    """Return a folder or an archive as a folder."""
    if container.is_folder:
        return container
    from autograder.intake.archives import Archive  # plain folders need no zipfile or tarfile

    return Archive(container, of_class=of_class).folder


def as_utf8(data: bytes) -> bytes:
    """Recode text as UTF-8. A `coding` line says how to read it, and is then made to say so."""
    declared = CODING_LINE.match(data[:500])
    text, encoding = decode(data, declared[2].decode() if declared else "")
    data = text.encode(errors="replace")
    return data if encoding == "utf-8" else CODING_LINE.sub(rb"\1utf-8", data[:500]) + data[500:]


def _check(count: int, limit: int, reason: str) -> None:
    if count > limit:
        raise Refused(reason.format(f"the limit of {limit:,}"))


def _is_archive(entry: Entry) -> bool:
    """Go by the name or the first bytes. Packed data, such as table.csv.gz, is left as it is."""
    if entry.is_container:
        return entries.split_name(entry.stem)[1] not in NOT_WORK
    if any(entry.suffix in known for known in (CODE, NOT_WORK, DOCUMENTS)):
        return False
    try:
        return entries.is_archive(entry.head())
    except Refused:
        return False


def _is_code_that_fits(entry: Entry) -> bool:
    limit = MAX_NOTEBOOK if entry.suffix == ".ipynb" else MAX_FILE
    return entry.suffix in CODE and entry.size <= limit


def _why_unreadable(head: bytes) -> str:
    """Explain a kind of file that may hold work but cannot be read. Return "" for any other."""
    if entries.is_archive(head):
        return "is an archive. Give it its own suffix, such as .zip."
    if entries.is_document(head):
        return f"is a web page or a document. {ADVICE}"
    return entries.why_unsupported(head)
