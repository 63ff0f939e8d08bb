"""The catalogue as the public tests know it. These tests hold for any entry that is added."""

import builtins
import json
import math
import operator
from dataclasses import asdict
from functools import reduce

import pytest

from autograder.course.catalogue import mistakes
from autograder.course.settings import Course
from autograder.release.describe import describe
from tests.marks import BUNDLED
from tests.public_judge import QUESTIONS, bundled_judge, judge

NATURAL_LOG = "return -sum(p * np.log(p) for p in probabilities if p > 0)"


def shipped(question_id):
    return bundled_judge().questions[question_id].mistakes


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_a_known_mistake_never_gets_the_hint_of_another(question):
    known = mistakes(BUNDLED, question)
    for mistake in known:
        for body in mistake.code:
            details = " ".join(judge(question.id, body).details.split())
            given = {each.hint for each in known if each.hint in details}
            assert not given or mistake.hint in given, body


@pytest.mark.parametrize(
    "question", [q for q in QUESTIONS.values() if q.function], ids=lambda q: q.id
)
def test_the_commonest_mistake_gets_its_hint(question):
    for commonest in mistakes(BUNDLED, question)[:1]:
        assert commonest.hint in judge(question.id, commonest.code[0]).details


def test_code_that_is_only_partly_like_a_known_mistake_does_not_get_its_hint():
    assert "nats" in judge("entropy", NATURAL_LOG).details
    partly = f"if len(probabilities) > 2: return 7\n{NATURAL_LOG}"
    assert "nats" not in judge("entropy", partly).details


def test_two_mistakes_are_recognised_together():
    details = judge("entropy", "return -np.sum(probabilities * np.log(probabilities))").details
    assert "nats" in details and "two mistakes" in details


def test_a_mistake_that_is_in_no_catalogue_gets_a_relation():
    assert (
        "multiplied by 7" in judge("hypothesis_weight", "return 7 * np.log(1 / error - 1)").details
    )


def test_only_values_ship_and_without_the_digits_that_differ_between_machines():
    text = json.dumps(asdict(bundled_judge().assignment), allow_nan=False)
    for question in QUESTIONS.values():
        for mistake in mistakes(BUNDLED, question):
            assert not any(json.dumps(b)[1:-1] in text for b in mistake.code if len(b) > 12)
    assert any(0.693147181 in each.observed for each in shipped("entropy"))
    assert "-0.0," not in text


def test_only_released_parts_ship():
    described = describe(Course(parts=["perceptron"]))
    assert [each.id for each in described.questions] == ["update", "accuracy", "mistake_bound"]
    assert list(described.outlines) == ["perceptron.py"]


def test_the_hints_do_not_depend_on_how_floats_are_summed(monkeypatch):
    """Python's `sum` is compensated from 3.12 on, so this tries the other way."""
    compensated = sum([0.1] * 10) != 1

    def add_up(terms, start=0):
        terms = [start, *terms]
        exact = compensated and {type(each) for each in terms} == {int, float}
        return math.fsum(terms) if exact else reduce(operator.add, terms)

    usual = asdict(bundled_judge().assignment)
    with monkeypatch.context() as patch:
        patch.setattr(builtins, "sum", add_up)
        again = asdict(describe(Course()))
    assert again == usual


@pytest.mark.parametrize("error", [-1e-14, 1e-14])
@pytest.mark.parametrize("places", [2, 3])
def test_a_hint_does_not_depend_on_which_way_a_half_is_rounded(places, error):
    body = f"""new = weights * np.where(correct, error / (1 - error), 1)
return np.round(new / new.sum() + {error}, {places})"""
    assert "are rounded" in judge("reweight", body).details
