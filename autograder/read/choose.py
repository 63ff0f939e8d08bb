"""Reads one submission: the copies of each part that are worth grading, and what was not read."""

from collections.abc import Sequence

from autograder.read.answers import find_answers
from autograder.read.contents import Contents, read_contents
from autograder.read.entries import Entry
from autograder.read.expected import Expected, defined_in, expected
from autograder.read.helpers import Helpers
from autograder.read.names import part_named, person
from autograder.read.places import Place, check_count, find_places, guess_place
from autograder.records.errors import Refused
from autograder.records.settings import Course
from autograder.records.submission import Copy, Work, answer_path
from autograder.records.wording import clipped, listed

MAX_COPIES = 5
MAX_NOTES = 20
SEVERAL_PEOPLE = "It may hold several people's work"


def read_work(
    root: Entry, course: Course, *, one_author: bool = True, flags: Sequence[str] = ()
) -> Work:
    """`one_author` is false where nothing but the layout says that `root` is one person's."""
    wanted = expected(course)
    contents = read_contents(root, wanted)
    places, answers = find_places(contents, wanted), find_answers(contents, wanted)
    work = Work({answer_path(id_): text.encode() for id_, text in answers.items() if text})
    work.flags.extend(flags)
    for file, data in contents.texts:  # so that a marker can find answers that lost their heading
        part = file.entry.suffix != ".py" and part_named(file.entry.stem, wanted.written)
        if part and not answers.keys() >= wanted.written[part].questions.keys():
            work.files[f"{part}.md"] = data
    if contents.unread and not work.files:
        every = (place for found in places.values() for place in found)
        if all(place.untouched for place in every):
            raise Refused(contents.unread[0])
    for part in wanted.modules:
        if part not in places and (place := guess_place(part, contents, wanted)):
            places[part] = [place]
            work.doubts.append(f"{place.label} has none of the names that {part} should define.")
    if not (places or answers or work.files):
        raise Refused(_nothing_found(contents, wanted))

    helpers = Helpers(contents, wanted)
    for part in (part for part in wanted.modules if part in places):
        tried = _worth_grading(places[part], helpers, work)
        if not one_author and (pair := _strangers([place for place, _ in tried], wanted)):
            work.flags.append(f"{SEVERAL_PEOPLE}: {pair}. The best copy was graded.")
        work.copies[part] = [copy for _, copy in tried]
        work.files.update(work.copies[part][0].files)
    _tell_what_is_missing(work, contents, places, answers, wanted)
    for texts in (work.notes, work.doubts, work.flags):
        texts[:] = _few_notes(list(dict.fromkeys(texts)))
    return work


def parts_in(root: Entry, course: Course) -> set[str]:
    """The parts that it holds. "?" stands for whatever cannot be read."""
    wanted = expected(course)
    try:
        contents = read_contents(root, wanted)
        parts, answers = set(find_places(contents, wanted)), find_answers(contents, wanted)
    except Refused:
        return {"?"}
    parts |= {part for part, each in wanted.written.items() if answers.keys() & each.questions}
    return parts | {"?" for _ in contents.unread if not parts}


def _worth_grading(places: list[Place], helpers: Helpers, work: Work) -> list[tuple[Place, Copy]]:
    """The likeliest first. Only stubs and what the platform says was replaced are left out."""
    if len(places) == 1:
        return [(places[0], _copy(places[0], helpers))]
    check_count(places[0].part, len(places))
    places.sort(
        key=lambda place: (
            place.untouched,
            place.file.age,
            not place.named,
            -place.written,
            place.is_notebook,
            len(place.home),
            len(place.label),
        )
    )
    best, kept = places[0], [(places[0], _copy(places[0], helpers))]
    for place in places[1:]:
        copy = _copy(place, helpers)
        if any(copy.files == each.files for _, each in kept):
            continue
        if place.untouched:
            work.notes.append(f"Not graded: {place.label} has no work on {place.part} in it.")
        elif place.file.age > best.file.age:
            told = work.doubts if place.written > best.written else work.notes
            told.append(f"Not graded: {place.label}, which {best.label} replaces.")
        elif len(kept) == MAX_COPIES:
            work.doubts.append(f"Not graded: {place.label}. Only {MAX_COPIES} copies are tried.")
        else:
            kept.append((place, copy))
    return kept


