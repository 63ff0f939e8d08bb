"""Recognises what a path holds, one submission or a class, and lists it without reading it."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from autograder.read import collected, platforms
from autograder.read.choose import module_named, parts_in, read_work
from autograder.read.entries import Entry, on_disk, opened
from autograder.read.names import read_name
from autograder.read.walk import CODE
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from autograder.records.submission import Submission, refused

MAX_WRAPPERS = 4
STAFF_FILE = re.compile(
    r"(readme|licen[cs]e|makefile|notes|requirements|roster|index|desktop)(\.(?!py$|zip$)\w+)?"
    r"|.*\.(csv|tsv|xlsx?|ods|json|toml|ya?ml|md|log|db)",
    re.I,
)


@dataclass(frozen=True)
class Found:
    submissions: list[Submission]  # sorted by id
    single: bool  # the path was one submission
    passed_over: list[str] = field(default_factory=list)  # entries of a class that are nobody's


def find_submissions(path: Path, course: Course, ids: Collection[str] = ()) -> Found:
    """`ids` are the roster's: a folder with such a name is a student's, whatever else it means."""
    root = _root(path)
    try:
        if root.is_container:
            # What a student zips is a folder, so that folder's name is seldom a student's.
            one_student = bool(root.copy) and not re.search("(?i)submissions|class", root.stem)
            root = opened(root)
            if found := _find_class(root, course, ids, one_student, MAX_WRAPPERS):
                return found
    except Refused as error:
        raise UsageError(f"{path}: {error}") from error
    if not parts_in(root, course):
        modules = ", ".join(f"{part}.py" for part in course.parts)
        raise UsageError(f"{path} holds no submission: none of {modules}, and no notebook of them")
    return Found([_submission(root, course)], single=True)


def one_submission(path: Path, course: Course) -> Submission:
    """For a path that is known to be one student's, whatever it looks like."""
    root = _root(path)
    return Submission(root.stem, partial(read_work, root, course))


def _root(path: Path) -> Entry:
    try:
        return on_disk(path.resolve().name or "submission", str(path.absolute()), path.stat())
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from error


def _submission(entry: Entry, course: Course) -> Submission:
    return Submission(entry.stem, partial(read_work, entry, course, one_author=False))


def _find_class(
    folder: Entry, course: Course, ids: Collection[str], one_student: bool, wrappers: int
) -> Found | None:
    """None if the folder is one person's work, or nobody's."""
    listed = folder.children()
    everything = {entry.name: entry for entry in listed}
    if collected.is_collection(everything):
        return _as_class(collected.submissions(everything, course), [], [], course)
    if "submitted" in everything and everything.keys() & {"source", "gradebook.db"}:
        return _find_class(everything["submitted"], course, ids, False, 0)
    platforms.refuse_unsupported(folder, listed)
    uploads, others = platforms.read_download(listed, course, STAFF_FILE)
    entries = [entry for entry in others if not _is_stray(entry, course)]
    strays = sorted({entry.name for entry in others} - {entry.name for entry in entries})
    strays += sorted(e.name for e in (folder.scan or list)() if e.name.lower() == "venv")
    if uploads:
        return _as_class(uploads, entries, strays, course)
    # Outside a folder of nbgrader's name, one student's timestamp.txt proves nothing.
    stamped = map(platforms.timestamps, entries)
    if any(stamped) if folder.name == "submitted" else len(entries) > 1 and all(stamped):
        return _as_class([], entries, strays, course, nbgrader=True)
    on_roster = any(entry.stem in ids for entry in entries)
    if on_roster and not one_student and not any(module_named(each, course) for each in entries):
        return _as_class([], entries, strays, course)
    if len(entries) == 1 and entries[0].is_container and wrappers:
        named = one_student or bool(read_name(entries[0].stem, course).label)
        try:
            if found := _find_class(opened(entries[0]), course, ids, named, wrappers - 1):
                return found
        except Refused:
            pass  # It is refused again, as a submission, when it is read.
    if _is_class(folder, entries, course, one_student):
        return _as_class([], entries, strays, course)
    return None


