"""Recognises what a path holds: one submission, a class, or a platform's download."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from autograder.course.settings import Course
from autograder.intake.entries import CODE, Entry, folder_of, on_disk
from autograder.intake.expected import expected_of
from autograder.intake.layout import are_sections, is_class, is_nobodys, is_part
from autograder.intake.limits import MAX_COPIES
from autograder.intake.listing import opened
from autograder.intake.work import UNREADABLE, parts_in, reader_of
from autograder.model.errors import Refused, UsageError
from autograder.model.submission import Submission, refused
from autograder.platforms import blackboard, brightspace
from autograder.platforms import collection as collected
from autograder.platforms.attempts import by_student, submission
from autograder.platforms.canvas import files as canvas
from autograder.platforms.moodle import download as moodle
from autograder.platforms.nbgrader import download as nbgrader

MAX_WRAPPERS = 4  # folders or archives around a class
NAMED_AS_CLASS = re.compile("submissions|class", re.I)
STAFF_FILE = re.compile(
    r"(readme|licen[cs]e|makefile|notes|requirements|roster|index|desktop)(\.(?!py$|zip$)\w+)?"
    r"|.*\.(csv|tsv|xlsx?|ods|json|toml|ya?ml|md|log|db)",
    re.I,
)
READERS = {
    "moodle": moodle.read_names,
    "brightspace": brightspace.read_names,
    "blackboard": blackboard.read_names,
    "canvas": canvas.read_names,
}


class Found(NamedTuple):
    submissions: list[Submission]  # sorted by id
    single: bool = False  # the path was one submission
    passed_over: Sequence[str] = ()  # entries of a class that are nobody's
    warnings: Sequence[str] = ()


def find_submissions(path: Path, course: Course, ids: Collection[str] = ()) -> Found:
    """List the submissions in a path. An entry named by one of the roster's `ids` is a student."""
    root = _root(path)
    try:
        if root.is_container:
            # A student zips their folder, so a zip with one folder in it is seldom a class of one.
            likely_one = root.is_file and not NAMED_AS_CLASS.search(root.stem)
            root = opened(root, of_class=True)
            if found := _find_class(root, course, ids, MAX_WRAPPERS, likely_one=likely_one):
                return found
    except Refused as error:
        raise UsageError(f"{path}: {error}") from error
    submission = _submission(root, course)
    if not parts_in(root, course):
        try:
            submission.open()
        except Refused as error:
            raise UsageError(f"{path} holds no submission. {error}") from error
    return Found([submission], single=True)


def one_submission(path: Path, course: Course) -> Submission:
    """Take a path as one student's submission, whatever it looks like."""
    root = _root(path)
    return Submission(root.stem, reader_of(root, course))


def _root(path: Path) -> Entry:
    try:
        return on_disk(path.resolve().name or "submission", str(path.absolute()), path.stat())
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from error


def _submission(entry: Entry, course: Course) -> Submission:
    return Submission(entry.stem, reader_of(entry, course, one_author=False))


