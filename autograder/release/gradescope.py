"""The zip that Gradescope builds its autograder from: the grader, the assignment, two scripts."""

import stat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from autograder.records.assignment import PACKAGE
from autograder.records.settings import Course
from autograder.release.folders import BACKUPS, read_folder
from autograder.release.staff_copy import staff_copy
from autograder.release.templates import requirements


def write_bundle(course: Course, settings: Path, folder: Path) -> Path:
    files = read_folder(Path(__file__).with_name("gradescope_scripts"))
    scripts = set(files)
    grader = read_folder(PACKAGE, passing_over=["bundled", "starter", *BACKUPS])
    files |= {f"autograder/{name}": content for name, content in grader.items()}
    files |= staff_copy(course.assignment, settings, "staff")
    files["requirements.txt"] = "\n".join([*requirements(course.assignment), ""]).encode()
    files["homework.txt"] = course.homework.encode()

    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(folder / "autograder.zip", "w") as bundle:
        for name, content in files.items():
            entry = ZipInfo(name)  # with a fixed date, so that the bytes never vary
            entry.create_system = 3  # Unix, or the modes are ignored
            entry.external_attr = (stat.S_IFREG | (0o755 if name in scripts else 0o600)) << 16
            bundle.writestr(entry, content, ZIP_DEFLATED)
    return folder / "autograder.zip"
