"""Reads one submission: the copies of each part that are worth grading, and its written answers."""

from collections.abc import Sequence

from autograder.course.settings import Course
from autograder.intake import unread
from autograder.intake.answers import find_answers
from autograder.intake.contents import Contents
from autograder.intake.entries import Entry
from autograder.intake.expected import expected_of
from autograder.intake.limits import MAX_COPIES
from autograder.intake.mentioned import OwnFiles
from autograder.intake.names import part_named, person
from autograder.intake.places import Place, check_count, find_places, guess_place
from autograder.intake.source_notebooks import notebooks_in, read_notebooks
from autograder.model.errors import Refused
from autograder.model.submission import Copy, Work, answer_path
from autograder.model.wording import clipped

MAX_NOTES = 20
SEVERAL_PEOPLE = "It may hold several people's work"
UNREADABLE = "?"  # stands for the parts that an unreadable file may hold


def read_work(
    root: Entry, course: Course, *, one_author: bool = True, flags: Sequence[str] = ()
) -> Work:
    """`one_author` is false where nothing but the layout says that `root` is one person's."""
    if course.assignment.nbgrader:
        return read_notebooks(root, course)
    expected = expected_of(course)
    contents = Contents(root, expected)
    places, answers = find_places(contents), find_answers(contents)
    work = Work({answer_path(id_): text.encode() for id_, text in answers.items() if text})
    work.flags.extend(flags)
    for file, data in contents.texts:  # so that a marker can find answers that lost their heading
        part = file.entry.suffix != ".py" and part_named(file.entry.stem, expected.written)
        if part and not answers.keys() >= expected.written[part].questions.keys():
            work.files[f"{part}.md"] = data
    every_place = (place for found in places.values() for place in found)
    if contents.unread and not work.files and all(place.untouched for place in every_place):
        raise Refused(contents.unread[0])
    for part, module in expected.modules.items():
        if part not in places and (place := guess_place(module, contents)):
            places[part] = [place]
            work.doubts.append(f"{place.label} has none of the names that {part} should define.")
    if not (places or answers or work.files):
        raise Refused(unread.why_nothing_was_found(contents))

    own_files = OwnFiles(contents)
    for part in (part for part in expected.modules if part in places):
        tried = _worth_grading(places[part], own_files, work)
        if not one_author and (pair := _strangers([place for place, _ in tried], expected.parts)):
            work.flags.append(f"{SEVERAL_PEOPLE}: {pair}. The best copy was graded.")
        work.copies[part] = [copy for _, copy in tried]
        work.files.update(work.copies[part][0].files)
    unread.add_notes(work, contents, places, answers)
    for texts in (work.notes, work.doubts, work.flags):
        texts[:] = _few_notes(list(dict.fromkeys(texts)))
    return work


def parts_in(root: Entry, course: Course) -> set[str]:
    """The parts that it holds, or else UNREADABLE if something in it cannot be read."""
    expected = expected_of(course)
    try:
        if course.assignment.nbgrader:
            return notebooks_in(root, course)
        contents = Contents(root, expected)
        parts, answers = set(find_places(contents)), find_answers(contents)
    except Refused:
        return {UNREADABLE}
    parts |= {part for part, each in expected.written.items() if answers.keys() & each.questions}
    return {UNREADABLE} if contents.unread and not parts else parts


def _worth_grading(
    places: list[Place], own_files: OwnFiles, work: Work
) -> list[tuple[Place, Copy]]:
    """Sorts the places, and gives those to try. Each one that is left out gets a note."""
    part = places[0].module.part
    check_count(part, len(places))
    if len(places) > 1:  # ranking means parsing the code
        places.sort(key=_likeliest_first)
    best = places[0]
    kept = [(best, _copy(best, own_files))]
    for place in places[1:]:
        copy = _copy(place, own_files)
        if any(copy.files == each.files for _, each in kept):
            continue
        if place.untouched:
            work.notes.append(f"Not graded: {place.label} has no work on {part} in it.")
        elif place.file.age > best.file.age:
            told = work.doubts if place.written > best.written else work.notes
            told.append(f"Not graded: {place.label}, which {best.label} replaces.")
        elif len(kept) == MAX_COPIES:
            work.doubts.append(f"Not graded: {place.label}. Only {MAX_COPIES} copies are tried.")
        else:
            kept.append((place, copy))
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


def _strangers(places: list[Place], parts: tuple[str, ...]) -> str:
    """Two different copies in folders with unrelated names, such as dan/ and eve/."""
    first = places[0]
    for other in places[1:]:
        ours, theirs = (person("/".join(each.home), parts) for each in (first, other))
        if ours - theirs and theirs - ours and other.code != first.code:
            return f"{first.label} and {other.label}"
    return ""


def _copy(place: Place, own_files: OwnFiles) -> Copy:
    part, notes = place.module.part, list(place.notes)
    if place.label not in (f"{part}.py", f"{part}/"):
        name = f"{part}.py" if f"{part}.py" in place.files else f"{part}/"
        notes.insert(0, f"{name} was read from {place.label}.")
    files, more = own_files.with_mentioned(place)
    return Copy(place.label, files, _few_notes(notes + more))


def _few_notes(texts: list[str]) -> list[str]:
    more = [f"and {len(texts) - MAX_NOTES} more"] if len(texts) > MAX_NOTES else []
    return [clipped(text, 500) for text in texts[:MAX_NOTES]] + more
