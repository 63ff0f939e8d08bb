"""What must be true of an assignment before anyone receives it."""

import re

from autograder.grade.run import grade_all
from autograder.records.errors import GraderError, ReferenceFails, UsageError
from autograder.records.questions import Question
from autograder.records.settings import Course
from autograder.records.submission import Submission, Work
from autograder.release.build import HANDOUT
from autograder.release.folders import Files
from autograder.release.stubs import Solution


def has_heading(text: str, question: Question) -> bool:
    return bool(re.search(rf"(?m)^#+ .*`{question.id}`", text))


def check_handout(files: Files, course: Course) -> None:
    handout = files.get(HANDOUT, b"").decode()
    for question in course.questions:
        if not has_heading(handout, question):
            raise UsageError(f"solutions/{HANDOUT}.j2 has no heading with `{question.id}` in it")


def check_marks(files: Files, solutions: dict[str, Solution], course: Course) -> None:
    """The answers, among the files that students get, earn everything, and the stubs nothing."""
    stubs = {name: data for name, data in files.items() if re.fullmatch(r"\w+\.py|data/.*", name)}
    answers = stubs | {f"{part}.py": solutions[part].text.encode() for part in course.parts}
    work = [Submission("answers", lambda: Work(answers)), Submission("stubs", lambda: Work(stubs))]
    try:
        (right, _), (blank, _) = grade_all(work, course, confinement="none")
    except ReferenceFails as error:
        (question,) = (each for each in course.questions if each.id == error.question)
        raise UsageError(f"{_place(question, solutions)}: {error}") from error
    for result in (right, blank):
        if result.status != "graded":
            raise GraderError(f"the {result.id} could not be graded: {result.reason}")
    for question in course.questions:
        best, least = right.questions[question.id], blank.questions[question.id]
        if best.score < best.max_score or least.score > 0:
            raise UsageError(
                f"{_place(question, solutions)}: of {best.max_score:g} points for {question.id}, "
                f"the answer gets {best.score:g} and the stub {least.score:g}"
                + "".join(f"\n{message}" for message in best.messages)
            )


def _place(question: Question, solutions: dict[str, Solution]) -> str:
    name = question.function_name
    line = solutions[question.part].text.partition(f"def {name}(")[0].count("\n") + 1
    return f"solutions/{question.part}.py, line {line}"