def _find_class(
    folder: Entry, course: Course, ids: Collection[str], wrappers: int, *, likely_one: bool
) -> Found | None:
    """Find the class in a folder or its wrappers. Return None for one person's work, or none."""
    listed = folder.children()
    by_name = {entry.name: entry for entry in listed}
    if collected.is_collection(by_name):
        return _as_class(collected.submissions(by_name, course), [], [], course)
    if "submitted" in by_name and by_name.keys() & {"source", "gradebook.db"}:  # nbgrader's course
        return _find_class(by_name["submitted"], course, ids, wrappers=0, likely_one=False)

    is_stray = partial(_is_stray, course=course)
    uploads, others = read_download(listed, course, ids, is_stray)
    entries = [entry for entry in others if not is_stray(entry)]
    strays = sorted({entry.name for entry in others} - {entry.name for entry in entries})
    # `children` leaves out a folder of this name as an environment, but it could be a student's.
    strays += sorted(e.name for e in (folder.scan or list)() if e.name.lower() == "venv")
    if uploads:
        return _as_class(uploads, entries, strays, course)
    if nbgrader.is_submitted(folder, entries, course):
        return _as_class([], entries, strays, course, stamped=True)

    has_part = any(is_part(entry, course) for entry in entries)
    on_roster = len({entry.stem for entry in entries if entry.stem in ids})
    if on_roster > 1 or (on_roster and not (likely_one or has_part)):
        return _as_class([], entries, strays, course)
    if folder.stem in ids and not on_roster:
        return None
    # An archive beside the folder that it was unpacked to is one wrapper too.
    wrapped = len({entry.stem for entry in entries}) == 1 and all(e.is_container for e in entries)
    if wrapped and wrappers and not has_part:
        named = likely_one or not is_nobodys(entries[0], course)
        try:
            inner = opened(entries[0], of_class=True)
            if found := _find_class(inner, course, ids, wrappers - 1, likely_one=named):
                return found
        except Refused:
            pass  # It is refused again, as a submission, when it is read.
    if not is_class(folder, entries, course, likely_one=likely_one):
        return None
    if are_sections(entries, course):
        reason = "Every entry may hold several people's work. Grade each as a class."
        return Found([refused(id_, reason) for id_ in sorted({e.stem for e in entries})])
    found = _as_class([], entries, strays, course)
    names = [submission.id for submission in found.submissions]
    if ids or not 1 < len(names) <= MAX_COPIES or NAMED_AS_CLASS.search(folder.name):
        return found
    doubt = (
        f"{folder.name} was read as a class of {len(names)}: {', '.join(names)}. If those are one "
        f"student's copies, give the path of one, or a --roster with the id {folder.name}."
    )
    return found._replace(warnings=[doubt])


def _is_stray(entry: Entry, course: Course) -> bool:
    """Say whether it looks like a staff file or the grader's own output, and holds no work."""
    if entry.is_folder:
        inside = entry.peek()
        if not {child.name for child in inside} >= {"results.json", "grades.csv", "feedback"}:
            return False
        return not parts_in(
            folder_of("", [child for child in inside if child.name != "work"]), course
        )
    if not STAFF_FILE.fullmatch(entry.name):
        return False
    may_be_work = entry.suffix in (".json", *CODE) or expected_of(course).written
    return not (may_be_work and parts_in(entry, course) - {UNREADABLE})


def _as_class(
    uploads: list[Submission],
    entries: list[Entry],
    strays: list[str],
    course: Course,
    *,
    stamped: bool = False,
) -> Found:
    """Add a submission for each other id to a platform's. Entries with one id are copies."""
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.stem].append(entry)
    submissions = {submission.id: submission for submission in uploads}
    for id_, own in by_id.items():
        if id_ not in submissions:
            entry = own[0] if len(own) == 1 else folder_of(id_, own)
            whole = _submission(entry, course)
            if narrowed := nbgrader.with_timestamp(whole, own[0], course) if stamped else whole:
                submissions[id_] = narrowed
        elif code := [e.name for e in own if e.is_container or e.suffix in CODE]:
            reason = f"{code[0]} and the platform's upload have the same id. Keep one."
            submissions[id_] = refused(id_, reason)
        else:
            strays += [entry.name for entry in own]
    return Found([submissions[id_] for id_ in sorted(submissions)], passed_over=strays)


def read_download(
    entries: list[Entry],
    course: Course,
    ids: Collection[str],
    is_staff_file: Callable[[Entry], bool],
) -> tuple[list[Submission], list[Entry]]:
    """Return a download's submissions, and the entries that are not named in its platform's way.

    The platform is the one that explains the most entries. A student chooses only the end of a
    name, so the true platform explains that student's entries too, however many there are.
    """
    unclaimed = [entry for entry in entries if entry.stem not in ids]
    readings = {name: read(unclaimed, course, ids) for name, read in READERS.items()}
    others = [entry for entry in entries if entry.name not in readings["canvas"]]
    if not canvas.is_download(readings["canvas"], alone=all(map(is_staff_file, others))):
        readings["canvas"] = {}

    def fit(platform: str) -> tuple[int, bool, int, int]:
        """Rank a reading. The last resort is whose part of the names ends first."""
        items = readings[platform].values()
        on_roster = any(item.id in ids for item in items)
        evidence = sum(item.evidence for item in items)
        return len(items), on_roster, evidence, sum(len(item.entry.name) for item in items)

    platform = max(readings, key=fit)
    others = [entry for entry in entries if entry.name not in readings[platform]]
    return [submission(platform, items, course) for items in by_student(readings[platform])], others
