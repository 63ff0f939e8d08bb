"""Flags: the reasons for a person to look at a student's result, and the words for each."""

from typing import NamedTuple

import msgspec


class Place(msgspec.Struct, frozen=True):
    file: str  # one of the files that were graded
    line: int


class Flag(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str  # a key of KINDS
    text: str
    question: str = ""
    place: Place | None = None


class Kind(NamedTuple):
    title: str  # heads the report's group of such flags
    template: str  # for `str.format`, with `question` and the facts that `flag` is given
    blocks_upload: bool = False  # a mark or a penalty may be wrong until a person has looked


# Finding and reading the work.
INTAKE: dict[str, Kind] = {}

# Running and marking the code.
MARKING: dict[str, Kind] = {}

# The roster, lateness and the platforms.
GRADEBOOK: dict[str, Kind] = {}

# Hand marks, and what it takes the whole class to see.
REVIEW: dict[str, Kind] = {}

# Stored results and collections may hold a flag as text alone.
KINDS = INTAKE | MARKING | GRADEBOOK | REVIEW | {"other": Kind("Other", "{text}")}


def flag(kind: str, question: str = "", place: Place | None = None, **facts: object) -> Flag:
    """Make a flag of this kind, with the facts filled into its words."""
    text = KINDS[kind].template.format(question=question, **facts)
    return Flag(kind, text, question, place)
