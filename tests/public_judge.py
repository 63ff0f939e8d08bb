"""The bundled assignment's public tests, run in this process on one function's body."""

from functools import cache

from autograder.public.judging import Judge
from autograder.records.catalogue import reference_with
from autograder.records.settings import Course
from autograder.release.public_tests import describe

COURSE = Course()
QUESTIONS = {question.id: question for question in COURSE.questions}


@cache
def bundled_judge():
    return Judge(describe(COURSE), COURSE.assignment.solutions)


def judge(question_id, body):
    module = reference_with(COURSE.assignment, QUESTIONS[question_id], body)
    with bundled_judge().limits(long=True):  # one for all the examples spares a thread for each
        return bundled_judge().judge(bundled_judge().questions[question_id], module)
