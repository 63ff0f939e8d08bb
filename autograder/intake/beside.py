"""Chooses which of a student's other files come along with their code: modules, data, weights."""

from collections.abc import Iterator
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path

from autograder import source
from autograder.course.settings import Course
from autograder.intake.copies import PYTEST_FILES, Folder, Paths, Place
from autograder.intake.entries import DOCUMENTS, WEIGHTS, split_name
from autograder.intake.limits import MAX_BESIDE, MAX_FILE
from autograder.intake.listing import Contents, File
from autograder.intake.names import unnumbered
from autograder.model.errors import Refused
from autograder.model.submission import Files, Work


class Beside:
    """The student's other files, as the code in each place can reach them.

    What is in the code's folder and below it comes along, and then what is in the folders above.
    """

    def __init__(self, contents: Contents, places: list[Place]) -> None:
        self._contents, self._expected = contents, contents.expected
        self._gathered: dict[object, tuple[Files, list[str]]] = {}
        self._kept: set[str] = set()
        self._left_out: dict[str, str] = {}  # why, by the student's own path
        self._copies = {id(place.file) for place in places}
        self._archives = {(*file.folders, file.entry.name) for file in contents.listing.archives}
        homes = {"/".join(place.file.folders) + "/" for place in places}
        self._files = contents.files + [
            archive
            for archive in contents.listing.archives
            if not any(home.startswith(f"{archive.path}/") for home in homes)
        ]

    def of(self, place: Place) -> tuple[Files, list[str]]:
        """Return the files that come along with a place, and notes on those that were renamed."""
        notebook = place.file.upload if place.is_notebook or place.file.made_by else ""
        key = id(place) if place.package is not None else (place.home, notebook)
        if key not in self._gathered:
            self._gathered[key] = self._gather(place)
        return self._gathered[key]

    def left_out(self) -> list[str]:
        """Say why each file that should have come along with some place came with none."""
        return [f"{path} {why}" for path, why in self._left_out.items() if path not in self._kept]

    @cached_property
    def _code(self) -> list[str]:
        modules = (data for file, data in self._contents.texts if file.entry.suffix != ".md")
        notebooks = (notebook.code for _, notebook in self._contents.notebooks)
        return [*map(bytes.decode, modules), *notebooks]

    @cached_property
    def _imported(self) -> set[str]:
        return {name for code in self._code for name in _imported_by(code)}

    def _is_named(self, name: str) -> bool:
        return any(name in code for code in self._code)

    def _gather(self, place: Place) -> tuple[Files, list[str]]:
        chosen = self._choose(place)
        order, room = list(chosen), self._expected.room_beside
        if len(order) > MAX_BESIDE or sum(file.entry.size for file in chosen.values()) > room:
            order.sort(key=lambda path: self._priority(path, chosen[path]))
        files: Files = {}
        notes = []
        paths = Paths(place.files)
        for path in order:
            file = chosen[path]
            try:
                if self._is_supplied(path, file):
                    continue
                if file.entry.size > room:
                    most = f"{self._expected.course.limits.files_mb:g} MB"
                    raise Refused(f"would pass the limit of {most} for such files (`files_mb`).")
                if len(files) == MAX_BESIDE:
                    raise Refused(f"would pass the limit of {MAX_BESIDE:,} such files.")
                if not paths.add(path):
                    raise Refused("has a name that cannot be used here.")
                files[path] = self._contents.data(file)
            except Refused as error:
                self._left_out[file.path] = str(error)
                continue
            room -= file.entry.size
            self._kept.add(file.path)
            if file.made_by or not path.endswith(file.entry.name):
                notes.append(f"{path} was read from {file.label}.")
        return files, notes

    def _priority(self, path: str, file: File) -> tuple[bool, bool, int, int]:
        """Put first the modules, then what the code names, then the nearest and the smallest."""
        is_named = self._is_named(file.entry.name)
        return file.entry.suffix != ".py", not is_named, path.count("/"), file.entry.size

    def _is_supplied(self, path: str, file: File) -> bool:
        """Say whether the engine's copy is used: always for data/, and for a module if alike."""
        given = self._expected.supplied.get(path)
        if given is None or file.entry.size > MAX_FILE:
            return given is not None
        is_alike = self._contents.data(file).replace(b"\r\n", b"\n") == _read_given(given)
        if path.startswith("data/") and not is_alike:
            raise Refused("differs from the assignment's own, which was used.")
        return is_alike

    def _choose(self, place: Place) -> dict[str, File]:
        """Choose the file for each path: the notebook's own, else the newest, else the nearest."""
        ranked = []
        for file in self._files:
            is_anothers = file.made_by != place.file.upload
            for distance, folder in self._ways_to(file, place):
                for name, number in self._names_of(file):
                    if self._may_come(file, (*folder, name)):
                        rank = (is_anothers, file.age, distance, bool(number), -number)
                        ranked.append((rank, "/".join((*folder, name)), file))
        chosen: dict[str, File] = {}
        for _, path, file in sorted(ranked, key=itemgetter(0)):
            chosen.setdefault(path, file)
        return chosen

    def _ways_to(self, file: File, place: Place) -> Iterator[tuple[int, Folder]]:
        """Yield each folder in which the code may look for a file, with how far up it starts."""
        folders, home, package = file.folders, place.home, place.package
        if package is not None and folders[: len(package)] == package:
            yield 0, (place.module.part, *folders[len(package) :])
        for depth in range(min(len(home), len(folders)), -1, -1):
            if folders[:depth] != home[:depth]:
                continue
            if any(folders[:end] in self._archives for end in range(depth + 1, len(folders) + 1)):
                return  # no path leads into an archive
            below = folders[depth:]
            # The code's own folder is needed a second time only for `from src.helpers import f`.
            leads_home = bool(below) and below[:1] == home[depth : depth + 1]
            if not leads_home or below[0] in self._imported or self._is_named(f"{below[0]}/"):
                yield len(home) - depth, below

    def _names_of(self, file: File) -> Iterator[tuple[str, int]]:
        """Yield a file's name, and its name before a platform added a number, with that number."""
        entry = file.entry
        stem, number = unnumbered(entry.stem)
        if entry.suffix == ".py":
            yield f"{stem}.py", number
            return
        yield entry.name, 0
        if number and self._is_named(stem + entry.suffix):
            yield stem + entry.suffix, number

    def _may_come(self, file: File, path: Folder) -> bool:
        """Leave behind documents, the work itself, and whatever would steer pytest."""
        entry, expected = file.entry, self._expected
        is_copy = id(file) in self._copies
        top = path[0].lower()
        is_reserved = top == "tests" or (top == "answers" and bool(expected.written))
        if is_reserved or path[-1].lower() in PYTEST_FILES:
            return False
        if entry.suffix != ".py":
            return not is_copy and entry.suffix not in (*DOCUMENTS, ".md", ".ipynb")
        is_a_parts = top.removesuffix(".py") in map(str.lower, expected.modules)
        if is_a_parts or top == "__init__.py" or entry.size > MAX_FILE:
            return False
        return not (is_copy or expected.is_test(entry)) or path[-1][:-3] in self._imported


