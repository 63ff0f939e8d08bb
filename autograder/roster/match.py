"""Pairs each submission with its student, so that everyone appears exactly once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from autograder.records.submission import Submission
from autograder.roster.students import Roster, Student


@dataclass
class Pairing:
    student: Student
    submission: Submission | None = None
    flags: list[str] = field(default_factory=list)


def match(submissions: Sequence[Submission], roster: Roster | None) -> list[Pairing]:
    """The class, sorted by id. An exact id wins; another name counts only if it is unambiguous."""
    entries = {student.id: Pairing(student) for student in (roster.students if roster else [])}
    owners: dict[str, set[str]] = {}
    for id_, entry in entries.items():
        for name in filter(None, [id_, *entry.student.aliases]):
            owners.setdefault(_folded(name), set()).add(id_)

    def owner(id_: str) -> str:
        candidates = owners.get(_folded(id_), set())
        return id_ if id_ in entries or len(candidates) != 1 else next(iter(candidates))

    claims = [owner(submission.id) for submission in submissions]
    rivals = Counter(claims)
    spellings = Counter(_folded(submission.id) for submission in submissions)
    without_zeros = {id_.lstrip("0"): id_ for id_ in entries}
    for submission, claim in zip(submissions, claims, strict=True):
        id_ = claim if rivals[claim] == 1 else submission.id
        if _is_someone_else(submission, entries.get(id_), roster):
            id_ = claim = f"{submission.name}_{submission.id}"
        if id_ not in entries:
            entries[id_] = Pairing(Student(id_))
            if roster:
                similar = claim if claim != id_ else without_zeros.get(id_.lstrip("0"))
                guess = f" Is it {similar}?" if similar else ""
                entries[id_].flags.append(f"Matches nobody on the roster.{guess}")
        entry = entries[id_]
        entry.submission = submission
        if id_ != submission.id and _folded(id_) == _folded(submission.id):
            entry.flags.append(f"Handed in as {submission.id}, which differs only by case.")
        if entry.student.draft:
            entry.flags.append("Moodle has this as a draft that was never submitted.")
        if spellings[_folded(submission.id)] > 1:
            entry.flags.append("Another submission's id differs from this one only by case.")
    return [e for _, e in sorted(entries.items()) if e.submission or e.student.expected]


def _is_someone_else(submission: Submission, entry: Pairing | None, roster: Roster | None) -> bool:
    """Moodle numbers groups apart from participants, so a group may have a student's number."""
    if not (entry and roster and roster.upload and roster.upload.platform == "moodle"):
        return False
    names = (submission.name, entry.student.name)
    ours, theirs = (set(re.findall(r"[^\W_]+", _folded(name))) for name in names)
    return bool(ours - {"participant"} and theirs) and ours.isdisjoint(theirs)


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()
