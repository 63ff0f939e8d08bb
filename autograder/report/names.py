"""File names for ids and paths that students chose: safe and distinct on any system."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from hashlib import sha256
from unicodedata import normalize

# No Windows device, no first "." or " ", and no reserved character. "~" is kept for made-up names.
ORDINARY = re.compile(r'(?!(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|[. ])[^<>:"/\\|?*~]+', re.I)


def page_names(ids: Collection[str]) -> dict[str, str]:
    return {id_: f"feedback/{stem}.html" for id_, stem in _stems(ids).items()}


def work_folders(ids: Collection[str]) -> dict[str, str]:
    """Name each student's folder. Windows drops a last dot or space, so those get a "~" after."""
    return {
        id_: f"work/{stem}~" if stem.endswith((".", " ")) else f"work/{stem}"
        for id_, stem in _stems(ids).items()
    }


@lru_cache(256)
def work_paths(paths: tuple[str, ...]) -> dict[str, str]:
    """Say where each of one student's files goes, inside their folder."""
    folders = {_folded(path[: slash.start()]) for path in paths for slash in re.finditer("/", path)}
    uses = Counter([*map(_folded, paths), *folders])

    def fit(path: str) -> bool:
        pieces = (
            _fit(piece.removeprefix(".")) and piece[-1] not in ". " for piece in path.split("/")
        )
        return all(pieces) and len(path) <= 200 and uses[_folded(path)] == 1

    return {path: path if fit(path) else _made_up(path) for path in paths}


def _stems(ids: Collection[str]) -> dict[str, str]:
    uses = Counter(map(_folded, ids))
    return {id_: id_ if _fit(id_) and uses[_folded(id_)] == 1 else _made_up(id_) for id_ in ids}


def _folded(name: str) -> str:
    """Return a key that is the same for names that some file system takes for one."""
    return normalize("NFKC", name).upper().casefold()


def _fit(name: str) -> bool:
    return bool(ORDINARY.fullmatch(name)) and name.isprintable() and len(name.encode()) <= 150


def _made_up(name: str) -> str:
    digest = sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}~{digest}"