def work_in_use(work: Work, course: Course) -> list[Files]:
    """Return what dates a work: the files in use in each copy. A new plot makes nothing late."""
    copies = (copy.files for found in work.copies.values() for copy in found)
    return [_files_in_use(files, course) for files in (work.files, *copies)]


def _files_in_use(files: Files, course: Course) -> Files:
    """Keep the parts, the answers, trained weights, and the files that their code names."""
    parts = {*course.parts, *course.modules}

    def is_core(path: str) -> bool:
        stem, suffix = split_name(path.split("/")[0])
        is_a_part = stem in parts and suffix in ("", ".py", ".ipynb", ".md")
        return is_a_part or stem == "answers" or split_name(path)[1] in WEIGHTS

    used = list(filter(is_core, files))
    for path in used:
        if path.endswith((".py", ".ipynb")):
            code = source.as_text(files[path])
            imported = _imported_by(code)
            for other in sorted(files.keys() - used):
                top = other.split("/")[0].removesuffix(".py")
                if top in (imported if other.endswith(".py") else code):
                    used.append(other)
    # A partner's git may change the line ends, and nothing else.
    return {path: files[path].replace(b"\r\n", b"\n") for path in used}


def _imported_by(code: str) -> set[str]:
    """Return every step of the dotted names that the code imports."""
    return {step for name in source.imports(code) for step in name.split(".")}


@cache
def _read_given(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")
