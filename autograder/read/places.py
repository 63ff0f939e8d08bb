"""Finds the places in a submission that hold each part: modules, packages and notebooks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from autograder.read.contents import Contents, is_test
from autograder.read.expected import Expected, Module, count_written, defined_in
from autograder.read.helpers import claim
from autograder.read.names import RENAMED, mentions, part_named
from autograder.read.walk import DATA, MAX_FILE, File
from autograder.records.errors import Refused

MAX_PLACES = 50
CELLS = "notebook_cells"


@dataclass
class Place:
    part: str
    module: Module
    file: File  # for a package, one of its files
    label: str
    home: tuple[str, ...]  # the folder that its imports start from
    files: dict[str, bytes]  # as the engine is given them
    named: bool = False  # it has the part's own name
    is_notebook: bool = False
    notes: list[str] = field(default_factory=list)

    @cached_property
    def code(self) -> str:
        code = [data for path, data in self.files.items() if path.endswith(".py")]
        return b"\n".join(code[:1] if self.is_notebook else code).decode()

    @cached_property
    def written(self) -> int:
        return count_written(self.code, self.module.names)

    @property
    def untouched(self) -> bool:
        """Whether each of the part's names is a stub in it, or is not so much as mentioned."""
        undefined = self.module.names.keys() - defined_in(self.code)
        return not (self.written or any(word in self.code for word in ("import *", *undefined)))


def find_places(contents: Contents, expected: Expected) -> dict[str, list[Place]]:
    """A file counts for a part if it has the part's name, or defines any of its names."""
    places: dict[str, list[Place]] = {part: [] for part in expected.modules}
    packaged: set[int] = set()
    for part, module in expected.modules.items():
        for place, members in _packages(part, module, contents, expected):
            places[part].append(place)
            packaged.update(map(id, members))
    for file, data in contents.texts:
        if id(file) in packaged or file.entry.suffix == ".md":
            continue
        own = file.entry.suffix == ".py" and part_named(file.entry.stem, expected.modules)
        defined = defined_in(data.decode())
        for part, module in expected.modules.items():
            is_anothers = not module.distinct and part_named(file.entry.stem, expected.parts)
            if part == own or not (is_anothers or defined.isdisjoint(module.names)):
                places[part].append(_module(part, module, file, data, named=part == own))
    count = 0
    for file, notebook in contents.notebooks:
        own = file.entry.suffix == ".py" and part_named(file.entry.stem, expected.modules)
        defined = defined_in(notebook.code)
        held = [p for p, m in expected.modules.items() if p == own or defined & m.names.keys()]
        count += bool(held)
        name = CELLS if count == 1 else f"{CELLS}_{count}"
        cells = {f"{name}.py": notebook.code.encode()}
        for part in held:
            files = cells | {f"{part}.py": f"from {name} import *\n".encode()}
            place = Place(part, expected.modules[part], file, file.label, file.folders, files)
            place.is_notebook, place.notes = True, notebook.notes
            places[part].append(place)
    return {part: found for part, found in places.items() if found}


def guess_place(part: str, contents: Contents, expected: Expected) -> Place | None:
    """For a part that no file holds: the one module whose name has the part's in it.

    If there is only one part, it is the one module that there is.
    """
    own = [
        (file, data)
        for file, data in contents.texts
        if file.entry.suffix == ".py"
        and file.entry.name not in expected.shipped
        and not part_named(file.entry.stem, expected.parts)
    ]
    likely = [(file, data) for file, data in own if mentions(file.entry.stem, part)]
    likely = likely or (own if len(expected.modules) == 1 else [])
    return _module(part, expected.modules[part], *likely[0]) if len(likely) == 1 else None


def check_count(part: str, count: int) -> None:
    if count > MAX_PLACES:
        raise Refused(f"It holds more than the limit of {MAX_PLACES} copies of {part}.")


def _module(part: str, module: Module, file: File, data: bytes, *, named: bool = False) -> Place:
    return Place(part, module, file, file.label, file.folders, {f"{part}.py": data}, named)


def _packages(
    part: str, module: Module, contents: Contents, expected: Expected
) -> Iterator[tuple[Place, list[File]]]:
    """Folders with the part's name, and any that hold modules of the reference's package."""
    modules = {path for path in module.package if re.fullmatch(r"[^_/][^/]*\.py", path)}
    names = defaultdict(set)
    for file, _ in contents.texts:
        if file.entry.suffix == ".py" and (file.folders or modules):
            names[file.folders].add(_own_name(file))
    found = 0
    for folder, held in names.items():
        named = bool(folder and part_named(folder[-1], [part]))
        # part/part.py is a module in a folder, even with an __init__.py beside it.
        is_package = (
            named and "__init__.py" in held and (module.package or f"{part}.py" not in held)
        )
        if not (is_package or held & modules):
            continue
        check_count(part, found := found + 1)
        others = set() if named else {p for p in expected.parts if f"{p}.py" not in modules}
        members = _members(folder, contents, others)
        taken: dict[str, bool] = {}
        members = {path: file for path, file in members.items() if claim(path, taken)}
        if not members:
            continue
        files = {f"{part}/{path}": contents.data(file) for path, file in members.items()}
        newest = min(members.values(), key=lambda file: file.age)
        label = "/".join(folder) + "/" if folder else "the files at the top"
        home = folder[:-1] if named else folder
        yield Place(part, module, newest, label, home, files, named), list(members.values())


def _members(folder: tuple[str, ...], contents: Contents, others: set[str]) -> dict[str, File]:
    """A package's files by their paths in it. Of two with one name, the later upload counts."""
    members: dict[str, File] = {}
    for file in sorted(contents.files, key=lambda file: (-file.age, file.entry.stem)):
        entry, below = file.entry, file.folders[len(folder) :]
        if file.folders[: len(folder)] != folder or entry.size > MAX_FILE:
            continue
        if (below or [entry.stem])[0] in others:
            continue
        if (entry.suffix == ".py" and not is_test(entry.name)) or entry.suffix in DATA:
            members["/".join((*below, _own_name(file)))] = file
    return members


def _own_name(file: File) -> str:
    """A module's name without what a browser or a platform added."""
    entry = file.entry
    return RENAMED.sub("", entry.stem) + ".py" if entry.suffix == ".py" else entry.name
