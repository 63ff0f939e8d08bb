"""Lists the submissions in a path."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autograder.course.errors import Refused, UsageError
from autograder.course.settings import Course
from autograder.course.submission import Submission, Work


@dataclass(frozen=True)
class Found:
    submissions: list[Submission]  # sorted by id
    single: bool  # the path was one submission


def find_submissions(path: Path, course: Course) -> Found:
    if path.is_file():
        return Found([Submission(path.stem, partial(_read, [path], course))], single=True)
    if not path.is_dir():
        raise UsageError(f"{path} does not exist")
    single = any((path / f"{part}.py").exists() for part in course.parts)
    folders = [path.resolve()] if single else sorted(p for p in path.iterdir() if p.is_dir())
    if not folders:
        raise UsageError(f"{path} holds no submission")
    return Found(
        [Submission(f.name, partial(_read, list(f.glob("*.py")), course)) for f in folders], single
    )


def _read(paths: list[Path], course: Course) -> Work:
    files = {path.name: path.read_bytes() for path in paths if not path.is_symlink()}
    if not any(f"{part}.py" in files for part in course.parts):
        raise Refused("It holds none of the assignment's modules.")
    return Work(files)
