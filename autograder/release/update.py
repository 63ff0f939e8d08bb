"""What the students' repository holds after a release, given what it holds already."""

from copy import copy
from pathlib import Path

from autograder.course.settings import Course
from autograder.model.submission import Files
from autograder.release.answers import Solutions, part_of
from autograder.release.build import build
from autograder.release.folders import read_folder


def updated(
    course: Course, solutions: Solutions, folder: Path, written: set[str]
) -> tuple[Files, list[str]]:
    """The files, and notes for the staff. `written` names the files of earlier releases.

    A part that students hold keeps its public tests. Its own files change only when this release
    is the one that gives it out.
    """
    held = [name for name in course.assignment.parts if name in map(part_of, written)]
    earlier = {name for homework in course.released_homeworks[:-1] for name in homework.parts}
    kept = [name for name in held if name in earlier or name not in course.parts]
    files = build(_latest(course, held), solutions, held)
    theirs = {
        n: data for n, data in read_folder(folder).items() if n in written and part_of(n) in kept
    }
    notes = [
        f"{name} differs from solutions/, and stays as students have it. "
        "To change it, release its own part again."
        for name, data in theirs.items()
        if files.get(name) != data
    ]
    if left_out := [name for name in held if name not in course.released_parts]:
        notes.append(f"Students already have {', '.join(left_out)}, so that stays too.")
    return files | theirs, notes


def _latest(course: Course, held: list[str]) -> Course:
    """The course as of the last homework that students have, which the handout must still show."""
    latest, known = copy(course), set(course.released_parts)
    for homework in course.homeworks[len(course.released_homeworks) :]:
        if (set(homework.parts) - known) & set(held):
            latest.homework = homework.name
        known.update(homework.parts)
    return latest
