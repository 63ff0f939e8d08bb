"""Results to publish, made without grading."""

from datetime import UTC, datetime

from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult
from autograder.report.output import write_results

DUE = datetime(2027, 3, 1, 23, 59, tzinfo=UTC)


def student(id_, mark=50, message=None, **more):
    question = QuestionResult(mark, 50, "wrong", [message or f"Only {id_} may read this."])
    fields = {"raw_score": mark, "score": mark, "questions": {"area": question}} | more
    return StudentResult(id_, "graded", **fields)


def results_of(*students, **more):
    parts = [PartOutline("Shapes", ["area"])]
    return Results(max_score=50, students=list(students), parts=parts, **more)


def save(folder, *students, **more):
    write_results(results_of(*students, **more), folder, {each.id: {} for each in students}, None)
    return folder
