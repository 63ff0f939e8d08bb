"""Keeps to paths that Linux, macOS and Windows can all write, side by side."""

import re
from collections.abc import Iterable

SAFE_NAME = re.compile(
    r"(?!(?:aux|con|nul|prn|com\d|lpt\d) *(?:\.|$))\w[\w .,()+=@-]*(?<![ .])", re.I
)
MAX_PATH_BYTES = 150


class Paths:
    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._files: set[str] = set()
        self._folders: set[str] = set()
        for path in paths:
            self.add(path)

    def add(self, path: str) -> bool:
        """False if the path is unsafe, or clashes with an earlier one in any letter case."""
        if (
            not all(map(SAFE_NAME.fullmatch, path.split("/")))
            or len(path.encode()) > MAX_PATH_BYTES
        ):
            return False
        path = path.casefold()
        folders = {path[: slash.start()] for slash in re.finditer("/", path)}
        if path in self._files or path in self._folders or folders & self._files:
            return False
        self._files.add(path)
        self._folders |= folders
        return True
