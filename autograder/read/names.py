"""What a file's or folder's name says: which part, which copy, and whose."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from autograder.records.settings import Course

OLD = "older|old|backups?|bak|copy|drafts?|previous|prev|original|orig|starter|template"
NEW = "final|fixed|latest|new|resubmission|resubmit|revised|updated"
VERSION = "version|attempt|try|v"
GENERIC = (
    "answers?|archive|assignment|code|data|docs|downloads?|files|homework|hw|lab|main|master|ml"
    "|my|notebooks?|of|part|project|ps|q|question|report|scratch|solutions?|src|tests?|untitled"
    "|upload|work"
)
UNNUMBERED = "submissions?|students|class"  # with a number after it, one of these may be an id
# What a browser or a platform adds to a name that is taken.
RENAMED = re.compile(r"(?:-(\d{1,2})| ?\((\d{1,3})\))$")


class Name(NamedTuple):
    part: str  # the one part that it mentions, if any
    old: bool
    version: int
    label: frozenset[str]  # its other words, which may be a person's name or id


def read_name(stem: str, course: Course) -> Name:
    return _read_name(stem, tuple(course.assignment.parts))


@lru_cache(maxsize=4096)
def _read_name(stem: str, known: tuple[str, ...]) -> Name:
    parts, old, version = set(), False, 0
    for match in _known_words(known).finditer(text := stem.lower()):
        old = old or bool(match["old"])
        if match["part"]:
            parts.add(_parts(known)[re.sub(r"[-_ ]", "", match["part"])])
        if match["part"] or match["version"] or match["copy"]:
            version += int(match["number"] or match["copy"] or 0)
        version += 1000 * bool(match["new"]) + 1000 * (match["new"] == "final")
    label = frozenset(re.findall(r"[^\W_]+", _known_words(known).sub(" ", text)))
    return Name(parts.pop() if len(parts) == 1 else "", old, version, label)


@cache
def _parts(known: tuple[str, ...]) -> dict[str, str]:
    return {part.lower().replace("_", ""): part for part in known}


@cache
def _known_words(known: tuple[str, ...]) -> re.Pattern[str]:
    parts = "|".join(part.lower().replace("_", "[-_ ]?") for part in known)
    word = f"(?P<part>{parts})|(?P<old>{OLD})|(?P<new>{NEW})|(?P<version>{VERSION})|{GENERIC}"
    return re.compile(
        rf"(?<![^\W_])(?:(?:{word})(?:[-_ ]?(?P<number>\d\d?))?|{UNNUMBERED})(?![^\W_])"
        r"|(?:\(|(?<=[a-z]\d-))(?P<copy>\d\d?)(?:\)|$)"
    )
