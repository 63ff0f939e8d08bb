import builtins
import json
import math
import operator
import runpy
from functools import reduce

import pytest

from autograder.records.catalogue import mistakes, reference, reference_with
from autograder.records.paths import SOLUTIONS
from autograder.records.settings import Course
from autograder.release.public_hints import generated_files
from autograder.samples import stubs
from tests.marks import BUNDLED

EXAMPLES = runpy.run_path(str(SOLUTIONS / "tests" / "examples.py"))


@pytest.fixture(scope="module")
def hints():
    return json.loads(generated_files(Course())["tests/hints.json"])


@pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)
def test_a_mistake_gets_its_own_hint_or_none(hints, question):
    def names_for(module):
        observed = EXAMPLES["observe"](question.id, module)
        known, absolute = hints.get(question.id, []), EXAMPLES["absolute_tolerance"](question.id)
        return {k["name"] for k in known if EXAMPLES["same"](observed, k["observed"], absolute)}

    assert not names_for(reference(BUNDLED, question.part))
    for mistake in mistakes(BUNDLED, question):
        for body in mistake.code:
            assert names_for(reference_with(BUNDLED, question, body)) <= {mistake.name}
    for commonest in mistakes(BUNDLED, question)[:1]:
        assert names_for(reference_with(BUNDLED, question, commonest.code[0])) == {commonest.name}


def test_only_values_ship(hints):
    text = json.dumps(hints, allow_nan=False)
    for question in stubs():
        for mistake in mistakes(BUNDLED, question):
            assert not any(json.dumps(body)[1:-1] in text for body in mistake.code)


def test_only_released_parts_have_hints():
    hints = json.loads(generated_files(Course(parts=["perceptron"]))["tests/hints.json"])
    assert set(hints) == {"update", "mistake_bound"}


def test_digits_that_differ_between_machines_are_dropped(hints):
    (natural_log,) = [each for each in hints["entropy"] if each["name"] == "natural-log"]
    assert 0.69314718 in natural_log["observed"]
    assert "-0.0," not in json.dumps(hints)


@pytest.mark.parametrize("compensated", [False, True], ids=["to Python 3.11", "from Python 3.12"])
def test_the_hints_do_not_depend_on_how_floats_are_summed(hints, compensated, monkeypatch):
    def add_up(terms, start=0):
        terms = [start, *terms]
        exact = compensated and any(isinstance(term, float) for term in terms)
        return math.fsum(terms) if exact else reduce(operator.add, terms)

    with monkeypatch.context() as patch:
        patch.setattr(builtins, "sum", add_up)
        again = json.loads(generated_files(Course())["tests/hints.json"])
    assert again == hints


@pytest.mark.parametrize("error", [-1e-14, 1e-14])
@pytest.mark.parametrize("places", [2, 3])
def test_a_hint_does_not_depend_on_which_way_a_half_is_rounded(hints, questions, places, error):
    body = f"""new = weights * np.where(correct, error / (1 - error), 1)
return np.round(new / new.sum() + {error}, {places})"""
    observed = EXAMPLES["observe"]("reweight", reference_with(BUNDLED, questions["reweight"], body))
    alike = [h for h in hints["reweight"] if EXAMPLES["same"](observed, h["observed"], 1e-6)]
    assert [hint["name"] for hint in alike] == ["rounded"]
