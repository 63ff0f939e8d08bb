"""Reads one submission: the copies of each part that are worth grading, and its written answers."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from msgspec.structs import replace

from autograder.course.settings import Course
from autograder.intake.answers import find_answers
from autograder.intake.beside import Beside
from autograder.intake.copies import Place, check_count, find_places, guess_place
from autograder.intake.entries import Entry, digest_of
from autograder.intake.expected import expected_of
from autograder.intake.limits import MAX_COPIES
from autograder.intake.listing import Contents
from autograder.intake.names import are_unrelated, own_words, part_named
from autograder.intake.source_notebooks import notebooks_in, read_notebooks
from autograder.model.errors import Refused
from autograder.model.flags import Flag, flag
from autograder.model.submission import Copy, Files, Reader, Work
from autograder.model.wording import clipped, listed

MAX_NOTES = 20
MAX_NOTE = 500  # characters
UNREADABLE = "?"  # stands for the parts that an unreadable file may hold

Places = dict[str, list[Place]]  # by part


def reader_of(root: Entry, course: Course, *, one_author: bool = True) -> Reader:
    """Return what reads this submission later, in any process."""
    read = partial(read_work, root, course, one_author=one_author)
    return Reader(read, partial(digest_of, root, one_author))


def read_work(root: Entry, course: Course, *, one_author: bool = True) -> Work:
    """Read a submission, or raise Refused.

    `one_author` is false where nothing but the layout says that `root` is one person's.
    """
    if course.assignment.nbgrader:
        return read_notebooks(root, course)
    contents = Contents(root, expected_of(course))
    places, answers = find_places(contents), find_answers(contents)
    work = Work(_written_files(contents, answers))
    if contents.unread and not work.files and all(place.untouched for place in _all(places)):
        raise Refused(contents.unread[0])
    for part, module in contents.expected.modules.items():
        if part not in places and (place := guess_place(module, contents)):
            places[part] = [place]
            work.doubts.append(flag("guessed-file", file=place.label, part=part))
    if not (places or answers or work.files):
        raise Refused(_why_nothing_was_found(contents))

    beside = Beside(contents, _all(places))
    for part in (part for part in contents.expected.modules if part in places):
        tried = _worth_grading(places[part], beside, work)
        if not one_author and not work.flags:
            work.flags.extend(_several_people([place for place, _ in tried], course))
        work.copies[part] = [copy for _, copy in tried]
        work.files.update(work.copies[part][0].files)
    _add_what_is_missing(work, contents, places, answers)
    work.doubts.extend(flag("not-read", reason=reason) for reason in beside.left_out())
    return Work(work.files, _few(work.notes), _few_flags(work.doubts), work.flags, work.copies)


def parts_in(root: Entry, course: Course) -> set[str]:
    """Return the parts that an entry holds, or else UNREADABLE if it cannot all be read."""
    expected = expected_of(course)
    try:
        if course.assignment.nbgrader:
            return notebooks_in(root, course)
        contents = Contents(root, expected)
        parts, answers = set(find_places(contents)), find_answers(contents)
    except Refused:
        return {UNREADABLE}
    for part, written in expected.written.items():
        if answers.keys() & written.questions:
            parts.add(part)
    return {UNREADABLE} if contents.unread and not parts else parts


def _all(places: Places) -> list[Place]:
    return [place for found in places.values() for place in found]


def _written_files(contents: Contents, answers: dict[str, Files]) -> Files:
    """Gather the answers, and the whole file where a marker must look for one with no heading."""
    files = {path: data for answer in answers.values() for path, data in answer.items()}
    written = contents.expected.written
    for file, data in contents.texts:
        part = file.entry.suffix != ".py" and part_named(file.entry.stem, written)
        if part and not answers.keys() >= written[part].questions.keys():
            files[f"{part}.md"] = data
    return files


def _worth_grading(places: list[Place], beside: Beside, work: Work) -> list[tuple[Place, Copy]]:
    """Sort a part's places, and return those to try. Each one that is left out gets a note."""
    part = places[0].module.part
    check_count(part, len(places))
    if len(places) > 1:  # ranking may mean parsing the code
        places.sort(key=_likeliest_first)
    best = places[0]
    kept = [(best, _copy(best, beside))]
    for place in places[1:]:
        if any(
            place.files == other.files and _adds_nothing(place, other, beside) for other, _ in kept
        ):
            continue
        if place.untouched:
            work.notes.append(f"Not graded: {place.label} has no work on {part} in it.")
        elif place.file.age > best.file.age:
            doubt = flag("copy-not-graded", reason=f"{place.label}, which {best.label} replaces.")
            if place.written > best.written:
                work.doubts.append(doubt)
            else:
                work.notes.append(doubt.text)
        elif len(kept) == MAX_COPIES:
            reason = f"{place.label}. Only {MAX_COPIES} copies are tried."
            work.doubts.append(flag("copy-not-graded", reason=reason))
        else:
            kept.append((place, _copy(place, beside)))
    return kept


