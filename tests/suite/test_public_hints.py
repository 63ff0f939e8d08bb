import json
import runpy

import pytest

from autograder.course.catalogue import mistakes, reference, reference_with
from autograder.course.paths import SOLUTIONS
from autograder.course.settings import Course
from autograder.suite.public_hints import generated_files
from autograder.suite.samples import stubs

EXAMPLES = runpy.run_path(str(SOLUTIONS / "tests" / "examples.py"))


@pytest.fixture(scope="module")
def hints():
    return json.loads(generated_files(Course())["tests/hints.json"])


@pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)
def test_a_mistake_gets_its_own_hint_or_none(hints, question):
    def names_for(module):
        observed = EXAMPLES["observe"](question.id, module)
        known = hints.get(question.id, [])
        return {each["name"] for each in known if EXAMPLES["same"](observed, each["observed"])}

    assert not names_for(reference(question.part))
    for mistake in mistakes(question):
        for body in mistake.code:
            assert names_for(reference_with(question, body)) <= {mistake.name}
    for commonest in mistakes(question)[:1]:
        assert names_for(reference_with(question, commonest.code[0])) == {commonest.name}


def test_only_values_ship(hints):
    text = json.dumps(hints, allow_nan=False)
    for question in stubs():
        for mistake in mistakes(question):
            assert not any(json.dumps(body)[1:-1] in text for body in mistake.code)


def test_only_released_parts_have_hints():
    hints = json.loads(generated_files(Course(parts=["perceptron"]))["tests/hints.json"])
    assert set(hints) == {"update", "mistake_bound"}


def test_digits_that_differ_between_machines_are_dropped(hints):
    (natural_log,) = [each for each in hints["entropy"] if each["name"] == "natural-log"]
    assert 0.69314718 in natural_log["observed"]
    assert "-0.0," not in json.dumps(hints)
