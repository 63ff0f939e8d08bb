"""Reads a submission to an nbgrader course: its notebooks, and the files that lie beside them."""

from contextlib import suppress
from typing import NamedTuple

from autograder.course.notebooks import NotebookCourse, SourceCell
from autograder.course.settings import Course
from autograder.formats.ipynb import Cell, read_cells
from autograder.intake.copies import Paths
from autograder.intake.entries import Entry, is_notebook
from autograder.intake.limits import MAX_BESIDE, MAX_NOTEBOOK, MAX_PLACES, MB
from autograder.intake.listing import File, Listing
from autograder.model.errors import Refused
from autograder.model.flags import flag
from autograder.model.submission import Work
from autograder.model.wording import listed

RESEMBLES = 1 / 3  # the share of a source notebook's cells that a renamed copy must still have


class Candidate(NamedTuple):
    file: File
    data: bytes
    has_its_name: bool
    answers: int  # how many answer cells have been changed


class Search(NamedTuple):
    listing: Listing
    found: dict[str, list[Candidate]]  # by part, the likeliest first
    unread: list[str]  # why each other notebook is none of them


def read_notebooks(root: Entry, course: Course) -> Work:
    """Return each part as `<part>.ipynb`, among the files of the folder that holds them."""
    assert course.assignment.nbgrader
    listing, found, unread = _search(root, course)
    if not found:
        wanted = " or ".join(f"{part}.ipynb" for part in course.parts)
        raise Refused(" ".join([f"No file holds {wanted}.", *unread[:3]]))
    work = Work({})
    work.doubts.extend(flag("not-read", reason=reason) for reason in unread[:10])
    for part in course.parts:
        if part not in found:
            work.doubts.append(flag("missing-part", file=f"{part}.ipynb"))
            continue
        best, *others = found[part]
        work.files[f"{part}.ipynb"] = best.data
        if best.file.label != f"{part}.ipynb":
            work.notes.append(f"{part}.ipynb was read from {best.file.label}.")
        for other in others:
            if other.answers and other.data != best.data:
                reason = f"{other.file.label}, which is another copy of {part}.ipynb."
                work.doubts.append(flag("copy-not-graded", reason=reason))
    homes = [candidates[0].file.folders for candidates in found.values()]
    _add_other_files(work, listing, homes, course.assignment.nbgrader, course.limits.files_mb)
    return work


def notebooks_in(root: Entry, course: Course) -> set[str]:
    """Return the parts that it holds. Raise Refused if they may be in a broken archive."""
    search = _search(root, course)
    if search.listing.broken and not search.found:
        raise Refused(search.listing.broken[0])
    return set(search.found)


def _search(root: Entry, course: Course) -> Search:
    """Find the notebooks. Archives stay packed unless one is lacking, since they may be data."""
    search = _search_in(Listing(root, unzip=False), course)
    if len(search.found) < len(course.parts):
        unpacked = _search_in(Listing(root), course)
        if len(unpacked.found) > len(search.found) or not search.found:
            return unpacked
    return search


def _search_in(listing: Listing, course: Course) -> Search:
    assert course.assignment.nbgrader
    sources = course.assignment.nbgrader.notebooks
    search = Search(listing, {}, list(listing.broken))
    files = [file for file in listing.files if _may_be_a_notebook(file, course.assignment.nbgrader)]
    files.sort(key=lambda file: (file.entry.stem not in sources, len(file.folders)))
    for file in files[: MAX_PLACES + len(sources)]:
        try:
            data = file.entry.read(MAX_NOTEBOOK)
            cells = read_cells(data)
        except Refused as error:
            search.unread.append(str(error))
            continue
        except ValueError as error:
            search.unread.append(f"{file.label} is not a notebook that can be read ({error}).")
            continue
        has_its_name = file.entry.stem in sources
        part = file.entry.stem if has_its_name else _part_resembled(cells, sources)
        if part in course.parts:
            candidate = Candidate(file, data, has_its_name, _answers(cells, sources[part]))
            search.found.setdefault(part, []).append(candidate)
        elif not part:
            search.unread.append(f"{file.label} is not a copy of any of the notebooks given out.")
    for candidates in search.found.values():
        candidates.sort(key=_likeliest_first)
    return search


def _may_be_a_notebook(file: File, source: NotebookCourse) -> bool:
    if file.entry.suffix == ".ipynb":
        return file.entry.stem not in source.ungraded
    with suppress(Refused):
        return file.entry.suffix in ("", ".json", ".txt") and is_notebook(file.entry.head())
    return False


def _part_resembled(cells: list[Cell], sources: dict[str, list[SourceCell]]) -> str:
    """Return the part that has the largest share of its cells in this notebook, or ""."""
    ids = {cell.grading.grade_id for cell in cells} - {""}
    texts = {cell.text.strip() for cell in cells}

    def shares(part: str) -> tuple[float, float]:
        """Return the shares by text and then by id, since notebooks may use the same ids."""
        given = sources[part]
        by_text = [cell.released.strip() in texts for cell in given]
        by_id = [cell.grade_id in ids for cell in given if cell.grade_id]
        return sum(by_text) / len(by_text), sum(by_id) / len(by_id)

    best = max(sources, key=shares)
    return best if max(shares(best)) >= RESEMBLES else ""


def _answers(cells: list[Cell], source: list[SourceCell]) -> int:
    """Count the cells that are not as they were given out."""
    given = {cell.released.strip() for cell in source} | {""}
    ids = {cell.grade_id for cell in source if cell.role not in ("answer", "plain")}
    return sum(
        cell.text.strip() not in given
        for cell in cells
        if cell.grading.grade_id not in ids and (cell.is_code or cell.grading.solution)
    )


def _likeliest_first(candidate: Candidate) -> tuple[int, ...]:
    file = candidate.file
    untouched = not candidate.answers
    return untouched, file.age, not candidate.has_its_name, -candidate.answers, len(file.folders)


def _add_other_files(
    work: Work, listing: Listing, homes: list[tuple[str, ...]], source: NotebookCourse, most: float
) -> None:
    """Add what lies in or below the notebooks' folders, but for what the course's files replace."""
    beside: dict[str, File] = {}
    for home in dict.fromkeys(homes):
        for file in sorted(listing.files, key=lambda file: file.age):
            if file.folders[: len(home)] == home and file.entry.is_file:
                beside.setdefault("/".join((*file.folders[len(home) :], file.entry.name)), file)
    room, paths = int(most * MB), Paths(work.files)
    unusable = []
    for path, file in sorted(beside.items(), key=lambda item: item[1].entry.size):
        is_replaced = path in source.supporting and path not in source.editable
        is_a_copy = file.entry.suffix == ".ipynb" and file.entry.stem not in source.ungraded
        # The engine compares a replaced module with the course's, to say that its changes are lost.
        if is_a_copy or (is_replaced and file.entry.suffix != ".py"):
            continue
        if file.entry.size > room or len(work.files) > MAX_BESIDE:
            reason = f"{file.label} would pass the limit of {MAX_BESIDE:,} files or {most:g} MB."
            work.doubts.append(flag("not-read", reason=reason))
            break
        if paths.add(path):
            work.files[path] = file.entry.read(room)
            room -= file.entry.size
        else:
            unusable.append(file.label)
    if unusable:
        reason = f"{listed(unusable)}, since not every system allows such a name."
        work.doubts.append(flag("not-read", reason=reason))
