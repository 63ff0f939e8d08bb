"""Lists one submission's files, and reads them, within the limits."""

from typing import NamedTuple

from autograder.intake import kinds, limits
from autograder.intake.entries import Entry, split_name
from autograder.intake.limits import MB
from autograder.model.errors import Refused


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
        """The path of what the student handed in: the file, or the notebook that writes it."""
        return self.made_by or self.path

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
        self._room = limits.MAX_UNPACKED
        self._read: dict[int, bytes] = {}
        root = opened(root) if root.is_container else root
        self._add(root.children() if root.is_folder else [root], (), 0, 0)

    def check_size(self, files: list[File]) -> None:
        """Refuses files that are too much together, before any of them is read."""
        if self._bytes_read + sum(file.entry.size for file in files) > limits.MAX_READ:
            most = f"{limits.MAX_READ // MB} MB"
            raise Refused(f"Its code and data are larger than the limit of {most}.")

    def read(self, file: File, limit: int = limits.MAX_FILE) -> bytes:
        if id(file) not in self._read:
            chunks = file.entry.stream(limit)
            self.check_size([file])
            self._read[id(file)] = b"".join(chunks)
            self._bytes_read += file.entry.size
        return self._read[id(file)]

    def _add(self, entries: list[Entry], folders: tuple[str, ...], age: int, depth: int) -> None:
        """`depth` is how many archives these entries are inside."""
        self._count += len(entries)
        _check(self._count, limits.MAX_ENTRIES, "It holds more than {} files and folders.")
        _check(len(folders), limits.MAX_DEPTH, "Its folders are nested deeper than {}.")
        for entry in entries:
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

        self._archives += 1
        _check(self._archives, limits.MAX_ARCHIVES, "It holds more than {} archives.")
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
            self._add(archive.folder.children(), (*file.folders, file.entry.name), file.age, depth)


def opened(container: Entry, *, of_class: bool = False) -> Entry:
    """A folder or an archive, as a folder."""
    if container.is_folder:
        return container
    from autograder.intake.archives import Archive  # plain folders need no zipfile or tarfile

    return Archive(container, of_class=of_class).folder


def _check(count: int, limit: int, reason: str) -> None:
    if count > limit:
        raise Refused(reason.format(f"the limit of {limit:,}"))


def _is_archive(entry: Entry) -> bool:
    """By its name or its first bytes. Packed data, such as table.csv.gz, is left as it is."""
    if entry.is_container:
        return split_name(entry.stem)[1] not in kinds.NOT_WORK
    if entry.suffix in kinds.CODE or entry.suffix in kinds.NOT_WORK | kinds.DOCUMENTS:
        return False
    try:
        return kinds.is_archive(entry.head())
    except Refused:
        return False
