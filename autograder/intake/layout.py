"""Tells a class's folder from one student's, where no platform and no roster says which it is.

1. A folder with a part at its top, under the part's own name, is one student's.
2. A folder in which two owners have the same part is a class.
3. Otherwise it is a class if its work is under what may be a person's name.

In doubt it is a class: taking one student for two shows in the results, and the reverse may not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from autograder.course.settings import Course
from autograder.intake.definitions import imported_in
from autograder.intake.entries import Entry
from autograder.intake.expected import Expected, expected_of
from autograder.intake.kinds import CODE, DATA, NOT_WORK
from autograder.intake.limits import MAX_NOTEBOOK
from autograder.intake.names import is_numbered, mentions, part_named, person
from autograder.intake.work import UNREADABLE, parts_in
from autograder.model.errors import Refused, UsageError


def is_part(entry: Entry, expected: Expected) -> bool:
    """Whether it is a part's module, package or written answers, under the part's own name."""
    modules = expected.modules
    if entry.suffix == ".py" and any(entry.name in each.package for each in modules.values()):
        return True  # the folder is itself the package
    if not (part := part_named(entry.stem, expected.parts)):
        return False
    if entry.is_folder:
        return part in modules and any(each.name in modules[part].package for each in entry.peek())
    if not modules and entry.suffix == ".ipynb":  # the parts of an nbgrader course
        return True
    return entry.suffix == ".py" or (entry.suffix == ".md" and part in expected.written)


def is_class(folder: Entry, entries: list[Entry], course: Course, likely_one: bool) -> bool:
    """`likely_one` says that the folder came in the way that one student's does, as in a zip."""
    expected = expected_of(course)
    names = {entry: person(entry.stem, expected.parts) for entry in entries}
    if part := next((entry for entry in entries if is_part(entry, expected)), None):
        if rivals := _rivals({entry: name for entry, name in names.items() if name}, course):
            raise _ambiguous(folder, f"has {part.name!r} beside", rivals)
        return False

    _refuse_loose_modules(folder, names, expected)
    owners: dict[Entry, object] = {}
    for entry, name in names.items():
        if entry.is_container and not likely_one:  # even old/ and new/ could be two students
            owners[entry] = entry.stem
        elif name or is_numbered(entry.stem):
            owners[entry] = name or entry.stem
    if _rivals(owners, course):
        return True

    with_work = [entry for entry in entries if _parts_held(entry, course)]
    people = [entry for entry in with_work if names[entry]]
    if any(entry.is_container for entry in people):
        return len({entry.stem for entry in people}) > 1 or not likely_one
    if len(by_name := {names[entry]: entry for entry in people}) > 1:
        raise _ambiguous(folder, "has different parts in", list(by_name.values()))
    if likely_one or len(people) > 1 or (with_work and not people):
        return False
    return len({names[entry] for entry in _hand_ins(entries, people, expected) if names[entry]}) > 1


def is_section(entry: Entry, course: Course) -> bool:
    """Whether an entry of a class has only folders that look like students' own."""
    inside, parts = entry.peek(), course.assignment.parts
    if len(inside) < 2 or not all(e.is_container and person(e.stem, parts) for e in inside):
        return False
    held = Counter(part for each in inside[:10] for part in parts_in(each, course))
    return max(held.values(), default=0) > 1


def _parts_held(entry: Entry, course: Course) -> set[str]:
    """An archive that cannot be read may be a student's, but a loose file says nothing."""
    return parts_in(entry, course) - (set() if entry.is_container else {UNREADABLE})


def _rivals(owners: dict[Entry, object], course: Course) -> list[Entry]:
    """The first two entries that hold the same part and have different owners, or none."""
    holders: dict[str, Entry] = {}
    for entry, owner in owners.items():
        for part in _parts_held(entry, course):
            first = holders.setdefault(part, entry)
            if owners[first] != owner and first.stem != entry.stem:
                return [first, entry]
    return []


def _hand_ins(entries: list[Entry], people: list[Entry], expected: Expected) -> list[Entry]:
    """What could each be a student's, where `people` is the one file with work, or is empty.

    So alice.py has a classmate in bob.ipynb, though that is broken, but not in a module of hers.
    """
    several_parts = len(expected.modules) > 1
    if several_parts and not people:
        return []
    named = [part for part in expected.parts if people and mentions(people[0].stem, part)]
    entries = [
        each
        for each in entries
        if each.name not in expected.shipped
        and all(mentions(each.stem, part) for part in named)
        and (
            each in people or (_may_be_work(each) and not (several_parts and each.suffix == ".py"))
        )
    ]
    imported = {name for each in entries[:20] if each.suffix in CODE for name in _imports(each)}
    if imported & {each.stem for each in entries}:
        return []
    return [each for each in entries if people or each.is_container or each.suffix in CODE]


def _may_be_work(entry: Entry, depth: int = 3) -> bool:
    """Whether it is of a kind that a student hands in, which data and pictures are not."""
    if entry.is_folder:
        return depth > 0 and any(_may_be_work(each, depth - 1) for each in entry.peek())
    return entry.suffix not in NOT_WORK | DATA


def _imports(entry: Entry) -> Iterator[str]:
    with suppress(Refused):
        names = imported_in(entry.read(MAX_NOTEBOOK))
        yield from (name.decode() for name in names if name.decode() != entry.stem)


def _refuse_loose_modules(
    folder: Entry, names: dict[Entry, frozenset[str]], expected: Expected
) -> None:
    """`alice-a.py, alice-b.py, bob-a.py` is not one entry for each student."""
    owned: dict[frozenset[str], dict[str, Entry]] = defaultdict(dict)
    for entry, name in names.items():
        if name and entry.suffix in CODE and not entry.stem.startswith("test"):
            parts = [part for part in expected.parts if mentions(entry.stem, part)]
            if len(parts) == 1:
                owned[name][parts[0]] = entry
    for files in owned.values():
        if len(files) > 1 and len(owned) > 1:
            why = "is in a layout that is not recognised, with"
            raise _ambiguous(folder, why, list(files.values()))


def _ambiguous(folder: Entry, why: str, examples: list[Entry]) -> UsageError:
    return UsageError(
        f"{folder.name!r} {why} {examples[0].name!r} and {examples[1].name!r}, so it may be one "
        "student's work or several. For a class, put each student's files in a folder named by "
        "their id; for one student, keep one file for each module, under its own name."
    )
