"""What the results must know of the homework, so that no writer needs the assignment."""

from autograder.course.notebooks import as_markdown, prompt_for
from autograder.course.settings import Course
from autograder.course.written import read_written
from autograder.model.results import PartOutline, WrittenQuestion


def part_outlines(course: Course) -> list[PartOutline]:
    outlines = []
    for name in course.parts:
        part = course.assignment.parts[name]
        named = (
            part.questions if course.assignment.declared and not course.assignment.nbgrader else []
        )
        functions = {q.id: q.subject for q in named if not q.manual}
        outlines.append(PartOutline(part.title, [q.id for q in part.questions], name, functions))
    return outlines


def written_questions(course: Course) -> dict[str, WrittenQuestion]:
    if source := course.assignment.nbgrader:
        return {
            cell.question: WrittenQuestion(
                prompt_for(source.notebooks[name], index),
                as_markdown(cell.solved, is_code=cell.is_code),
            )
            for name in course.parts
            for index, cell in enumerate(source.notebooks[name])
            if cell.is_marked_by_hand
        }
    return {
        id_: WrittenQuestion(question.prompt, question.model_answer)
        for name in course.parts
        for id_, question in read_written(course.assignment, name).questions.items()
    }
