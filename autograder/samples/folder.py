"""Writes samples as a folder each, and on a rerun removes only what it wrote."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from autograder.records.settings import Course
from autograder.release.folders import read_exactly
from autograder.samples.classes import demo_class, mixed_class
from autograder.samples.work import default_course

MANIFEST = ".samples"


def write_class(
    folder: Path, count: int | None = None, seed: int = 0, course: Course | None = None
) -> None:
    """`count` samples, or else the demo class."""
    samples = demo_class(course) if count is None else mixed_class(count, seed, course)
    write_submissions(folder, samples, course)


def write_submissions(
    folder: Path, samples: Iterable[tuple[str, dict[str, str]]], course: Course | None = None
) -> None:
    """Each is a clone of assignment/, if that has been released, with the sample's own files."""
    clone = read_exactly((course or default_course()).assignment.released)
    folder.mkdir(parents=True, exist_ok=True)
    _remove_earlier_samples(folder)
    with (folder / MANIFEST).open("w", encoding="utf-8", buffering=1) as manifest:
        for sample, texts in samples:
            for name, data in {**clone, **{k: text.encode() for k, text in texts.items()}}.items():
                path = folder / sample / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:  # never over a file that someone else wrote
                    print(f"{sample}/{name}", file=manifest)
                    file.write(data)


def _remove_earlier_samples(folder: Path) -> None:
    if not (folder / MANIFEST).exists():
        return
    files = [Path(line) for line in (folder / MANIFEST).read_text(encoding="utf-8").splitlines()]
    for file in files:
        (folder / file).unlink(missing_ok=True)
    for parent in sorted({each for file in files for each in file.parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something else too
            (folder / parent).rmdir()
