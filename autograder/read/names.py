"""What a name says: which part a file is, or whose a folder may be. It never picks a copy."""

import re
from collections.abc import Iterable
from functools import cache

# What a browser or a platform adds to a name that is taken.
RENAMED = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")
# These only help to tell a class's folder from one student's.
VERSIONS = (
    "attempt|backups?|bak|copy|drafts?|final|fixed|latest|new|old|older|orig|original|prev"
    "|previous|resubmission|resubmit|revised|starter|template|try|untitled|updated|v|version"
)
GENERIC = (
    "answers?|archive|assignment|code|data|docs|downloads?|files|homework|hw|lab|main|master|ml|my"
    "|notebooks?|of|part|project|ps|q|question|report|scratch|solutions?|src|tests?|upload|work"
)
UNNUMBERED = "submissions?|students|class"  # with a number after it, one of these may be an id


def part_named(stem: str, parts: Iterable[str]) -> str:
    """The part that has this name, as in `Decision-Tree (1)`, or ""."""
    if stem in parts:
        return stem
    spellings = (_loosely(stem), _loosely(RENAMED.sub("", stem)))
    return next((part for name in spellings for part in parts if _loosely(part) == name), "")


def mentions(stem: str, part: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d_]){_spellings(part)}(?![^\W\d_])", stem.lower()))


def person(stem: str, parts: Iterable[str]) -> frozenset[str]:
    """The words of a name that could be somebody's name or id."""
    return frozenset(re.findall(r"[^\W_]+", _nobody(tuple(parts)).sub(" ", stem.lower())))


def is_numbered(stem: str) -> bool:
    """Whether it is like `solution7`, which may be the seventh student's, and not like `v7`."""
    return bool(re.fullmatch(rf"(?!(?:{VERSIONS})[\W\d_])[^\W\d]+[- ]?\d+", stem.lower()))


def _loosely(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _spellings(part: str) -> str:
    return re.escape(part.lower()).replace("_", "[-_ ]?")


@cache
def _nobody(parts: tuple[str, ...]) -> re.Pattern[str]:
    word = "|".join([*map(_spellings, parts), VERSIONS, GENERIC])
    return re.compile(
        rf"(?<![^\W_])(?:(?:{word})(?:[-_ ]?\d\d?)?|{UNNUMBERED})(?![^\W_])"
        r"|(?:\(|(?<=[a-z]\d-))\d\d?(?:\)|$)"
    )
