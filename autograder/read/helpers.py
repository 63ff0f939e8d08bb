"""Finds the student's own modules and data files that a part's code mentions."""

import re
from collections import defaultdict

from autograder.read.contents import Contents, is_test
from autograder.read.entries import ARCHIVES, split_name
from autograder.read.expected import Expected
from autograder.read.names import RENAMED
from autograder.read.walk import DATA, MAX_FILE, File

SAFE_NAME = re.compile(
    r"(?!(?:aux|con|nul|prn|com\d|lpt\d) *(?:\.|$))\w[\w .,()+=@-]*(?<![ .])", re.I
)
MAX_PATH_BYTES = 150
NOT_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))


class Helpers:
    def __init__(self, contents: Contents, expected: Expected) -> None:
        self.contents, self.expected = contents, expected
        self.parts = {part.lower() for part in expected.modules}
        self.paths: dict[object, dict[str, list[File]]] = {}
        self.files = [
            file
            for file in contents.files
            if (file.entry.suffix == ".py" or file.entry.suffix in DATA)
            and not is_test(file.entry.name)
            and (file.folders or file.entry.stem not in expected.modules)
        ]

    def add_to(self, files: dict[str, bytes], home: tuple[str, ...], maker: str) -> list[str]:
        """Adds what the code in `files` mentions, and what those mention in turn. Returns notes.

        `home` is the code's folder, and `maker` the path of the file that it is from.
        """
        if not self.files:
            return []
        taken: dict[str, bool] = {}
        for path in files:
            claim(path, taken)
        waiting = defaultdict(list)  # by the word that code would have to use to reach them
        for path, rivals in self._paths(home, maker, b"\n".join(files.values())).items():
            top = path.partition("/")[0].partition(".")[0]
            if (
                top.lower() not in self.parts
                and path not in files
                and (words := _words(top.encode()))
            ):
                waiting[words[0]].append((path, rivals))
        notes, unread = [], [data for path, data in files.items() if path.endswith(".py")]
        while waiting and unread:
            for word in sorted(waiting.keys() & _words(unread.pop())):
                for path, (file, *others) in waiting.pop(word):
                    if file.entry.size > MAX_FILE:
                        notes.append(f"Not read: {file.path} is too large for the code to use.")
                    elif not claim(path, taken):
                        notes.append(f"Not read: {file.path} has a name that cannot be used here.")
                    else:
                        files[path] = self.contents.data(file)
                        if path.endswith(".py"):
                            unread.append(files[path])
                        if others or not file.path.endswith(path):
                            notes.append(f"{path} was read from {file.label}.")
        return notes

    def _paths(self, home: tuple[str, ...], maker: str, code: bytes) -> dict[str, list[File]]:
        """Each file by its path from `home` or from a folder above that, the best first."""
        bases = {home[:depth] for depth in range(len(home) + 1)}
        # A module's own folder is needed a second time only for `from src.helpers import ...`.
        imported = re.findall(rb"(?:from|import) (\w+)", code) if home else []
        spare = {base for base in bases if base and base[-1].encode() not in imported}
        # Each part asks, and in most submissions each gets the same answer.
        key = home, frozenset(spare), any(file.made_by == maker for file in self.files) and maker
        if key not in self.paths:
            self.paths[key] = self._ranked(bases, spare, maker)
        return self.paths[key]

    def _ranked(
        self, bases: set[tuple[str, ...]], spare: set[tuple[str, ...]], maker: str
    ) -> dict[str, list[File]]:
        ranked = defaultdict(list)
        for file in self.files:
            stem, suffix = file.entry.stem, file.entry.suffix
            names = {RENAMED.sub("", stem) + suffix}
            if suffix in DATA:
                names.add(file.entry.name)
            renamed = RENAMED.search(stem)
            number = int(renamed[1] or renamed[2]) if renamed else 0
            made_here = file.made_by == maker
            for depth in range(len(file.folders) + 1):
                base, below = file.folders[:depth], file.folders[depth:]
                if base not in bases or (below and (*base, below[0]) in spare):
                    continue
                if any(split_name(step)[1] in ARCHIVES for step in below):
                    continue
                for name in sorted(names):
                    path = "/".join((*below, name))
                    given = suffix in DATA and path in self.expected.shipped
                    if not (given or path == "__init__.py" or path.startswith("tests/")):
                        ranked[path].append(((made_here, -file.age, depth, number), file))
        return {
            path: [file for _, file in sorted(rivals, key=lambda rival: rival[0], reverse=True)]
            for path, rivals in ranked.items()
        }


def _words(code: bytes) -> list[bytes]:
    return code.translate(NOT_WORDS).split()


def claim(path: str, taken: dict[str, bool]) -> bool:
    """Whether any system can write `path` beside what is `taken` (True for a folder)."""
    steps = path.casefold().split("/")
    folders = ["/".join(steps[:depth]) for depth in range(1, len(steps))]
    if not all(map(SAFE_NAME.fullmatch, path.split("/"))) or len(path.encode()) > MAX_PATH_BYTES:
        return False
    if path.casefold() in taken or not all(taken.get(folder, True) for folder in folders):
        return False
    taken.update({path.casefold(): False}, **dict.fromkeys(folders, True))
    return True
