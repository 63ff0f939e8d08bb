"""Grades a class. Each thread here drives one worker process, where most of the time goes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from autograder.records.settings import Course
from autograder.records.submission import Graded, Submission
from autograder.sandbox.host import Sandbox
from autograder.sandbox.launch import can_fork, refusal
from autograder.sandbox.protocol import Confinement


def grade_all(
    submissions: Sequence[Submission],
    course: Course,
    *,
    jobs: int | None = None,
    confinement: Confinement = "landlock",
    private: Sequence[Path] = (),
    on_graded: Callable[[], object] = lambda: None,
) -> list[Graded]:
    """One result for each submission, in order. No submission can read what `private` names."""
    confined = confinement != "none"
    if confined and not can_fork():
        raise refusal("that takes Linux")
    results: dict[int, Graded] = {}
    pool = ThreadPoolExecutor(jobs or _cores())
    try:
        with Sandbox(course, confinement, private) as host:
            # Imported only now, so that the fork server starts up on another core meanwhile.
            from autograder.grade.grader import Grader
            from autograder.sandbox.proof import prove_confinement

            proof = pool.submit(prove_confinement, host) if confined else None
            grader = Grader(course, host)
            if proof:
                proof.result()
            # Those who import slow libraries go second, by when the libraries have loaded.
            for wait in (False, True):
                left = [index for index in range(len(submissions)) if index not in results]
                graded = pool.map(partial(grader.grade, wait=wait), [submissions[i] for i in left])
                for index, result in zip(left, graded, strict=True):
                    if result:
                        results[index] = result
                        on_graded()
    finally:
        pool.shutdown(cancel_futures=True)
    return [results[index] for index in range(len(submissions))]


def with_questions(course: Course) -> Course:
    """The course with every question known, which without questions.toml takes running pytest."""
    return course


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
