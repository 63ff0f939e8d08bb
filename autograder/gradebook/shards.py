"""Grading a class in pieces, and knowing that the pieces belong together."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from autograder.course.assignment import Assignment
from autograder.gradebook.match import Pairing
from autograder.model.errors import UsageError
from autograder.model.results import Results, Shard


def team_of_student(pairings: list[Pairing], id_: str) -> list[Pairing]:
    """Return the student and their group, who share hand marks. Empty if nobody has that id."""
    teams = {pairing.team for pairing in pairings if pairing.student.id == id_}
    return [pairing for pairing in pairings if pairing.team in teams]


def shard_of(pairings: list[Pairing], index: int, count: int) -> list[Pairing]:
    """Return the students of one shard, numbered from 1. A group stays together."""
    teams = list(dict.fromkeys(pairing.team for pairing in pairings))
    chosen = set(teams[index - 1 :: count])
    return [pairing for pairing in pairings if pairing.team in chosen]


def describe_shard(index: int, count: int, assignment: Assignment, **shared: object) -> Shard:
    """Return a shard's record, with a digest of each thing that all the shards must share."""
    shared = {"assignment": list(_sources(assignment)), **shared}
    digests = {name: sha256(ascii(value).encode()).hexdigest() for name, value in shared.items()}
    return Shard(index, count, digests)


def _sources(assignment: Assignment) -> Iterator[tuple[str, bytes]]:
    """Yield the files that decide a mark, the same from a checkout or a wheel, in LF or CRLF."""
    for folder in (assignment.solutions, assignment.data, assignment.grading):
        names = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
        for name in sorted(names):
            is_own = "/." not in f"/{name}" and not name.endswith(".pyc")
            if is_own and (folder / name).is_file():
                yield name, (folder / name).read_bytes().replace(b"\r\n", b"\n")


def merge(pieces: list[tuple[Path, Results]]) -> Results:
    """Return exactly the results that one unsharded run would have given."""
    first_folder, first = pieces[0]
    folders: dict[int, Path] = {}
    for folder, results in pieces:
        if not (results.shard and first.shard):
            raise UsageError(f"{folder} was not graded with --shard")
        count = first.shard.count
        if results.shard.count != count:
            raise UsageError(f"{first_folder} and {folder} split the class in different numbers")
        for name in first.shard.fingerprints | results.shard.fingerprints:
            if results.shard.fingerprints.get(name) != first.shard.fingerprints.get(name):
                raise UsageError(
                    f"{first_folder} and {folder} had different versions of the {name}"
                )
        if results.hand_marks != first.hand_marks:
            raise UsageError(f"{first_folder} and {folder} had different versions of the marks")
        if (index := results.shard.index) in folders:
            raise UsageError(f"shard {index}/{count} is repeated: {folders[index]} and {folder}")
        folders[index] = folder
    if len(folders) != count:
        missing = next(index for index in range(1, count + 1) if index not in folders)
        raise UsageError(f"shard {missing}/{count} is missing; only {len(folders)} were given")
    return join([results for _, results in pieces])


def join(pieces: list[Results]) -> Results:
    """Join results for different students. The first gives what they have in common."""
    students = sorted((s for results in pieces for s in results.students), key=lambda s: s.id)
    hints: dict[str, dict[str, str]] = {}
    made = {(id_, name) for s in students for id_, q in s.questions.items() for name in q.mistakes}
    for id_, name in sorted(made):
        known = (piece.hints[id_][name] for piece in pieces if name in piece.hints.get(id_, {}))
        hints.setdefault(id_, {})[name] = next(known, "")
    return msgspec.structs.replace(pieces[0], students=students, hints=hints, shard=None)
