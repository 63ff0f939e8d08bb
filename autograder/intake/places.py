"""Finds the places in a submission that hold each part: modules, packages and notebooks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from autograder.intake.contents import Contents
from autograder.intake.definitions import count_written, defined_in
from autograder.intake.expected import Module
from autograder.intake.kinds import DATA, is_test
from autograder.intake.limits import MAX_FILE, MAX_PLACES
from autograder.intake.listing import File
from autograder.intake.names import mentions, part_named, unnumbered
from autograder.intake.paths import Paths
from autograder.model.errors import Refused
from autograder.model.submission import Files


@dataclass
class Place:
    module: Module
    file: File  # for a package, its newest file
    label: str
    home: tuple[str, ...]  # the folder that its imports start from
    files: Files  # as the engine is given them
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
    def unfinished(self) -> bool:
        return self.written < sum(map(len, self.module.names.values()))

    @property
    def untouched(self) -> bool:
        """Whether each of the part's names is a stub in it, or is not so much as mentioned."""
        undefined = self.module.names.keys() - defined_in(self.code)
        return not (self.written or any(word in self.code for word in ("import *", *undefined)))


def find_places(contents: Contents) -> dict[str, list[Place]]:
    """By part. A file counts for a part if it has the part's name, or defines any of its names."""
    found: list[Place] = []
    in_packages: set[int] = set()
    for module in contents.expected.modules.values():
        for count, (place, members) in enumerate(_packages(module, contents), 1):
            check_count(module.part, count)
            found.append(place)
            in_packages.update(map(id, members))
    found += [*_modules(contents, in_packages), *_notebooks(contents)]
    places = {
        part: [place for place in found if place.module is module]
        for part, module in contents.expected.modules.items()
    }
    return {part: each for part, each in places.items() if each}


def guess_place(module: Module, contents: Contents) -> Place | None:
    """For a part that no file holds: the one module whose name has the part's in it.

    If there is only one part, it is the one module that there is.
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


def _in_file(module: Module, file: File, data: bytes, *, named: bool = False) -> Place:
    return Place(module, file, file.label, file.folders, {f"{module.part}.py": data}, named)


def _modules(contents: Contents, in_packages: set[int]) -> Iterator[Place]:
    expected = contents.expected
    for file, data in contents.texts:
        if id(file) in in_packages or file.entry.suffix == ".md":
            continue
        own, defined = expected.part_of(file.entry), defined_in(data.decode())
        for part, module in expected.modules.items():
            # Where parts define the same names, a file that is named for one is not another's.
            is_anothers = not module.distinct and part_named(file.entry.stem, expected.parts)
            if part == own or (defined & module.names.keys() and not is_anothers):
                yield _in_file(module, file, data, named=part == own)


def _notebooks(contents: Contents) -> Iterator[Place]:
    """A notebook's code is one module, from which each part that it holds imports everything."""
    modules, count = contents.expected.modules.values(), 0
    for file, notebook in contents.notebooks:
        own, defined = contents.expected.part_of(file.entry), defined_in(notebook.code)
        held = [each for each in modules if each.part == own or defined & each.names.keys()]
        count += bool(held)
        name = "notebook_cells" if count == 1 else f"notebook_cells_{count}"
        code, importer = notebook.code.encode(), f"from {name} import *\n".encode()
        for module in held:
            files, notes = {f"{name}.py": code, f"{module.part}.py": importer}, notebook.notes
            yield Place(
                module, file, file.label, file.folders, files, is_notebook=True, notes=notes
            )


def _packages(module: Module, contents: Contents) -> Iterator[tuple[Place, list[File]]]:
    """Folders with the part's name, and any that hold modules of the reference's package."""
    part = module.part
    public = {path for path in module.package if re.fullmatch(r"[^_/][^/]*\.py", path)}
    folders = defaultdict(set)
    for file, _ in contents.texts:
        if file.entry.suffix == ".py" and (file.folders or public):
            folders[file.folders].add(_own_name(file))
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
            yield Place(module, newest, label, home, files, named), list(members.values())


def _members(folder: tuple[str, ...], contents: Contents, others: list[str]) -> dict[str, File]:
    """A package's files by their paths in it. Of two with one name, the later upload counts."""
    members: dict[str, File] = {}
    for file in sorted(contents.files, key=lambda file: (-file.age, file.entry.stem)):
        entry, below = file.entry, file.folders[len(folder) :]
        inside = file.folders[: len(folder)] == folder and (*below, entry.stem)[0] not in others
        usable = (entry.suffix == ".py" and not is_test(entry.name)) or entry.suffix in DATA
        if inside and usable and entry.size <= MAX_FILE:
            members["/".join((*below, _own_name(file)))] = file
    paths = Paths()
    return {path: file for path, file in members.items() if paths.add(path)}


def _own_name(file: File) -> str:
    """A module's name without what a browser or a platform added."""
    entry = file.entry
    return unnumbered(entry.stem)[0] + ".py" if entry.suffix == ".py" else entry.name
