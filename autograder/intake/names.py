"""What a file's name says: which part it is, and whose it may be. A name never picks a copy."""

import re
from collections.abc import Iterable

# What a browser or a platform adds to a name that is taken.
NUMBER_ADDED = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")


def unnumbered(stem: str) -> tuple[str, int]:
    """Split off a copy's number: `hw (2)` and `hw-2` give ("hw", 2), and `hw` gives ("hw", 0)."""
    added = NUMBER_ADDED.search(stem)
    return (stem[: added.start()], int(added[1] or added[2])) if added else (stem, 0)


def part_named(stem: str, parts: Iterable[str]) -> str:
    """Return the part that has this name, however spelt, as in `Decision-Tree (1)`, or ""."""
    if stem in parts:
        return stem
    spellings = (_loosely(stem), _loosely(unnumbered(stem)[0]))
    return next((part for name in spellings for part in parts if _loosely(part) == name), "")


def mentions(stem: str, part: str) -> bool:
    """Say whether the part's name is in this one, with no letter on either side."""
    return bool(re.search(_as_word(part), stem.lower()))


def own_words(name: str, parts: Iterable[str]) -> frozenset[str]:
    """Return the words of a name that could be a person's: all but the names of the parts."""
    for part in parts:
        name = re.sub(_as_word(part), " ", name.lower())
    return frozenset(re.findall(r"[^\W_]+", name))


def are_unrelated(first: frozenset[str], second: frozenset[str]) -> bool:
    """Say whether each name has a word that the other lacks, unlike `hw` and `Copy of hw`."""
    return bool(first - second and second - first)


def _loosely(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _as_word(part: str) -> str:
    spellings = re.escape(part.lower()).replace("_", "[-_ ]?")
    return rf"(?<![^\W\d_]){spellings}(?![^\W\d_])"
