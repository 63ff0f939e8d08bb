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
INTAKE: dict[str, Kind] = {
    "several-people": Kind(
        "Copies that may be several people's",
        "It may hold several people's work: {first} and {second}. The best copy was graded.",
    ),
    "missing-part": Kind("Parts with no file", "No file holds {file}."),
    "missing-answer": Kind(
        "Written answers that were not found",
        "No answer to {question} was found. "
        "It goes in {part}.md, under a heading with `{question}` in it.",
    ),
    "guessed-file": Kind(
        "Files without the names asked for",
        "{file} has none of the names that {part} should define.",
    ),
    "not-read": Kind("Files that were not read", "Not read: {reason}"),
    "copy-not-graded": Kind("Copies that were not graded", "Not graded: {reason}"),
    "cell-not-run": Kind(
        "Code in a Markdown cell",
        "Cell {cell} of {file} defines {function}, but is not a code cell, so it was not run.",
    ),
}

# Running and marking the code.
MARKING: dict[str, Kind] = {
    "fault": Kind("Faults in the text of the code", "{where}: {fault}"),
    "forbidden": Kind("Forbidden names", "{where}: {use}"),
    "shared-helper": Kind(
        "Perhaps one mistake in a helper",
        "{other} and {question} both lost marks, and both call `{helper}`. Is it one mistake?",
    ),
    "stopped": Kind("Questions that passed a limit", "{question}: the code {stop}.{setting}"),
    "own-time-limit": Kind(
        "The suite's own time limit",
        "{question}: the suite's own time limit ended a test. A busy machine can cause that.",
    ),
    "refused-by-sandbox": Kind(
        "Refused by the sandbox", "{question}: the sandbox did not let the code {refused}."
    ),
    "refused-on-import": Kind(
        "Refused by the sandbox", "While it was imported, the code was not allowed to {refused}."
    ),
    **{
        kind: Kind("Doubtful marks", template, blocks_upload=True)
        for kind, template in {
            "out-of-time": "The code used up the time for one student, `student_seconds`, so not "
            "everything could be tried.",
            "cannot-judge": "{question}: a test could not judge this answer ({cause}). "
            "Look at it by hand.",
            "not-handed-in": "The code imports {module}, which was not handed in. If students were "
            "given it, copy it from solutions/ to assignment/ and grade again.",
            "second-opinion": "{question}: {test} failed, but passed under plain pytest beside the "
            "student's code. That code could fake such a pass, so look at it by hand.",
        }.items()
    },
}

# An nbgrader course. Each is raised only where it may have changed a mark.
NOTEBOOKS: dict[str, Kind] = {
    "source-fails": Kind(
        "Tests that the source notebook fails too",
        "The source notebook's own solution fails {question} here too: {why}",
        blocks_upload=True,
    ),
    "only-stderr": Kind(
        "Tests lost only to a warning",
        "{question} raised no error, but wrote to stderr, which by nbgrader's rule scores 0.",
    ),
    "doubtful-value": Kind(
        "Test cells with a doubtful value",
        "{question} ended in the value {value}. That is not a plain number from 0 to {most}, "
        "so it got full marks.",
        blocks_upload=True,
    ),
    "bad-timestamp": Kind(
        "No time of submission",
        "Its timestamp.txt, {text!r}, cannot be read as a time.",
        blocks_upload=True,
    ),
    "cell-restored": Kind(
        "Cells that were deleted", "The cell {question} was not in {file}, and marks were lost."
    ),
    "file-replaced": Kind(
        "Changes to the course's files",
        "{file} differs from the course's copy, which was used in its place.",
    ),
}

