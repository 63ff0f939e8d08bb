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
REVIEW: dict[str, Kind] = {
    "unmarked": Kind("Unmarked answers", "No score until a person marks {questions}."),
    "identical": Kind("Identical submissions", "Handed in the same files as {others}."),
    "mark-out-of-range": Kind(
        "Hand marks out of range",
        "The hand mark would make {question} {wanted:g} of {most:g}, so it is {score:g}.",
        blocks_upload=True,
    ),
    "mark-carried": Kind(
        "Hand marks from an earlier answer group",
        "Keeps the hand mark of {marked_as}, but is now in the answer group {group}. "
        "To confirm it, mark that group.",
        blocks_upload=True,
    ),
    "mark-outdated": Kind(
        "Hand marks to check again",
        "Check the hand mark on {question}: since the last run, {change}.",
        blocks_upload=True,
    ),
    "mark-gained": Kind(
        "New to a marked answer group", "Newly gets the hand mark of {marked_as} on {question}."
    ),
    "mark-lost": Kind(
        "Hand marks that no longer apply",
        "The hand mark of {marked_as} no longer applies: {question} is now {state}.",
        blocks_upload=True,
    ),
}

# Stored results and collections may hold a flag as text alone.
KINDS = INTAKE | MARKING | GRADEBOOK | REVIEW | {"other": Kind("Other", "{text}")}


def flag(kind: str, question: str = "", place: Place | None = None, **facts: object) -> Flag:
    """Make a flag of this kind, with the facts filled into its words."""
    text = KINDS[kind].template.format(question=question, **facts)
    return Flag(kind, text, question, place)
