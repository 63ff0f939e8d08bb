"""Writes samples as a folder each, and on a rerun removes only what it wrote."""

from collections.abc import Iterable
from pathlib import Path

from autograder.course.settings import Course
from autograder.release.folders import read_exactly, write_folder
from autograder.samples.classes import demo_class, mixed_class
from autograder.samples.work import BUNDLED_COURSE

MANIFEST = ".samples"


def write_class(
    folder: Path, count: int | None = None, seed: int = 0, course: Course = BUNDLED_COURSE
) -> None:
    """`count` samples, or else the demo class."""
    samples = demo_class(course) if count is None else mixed_class(count, seed, course)
    write_submissions(folder, samples, course)


def write_submissions(
    folder: Path, samples: Iterable[tuple[str, dict[str, str]]], course: Course = BUNDLED_COURSE
) -> None:
    """Each is a clone of assignment/, if that has been released, with the sample's own files."""
    clone = read_exactly(course.assignment.released)
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists():
        write_folder(folder, {}, remove=(folder / MANIFEST).read_text("utf-8").splitlines())
    with (folder / MANIFEST).open("w", encoding="utf-8", buffering=1) as manifest:
        for sample, texts in samples:
            own = {name: text.encode() for name, text in texts.items()}
            for name, data in (clone | own).items():
                path = folder / sample / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:  # never over a file that someone else wrote
                    print(f"{sample}/{name}", file=manifest)
                    file.write(data)
