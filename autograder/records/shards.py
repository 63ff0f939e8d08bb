"""Splitting a run across machines, and knowing that the pieces belong together."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec

from autograder.records.assignment import Assignment
from autograder.records.errors import UsageError
from autograder.records.results import Results, Shard

SOURCE_SUFFIXES = {".py", ".toml", ".csv", ".json"}


def describe_shard(index: int, count: int, assignment: Assignment, **shared: object) -> Shard:
    shared = {"assignment": list(_sources(assignment)), **shared}
    digests = {name: sha256(ascii(value).encode()).hexdigest() for name, value in shared.items()}
    return Shard(index, count, digests)


def _sources(assignment: Assignment) -> Iterator[tuple[str, bytes]]:
    """What decides a mark, the same from a checkout or a wheel, and with LF or CRLF."""
    for folder in (assignment.solutions, assignment.data, assignment.grading):
        names = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
        for name in sorted(names):
            if Path(name).suffix in SOURCE_SUFFIXES and "/." not in f"/{name}":
                yield name, (folder / name).read_bytes().replace(b"\r\n", b"\n")


def merge(pieces: list[tuple[Path, Results]]) -> Results:
    """Exactly the results that one unsharded run would have given."""
    first_folder, first = pieces[0]
    folders: dict[int, Path] = {}
    hints: dict[str, dict[str, str]] = {}
    for folder, results in pieces:
        if not (results.shard and first.shard):
            raise UsageError(f"{folder} was not graded with --shard")
        if results.shard.count != (count := first.shard.count):
            raise UsageError(f"{first_folder} and {folder} split the class in different numbers")
        for name, digest in first.shard.fingerprints.items():
            if results.shard.fingerprints.get(name) != digest:
                raise UsageError(
                    f"{first_folder} and {folder} had different versions of the {name}"
                )
        if (index := results.shard.index) in folders:
            raise UsageError(f"shard {index}/{count} is repeated: {folders[index]} and {folder}")
        folders[index] = folder
        for question, named in results.hints.items():
            hints.setdefault(question, {}).update(named)
    if len(folders) != count:
        missing = next(index for index in range(1, count + 1) if index not in folders)
        raise UsageError(f"shard {missing}/{count} is missing; only {len(folders)} were given")
    students = sorted((s for _, results in pieces for s in results.students), key=lambda s: s.id)
    hints = {question: dict(sorted(hints[question].items())) for question in sorted(hints)}
    return msgspec.structs.replace(first, students=students, hints=hints, shard=None)