# The roster, lateness and the platforms.
GRADEBOOK: dict[str, Kind] = {
    "stray": Kind("Unmatched work", "Matches nobody on the roster.{advice}", blocks_upload=True),
    "may-own-stray": Kind(
        "Unmatched work", "The submission {id} may be this student's.", blocks_upload=True
    ),
    "id-case": Kind("Ids that differ by case", "Handed in as {id}, which differs only by case."),
    "id-twin": Kind(
        "Ids that differ by case", "Another submission's id differs from this one only by case."
    ),
    "group-differs": Kind(
        "Groups with several submissions",
        "Members of the group handed in different work: {marks}. "
        "That of {best} counts for them all.",
    ),
    "draft": Kind("Drafts", "{platform} has this as a draft that was never submitted: {state}."),
    "held": Kind("Left out of the upload", "{why}, so the upload leaves this student alone."),
    "replaces-mark": Kind("Marks that will change", "The upload replaces the earlier mark {mark}."),
    "override-too-high": Kind(
        "Overrides above the maximum",
        "The override is above the maximum, so a platform may skip it.",
        blocks_upload=True,
    ),
    "no-time": Kind(
        "No time of submission", "The time of submission is not known, so there is no late penalty."
    ),
    "late-for-platform": Kind(
        "Lateness left to the platform",
        "{platform} marked it LATE. Any penalty is left to {platform}'s policy.",
    ),
    "late-status": Kind(
        "Late statuses that a person set",
        "A person set its status in {platform} to {status}, so it counts as {counts_as}.",
    ),
    "late-to-zero": Kind(
        "No score left after lateness", "Lateness took the score from {was} to 0."
    ),
    "partners-extension": Kind(
        "Covered by a partner's extension",
        "A partner's extension covers this student, who has none that is as long.",
    ),
    "unequal-slip-days": Kind(
        "Unequal slip days",
        "The group's members have different slip days, so lateness costs them unequally.",
    ),
    "saved-by-slip-days": Kind(
        "Within the limit by slip days", "Only slip days keep this work within `late_days_limit`."
    ),
    "slip-days-unchecked": Kind(
        "Slip days that may be spent",
        "Slip days were spent without counting those of {homeworks}. "
        "Give those results with --after.",
        blocks_upload=True,
    ),
    "slip-days-unmatched": Kind(
        "Slip days that may be spent",
        "Slip days were spent, but this student cannot be found for certain in "
        "{results}. Give the days that are left in the roster's column `{column}`.",
        blocks_upload=True,
    ),
    **{
        kind: Kind("Doubtful lateness", template, blocks_upload=True)
        for kind, template in {
            "late-attempt": "The last attempt was late and counts, but an earlier one was on time.",
            "late-commit": "The commit is late. The last one on time was {commit}.",
            "later-than-partner": "It counts as later than a partner's copy of the same work, who "
            "has their own deadline or late status in {platform}. Should that cover the group?",
            "late-rewrite": "The commit is late, but it merges or rewrites work that is dated on "
            "time. Was that work there by the deadline?",
            "backdated-commit": "The commit is dated before {time}, when the repository did not "
            "hold it yet. It may be later than its date says.",
            "early-extension": "The extension, {due}, is before the course's deadline, "
            "so it is not used.",
            "midnight-extension": "The extension, {due}, is at the very start of that day. "
            "Was its end meant?",
            "earlier-deadline": "It is late by this student's deadline in {platform}, {due}, which "
            "is before the course's. Only the course's is used here.",
            "unclear-late-status": "A person set its status in {platform} to {status}, which does "
            "not say how late it is. Its time of submission is used.",
            "not-late-for-platform": "It counts as late, but {platform} does not call it late. Is "
            "`timezone` that of the profile of whoever downloaded the roster, and is `due` right?",
        }.items()
    },
}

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
KINDS = INTAKE | MARKING | NOTEBOOKS | GRADEBOOK | REVIEW | {"other": Kind("Other", "{text}")}


def flag(kind: str, question: str = "", place: Place | None = None, **facts: object) -> Flag:
    """Make a flag of this kind, with the facts filled into its words."""
    text = KINDS[kind].template.format(question=question, **facts)
    return Flag(kind, text, question, place)
