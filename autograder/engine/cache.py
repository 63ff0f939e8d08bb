"""Keeps each result under a key of all that it depends on, so that a rerun grades only changes."""

import os
import shutil
import site
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import msgpack

from autograder.course.assignment import PACKAGE
from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.model.errors import Refused
from autograder.model.submission import Files, Graded, Reader, Submission, Work

FOLDER = ".cache"  # among the results
SUITE = "suite"
# The other settings are about deadlines and uploads, which are applied after the marking.
MARKING_SETTINGS = "homework parts seed own_settings forbidden same_process limits"
NOT_SOURCE = {"__pycache__", ".pytest_cache", ".hypothesis", ".ipynb_checkpoints", ".git"}
NOT_SOURCE |= {".ruff_cache", ".mypy_cache", ".venv"}
# A result with one of these flags may come out otherwise on a machine that is less busy.
BY_CHANCE = {"own-time-limit"}

T = TypeVar("T")


class LoadedSuite(msgspec.Struct):
    """What a run needs to know of the suite, and otherwise learns by running the reference."""

    fingerprint: str
    questions: dict[str, list[tuple[str, float]]]  # by part: each id and its points
    same_process: list[str]
    outside_files: dict[str, str]  # the digest of each file elsewhere that the tests read


class ResultCache:
    """`confinement` is part of every key, since code may behave otherwise without the sandbox."""

    def __init__(self, out: Path, course: Course, confinement: str) -> None:
        self.folder, self.course, self.confinement = out / FOLDER, course, confinement
        # Taken before the suite is loaded, so that a test edited meanwhile counts as changed.
        self.fingerprint = self._fingerprint()

    def _fingerprint(self) -> str:
        """Return a digest of the assignment, its settings, the grader, Python and libraries."""
        course, assignment = self.course, self.course.assignment
        settings = [getattr(course, name) for name in MARKING_SETTINGS.split()]
        folders = [assignment.solutions, assignment.grading, assignment.data, assignment.released]
        files = [_digests_under(folder) for folder in folders]
        files.append(_digests_under(PACKAGE, but_for="bundled"))
        pytest_settings = _digest_of_file(assignment.root / "pytest.ini")
        nbgrader = assignment.nbgrader and (
            assignment.nbgrader.notebooks,
            assignment.nbgrader.config,
        )
        python = (sys.version, sys.platform, list(_libraries()))
        parts = (self.confinement, settings, files, pytest_settings, nbgrader, python)
        return _digest(ascii(parts).encode())

    def suite(self) -> LoadedSuite | None:
        """Return what was kept of the suite, if nothing that decides a mark has changed since."""
        kept = self._read(SUITE, LoadedSuite)
        if not kept or kept.fingerprint != self.fingerprint:
            return None
        return kept if _digests_of(kept.outside_files) == kept.outside_files else None

    def start_afresh(self, course: Course, same_process: list[str], outside: list[str]) -> None:
        """Drop every result, and keep what has just been learnt of the suite."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        questions = {
            name: [(question.id, question.points) for question in part.questions]
            for name, part in course.assignment.parts.items()
        }
        self._write(
            SUITE, LoadedSuite(self.fingerprint, questions, same_process, _digests_of(outside))
        )

    def key(self, submission: Submission) -> str:
        """Return the key of a submission's result, or "" if it cannot be read."""
        reader = submission.open
        with suppress(Refused):
            digest = reader.digest() if isinstance(reader, Reader) else ""
            return _digest(f"{self.fingerprint} {digest or _described(reader())}".encode())
        return ""

    def get(self, key: str, id_: str) -> Graded | None:
        """Return the result that is kept under this key, for the student who has this id."""
        graded = self._read(key, Graded) if key else None
        if graded:
            graded.result.id = id_
        return graded

    def put(self, key: str, graded: Graded) -> None:
        """Keep a result, unless the grader failed to reach it or the machine's load had a say."""
        kinds = {flag.kind for flag in graded.result.flag_details}
        if key and graded.result.status == "graded" and not kinds & BY_CHANCE:
            self._write(key, Graded(msgspec.structs.replace(graded.result, id=""), graded.files))
        elif key:
            (self.folder / key).unlink(missing_ok=True)

    def keep_only(self, keys: Iterable[str]) -> None:
        """Drop every other result."""
        wanted = {SUITE, *keys}
        for path in self.folder.iterdir():
            if path.name not in wanted:
                path.unlink()

    def _read(self, name: str, shape: type[T]) -> T | None:
        with suppress(OSError, UnicodeError, msgspec.MsgspecError):
            return msgpack.decode((self.folder / name).read_bytes(), type=shape)
        return None

    def _write(self, name: str, value: object) -> None:
        # A full disk, or a name that is not Unicode, only means that this is graded again.
        with suppress(OSError, UnicodeError):
            partial = self.folder / f"{name}.{os.getpid()}"
            partial.write_bytes(msgpack.encode(value))
            partial.replace(self.folder / name)


def with_kept_questions(course: Course, suite: LoadedSuite) -> Course:
    """Return the course, with the questions that pytest collected if it declares none."""
    if course.knows_its_questions:
        return course
    questions = [
        Question.of_a_test(id_, points, part)
        for part, listed in suite.questions.items()
        for id_, points in listed
    ]
    return course.with_questions(questions)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def _described(work: Work) -> str:
    def digests(files: Files) -> list[tuple[str, str]]:
        return [(path, _digest(data)) for path, data in files.items()]

    copies = {
        part: [(copy.source, digests(copy.files), copy.notes) for copy in listed]
        for part, listed in work.copies.items()
    }
    return ascii((digests(work.files), work.notes, work.doubts, work.flags, copies))


def _digest_of_file(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""


def _names_in(folder: str) -> list[str]:
    return sorted(path.name for path in Path(folder).glob("*"))


def _digests_of(paths: Iterable[str]) -> dict[str, str]:
    """Return a digest of each file's contents, or of each folder's names."""
    return {
        path: _digest(ascii(_names_in(path)).encode())
        if Path(path).is_dir()
        else _digest_of_file(path)
        for path in sorted(paths)
    }


def _digests_under(folder: Path, but_for: str = "") -> list[tuple[str, str]]:
    found = []
    for top, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(set(folders) - NOT_SOURCE - {but_for})
        inner = top.removeprefix(str(folder))
        found.append((inner, ""))  # a test may list a folder, and see an empty one
        found += [(f"{inner}/{name}", _digest_of_file(f"{top}/{name}")) for name in sorted(names)]
    return found


def _libraries() -> Iterator[tuple[str, str]]:
    """Yield each name in site-packages, which has every version in it, with a digest of its code.

    For a package that is of its `__init__.py` alone, since the whole would take seconds.
    """
    for folder in (*site.getsitepackages(), site.getusersitepackages()):
        for name in _names_in(folder):
            if name != "__pycache__":
                inner = "RECORD" if name.endswith(".dist-info") else "__init__.py"
                path = (
                    f"{folder}/{name}"
                    if name.endswith((".py", ".pth"))
                    else f"{folder}/{name}/{inner}"
                )
                yield name, _digest_of_file(path)
