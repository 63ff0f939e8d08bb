"""Finds the places in a submission that hold each part: modules, packages and notebooks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from autograder import source
from autograder.intake.expected import Module
from autograder.intake.limits import MAX_FILE, MAX_PLACES
from autograder.intake.listing import Contents, File
from autograder.intake.names import mentions, part_named, unnumbered
from autograder.model.errors import Refused
from autograder.model.submission import Files

Folder = tuple[str, ...]

# A name that Linux, macOS and Windows can all write.
PORTABLE_NAME = re.compile(
    r'(?i)(?!(?:aux|con|nul|prn|com\d|lpt\d) *(?:\.|$))[^\0-\x1f<>:"/\\|?*]+(?<![ .])'
)
MAX_PATH_BYTES = 150
PYTEST_FILES = {
    "conftest.py",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "tox.ini",
}


@dataclass
class Place:
    """A module, a package or a notebook that holds a part."""

    module: Module
    file: File  # for a package, its newest file
    label: str
    home: Folder  # the folder that its imports start from
    files: Files  # its code, as the engine is given it
    named: bool = False  # it has the part's own name
    is_notebook: bool = False
    package: Folder | None = None  # the package's own folder
    notes: list[str] = field(default_factory=list)

    @cached_property
    def code(self) -> bytes:
        return b"\n".join(self.files.values())

    @cached_property
    def written(self) -> int:
        return self.module.most_written(self.code).total()

    @property
    def unfinished(self) -> bool:
        return self.written < sum(map(len, self.module.names.values()))

    @property
    def untouched(self) -> bool:
        """Say whether each of the part's names is a stub here, or is not so much as mentioned."""
        undefined = self.module.names.keys() - source.top_level_names(self.code)
        mentioned = any(word.encode() in self.code for word in ("import *", *undefined))
        return not (self.written or mentioned)


def find_places(contents: Contents) -> dict[str, list[Place]]:
    """Find each part's places. A file counts if it has the part's name, or defines its names."""
    found: list[Place] = []
    in_packages: set[int] = set()
    for module in contents.expected.modules.values():
        for count, (place, members) in enumerate(_packages(module, contents), 1):
            check_count(module.part, count)
            found.append(place)
            in_packages.update(map(id, members))
    found += [*_modules(contents, in_packages), *_notebooks(contents)]
    places = defaultdict(list)
    for place in found:
        places[place.module.part].append(place)
    return dict(places)


def guess_place(module: Module, contents: Contents) -> Place | None:
    """Take, for a part that no file holds, the one module whose name has the part's in it.

    If there is only one part, the student's only module will do.
    """
    expected = contents.expected
    own = [
        (file, data)
        for file, data in contents.texts
        if file.entry.suffix == ".py"
        and file.entry.name not in expected.shipped
        and not part_named(file.entry.stem, expected.parts)
    ]
    likely = [(file, data) for file, data in own if mentions(file.entry.stem, module.part)]
    likely = likely or (own if len(expected.modules) == 1 else [])
    return _in_file(module, *likely[0]) if len(likely) == 1 else None


def check_count(part: str, count: int) -> None:
    if count > MAX_PLACES:
        raise Refused(f"It holds more than the limit of {MAX_PLACES} copies of {part}.")


def _in_file(module: Module, file: File, code: bytes) -> Place:
    return Place(module, file, file.label, file.folders, {f"{module.part}.py": code})


def _modules(contents: Contents, in_packages: set[int]) -> Iterator[Place]:
    expected = contents.expected
    for file, data in contents.texts:
        if id(file) in in_packages or file.entry.suffix == ".md":
            continue
        own_part = expected.part_of(file.entry)
        for part, module in expected.modules.items():
            # Where parts define the same names, a file that is named for one is not another's.
            is_anothers = not module.distinct and part_named(file.entry.stem, expected.parts)
            if part == own_part:
                yield replace(_in_file(module, file, data), named=True)
            elif not is_anothers and module.names_in(data):
                yield _in_file(module, file, data)


def _notebooks(contents: Contents) -> Iterator[Place]:
    """Make a notebook's code the module of each part that it holds."""
    for file, notebook in contents.notebooks:
        code = notebook.code.encode()
        for part, module in contents.expected.modules.items():
            if part == contents.expected.part_of(file.entry) or module.names_in(code):
                yield replace(_in_file(module, file, code), is_notebook=True, notes=notebook.notes)


def _packages(module: Module, contents: Contents) -> Iterator[tuple[Place, list[File]]]:
    """Find the folders with the part's name, and any with modules of the reference's package."""
    part = module.part
    public = {path for path in module.package if re.fullmatch(r"[^_/][^/]*\.py", path)}
    folders = defaultdict(set)
    for file, _ in contents.texts:
        if file.entry.suffix == ".py" and (file.folders or public):
            folders[file.folders].add(_module_name(file))
    for folder, held in folders.items():
        named = bool(folder and part_named(folder[-1], [part]))
        # part/part.py is a module in a folder, even with an __init__.py beside it.
        is_package = "__init__.py" in held and (module.package or f"{part}.py" not in held)
        if not ((named and is_package) or held & public):
            continue
        # A package that was handed in as loose files may lie among the other parts.
        others = [] if named else [p for p in contents.expected.parts if f"{p}.py" not in public]
        if members := _members(folder, contents, others):
            files = {f"{part}/{path}": contents.data(file) for path, file in members.items()}
            newest = min(members.values(), key=lambda file: file.age)
            label = "/".join(folder) + "/" if folder else "the files at the top"
            home = folder[:-1] if named else folder
            place = Place(module, newest, label, home, files, named=named, package=folder)
            yield place, list(members.values())


def _members(folder: Folder, contents: Contents, others: list[str]) -> dict[str, File]:
    """Return a package's modules by their paths in it. Of two with one name, the later counts."""
    members: dict[str, File] = {}
    for file in sorted(contents.files, key=lambda file: (-file.age, file.entry.stem)):
        entry, below = file.entry, file.folders[len(folder) :]
        inside = file.folders[: len(folder)] == folder and (*below, entry.stem)[0] not in others
        if inside and entry.suffix == ".py" and entry.size <= MAX_FILE:
            members["/".join((*below, _module_name(file)))] = file
    paths = Paths()
    return {
        path: file
        for path, file in members.items()
        if file.entry.name not in PYTEST_FILES and paths.add(path)
    }


def _module_name(file: File) -> str:
    """Return a module's file name without what a browser or a platform added."""
    return unnumbered(file.entry.stem)[0] + ".py"


class Paths:
    """A set of paths that every system can write side by side."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._files: set[str] = set()
        self._folders: set[str] = set()
        for path in paths:
            self.add(path)

    def add(self, path: str) -> bool:
        """Add a path, unless it is not portable or clashes with another in any letter case."""
        steps = path.casefold().split("/")
        if not all(map(PORTABLE_NAME.fullmatch, steps)) or len(path.encode()) > MAX_PATH_BYTES:
            return False
        path = "/".join(steps)
        folders = {"/".join(steps[:end]) for end in range(1, len(steps))}
        if path in self._files or path in self._folders or folders & self._files:
            return False
        self._files.add(path)
        self._folders |= folders
        return True
