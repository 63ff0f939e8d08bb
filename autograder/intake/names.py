"""What a name says: which part a file is, or whose a folder may be. It never picks a copy."""

import re
from collections.abc import Iterable
from functools import cache

# What a browser or a platform adds to a name that is taken.
NUMBER_ADDED = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")

# Only names tell one student's part1/ and part2/ from a class of alice/ and bob/. These words are
# taken to be nobody's name, which matters where no platform or roster says who the students are.
VERSIONS = (
    "attempt|backups?|bak|copy|drafts?|final|fixed|latest|new|old|older|orig|original|prev"
    "|previous|resubmission|resubmit|revised|starter|template|try|untitled|updated|v|version"
)
GENERIC = (
    "answers?|archive|assignment|code|data|docs|downloads?|files|homework|hw|lab|main|master|ml|my"
    "|notebooks?|of|part|project|ps|q|question|report|scratch|solutions?|src|tests?|upload|work"
)
COLLECTIVE = "submissions?|students|class"  # with a number after it, one of these may be an id


def unnumbered(stem: str) -> tuple[str, int]:
    """`hw (2)` and `hw-2` are ("hw", 2), and `hw` is ("hw", 0)."""
    added = NUMBER_ADDED.search(stem)
    return (stem[: added.start()], int(added[1] or added[2])) if added else (stem, 0)


def part_named(stem: str, parts: Iterable[str]) -> str:
    """The part that has this name, as in `Decision-Tree (1)`, or ""."""
    if stem in parts:
        return stem
    spellings = (_loosely(stem), _loosely(unnumbered(stem)[0]))
    return next((part for name in spellings for part in parts if _loosely(part) == name), "")


def mentions(stem: str, part: str) -> bool:
    """Whether the part's name is in this one, with no letter on either side."""
    return bool(re.search(rf"(?<![^\W\d_]){_spellings(part)}(?![^\W\d_])", stem.lower()))


def person(stem: str, parts: Iterable[str]) -> frozenset[str]:
    """The words of a name that could be somebody's name or id."""
    return frozenset(re.findall(r"[^\W_]+", _impersonal(tuple(parts)).sub(" ", stem.lower())))


def is_numbered(stem: str) -> bool:
    """Whether it is like `solution7`, which may be the seventh student's, and not like `v7`."""
    return bool(re.fullmatch(rf"(?!(?:{VERSIONS})[\W\d_])[^\W\d]+[- ]?\d+", stem.lower()))


def _loosely(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _spellings(part: str) -> str:
    return re.escape(part.lower()).replace("_", "[-_ ]?")


@cache
def _impersonal(parts: tuple[str, ...]) -> re.Pattern[str]:
    """Matches a listed word or a part's name, as in `hw_3`, and the 2 of `(2)` or `hw1-2`."""
    words = "|".join([*map(_spellings, parts), VERSIONS, GENERIC])
    whole_word = rf"(?<![^\W_])(?:(?:{words})(?:[-_ ]?\d\d?)?|{COLLECTIVE})(?![^\W_])"
    copy_number = r"(?:\(|(?<=[a-z]\d-))\d\d?(?:\)|$)"
    return re.compile(f"{whole_word}|{copy_number}")
