"""The bundled assignment's public tests, run in this process on one function's body."""

from functools import cache

from autograder.course.catalogue import reference_with
from autograder.course.settings import Course
from autograder.public.judging import Judge
from autograder.public.questions import from_json
from autograder.release.build import CHECKLIST

COURSE = Course()
QUESTIONS = {question.id: question for question in COURSE.questions}


@cache
def bundled_judge():
    shipped = from_json((COURSE.assignment.released / CHECKLIST).read_bytes())
    return Judge(shipped, COURSE.assignment.solutions)


def judge(question_id, body):
    module = reference_with(COURSE.assignment, QUESTIONS[question_id], body)
    with bundled_judge().limits(long=True):  # one for all the examples spares a thread for each
        return bundled_judge().judge(bundled_judge().questions[question_id], module)
