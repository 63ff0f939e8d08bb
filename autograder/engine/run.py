"""What the commands ask of the engine."""

from collections.abc import Callable, Sequence
from pathlib import Path

from autograder.course.settings import Course
from autograder.engine.grader import Grader, failed
from autograder.engine.pool import in_parallel
from autograder.engine.runner.loading import run_plainly
from autograder.engine.runner.runner import Runner
from autograder.engine.sandbox.protocol import Confinement
from autograder.model.submission import Files, Graded, Submission


def grade_all(
    submissions: Sequence[Submission],
    course: Course,
    *,
    jobs: int | None = None,
    confinement: Confinement = "landlock",
    private: Sequence[Path] = (),
    reuse: bool = True,
) -> list[Graded]:
    """Return each submission's result, in order. None can read what `private` names."""
    with Grader(course, confinement, private, reuse) as grader:
        return grade_with(grader, submissions, jobs)


def grade_with(
    grader: Grader,
    submissions: Sequence[Submission],
    jobs: int | None,
    on_graded: Callable[[], object] = lambda: None,
) -> list[Graded]:
    def grade(grader: Grader, index: int) -> Graded:
        return grader.grade(submissions[index])

    grader.load()
    results: dict[int, Graded] = {}
    for index, graded in in_parallel(grader, jobs, range(len(submissions)), grade):
        results[index] = graded or failed(submissions[index], "the system ended its process")
        on_graded()
    return [results[index] for index in range(len(submissions))]


def with_questions(course: Course) -> Course:
    """Return the course with its questions, which without questions.toml takes running pytest."""
    if course.knows_its_questions:
        return course
    with Grader(course, "none", ()) as grader:
        return grader.with_questions()


def differences_from_pytest(
    course: Course, variants: dict[str, Files], questions: dict[str, str] | None = None
) -> list[str]:
    """List the tests on which the grader, before it forgives anything, and plain pytest disagree.

    The variants are the staff's own code, as it runs unconfined. `questions` names the one question
    to try for a variant, where that is enough.
    """

    def compare(grader: Grader, name: str) -> list[str]:
        wanted = (questions or {}).get(name)
        rubrics = [each for each in grader.suite.rubrics if wanted in (None, each.question.id)]
        workspace = grader.workspace(variants[name])
        with Runner(workspace) as runner:
            attempts = runner.run(rubrics)
        # Plain pytest has no limits, and so no verdict on a question that passes one.
        plain = run_plainly(workspace, [each.rubric for each in attempts if not each.stop])
        words = ("fails", "passes")
        return [
            f"{name}: {key.partition('#')[0]} {words[verdict.passed]} under the grader, "
            f"but {words[plain[key].passed]} under plain pytest"
            for attempt in attempts
            for key, verdict in attempt.verdicts.items()
            if key in plain and plain[key].passed != verdict.passed
        ]

    with Grader(course, "none", ()) as grader:
        grader.load()
        found = dict(in_parallel(grader, None, variants, compare))
    unchecked = [f"{name}: it could not be tried" for name in variants if found[name] is None]
    return [*unchecked, *(line for name in variants for line in found[name] or ())]
