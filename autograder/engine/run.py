"""What the commands ask of the engine."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from autograder.course.settings import Course
from autograder.engine.cache import ResultCache, with_kept_questions
from autograder.engine.failures import not_graded
from autograder.engine.sandbox.protocol import Confinement
from autograder.model.submission import Files, Graded, Submission, Work, failed

if TYPE_CHECKING:
    from autograder.engine.graders import AnyGrader

MAX_KEPT_FILE = 2 << 20  # bytes of a file that is not code, such as trained weights


class Progress(Protocol):
    def loading(self) -> AbstractContextManager[object]:
        """Show that the reference is running."""

    def grading(self, count: int) -> AbstractContextManager[Callable[[], object]]:
        """Show how far the class has got. What it gives is called after each student."""


class NoProgress:
    def loading(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def grading(self, count: int) -> Iterator[Callable[[], object]]:
        yield lambda: None


class Engine:
    """Grades submissions, and starts no process for those whose results are in the `cache`.

    No submission can read what `private` names. With `fresh`, what the cache holds is ignored.
    """

    def __init__(
        self,
        course: Course,
        confinement: Confinement,
        private: Sequence[Path] = (),
        cache: ResultCache | None = None,
        fresh: bool = False,
    ) -> None:
        self.confinement, self.private, self.cache = confinement, private, cache
        self.kept = cache.suite() if cache and not fresh else None
        self.course = with_kept_questions(course, self.kept) if self.kept else course
        self.same_process = self.kept.same_process if self.kept else []
        self.stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as self.stack:
            if not self.kept:  # its processes start up while the class is being read
                self.course = self.grader.with_questions()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self.stack.__exit__(*details)  # type: ignore[arg-type]

    @cached_property
    def grader(self) -> "AnyGrader":
        from autograder.engine.graders import open_grader  # which a rerun may never need

        grader = open_grader(self.course, self.confinement, self.private)
        self.stack.push(grader.__exit__)
        return grader

    def grade(
        self,
        submissions: Sequence[Submission],
        jobs: int | None = None,
        again: Collection[str] = (),
        progress: Progress | None = None,
    ) -> list[Graded]:
        """Return each submission's result, in order. Those with an id in `again` are run anew."""
        done: dict[int, tuple[str, Graded]] = {}
        for index, submission in enumerate(submissions if self.cache and self.kept else ()):
            if submission.id not in again and (found := self._look_up(submission)):
                done[index] = found
        waiting = [index for index in range(len(submissions)) if index not in done]
        if waiting or not (self.cache and self.kept):
            done |= self._run(submissions, waiting, jobs, progress or NoProgress())
        if self.cache:
            self.cache.keep_only(key for key, _ in done.values())
        return [done[index][1] for index in range(len(submissions))]

    def _look_up(self, submission: Submission) -> tuple[str, Graded] | None:
        """Return the key and result of work that is cached or unreadable, and so needs no run."""
        assert self.cache
        key = self.cache.key(submission)
        if graded := self.cache.get(key, submission.id):
            return key, graded
        work = _open(submission)
        return ("", work) if isinstance(work, Graded) else None

    def _run(
        self,
        submissions: Sequence[Submission],
        indices: list[int],
        jobs: int | None,
        progress: Progress,
    ) -> dict[int, tuple[str, Graded]]:
        from autograder.engine.pool import in_parallel

        with progress.loading():
            self.grader.load()
        self.same_process = self.grader.same_process
        if self.cache and not self.kept:
            self.cache.start_afresh(self.course, self.same_process, self.grader.outside_files)

        def grade(grader: "AnyGrader", index: int) -> tuple[str, Graded]:
            return self._grade(grader, submissions[index])

        done = {}
        with progress.grading(len(indices)) as on_graded:
            for index, result in in_parallel(self.grader, jobs, indices, grade):
                lost = "", failed(submissions[index], "the system ended its process")
                done[index] = result or lost
                on_graded()
        return done

    def _grade(self, grader: "AnyGrader", submission: Submission) -> tuple[str, Graded]:
        """Grade one submission, and cache it at once so that an interrupted run can go on."""
        key = self.cache.key(submission) if self.cache else ""
        work = _open(submission)
        if isinstance(work, Graded):
            return "", work
        result, files = grader.grade(replace(submission, open=lambda: work))
        graded = Graded(result, _without_large_files(files))
        if self.cache:
            self.cache.put(key, graded)
        return key, graded


def _open(submission: Submission) -> Work | Graded:
    """Return a submission's work, or its result if it cannot be read."""
    try:
        return submission.open()
    except Exception as error:
        return not_graded(submission, error)


def _without_large_files(files: Files) -> Files:
    """Drop the data that no page shows, since one process holds the whole class's files."""
    return {
        path: data
        for path, data in files.items()
        if len(data) <= MAX_KEPT_FILE or path.endswith(".py") or path.startswith("answers/")
    }


def grade_all(
    submissions: Sequence[Submission],
    course: Course,
    *,
    jobs: int | None = None,
    confinement: Confinement = "landlock",
    private: Sequence[Path] = (),
) -> list[Graded]:
    """Return each submission's result, in order, with no cache."""
    with Engine(course, confinement, private) as engine:
        return engine.grade(submissions, jobs)


def with_questions(course: Course) -> Course:
    """Return the course with its questions, which without questions.toml takes running pytest."""
    if course.knows_its_questions:
        return course
    with Engine(course, "none") as engine:
        return engine.course


def differences_from_pytest(
    course: Course, variants: dict[str, Files], questions: dict[str, str] | None = None
) -> list[str]:
    """List the tests on which the grader, before it forgives anything, and plain pytest disagree.

    The variants are the staff's own code, as it runs unconfined. `questions` names the one question
    to try for a variant, where that is enough.
    """
    from autograder.engine.grader import Grader
    from autograder.engine.pool import in_parallel

    def compare(grader: Grader, name: str) -> list[str]:
        found = grader.differences_from_pytest(variants[name], (questions or {}).get(name))
        return [f"{name}: {difference}" for difference in found]

    with Grader(course, "none", private=()) as grader:
        grader.load()
        found = dict(in_parallel(grader, None, variants, compare))
    unchecked = [f"{name}: it could not be tried" for name in variants if found[name] is None]
    return [*unchecked, *(line for name in variants for line in found[name] or ())]
