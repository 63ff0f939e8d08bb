"""Adds the student's own modules and data files to the code that mentions them by name."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autograder.intake.contents import Contents
from autograder.intake.definitions import imported_in
from autograder.intake.entries import split_name
from autograder.intake.kinds import ARCHIVES, DATA, is_test
from autograder.intake.limits import MAX_FILE
from autograder.intake.listing import File
from autograder.intake.names import unnumbered
from autograder.intake.paths import Paths
from autograder.intake.places import Place
from autograder.model.submission import Files

# With `translate`, this splits code into words several times faster than a pattern does.
ONLY_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))


class Route(NamedTuple):
    """Code that is in the folder `start`, or below it, can reach `file` as `path`."""

    start: tuple[str, ...]
    path: str
    file: File


class OwnFiles:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._routes = defaultdict(list)  # by the first word of the path, which code must mention
        parts = {part.lower() for part in contents.expected.modules}
        for file in contents.files:
            for route in self._routes_to(file):
                top = route.path.partition("/")[0].partition(".")[0]
                if top.lower() not in parts and (words := _words(top.encode())):
                    self._routes[words[0]].append(route)

    def with_mentioned(self, place: Place) -> tuple[Files, list[str]]:
        """The place's files, what they mention, and what those mention in turn. Also notes."""
        files, notes = dict(place.files), list[str]()
        if not self._routes:
            return files, notes
        paths, unseen = Paths(files), set(self._routes)
        code = [data for path, data in files.items() if path.endswith(".py")]
        imported = imported_in(b"\n".join(code)) if place.home else set()
        while code:
            for word in sorted(unseen.intersection(_words(code.pop()))):
                unseen.remove(word)
                candidates = self._candidates(word, place, word in imported)
                for path, (file, *others) in candidates.items():
                    if file.entry.size > MAX_FILE:
                        notes.append(f"Not read: {file.path} is too large for the code to use.")
                    elif not paths.add(path):
                        notes.append(f"Not read: {file.path} has a name that cannot be used here.")
                    else:
                        files[path] = self._contents.data(file)
                        if path.endswith(".py"):
                            code.append(files[path])
                        if others or not file.path.endswith(path):
                            notes.append(f"{path} was read from {file.label}.")
        return files, notes

    def _routes_to(self, file: File) -> Iterator[Route]:
        entry = file.entry
        is_data = entry.suffix in DATA
        if is_test(entry.name) or not (is_data or entry.suffix == ".py"):
            return
        plain = unnumbered(entry.stem)[0] + entry.suffix
        for depth in range(len(file.folders), -1, -1):
            start, below = file.folders[:depth], file.folders[depth:]
            if below and split_name(below[0])[1] in ARCHIVES:
                return  # no path leads into an archive
            for name in sorted({plain, entry.name} if is_data else {plain}):
                path = "/".join((*below, name))
                given = is_data and path in self._contents.expected.shipped
                if not (given or path == "__init__.py" or path.startswith("tests/")):
                    yield Route(start, path, file)

    def _candidates(self, word: bytes, place: Place, imported: bool) -> dict[str, list[File]]:
        """Each path that starts with this word, with the files that it could mean, best first."""

        def rank(route: Route) -> tuple[bool, int, int, int]:
            """What the place's own notebook writes, then the newest, then the nearest."""
            file, number = route.file, unnumbered(route.file.entry.stem)[1]
            return file.made_by != place.file.upload, file.age, -len(route.start), -number

        found, home = defaultdict(list), place.home
        reachable = (each for each in self._routes[word] if each.start == home[: len(each.start)])
        for start, path, file in sorted(reachable, key=rank):
            # The code's own folder is needed a second time only for `from src.helpers import f`.
            depth = len(start) + 1
            through_home = depth <= len(home) and file.folders[:depth] == home[:depth]
            if path not in place.files and (imported or not through_home):
                found[path].append(file)
        return found


def _words(code: bytes) -> list[bytes]:
    return code.translate(ONLY_WORDS).split()
