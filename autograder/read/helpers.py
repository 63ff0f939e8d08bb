"""Adds the student's own modules and data files that the chosen code mentions."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from autograder.read.names import RENAMED, read_name
from autograder.read.walk import DATA, MAX_FILE, File, Listing
from autograder.records.settings import Course

SAFE_NAME = re.compile(
    r"(?!(?:aux|con|nul|prn|com\d|lpt\d) *(?:\.|$))\w[\w .,()+=@-]*(?<![ .])", re.I
)
MAX_PATH_BYTES = 150
NOT_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))


@cache
def shipped(released: Path) -> frozenset[str]:
    return frozenset(path.relative_to(released).as_posix() for path in released.rglob("*"))


def is_test(name: str) -> bool:
    return name.lower().startswith(("test_", "conftest")) or name.lower().endswith("_test.py")


def add_helpers(
    files: dict[str, bytes],
    written: dict[str, bytes],
    modules: list[File],
    listing: Listing,
    course: Course,
) -> list[str]:
    """Adds to `files`, from what notebooks have `written` and from the listing. Returns notes."""
    taken = {path.casefold(): False for path in files}
    for path, data in written.items():
        if _claim(path, taken):
            files[path] = data
    waiting = defaultdict(list)  # by the word that code would have to use to reach them
    code = b"\n".join(files.values())
    for path, rivals in _places(modules, listing, code, course).items():
        top = path.partition("/")[0].partition(".")[0]
        if (
            path not in files
            and f"{top.lower()}.py" not in files
            and (words := _words(top.encode()))
        ):
            waiting[words[0]].append((path, rivals))
    notes, unread = [], list(files.values())
    while waiting and unread:
        for word in sorted(waiting.keys() & _words(unread.pop())):
            for path, (file, *others) in waiting.pop(word):
                if file.entry.size > MAX_FILE and file.entry.suffix in DATA:
                    notes.append(f"Not read: {file.path} is too large for a data file.")
                elif not _claim(path, taken):
                    notes.append(f"Not read: {file.path} has a name that cannot be used here.")
                else:
                    files[path] = listing.read(file)
                    if path.endswith(".py"):
                        unread.append(files[path])
                    if others or not file.path.endswith(path):
                        notes.append(f"{path} was read from {file.path}.")
    return notes


def _places(
    modules: list[File], listing: Listing, code: bytes, course: Course
) -> dict[str, list[File]]:
    """Each file by its path from a chosen module's folder or one above it, the best first."""
    homes = {module.folders for module in modules}
    bases = {home[:depth] for home in homes for depth in range(len(home) + 1)}
    # A module's own folder is needed a second time only for `from src.helpers import ...`.
    imported = re.findall(rb"(?:from|import) (\w+)", code) if any(bases) else []
    spare = {base for base in bases if base and base[-1].encode() not in imported}
    ranked = defaultdict(list)
    for file in listing.files:
        stem, suffix = file.entry.stem, file.entry.suffix
        if not file.entry.copy or suffix not in DATA | {".py"} or is_test(file.entry.name):
            continue
        names = {RENAMED.sub("", stem) + suffix}
        if suffix in DATA:
            names.add(file.entry.name)
        renamed = RENAMED.search(stem)
        version = int(renamed[1] or renamed[2]) if renamed else 0
        for depth in range(len(file.folders) + 1):
            base, below = file.folders[:depth], file.folders[depth:]
            if base not in bases or (below and (*base, below[0]) in spare):
                continue
            if any(step.endswith(".zip") for step in below):
                continue
            for name in sorted(names):
                path = "/".join((*below, name))
                given = suffix in DATA and path in shipped(course.assignment.released)
                if not (given or path == "__init__.py" or path.startswith("tests/")):
                    current = not any(read_name(step, course).old for step in base)
                    ranked[path].append(((current, file.upload, depth, version), file))
    return {
        path: [file for _, file in sorted(rivals, key=lambda rival: rival[0], reverse=True)]
        for path, rivals in ranked.items()
    }


def _words(code: bytes) -> list[bytes]:
    return code.translate(NOT_WORDS).split()


def _claim(path: str, taken: dict[str, bool]) -> bool:
    """Whether any system can write `path` beside what is `taken` (True for a folder)."""
    steps = path.casefold().split("/")
    folders = ["/".join(steps[:depth]) for depth in range(1, len(steps))]
    if not all(map(SAFE_NAME.fullmatch, path.split("/"))) or len(path.encode()) > MAX_PATH_BYTES:
        return False
    if path.casefold() in taken or not all(taken.get(folder, True) for folder in folders):
        return False
    taken.update({path.casefold(): False}, **dict.fromkeys(folders, True))
    return True
