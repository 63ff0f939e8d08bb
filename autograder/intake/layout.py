"""Tells a class's folder from one student's, where no platform and no roster says which it is.

1. A folder with a part at its top, under the part's own name, is one student's.
2. Otherwise it is a class if two of its entries hold the same part.
3. Otherwise it is one student's if it came zipped, or if no name in it sets one entry apart.
4. What is left is a class of one if the work is in one subfolder, and is refused if it is spread.

In doubt it is a class: taking one student for two shows in the results, and the reverse may not.
"""

import re
from contextlib import suppress
from itertools import combinations

from autograder.course.settings import Course
from autograder.intake.copies import find_places
from autograder.intake.entries import CODE, Entry, folder_of
from autograder.intake.expected import expected_of
from autograder.intake.limits import MAX_NOTEBOOK
from autograder.intake.listing import Contents
from autograder.intake.names import are_unrelated, mentions, own_words, part_named
from autograder.intake.work import UNREADABLE, parts_in
from autograder.model.errors import Refused, UsageError

MOST_SAMPLED = 10  # entries that are read to tell what kind of folder holds them


def is_part(entry: Entry, course: Course) -> bool:
    """Say whether an entry is a part's module, package or written answers, under its own name."""
    expected = expected_of(course)
    modules = expected.modules
    if entry.suffix == ".py" and any(entry.name in module.package for module in modules.values()):
        return True  # the folder is itself the package
    part = part_named(entry.stem, expected.parts)
    if not part:
        return False
    if entry.is_folder:
        return part in modules and any(file.name in modules[part].package for file in entry.peek())
    if course.assignment.nbgrader:
        return entry.suffix == ".ipynb"
    return entry.suffix == ".py" or (entry.suffix == ".md" and part in expected.written)


def is_class(folder: Entry, entries: list[Entry], course: Course, *, likely_one: bool) -> bool:
    """Say whether each entry is a student's, or raise UsageError if that cannot be told.

    `likely_one` says that the folder came in the way that one student's does, as in a zip.
    """
    if at_top := [entry for entry in entries if is_part(entry, course)]:
        others = [entry for entry in entries if entry not in at_top]
        if _has_only_stubs(at_top, course) and (rivals := _rivals(others, course)):
            raise _ambiguous(folder, f"has an untouched {at_top[0].name!r} beside", rivals)
        return False
    if _rivals(entries, course):
        _refuse_loose_modules(folder, entries, course)
        return True
    if likely_one:
        return False
    holders = [
        entry
        for entry in entries
        if _parts_held(entry, course) - {UNREADABLE} and not _is_imported(entry, entries)
    ]
    for first, second in combinations(holders[:MOST_SAMPLED], 2):
        if are_unrelated(_letters(first, course), _letters(second, course)):
            raise _ambiguous(folder, "has different parts in", [first, second])
    if len({entry.stem for entry in holders}) > 1:
        return False
    return any(entry.is_container and not is_nobodys(entry, course) for entry in holders)


def is_nobodys(entry: Entry, course: Course) -> bool:
    """Say whether a folder is named after a part or the homework, or is Python's usual src/."""
    words = own_words(entry.stem, course.assignment.parts)
    return not words or entry.stem.lower() in ("src", course.homework.lower())


def are_sections(entries: list[Entry], course: Course) -> bool:
    """Say whether each entry is a class. Students' draft/ and final/ would recur in them all."""
    inside = []
    for entry in entries:
        children = entry.peek()
        if not all(child.is_container for child in children):
            return False
        if not _rivals(children[:MOST_SAMPLED], course):
            return False
        inside.append({child.stem for child in children})
    return len(inside) > 1 and len(set.intersection(*inside)) * 2 < min(map(len, inside))


def _rivals(entries: list[Entry], course: Course) -> list[Entry]:
    """Find two entries that may be two people's and hold the same part, or return none."""
    seen: list[tuple[Entry, set[str]]] = []
    for entry in entries:
        parts = _parts_held(entry, course)
        if not parts or _is_imported(entry, entries):
            continue
        for other, others_parts in seen:
            overlap = parts & others_parts or UNREADABLE in parts | others_parts
            if overlap and _may_be_two_people(entry, other, course):
                return [other, entry]
        seen.append((entry, parts))
    return []


def _may_be_two_people(first: Entry, second: Entry, course: Course) -> bool:
    """Say whether they are two folders, or files with unrelated names, which copies lack."""
    if first.is_container and second.is_container:
        return first.stem != second.stem
    return are_unrelated(*(own_words(e.stem, course.assignment.parts) for e in (first, second)))


def _parts_held(entry: Entry, course: Course) -> set[str]:
    """Return the entry's parts. With a single part, any code may be an attempt at it."""
    expected = expected_of(course)
    if entry.name in expected.shipped and not entry.is_container:
        return parts_in(entry, course) - {UNREADABLE}
    parts = parts_in(entry, course)
    if not parts and len(expected.modules) == 1 and _has_code(entry):
        return set(expected.modules)
    return parts


def _has_code(entry: Entry, depth: int = 3) -> bool:
    if entry.is_folder:
        return depth > 0 and any(_has_code(child, depth - 1) for child in entry.peek())
    return entry.is_container or entry.suffix in CODE


def _is_imported(entry: Entry, entries: list[Entry]) -> bool:
    """Say whether a file beside it imports this entry, which is then a helper and no classmate."""
    statement = re.compile(rf"(?:import|from) {re.escape(entry.stem)}\b".encode())  # in JSON too
    for other in [other for other in entries if other.suffix in CODE][:MOST_SAMPLED]:
        with suppress(Refused):
            if other is not entry and statement.search(other.read(MAX_NOTEBOOK)):
                return True
    return False


def _has_only_stubs(entries: list[Entry], course: Course) -> bool:
    try:
        places = find_places(Contents(folder_of("", entries), expected_of(course)))
    except Refused:
        return False
    return bool(places) and all(place.untouched for found in places.values() for place in found)


def _letters(entry: Entry, course: Course) -> frozenset[str]:
    """Return the words that set a name apart. Digits do not, as in part1/ and part2/."""
    if is_nobodys(entry, course):
        return frozenset()
    return own_words(re.sub(r"\d", " ", entry.stem), course.assignment.parts)


def _refuse_loose_modules(folder: Entry, entries: list[Entry], course: Course) -> None:
    """Refuse `alice-a.py, alice-b.py, bob-a.py`, which is not one entry for each student."""
    parts = course.assignment.parts
    first_files: dict[frozenset[str], tuple[Entry, list[str]]] = {}
    for entry in entries:
        named = [part for part in parts if mentions(entry.stem, part)]
        if entry.suffix in CODE and len(named) == 1 and not expected_of(course).is_test(entry):
            first, its_part = first_files.setdefault(own_words(entry.stem, parts), (entry, named))
            if its_part != named:
                why = "is in a layout that is not recognised, with"
                raise _ambiguous(folder, why, [first, entry])


def _ambiguous(folder: Entry, why: str, examples: list[Entry]) -> UsageError:
    return UsageError(
        f"{folder.name!r} {why} {examples[0].name!r} and {examples[1].name!r}, so it may be one "
        "student's work or several. For a class, put each student's files in a folder named by "
        "their id, and give --roster. For one student, put each module at the top, under its "
        "own name."
    )
