"""What the commands ask of the engine."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from autograder.grade import rehearsal
from autograder.grade.grader import Grader, failed
from autograder.grade.pool import cores, in_parallel
from autograder.records.settings import Course
from autograder.records.submission import Files, Graded, Submission
from autograder.sandbox.protocol import Confinement

BATCH = 40  # students who share one import of some slow libraries


def grade_all(
    submissions: Sequence[Submission],
    course: Course,
    *,
    jobs: int | None = None,
    confinement: Confinement = "landlock",
    private: Sequence[Path] = (),
    on_graded: Callable[[], object] = lambda: None,
    reuse: bool = True,
) -> list[Graded]:
    """One result for each submission, in order. No submission can read what `private` names."""
    results: dict[int, Graded] = {}
    # Those who import slow libraries are set aside, and graded in batches that import the same.
    deferred: dict[tuple[str, ...], list[int]] = defaultdict(list)
    queue = deque(([index], len(submissions) > 1) for index in range(len(submissions)))
    unsorted = len(queue)

    def grade(grader: Grader, task: tuple[list[int], bool]) -> list[Graded | tuple[str, ...]]:
        return [grader.grade(submissions[index], task[1]) for index in task[0]]

    with Grader(course, confinement, private, reuse) as grader:
        grader.load()
        for (indices, is_first), outcomes in in_parallel(grader, jobs or cores(), queue, grade):
            killed = (failed(submissions[i], "the system ended its process") for i in indices)
            for index, outcome in zip(indices, outcomes or killed, strict=True):
                if isinstance(outcome, Graded):
                    results[index] = outcome
                    on_graded()
                else:
                    deferred[outcome].append(index)
            unsorted -= is_first
            if is_first and not unsorted:
                for _, same in sorted(deferred.items(), key=lambda each: -len(each[0])):
                    queue.extend((same[n : n + BATCH], False) for n in range(0, len(same), BATCH))
    return [results[index] for index in range(len(submissions))]


def with_questions(course: Course) -> Course:
    """The course with every question known, which without questions.toml takes running pytest."""
    if course.assignment.declared or course.questions:
        return course
    with Grader(course, "none", ()) as grader:
        return rehearsal.with_collected(course, grader.collect())


def differences_from_pytest(
    course: Course, variants: dict[str, Files], questions: dict[str, str] | None = None
) -> list[str]:
    """The tests on which the grader, before it forgives anything, and plain pytest disagree.

    The variants are the staff's own code, as it runs unconfined. `questions` names the one question
    to try for a variant, where that is enough.
    """

    def compare(grader: Grader, name: str) -> list[str]:
        wanted = (questions or {}).get(name)
        rubrics = [each for each in grader.rubrics if wanted in (None, each.question.id)]
        with grader.program(variants[name]) as program:
            attempts = grader.sessions.run_all(program, rubrics, record=False)
            # Plain pytest has no limits, and so no verdict on a question that passes one.
            finished = [each.rubric for each in attempts.values() if not each.stopped]
            plain = rehearsal.run_plainly(grader.sessions, program, finished) if finished else {}
        words = ("fails", "passes")
        return [
            f"{name}: {key.partition('#')[0]} {words[verdict.passed]} under the grader, "
            f"but {words[plain[key].passed]} under plain pytest"
            for attempt in attempts.values()
            for key, verdict in attempt.verdicts.items()
            if key in plain and plain[key].passed != verdict.passed
        ]

    with Grader(course, "none", ()) as grader:
        grader.load()
        found = dict(in_parallel(grader, cores(), deque(variants), compare))
    unchecked = [f"{name}: it could not be tried" for name in variants if found[name] is None]
    return [*unchecked, *(line for name in variants for line in found[name] or ())]
