"""Picks each part's code from a submission's files, and says why."""

import re
from typing import NamedTuple

from autograder.read.entries import Entry, split_name
from autograder.read.helpers import add_helpers, is_test, shipped
from autograder.read.names import read_name
from autograder.read.walk import File, Listing
from autograder.records.errors import Refused
from autograder.records.settings import Course
from autograder.records.submission import Work

DEFINITION = re.compile(rb"def[ \t]+(\w+)")
STUB = re.compile(rb'(?:# YOUR CODE HERE|""")\s+raise NotImplementedError')
MAX_NOTES = 20


class Rank(NamedTuple):
    """The best copy of a part is the highest. File times play no role: copying changes them."""

    worked: bool
    current: bool
    named: bool
    upload: int
    version: int
    finished: int
    module: bool
    shallow: int


REASONS = {
    "worked": "has no work in it",
    "current": "is named as an old copy",
    "named": "is not named as that module",
    "upload": "was handed in earlier",
    "version": "is named as an earlier version",
    "finished": "has fewer functions filled in",
    "module": "is a notebook",
    "shallow": "is in a deeper folder",
}


class Copy(NamedTuple):
    part: str
    file: File
    code: bytes
    rank: Rank
    label: frozenset[str]
    notebook: Work | None = None


def read_work(root: Entry, course: Course, *, one_author: bool = True) -> Work:
    """`one_author` is false where nothing but the layout says that `root` is one person's."""
    listing = Listing(root)
    copies, unreadable = _find_copies(listing, course)
    chosen: dict[str, Copy] = {}
    notes = []
    for part in course.modules:
        rivals = [copy for copy in copies if copy.part == part]
        rivals.sort(key=lambda copy: (copy.rank, -len(copy.file.path)), reverse=True)
        if rivals:
            chosen[part] = rivals[0]
            notes += _explain(rivals[0], rivals[1:], one_author)
    worked = [copy for copy in chosen.values() if copy.rank.worked]
    for file, reason in listing.broken:
        replaced = worked and all(copy.file.upload > file.upload for copy in worked)
        spare = sum(copy.file.upload >= file.upload for copy in worked) == len(course.modules)
        if not (replaced or spare):
            raise Refused(reason)
    if unreadable and not worked:
        raise Refused(unreadable[0])
    if not chosen:
        raise Refused(_nothing_found(listing, course))
    notes += [f"Not read: {reason}" for reason in (*unreadable, *(r for _, r in listing.broken))]
    notes += [
        f"Not read: {file.path} is a link or a special file."
        for file in listing.files
        if not file.entry.copy
    ]
    files, written = _modules(chosen, course)
    notebooks = [copy.notebook for copy in chosen.values() if copy.notebook]
    notes += add_helpers(files, written, [copy.file for copy in chosen.values()], listing, course)
    notes = list(dict.fromkeys(notes + [note for each in notebooks for note in each.notes]))
    return Work(files, _at_most(notes, MAX_NOTES))


def parts_in(root: Entry, course: Course) -> set[str]:
    """The parts that it holds. "?" stands for whatever cannot be read."""
    try:
        listing = Listing(root)
        copies, _ = _find_copies(listing, course)
    except Refused:
        return {"?"}
    return {copy.part for copy in copies} | {"?" for _ in listing.broken}


def _modules(chosen: dict[str, Copy], course: Course) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The parts' modules, and the other files that their notebooks make."""
    files: dict[str, bytes] = {}
    written: dict[str, bytes] = {}
    for part, copy in chosen.items():
        made = copy.notebook.files if copy.notebook else {f"{part}.py": copy.code}
        module = made[f"{part}.py"]
        for path, data in made.items():
            if path.removesuffix(".py") in course.assignment.parts:
                continue
            if written.setdefault(path, data) != data:  # another notebook makes it too
                stem = path.removesuffix(".py")
                written[f"{stem}_{part}.py"] = data
                module = module.replace(f"from {stem} ".encode(), f"from {stem}_{part} ".encode())
        files[f"{part}.py"] = module
    return files, written