def _strangers(places: list[Place], wanted: Expected) -> str:
    """Two different copies in folders with unrelated names, such as dan/ and eve/."""
    first = places[0]
    for other in places[1:]:
        ours, theirs = (person("/".join(each.home), wanted.parts) for each in (first, other))
        if ours - theirs and theirs - ours and other.code != first.code:
            return f"{first.label} and {other.label}"
    return ""


def _copy(place: Place, helpers: Helpers) -> Copy:
    files, notes = dict(place.files), list(place.notes)
    if place.label not in (f"{place.part}.py", f"{place.part}/"):
        name = f"{place.part}.py" if f"{place.part}.py" in files else f"{place.part}/"
        notes.insert(0, f"{name} was read from {place.label}.")
    notes += helpers.add_to(files, place.home, place.file.made_by or place.file.path)
    return Copy(place.label, files, _few_notes(notes))


def _tell_what_is_missing(
    work: Work,
    contents: Contents,
    places: dict[str, list[Place]],
    answers: dict[str, str],
    wanted: Expected,
) -> None:
    names = dict(zip(wanted.modules, wanted.files, strict=False))
    missing = [f"No file holds {names[part]}." for part in wanted.modules if part not in places]
    questions = {id_: part for part, each in wanted.written.items() for id_ in each.questions}
    missing += [
        f"No answer to {id_} was found. It goes in {part}.md, under a heading with `{id_}` in it."
        for id_, part in questions.items()
        if id_ not in answers
    ]
    links = [file.path for file in contents.listing.files if not file.entry.copy]
    unread = [*contents.unread, *(f"{path} is a link or a special file." for path in links)]
    work.doubts.extend([*missing, *(f"Not read: {reason}" for reason in unread)])
    work.doubts.extend(doubt for _, notebook in contents.notebooks for doubt in notebook.doubts)

    # A report beside finished code is usual. Beside unfinished work, it may hold the rest.
    if documents := _documents(contents, places, wanted):
        firsts = [found[0] for found in places.values()]
        unfinished = not all(answers.values()) or any(
            place.written < sum(map(len, place.module.names.values())) for place in firsts
        )
        told = work.doubts if missing or unfinished else work.notes
        told.extend(f"Not read: {reason}" for reason in documents)


def _documents(contents: Contents, places: dict[str, list[Place]], wanted: Expected) -> list[str]:
    """Why each file that a person could read work in gave none."""
    found = list(contents.documents)
    for file, data in contents.texts:
        if file.entry.suffix == ".md" and defined_in(data.decode()) & wanted.names.keys():
            found.append((file, "has code in it, but is Markdown."))
    used = {p.file.made_by or p.file.path for each in places.values() for p in each}
    for file, _ in contents.notebooks:
        if file.path not in used and not wanted.written:
            found.append((file, "defines none of the assignment's functions."))
    given = {path.rpartition("/")[2] for path in wanted.shipped}
    return [f"{file.path} {why}" for file, why in found if file.entry.name not in given]


def _nothing_found(contents: Contents, wanted: Expected) -> str:
    files = contents.listing.files
    paths = [file.path + ("" if file.entry.copy else " (a link or special file)") for file in files]
    held = f"It holds only {listed(paths)}" if paths else "It is empty"
    expects = f"Expected {', '.join(wanted.files)} or a notebook, loose or in a zip."
    return " ".join([f"{held}.", expects, *_few_notes(_documents(contents, {}, wanted)[:1])])


def _few_notes(texts: list[str]) -> list[str]:
    more = [f"and {len(texts) - MAX_NOTES} more"] if len(texts) > MAX_NOTES else []
    return [clipped(text, 500) for text in texts[:MAX_NOTES]] + more
