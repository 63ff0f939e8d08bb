"""Says what a submission lacks, and which of its files were not read."""

from autograder.intake.contents import Contents
from autograder.intake.definitions import defined_in
from autograder.intake.places import Place
from autograder.model.submission import Work
from autograder.model.wording import clipped, listed


def add_notes(
    work: Work, contents: Contents, places: dict[str, list[Place]], answers: dict[str, str]
) -> None:
    """`places` has each part's likeliest copy first."""
    modules, written = contents.expected.modules, contents.expected.written
    missing = [
        f"No file holds {each.file}." for each in modules.values() if each.part not in places
    ]
    missing += [
        f"No answer to {id_} was found. It goes in {part}.md, under a heading with `{id_}` in it."
        for part in written
        for id_ in written[part].questions
        if id_ not in answers
    ]
    links = [file.path for file in contents.listing.files if not file.entry.is_file]
    unread = [*contents.unread, *(f"{path} is a link or a special file." for path in links)]
    work.doubts.extend([*missing, *(f"Not read: {reason}" for reason in unread)])
    work.doubts.extend(doubt for _, notebook in contents.notebooks for doubt in notebook.doubts)

    # A report beside finished code is usual. Beside unfinished work, it may hold the rest.
    if documents := _documents(contents, places):
        unfinished = any(found[0].unfinished for found in places.values())
        told = work.doubts if missing or unfinished or not all(answers.values()) else work.notes
        told.extend(f"Not read: {reason}" for reason in documents)


def why_nothing_was_found(contents: Contents) -> str:
    paths = [
        file.path if file.entry.is_file else f"{file.path} (a link or special file)"
        for file in contents.listing.files
    ]
    held = f"It holds only {listed(paths)}." if paths else "It is empty."
    wanted = [module.file for module in contents.expected.modules.values()]
    wanted += [f"{part}.md" for part in contents.expected.written]
    expects = f"Expected {', '.join(wanted)} or a notebook, loose or in a zip."
    return " ".join([held, expects, *(clipped(why, 500) for why in _documents(contents, {})[:1])])


def _documents(contents: Contents, places: dict[str, list[Place]]) -> list[str]:
    """The files in which a person might find work, each with why the grader found none."""
    expected, found = contents.expected, list(contents.documents)
    for file, data in contents.texts:
        if file.entry.suffix == ".md" and defined_in(data.decode()) & expected.names.keys():
            found.append((file, "has code in it, but is Markdown."))
    used = {place.file.upload for each in places.values() for place in each}
    for file, _ in contents.notebooks:
        if file.path not in used and not expected.written:
            found.append((file, "defines none of the assignment's functions."))
    given = {path.rpartition("/")[2] for path in expected.shipped}
    return [f"{file.path} {why}" for file, why in found if file.entry.name not in given]
