"""autograder release: build the assignment, check it, and write it in the format asked for."""

import sys
from argparse import Namespace
from pathlib import Path

from autograder.course.assignment import BUNDLED, PACKAGE
from autograder.course.settings import Course, read_course, refuse_unread_settings
from autograder.engine.run import with_questions
from autograder.model.errors import UsageError
from autograder.platforms.gradescope.bundle import write_bundle
from autograder.platforms.nbgrader.edition import write_course
from autograder.release import repository
from autograder.release.answers import Solutions, read_solutions
from autograder.release.build import build
from autograder.release.checks import check_marks
from autograder.release.folders import read_folder, write_folder
from autograder.release.public_tests import QUESTIONS

# Every release has one of these. The second is from releases that copied the engine's files.
SIGNS_OF_A_RELEASE = {QUESTIONS, "tests/checklist/assignment.json"}


def run(options: Namespace) -> int:
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework, whole_term=options.to is None)
    if course.assignment.nbgrader:
        raise UsageError(
            "these are nbgrader's source notebooks: run `nbgrader generate_assignment`"
        )
    folder = _destination(options, course.assignment.root)
    solutions = read_solutions(course.assignment)
    course = with_questions(course)
    settings = options.course or BUNDLED / "course.toml"
    if folder is None:
        return _rebuild(course, solutions, only_check=options.check)
    notes: list[str] = []
    if options.format == "repo":
        written = repository.released_before(folder, solutions)
        files, notes = repository.updated(course, solutions, folder, written)
        check_marks(files, solutions, course)
        news = repository.publish(files, folder, written)
        notes += [f"Committed to {folder}. Push it to publish." if news else "Nothing has changed."]
    elif options.format == "nbgrader":
        files = build(course, solutions, notes=notes)
        check_marks(files, solutions, course)
        notes.append(f"Wrote {write_course(files, solutions, course, settings, folder)}")
    else:  # the bundle only grades, so an assignment without markers will do
        check_marks(build(course, solutions) if solutions.answers else None, solutions, course)
        points = sum(question.points for question in course.questions if not question.manual)
        bundle = write_bundle(course, settings, folder)
        notes.append(f"Wrote {bundle}, which marks out of {points:g}.")
    print(*notes, sep="\n")
    return 0


def _rebuild(course: Course, solutions: Solutions, only_check: bool) -> int:
    """Bring assignment/ up to date, or only say whether it is."""
    folder = course.assignment.released
    notes: list[str] = []
    files = build(course, solutions, notes=notes)
    present = read_folder(folder)
    changed = [name for name in sorted(files | present) if files.get(name) != present.get(name)]
    if present and SIGNS_OF_A_RELEASE.isdisjoint(present) and course.assignment.root != BUNDLED:
        raise UsageError(f"a release would replace {folder}, which no release wrote. Move it first")
    if only_check and changed:
        for name in changed:
            print(f"assignment/{name} is stale, or was edited by hand.", file=sys.stderr)
        print("Edit solutions/, never assignment/, then run `autograder release`.", file=sys.stderr)
        return 1
    check_marks(files, solutions, course)
    if not only_check:
        write_folder(folder, files, remove=[name for name in changed if name not in files])
    for name in changed:
        print(f"{'Wrote' if name in files else 'Removed'} assignment/{name}")
    print(*notes, f"{folder} is up to date.", sep="\n")
    return 0


def _destination(options: Namespace, root: Path) -> Path | None:
    """Return the folder that --to names, or None for assignment/."""
    if options.check and (options.to or options.format != "repo"):
        raise UsageError("--check looks at assignment/ alone, so it takes no --to or --format")
    if options.to is None:
        if options.format != "repo":
            raise UsageError(f"--format {options.format} needs --to DIR")
        if root.is_relative_to(PACKAGE) and not options.check:
            raise UsageError("an installed copy has no assignment/ to rebuild: give --to DIR")
        return None
    folder: Path = options.to.resolve()
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    # The other formats are the staff's own, so they may go in build/, which git ignores.
    allowed = options.format != "repo" and folder.is_relative_to(root / "build")
    if folder.is_relative_to(root) and not allowed:
        raise UsageError(f"{folder} is inside the staff's repository. Name a folder outside it")
    return folder
