"""Lists one submission's files, within the limits."""

from typing import NamedTuple

from autograder.read.archives import MAX_UNPACKED, is_archive, unpack
from autograder.read.entries import MB, Entry, split_name
from autograder.records.errors import Refused

MAX_ENTRIES = 10_000
MAX_DEPTH = 20
MAX_ARCHIVES = 20
MAX_ARCHIVE_DEPTH = 3
MAX_FILE = 2 * MB
MAX_NOTEBOOK = 32 * MB
MAX_READ = 64 * MB

CODE = {".py", ".ipynb"}
DATA = {".csv", ".dat", ".json", ".npy", ".npz", ".pkl", ".toml", ".tsv", ".txt", ".yaml", ".yml"}
DOCUMENTS = {".doc", ".docx", ".odt", ".pages", ".pdf", ".pptx"}
# These are never opened to see whether they hold work. Several of them are zips inside.
NOT_WORK = (DATA - {".json", ".txt"}) | {
    *(".gif", ".ini", ".jar", ".jpeg", ".jpg", ".keras", ".ods", ".png", ".pt", ".pth"),
    *(".pyc", ".svg", ".whl", ".xlsx"),
}


class File(NamedTuple):
    folders: tuple[str, ...]
    entry: Entry
    age: int = 0  # how many uploads came after it
    made_by: str = ""  # the notebook that writes it, if it is not a file of its own

    @property
    def path(self) -> str:
        return "/".join((*self.folders, self.entry.name))

    @property
    def label(self) -> str:
        """How a note names it."""
        if self.made_by:
            return f"the cell of {self.made_by} that writes {self.entry.name}"
        return f"{self.path} of an earlier upload" if self.age else self.path


class Listing:
    def __init__(self, root: Entry, *, unzip: bool = True) -> None:
        self.files: list[File] = []
        self.broken: list[str] = []  # why each archive that would not open did not
        self._unzip = unzip
        self._count = self._archives = self._bytes_read = 0
        self._room = MAX_UNPACKED
        self._read: dict[int, bytes] = {}
        if root.is_container and not root.scan:
            root, _ = unpack(root, MAX_UNPACKED)
        self._add(root.children() if root.scan else [root], (), 0, 0)

    def check_size(self, files: list[File]) -> None:
        """Refuses files that are too much together, before any of them is read."""
        if self._bytes_read + sum(file.entry.size for file in files) > MAX_READ:
            raise Refused(f"Its code and data are larger than the limit of {MAX_READ // MB} MB.")

    def read(self, file: File, limit: int = MAX_FILE) -> bytes:
        if id(file) not in self._read:
            self.check_size([file] if file.entry.size <= limit else [])
            self._read[id(file)] = file.entry.read(limit)
            self._bytes_read += file.entry.size
        return self._read[id(file)]

    def _add(self, entries: list[Entry], folders: tuple[str, ...], age: int, depth: int) -> None:
        self._count += len(entries)
        if self._count > MAX_ENTRIES:
            raise Refused(f"It holds more than the limit of {MAX_ENTRIES:,} files and folders.")
        if len(folders) > MAX_DEPTH:
            raise Refused(f"Its folders are nested deeper than the limit of {MAX_DEPTH}.")
        for entry in entries:
            file = File(folders, entry, age or entry.age)
            if entry.name == "..":
                raise Refused("It holds a path that leaves its folder.")
            if entry.scan:
                self._add(entry.children(), (*folders, entry.name), file.age, depth)
            elif self._unzip and _is_archive(entry):
                self._add_archive(file, depth + 1)
            else:
                self.files.append(file)

    def _add_archive(self, file: File, depth: int) -> None:
        self._archives += 1
        if self._archives > MAX_ARCHIVES:
            raise Refused(f"It holds more than the limit of {MAX_ARCHIVES} archives.")
        if depth > MAX_ARCHIVE_DEPTH:
            raise Refused(f"Its archives are nested deeper than the limit of {MAX_ARCHIVE_DEPTH}.")
        if file.entry.size > self._room:
            raise Refused(f"Its archives are larger than the limit of {MAX_UNPACKED // MB:,} MB.")
        try:
            folder, taken = unpack(file.entry, self._room)
        except Refused as error:
            self.broken.append(str(error))
            self._room -= file.entry.size
        else:
            self._room -= taken
            self._add(folder.children(), (*file.folders, file.entry.name), file.age, depth)


def _is_archive(entry: Entry) -> bool:
    """By its name or its first bytes. Code is left to be read once, and so is packed data."""
    if entry.is_container:
        return split_name(entry.stem)[1] not in NOT_WORK
    if not entry.copy or entry.suffix in CODE or entry.suffix in NOT_WORK | DOCUMENTS:
        return False
    try:
        return is_archive(entry.head())
    except Refused:
        return False
