"""Tells a class's folder from one student's, where no platform and no roster says which it is."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice

from autograder.read.choose import parts_in
from autograder.read.entries import Entry
from autograder.read.expected import expected
from autograder.read.names import is_numbered, mentions, part_named, person
from autograder.read.walk import CODE, DATA, MAX_NOTEBOOK, NOT_WORK
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course


def is_part(entry: Entry, course: Course) -> bool:
    """Whether it is a part's module, package or written answers, under the part's own name."""
    wanted = expected(course)
    if entry.suffix == ".py" and any(
        entry.name in each.package for each in wanted.modules.values()
    ):
        return True  # the folder is itself the package
    if not (part := part_named(entry.stem, wanted.parts)):
        return False
    if entry.scan:
        package = wanted.modules[part].package if part in wanted.modules else ()
        return any(each.name in package for each in entry.peek())
    return entry.suffix == ".py" or (entry.suffix == ".md" and part in wanted.written)


def is_class(folder: Entry, entries: list[Entry], course: Course, one_student: bool) -> bool:
    """In doubt a folder is a class: taking one student for two shows, and the reverse may not."""
    parts = course.assignment.parts
    module = next((entry for entry in entries if is_part(entry, course)), None)
    if not module:
        _refuse_loose_modules(folder, entries, course)
    people: list[Entry] = []  # what holds work under a name that could be a person's
    holders: dict[str, tuple[object, Entry]] = {}
    unnamed = False
    for entry in entries:
        name = person(entry.stem, parts)
        held = parts_in(entry, course) - (set() if entry.is_container else {"?"})
        # Unless the folder is known to be one student's, old/ and new/ could be two students.
        by_name = module or one_student or not entry.is_container
        unnamed = unnamed or bool(held and not name)
        if by_name and not name and (module or not is_numbered(entry.stem)):
            continue
        who = name if by_name and name else entry.stem
        for part in held:
            other, rival = holders.setdefault(part, (who, entry))
            if other != who and rival.stem != entry.stem:
                if not module:
                    return True
                raise _ambiguous(folder, f"has {module.name!r} beside {_both(rival, entry)}")
        people += [entry] if name and held else []
    if module:
        return False
    if any(entry.is_container for entry in people):
        return len({entry.stem for entry in people}) > 1 or not one_student
    names = {person(entry.stem, parts): entry for entry in people}
    if len(names) > 1:
        raise _ambiguous(folder, f"has different parts in {_both(*islice(names.values(), 2))}")
    if one_student or len(people) > 1 or (unnamed and not people):
        return False
    return _has_classmates(people, entries, course)


def _has_classmates(people: list[Entry], entries: list[Entry], course: Course) -> bool:
    """alice.py beside bob.ipynb, which holds no work. A module may instead be alice's helper."""
    wanted = expected(course)
    for part in (part for part in wanted.parts if people and mentions(people[0].stem, part)):
        entries = [each for each in entries if mentions(each.stem, part)]
    entries = [each for each in entries if each.name not in wanted.shipped]
    entries = [each for each in entries if each in people or _is_handed_in(each)]
    if len(wanted.modules) > 1:
        if not people:
            return False
        entries = [each for each in entries if each.suffix != ".py" or each in people]
    imported = {name for each in entries[:20] if each.suffix in CODE for name in _imports(each)}
    if imported & {each.stem for each in entries}:
        return False
    if not people:
        entries = [each for each in entries if each.is_container or each.suffix in CODE]
    return len({person(each.stem, wanted.parts) for each in entries} - {frozenset()}) > 1


def _is_handed_in(entry: Entry, depth: int = 3) -> bool:
    """Whether it is of a kind that a student hands in, which data and pictures are not."""
    if entry.scan:
        return depth > 0 and any(_is_handed_in(each, depth - 1) for each in entry.peek())
    return entry.suffix not in NOT_WORK | DATA


def is_section(entry: Entry, course: Course) -> bool:
    """Whether an entry of a class has folders of its own that look like students'."""
    named = [e for e in entry.peek() if e.is_container and person(e.stem, course.assignment.parts)]
    if len(named) < 2 or len(named) < len(entry.peek()):
        return False
    held = Counter(part for each in named[:10] for part in parts_in(each, course))
    return max(held.values(), default=0) > 1


def _imports(entry: Entry) -> list[str]:
    with suppress(Refused):
        names = re.findall(rb"(?:from|import) (\w+)", entry.read(MAX_NOTEBOOK))
        return [name.decode() for name in names if name.decode() != entry.stem]
    return []


def _refuse_loose_modules(folder: Entry, entries: list[Entry], course: Course) -> None:
    """`alice-a.py, alice-b.py, bob-a.py` is not one entry for each student."""
    parts = course.assignment.parts
    owners: dict[frozenset[str], dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        if entry.suffix in CODE and not entry.stem.startswith("test"):
            named = [part for part in parts if mentions(entry.stem, part)]
            if len(named) == 1 and (name := person(entry.stem, parts)):
                owners[name][named[0]] = entry
    several = next((files for files in owners.values() if len(files) > 1), None)
    if several and len(owners) > 1:
        example = _both(*islice(several.values(), 2))
        raise _ambiguous(folder, f"is in a layout that is not recognised ({example})")


def _both(one: Entry, other: Entry) -> str:
    return f"{one.name!r} and {other.name!r}"


def _ambiguous(folder: Entry, why: str) -> UsageError:
    return UsageError(
        f"{folder.name!r} {why}, so it may be one student's work or several. For a class, put each "
        "student's files in a folder named by their id; for one student, keep one file for each "
        "module, under its own name."
    )
