"""Shares the collected checks out among the questions.

Whether there is a questions.toml is settled here. Without one, each test function is a question.
"""

import math
import re
from collections import Counter

from autograder.course.questions import Question
from autograder.course.settings import Course, Limits
from autograder.engine.runner.attempts import Rubric
from autograder.engine.runner.protocol import Check
from autograder.model.errors import ReferenceFails, UsageError

VISIBILITIES = ("", "visible", "after_due_date", "after_published", "hidden")


def with_questions(course: Course, checks: list[Check]) -> Course:
    """Return the course, with a question for each test function if it declares none."""
    if course.knows_its_questions:
        return course
    scored = [question for question, _ in _tests_as_questions(course, checks) if question.points]
    if not any(question.part in course.parts for question in scored):
        raise UsageError(f"{course.assignment.grading} holds no test")
    return course.with_questions(scored)


def group_checks(course: Course, checks: list[Check], limits: Limits) -> list[list[Rubric]]:
    """Return a rubric for each question, in groups that are tried again together.

    Those of an earlier part that a graded one needs are there too, since they tell where
    follow-through is due.
    """
    for check in checks:
        if check.gradescope.visibility not in VISIBILITIES:
            choices = ", ".join(VISIBILITIES[1:])
            raise UsageError(f"{check.test} needs one of these as its visibility: {choices}")
    if not course.assignment.declared:  # so which code a test is about is not known
        found = _tests_as_questions(course, checks)
        order = course.modules
        found = sorted(
            (pair for pair in found if pair[0].part in order),
            key=lambda pair: order.index(pair[0].part),
        )
        return [[Rubric(question, own, limits) for question, own in found]]
    by_question = _by_marker(course, checks)
    groups = []
    for question in course.assignment.questions:
        if question.part in course.modules and not question.manual:
            own = by_question.get(question.id, [])
            if not any(check.weight for check in own):
                problem = f"the hidden suite has no test with @pytest.mark.{question.id}"
                raise ReferenceFails(question.id, problem)
            groups.append([Rubric(question, own, limits)])
    return groups


def _by_marker(course: Course, checks: list[Check]) -> dict[str, list[Check]]:
    known = {question.id for question in course.assignment.questions}
    by_question: dict[str, list[Check]] = {}
    for check in checks:
        if check.skipped:
            continue
        unusable = f"the hidden suite cannot be used: {check.test} needs"
        if len(marks := check.marks & known) != 1:
            raise UsageError(f"{unusable} the marker of exactly one question")
        if not (0 < check.weight < math.inf or check.gradescope.points == 0):
            raise UsageError(f"{unusable} a weight above 0")
        by_question.setdefault(min(marks), []).append(check)
    return by_question


def _tests_as_questions(course: Course, checks: list[Check]) -> list[tuple[Question, list[Check]]]:
    """Give each test function 1 point, or its `@weight` if the suite uses Gradescope's."""
    by_test: dict[str, list[Check]] = {}
    for check in checks:
        if not 0 <= check.weight < math.inf:
            raise UsageError(
                f"the hidden suite cannot be used: {check.test} needs a weight above 0"
            )
        by_test.setdefault(check.test, []).append(check._replace(weight=check.weight or 1.0))
    uses = Counter(test.rpartition("::")[2] for test in by_test)
    is_weighted = any(check.gradescope.points for check in checks)
    found = []
    for test, own in by_test.items():
        if not (own := [check for check in own if not check.skipped]):
            continue
        name = test.rpartition("::")[2]
        points = own[0].gradescope.points
        question = Question.of_a_test(
            id_=name if uses[name] == 1 else re.sub(r"(\.py)?::|/", ".", test),
            points=float(not is_weighted) if points is None else points,
            part=_part_of(own[0], list(course.assignment.parts)),
        )
        found.append((question, own))
    return found


def _part_of(check: Check, parts: list[str]) -> str:
    """Return the part that is in the name of the test's file, or else the first that it imports."""
    file = check.test.partition("::")[0].rpartition("/")[2].removesuffix(".py")
    named = [part for part in parts if part in file]
    imported = [top for module in check.modules if (top := module.partition(".")[0]) in parts]
    return [*named, *imported, *parts][0]
