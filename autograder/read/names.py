"""What a name says: which part a file is, or whose a folder may be. It never picks a copy."""

import re
from collections.abc import Iterable
from functools import cache

# What a browser or a platform adds to a name that is taken.
RENAMED = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")
# These only help to tell a class's folder from one student's.
NOBODY = (
    "answers?|archive|assignment|attempt|backups?|bak|code|copy|data|docs|downloads?|drafts?|files"
    "|final|fixed|homework|hw|lab|latest|main|master|ml|my|new|notebooks?|of|old|older|orig"
    "|original|part|prev|previous|project|ps|q|question|report|resubmission|resubmit|revised"
    "|scratch|solutions?|src|starter|template|tests?|try|untitled|updated|upload|v|version|work"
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


def _loosely(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _spellings(part: str) -> str:
    return re.escape(part.lower()).replace("_", "[-_ ]?")


@cache
def _nobody(parts: tuple[str, ...]) -> re.Pattern[str]:
    word = "|".join([*map(_spellings, parts), NOBODY])
    return re.compile(
        rf"(?<![^\W_])(?:(?:{word})(?:[-_ ]?\d\d?)?|{UNNUMBERED})(?![^\W_])"
        r"|(?:\(|(?<=[a-z]\d-))\d\d?(?:\)|$)"
    )