def _likeliest_first(place: Place) -> tuple[int, ...]:
    return (
        place.untouched,
        place.file.age,
        not place.named,
        -place.written,
        place.is_notebook,
        len(place.home),
        len(place.label),
    )


def _adds_nothing(place: Place, other: Place, beside: Beside) -> bool:
    """Say whether all that comes with a place comes with the other too, or lies in its folder."""
    ours, theirs = beside.of(place)[0], beside.of(other)[0]
    different = (path for path, data in ours.items() if theirs.get(path) != data)
    return all(path not in theirs and path.split("/")[0] in other.home for path in different)


def _copy(place: Place, beside: Beside) -> Copy:
    part, notes = place.module.part, list(place.notes)
    if place.label not in (f"{part}.py", f"{part}/"):
        name = f"{part}.py" if place.package is None else f"{part}/"
        notes.insert(0, f"{name} was read from {place.label}.")
    files, renamed = beside.of(place)
    return Copy(place.label, place.files | files, _few(notes + renamed))


def _several_people(places: list[Place], course: Course) -> list[Flag]:
    """Flag two different copies in folders with unrelated names, such as dan/ and eve/."""
    for first, other in combinations(places, 2):
        names = (own_words("/".join(p.home), course.assignment.parts) for p in (first, other))
        if are_unrelated(*names) and other.code != first.code:
            pair = clipped(first.label, MAX_NOTE // 2), clipped(other.label, MAX_NOTE // 2)
            return [flag("several-people", first=pair[0], second=pair[1])]
    return []


def _add_what_is_missing(
    work: Work, contents: Contents, places: Places, answers: dict[str, Files]
) -> None:
    """Name what the submission lacks, and its files that were not read."""
    modules, written = contents.expected.modules, contents.expected.written
    missing = [
        flag("missing-part", file=modules[part].file) for part in modules if part not in places
    ]
    missing += [
        flag("missing-answer", question=id_, part=part)
        for part in written
        for id_ in written[part].questions
        if id_ not in answers
    ]
    links = [file.path for file in contents.listing.files if not file.entry.is_file]
    unread = [*contents.unread, *(f"{path} is a link or a special file." for path in links)]
    work.doubts.extend([*missing, *(flag("not-read", reason=reason) for reason in unread)])
    work.doubts.extend(doubt for _, notebook in contents.notebooks for doubt in notebook.doubts)

    # A report beside finished code is usual. Beside unfinished work, it may hold the rest.
    documents = [flag("not-read", reason=reason) for reason in _documents(contents, places)]
    if not documents:
        return
    if (
        missing
        or not all(answers.values())
        or any(found[0].unfinished for found in places.values())
    ):
        work.doubts.extend(documents)
    else:
        work.notes.extend(document.text for document in documents)


def _why_nothing_was_found(contents: Contents) -> str:
    paths = [
        file.path if file.entry.is_file else f"{file.path} (a link or special file)"
        for file in contents.listing.files
    ]
    held = f"It holds only {listed(paths)}." if paths else "It is empty."
    wanted = [module.file for module in contents.expected.modules.values()]
    wanted += [f"{part}.md" for part in contents.expected.written]
    expects = f"Expected {', '.join(wanted)} or a notebook, loose or in a zip."
    return " ".join([held, expects, *_few(_documents(contents, {})[:1])])


def _documents(contents: Contents, places: Places) -> list[str]:
    """List the files in which a person might find work, each with why the grader found none."""
    expected, found = contents.expected, list(contents.documents)
    for file, data in contents.texts:
        if file.entry.suffix == ".md" and expected.holds_code(data):
            found.append((file, "has code in it, but is Markdown."))
    used = {place.file.upload for place in _all(places)}
    for file, _ in contents.notebooks:
        if file.path not in used and not expected.written:
            found.append((file, "defines none of the assignment's functions."))
    given = {path.rpartition("/")[2] for path in expected.shipped}
    return [f"{file.path} {why}" for file, why in found if file.entry.name not in given]


def _few(notes: Sequence[str]) -> list[str]:
    """Drop repeated notes, and cut down those that are too long or too many."""
    notes = list(dict.fromkeys(notes))
    more = [f"and {len(notes) - MAX_NOTES} more"] if len(notes) > MAX_NOTES else []
    return [clipped(note, MAX_NOTE) for note in notes[:MAX_NOTES]] + more


def _few_flags(flags: list[Flag]) -> list[Flag]:
    flags = list(dict.fromkeys(flags))
    texts = _few([found.text for found in flags])
    return [replace(found, text=text) for found, text in zip(flags, texts, strict=False)]
