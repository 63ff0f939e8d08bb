"""autograder release: build the assignment, check it, and write it in the format asked for."""

import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from autograder.records.errors import UsageError
from autograder.records.paths import ASSIGNMENT, PACKAGE, ROOT
from autograder.records.questions import all_parts
from autograder.records.settings import read_course
from autograder.release.folders import read_folder, write_folder


def run(options: Namespace) -> int:
    folder = _destination(options)
    if not (find_spec("nbgrader") and find_spec("ruff")):
        raise UsageError("releasing needs nbgrader and ruff: in the checkout, run `make setup`")
    from autograder.release import build, checks, repository, stubs

    course = read_course(options.course, options.homework, whole_term=folder is None)
    solutions = {part: stubs.read_solution(part) for part in all_parts()}
    files = build.build(course, solutions)
    checks.check_handout(files, course)
    present = {} if folder else read_folder(ASSIGNMENT)
    changed = [name for name in sorted(files | present) if files.get(name) != present.get(name)]
    if options.check and changed:
        for name in changed:
            print(f"assignment/{name} is stale, or was edited by hand.", file=sys.stderr)
        print("Edit solutions/, never assignment/, then run `autograder release`.", file=sys.stderr)
        return 1
    checks.check_marks(files, solutions, course)

    if options.check:
        print("assignment/ is up to date.")
    elif folder is None:
        write_folder(ASSIGNMENT, files, remove=[name for name in changed if name not in files])
        for name in changed:
            print(f"{'Wrote' if name in files else 'Removed'} assignment/{name}")
        print("assignment/ is up to date.")
    elif options.format == "repo":
        news = repository.publish(files, folder, solutions)
        print(f"Committed to {folder}. Push it to publish." if news else "Nothing has changed.")
    elif options.format == "nbgrader":
        from autograder.release.notebook_edition import write_course

        settings = options.course or ROOT / "course.toml"
        print(f"Wrote {write_course(files, solutions, course, settings, folder)}")
    else:
        from autograder.release.gradescope import write_bundle

        print(f"Wrote {write_bundle(options.course or ROOT / 'course.toml', folder)}")
    return 0


def _destination(options: Namespace) -> Path | None:
    if options.check and (options.to or options.format != "repo"):
        raise UsageError("--check looks at assignment/ alone, so it takes no --to or --format")
    if options.to is None:
        if options.format != "repo":
            raise UsageError(f"--format {options.format} needs --to DIR")
        if ROOT.is_relative_to(PACKAGE) and not options.check:
            raise UsageError("an installed copy has no assignment/ to rebuild: give --to DIR")
        return None
    folder: Path = options.to.resolve()
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    # The other formats are the staff's own, so they may go in build/, which git ignores.
    allowed = options.format != "repo" and folder.is_relative_to(ROOT / "build")
    if folder.is_relative_to(ROOT) and not allowed:
        raise UsageError(f"{folder} is inside the staff's repository. Name a folder outside it")
    return folder
