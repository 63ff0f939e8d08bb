"""The totals that tests expect, worked out from solutions/questions.toml."""

from autograder.course.settings import Course

BUNDLED = Course().assignment
POINTS = {question.id: question.points for question in Course().questions}
FULL = sum(POINTS.values())


def full_less(question_id):
    return FULL - POINTS[question_id]


def part_points(part):
    return sum(question.points for question in Course().questions if question.part == part)


def points_before(question_id):
    return sum(list(POINTS.values())[: list(POINTS).index(question_id)])
