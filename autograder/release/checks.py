"""What must be true of an assignment before anyone receives it."""

from functools import partial

from autograder.course.catalogue import mistakes
from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.engine.run import differences_from_pytest, grade_all
from autograder.model.errors import GraderError, ReferenceFails, UsageError
from autograder.model.results import StudentResult
from autograder.model.submission import Files, Submission, Work
from autograder.release.answers import Solutions

STUB_EARNS = [
    "Is an answer outside its markers? If a test is of given code alone, remove it.",
    "If a test expects RuntimeError or Exception, the stub's NotImplementedError is one too: "
    "give pytest.raises a `match`, or expect another exception.",
]


def check_marks(files: Files | None, solutions: Solutions, course: Course) -> None:
    """Refuse a release unless the answers earn everything, and the stubs nothing.

    With no `files` there are no stubs, and only the reference is tried.
    """
    given = _handed_in(files or {})
    answers = {path: text.encode() for path, text in solutions.modules.items()}
    if files:  # an answer may need a file that is not released
        answers = _handed_in(solutions.files) | given | answers
    variants = {"answers": answers, "stubs": given} if files else {"answers": answers}
    right, *blank = _graded(variants, solutions, course)
    for question in (question for question in course.questions if not question.manual):
        best = right.questions[question.id]
        least = blank[0].questions[question.id].score if blank else 0
        if best.score < best.max_score or least > 0:
            raise UsageError(
                f"{_place(question, solutions)}of {best.max_score:g} points for {question.id}, "
                f"the answer gets {best.score:g} and the stub {least:g}\n"
                + "\n".join(best.messages if best.score < best.max_score else STUB_EARNS)
            )
    if files:
        _compare_with_pytest(given, answers, solutions, course)


def _handed_in(files: Files) -> Files:
    return {name: data for name, data in files.items() if not name.startswith((".", "tests/"))}


def _compare_with_pytest(
    stubs: Files, answers: Files, solutions: Solutions, course: Course
) -> None:
    """Refuse a test on which the grader and pytest disagree, for the stubs or a known mistake."""
    variants, questions = {"the stubs": stubs}, {}
    for question in course.questions:
        if len(own := solutions.answers_to(question)) != 1:
            continue
        for mistake in mistakes(course.assignment, question):
            for number, body in enumerate(mistake.code, 1):
                name = f"{question.id}, mistake {mistake.name}, body {number}"
                module = solutions.with_bodies(own[0].path, {own[0]: body})
                variants[name] = answers | {own[0].path: module.encode()}
                questions[name] = question.id
    if differences := differences_from_pytest(course, variants, questions):
        opening = "the grader and plain pytest disagree, so a mark could be wrong:"
        raise UsageError("\n".join([opening, *differences]))


def _graded(
    variants: dict[str, Files], solutions: Solutions, course: Course
) -> list[StudentResult]:
    work = [Submission(name, partial(Work, files)) for name, files in variants.items()]
    try:
        results = [graded.result for graded in grade_all(work, course, confinement="none")]
    except ReferenceFails as error:
        (question,) = (q for q in course.questions if q.id == error.question)
        raise UsageError(f"{_place(question, solutions)}{error}") from error
    for result in results:
        if result.status != "graded":
            raise GraderError(f"the {result.id} could not be graded: {result.reason}")
    return results


def _place(question: Question, solutions: Solutions) -> str:
    answers = solutions.answers_to(question)
    return f"solutions/{answers[0].path}, line {answers[0].line}: " if answers else ""
