"""One student's page. It is made from their own record and files, so it can show nobody else's."""

from typing import NamedTuple

from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult
from autograder.model.submission import Files
from autograder.model.wording import clipped
from autograder.report.code import Excerpt, code_for, paths_of, whole_files, written_answer
from autograder.report.in_common import in_common
from autograder.report.overview import adjustments
from autograder.report.templating import template

MAX_ANSWER = 20_000  # characters of a written answer


class Outline(NamedTuple):
    """All that a page knows of the homework. The model answers are not in it."""

    title: str
    max_score: float
    parts: list[PartOutline]
    prompts: dict[str, str]


class ShownQuestion(NamedTuple):
    id: str
    result: QuestionResult
    code: list[Excerpt]
    answer: str


def outline_of(results: Results) -> Outline:
    prompts = {id_: question.prompt for id_, question in results.written.items()}
    return Outline(results.title, results.max_score, results.parts, prompts)


def feedback_page(student: StudentResult, files: Files, outline: Outline) -> bytes:
    parts = []
    for part in outline.parts if student.questions else []:
        paths, questions, unshown = paths_of(part, files), [], not part.functions
        for id_ in part.questions:
            result = student.questions[id_]
            if id_ in outline.prompts:
                answer = clipped(written_answer(files, id_), MAX_ANSWER)
                questions.append(ShownQuestion(id_, result, [], answer))
            else:
                code = code_for(id_, result, part, files, paths)
                questions.append(ShownQuestion(id_, result, code, ""))
                unshown = unshown or not code
        score = sum(each.result.score for each in questions)
        out_of = sum(each.result.max_score for each in questions)
        parts.append(
            (part.title, score, out_of, questions, whole_files(part, files) if unshown else [])
        )
    page = template("feedback.html").render(
        student=student, outline=outline, parts=parts, adjustments=adjustments(student)
    )
    return page.encode()


def group_page(members: list[StudentResult], files: Files, results: Results) -> bytes:
    """Return one page for a whole group, with nothing that is one member's alone."""
    shared, first = in_common(members), members[0]
    if shared.questions == first.questions:
        note = "This page is the whole group's. Your own score is in the gradebook."
        shared.raw_score, shared.score = first.raw_score, first.earned
        shared.notes = [*first.notes, note]
    return feedback_page(shared, files, outline_of(results))
