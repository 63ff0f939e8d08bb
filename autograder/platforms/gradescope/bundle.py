"""The zip that Gradescope builds its autograder from: the grader, the assignment, two scripts."""

from pathlib import Path

from autograder.course.assignment import PACKAGE
from autograder.course.settings import Course
from autograder.formats.zips import zipped
from autograder.release.folders import BACKUPS, read_folder
from autograder.release.staff_copy import staff_copy
from autograder.release.templates import requirements


def write_bundle(course: Course, settings: Path, folder: Path) -> Path:
    """Write autograder.zip into the folder, and return its path."""
    files = read_folder(Path(__file__).with_name("gradescope_scripts"))
    scripts = set(files)
    grader = read_folder(PACKAGE, passing_over=["bundled", "starter", *BACKUPS])
    files |= {f"autograder/{name}": content for name, content in grader.items()}
    files |= staff_copy(course.assignment, settings, "staff")
    needed = requirements(course.assignment)
    tests = (path.read_bytes() for path in course.assignment.grading.rglob("*.py"))
    if any(b"gradescope_utils" in text for text in tests):
        needed = [*needed, "gradescope-utils"]
    files["requirements.txt"] = "\n".join([*needed, ""]).encode()
    files["homework.txt"] = course.homework.encode()

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "autograder.zip").write_bytes(zipped(files, 0o600, executable=scripts))
    return folder / "autograder.zip"