def _find_copies(listing: Listing, course: Course) -> tuple[list[Copy], list[str]]:
    """Every file that could be a part, and why any notebook could not be read."""
    copies, unnamed, unreadable = [], [], []
    for file in listing.files:
        entry, suffix = file.entry, file.entry.suffix
        if suffix == ".py" and entry.copy and not is_test(entry.name):
            if (part := module_named(entry, course)) in course.modules:
                copies.append(_copy(course, part, file, listing.read(file), named=True))
            else:
                unnamed.append(file)
        elif suffix == ".ipynb" and entry.copy and not _is_shipped_notebook(entry, course):
            from autograder.read.notebook import notebook_files

            try:
                work = notebook_files(file.path, listing.read(file), course)
            except Refused as error:
                unreadable.append(str(error))
                continue
            code = b"\n".join(dict.fromkeys(work.files.values()))
            copies += [
                _copy(course, part, file, code, named=True, notebook=work)
                for part in course.modules
                if f"{part}.py" in work.files
            ]
    settled = {copy.part for copy in copies if copy.rank.worked and copy.rank.current}
    for part in (part for part in course.modules if part not in settled):
        copies += [
            _copy(course, part, file, code, named=False)
            for file in unnamed
            if _defines(code := listing.read(file), part, course)
        ]
    return copies, unreadable


def module_named(entry: Entry, course: Course) -> str:
    """The part whose module this is by its name alone, or ""."""
    name = read_name(entry.stem, course)
    return name.part if entry.suffix == ".py" and not name.label else ""


def _is_shipped_notebook(entry: Entry, course: Course) -> bool:
    label = read_name(entry.stem, course).label
    stems = (
        split_name(path)[0]
        for path in shipped(course.assignment.released)
        if path.endswith(".ipynb")
    )
    return any(label and label - {"1", "2", "3"} == read_name(stem, course).label for stem in stems)


def _functions(part: str, course: Course) -> list[list[bytes]]:
    """The part's stubs, each as [function] or [class, method]."""
    return [
        q.function.encode().split(b".")
        for q in course.assignment.parts[part].questions
        if q.function
    ]


def _defines(code: bytes, part: str, course: Course) -> bool:
    defined = set(DEFINITION.findall(code))
    return any(
        function in defined and all(b"class " + name in code for name in classes)
        for *classes, function in _functions(part, course)
    )


def _copy(
    course: Course, part: str, file: File, code: bytes, *, named: bool, notebook: Work | None = None
) -> Copy:
    pieces = DEFINITION.split(code)
    bodies = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    wanted = [function[-1] for function in _functions(part, course)]
    stubs = sum(_is_stub(bodies[name]) for name in wanted if name in bodies)
    finished = sum(name in bodies for name in wanted) - stubs
    # A module may also get its functions by importing them.
    imports = not notebook and any(
        function[-1] not in bodies and (function[0] in code or b"import *" in code)
        for function in _functions(part, course)
    )
    names = [
        read_name(step.removesuffix(".zip"), course) for step in (*file.folders, file.entry.stem)
    ]
    rank = Rank(
        worked=finished > 0 or imports,
        current=not any(name.old for name in names),
        named=named,
        upload=file.upload,
        version=sum(name.version for name in names),
        finished=finished,
        module=not notebook,
        shallow=-len(file.folders),
    )
    label = frozenset().union(*(name.label for name in names))
    return Copy(part, file, code, rank, label, notebook)


def _is_stub(body: bytes) -> bool:
    """A `raise` that is left behind below the student's own `return` does not make a stub."""
    stub = b"NotImplementedError" in body and STUB.search(body)
    return bool(stub and b"return " not in body[: stub.start() + 3].rpartition(b'"""')[2])


def _explain(best: Copy, others: list[Copy], one_author: bool) -> list[str]:
    module, notes = f"{best.part}.py", []
    if best.file.path != module:
        notes.append(f"{module} was read from {best.file.path}.")
    for other in others:
        if other.code == best.code:
            continue
        strangers = best.label - other.label and other.label - best.label
        if strangers and other.rank.worked and other.rank.current and not one_author:
            raise Refused(
                f"It may hold several people's work: {best.file.path} and {other.file.path}. "
                "Give each student an entry of their own, or remove the spare copy."
            )
        ranks = zip(Rank._fields, best.rank, other.rank, strict=True)
        reason = next((REASONS[f] for f, a, b in ranks if a != b), "is no later and no fuller")
        notes.append(f"{best.file.path} was graded and not {other.file.path}, which {reason}.")
    return notes


def _nothing_found(listing: Listing, course: Course) -> str:
    wanted = ", ".join(f"{part}.py" for part in course.modules)
    paths = [f.path + ("" if f.entry.copy else " (a link or special file)") for f in listing.files]
    held = f"It holds only {', '.join(_at_most(paths, 5))}" if paths else "It is empty"
    return f"{held}. Expected {wanted} or a notebook, loose or in a zip."


def _at_most(texts: list[str], count: int) -> list[str]:
    more = [f"and {len(texts) - count} more"] if len(texts) > count else []
    return [text[:500] for text in texts[:count]] + more