def _is_stray(entry: Entry, course: Course) -> bool:
    """A staff file, or the grader's own output. A student's folder with the like has code too."""
    if not entry.scan:
        return bool(STAFF_FILE.fullmatch(entry.name))
    names = {each.name for each in entry.peek()}
    beside = (each for each in entry.peek() if each.name != "work")  # the grader's copies are there
    results = names >= {"results.json", "grades.csv", "feedback"}
    return results and not any(parts_in(each, course) for each in beside)


def _is_class(folder: Entry, entries: list[Entry], course: Course, one_student: bool) -> bool:
    """In doubt a folder is a class: taking one student for two shows, and the reverse may not."""
    _refuse_loose_modules(folder, entries, course)
    module = next((entry for entry in entries if module_named(entry, course)), None)
    people: list[Entry] = []  # what holds work under a name that could be a person's
    holder: dict[str, Entry] = {}
    for entry in entries:
        name = read_name(entry.stem, course)
        # Unless the folder is known to be one student's, old/ and new/ could be two students.
        versioned = (name.old or name.version) and (one_student or not entry.is_container)
        is_copy = not name.label and (module or versioned)
        if is_copy or (module and name.old) or not (parts := parts_in(entry, course)):
            continue
        for part in parts:
            if (rival := holder.setdefault(part, entry)).stem != entry.stem:
                if not module:
                    return True
                raise _ambiguous(folder, f"has {module.name!r} beside {_both(rival, entry)}")
        if name.label:
            people.append(entry)
    if module or not people:
        return False
    if any(entry.is_container for entry in people):
        return len(people) > 1 or not one_student
    first = read_name(people[0].stem, course)
    if other := next((e for e in people if read_name(e.stem, course).label != first.label), None):
        raise _ambiguous(folder, f"has different parts in {_both(people[0], other)}")
    # alice.py beside bob.ipynb, which holds no work. A helper module would be a .py file.
    labels = {read_name(e.stem, course).label for e in entries if e.suffix != ".py"} - {first.label}
    return any(labels) and len({*holder.values()}) == 1 and not (one_student or first.part)


def _refuse_loose_modules(folder: Entry, entries: list[Entry], course: Course) -> None:
    """`alice-a.py, alice-b.py, bob-a.py` is not one entry for each student."""
    owners = defaultdict(list)
    for entry in entries:
        name = read_name(entry.stem, course)
        if name.part and name.label and entry.suffix in CODE and not entry.stem.startswith("test"):
            owners[name.label].append(entry)
    several = next((files for files in owners.values() if len(files) > 1), None)
    if several and len(owners) > 1 and not any(module_named(each, course) for each in entries):
        raise _ambiguous(folder, f"is in a layout that is not recognised ({_both(*several[:2])})")


def _both(one: Entry, other: Entry) -> str:
    return f"{one.name!r} and {other.name!r}"


def _ambiguous(folder: Entry, why: str) -> UsageError:
    return UsageError(
        f"{folder.name!r} {why}, so it may be one student's work or several. For a class, put each "
        "student's files in a folder named by their id; for one student, keep one file for each "
        "module, under its own name."
    )


def _as_class(
    known: list[Submission],
    entries: list[Entry],
    strays: list[str],
    course: Course,
    *,
    nbgrader: bool = False,
) -> Found:
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.stem].append(entry)
    submissions = {submission.id: submission for submission in known}
    for id_, rivals in by_id.items():
        code = [entry for entry in rivals if entry.is_container or entry.suffix in CODE] or rivals
        strays += [entry.name for entry in rivals if entry not in code]
        if len(code) > 1 or id_ in submissions:
            names = [entry.name for entry in code] + ["the platform's upload"] * (
                id_ in submissions
            )
            submissions[id_] = refused(id_, f"{' and '.join(names)} have the same id. Keep one.")
        elif nbgrader:
            submission = _submission(code[0], course)
            submissions[id_] = platforms.with_timestamp(submission, code[0], course)
        else:
            submissions[id_] = _submission(code[0], course)
    return Found([submissions[id_] for id_ in sorted(submissions)], False, strays)
