"""Lists one submission's files, within the limits."""

from typing import NamedTuple

from autograder.read.entries import MAX_INNER_ZIP, MB, Entry
from autograder.records.errors import Refused

MAX_ENTRIES = 10_000
MAX_DEPTH = 20
MAX_ZIPS = 20
MAX_ZIP_DEPTH = 3
MAX_FILE = 2 * MB
MAX_NOTEBOOK = 32 * MB
MAX_READ = 64 * MB

CODE = {".py", ".ipynb"}
DATA = {".csv", ".dat", ".json", ".npy", ".npz", ".pkl", ".toml", ".tsv", ".txt", ".yaml", ".yml"}


class File(NamedTuple):
    folders: tuple[str, ...]
    entry: Entry
    upload: int

    @property
    def path(self) -> str:
        return "/".join((*self.folders, self.entry.name))


class Listing:
    def __init__(self, root: Entry, *, unzip: bool = True) -> None:
        self.files: list[File] = []
        self.broken: list[tuple[File, str]] = []  # zips that would not open, with the reason
        self._unzip = unzip
        self._count = self._zips = self._unpacked = 0
        self._read: dict[int, bytes] = {}
        self._bytes_read = 0
        self._add(root.children() if root.is_container else [root], (), 0, 0)

    def read(self, file: File) -> bytes:
        if id(file) not in self._read:
            limit = MAX_NOTEBOOK if file.entry.suffix == ".ipynb" else MAX_FILE
            self._read[id(file)] = data = file.entry.read(limit)
            self._bytes_read += len(data)
        if self._bytes_read > MAX_READ:
            raise Refused(f"Its code and data are larger than the limit of {MAX_READ // MB} MB.")
        return self._read[id(file)]

    def _add(self, entries: list[Entry], folders: tuple[str, ...], upload: int, zips: int) -> None:
        self._count += len(entries)
        if self._count > MAX_ENTRIES:
            raise Refused(f"It holds more than the limit of {MAX_ENTRIES:,} files and folders.")
        if len(folders) > MAX_DEPTH:
            raise Refused(f"Its folders are nested deeper than the limit of {MAX_DEPTH}.")
        for entry in entries:
            file = File(folders, entry, upload or entry.upload)
            if entry.name == "..":
                raise Refused("It holds a path that leaves its folder.")
            if entry.scan:
                self._add(entry.children(), (*folders, entry.name), file.upload, zips)
            elif self._unzip and entry.is_container:
                self._add_zip(file, zips + 1)
            else:
                self.files.append(file)

    def _add_zip(self, file: File, zips: int) -> None:
        self._zips += 1
        self._unpacked += file.entry.size
        if self._zips > MAX_ZIPS:
            raise Refused(f"It holds more than the limit of {MAX_ZIPS} zips.")
        if zips > MAX_ZIP_DEPTH:
            raise Refused(f"Its zips are nested deeper than the limit of {MAX_ZIP_DEPTH}.")
        if self._unpacked > MAX_INNER_ZIP:
            raise Refused(f"Its zips are larger than the limit of {MAX_INNER_ZIP // MB:,} MB.")
        try:
            entries = file.entry.children()
        except Refused as error:
            self.broken.append((file, str(error)))
        else:
            self._add(entries, (*file.folders, file.entry.name), file.upload, zips)
