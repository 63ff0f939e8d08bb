import re
from itertools import combinations, zip_longest

import numpy as np
import pytest

from autograder.records.catalogue import mistakes, reference_with
from autograder.records.questions import all_parts
from autograder.samples import stubs
from tests.marks import BUNDLED

each_question = pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)


def undefined(answer):
    return isinstance(answer, float) and not np.isfinite(answer)


def alike(a, b):
    if isinstance(a, dict) and isinstance(b, dict):
        return all(alike(a[key], b[key]) for key in a)
    if undefined(a) or undefined(b):
        return undefined(a) and undefined(b)
    if any(isinstance(each, int) and each.bit_length() > 1000 for each in (a, b)):
        return a == b
    if isinstance(a, str | None) or isinstance(b, str | None) or np.shape(a) != np.shape(b):
        return str(a) == str(b)
    return np.allclose(np.array(a, float), np.array(b, float), rtol=2e-6, atol=2e-6)


@each_question
def test_names_and_hints(question):
    names = [mistake.name for mistake in mistakes(BUNDLED, question)]
    assert len(set(names)) == len(names)
    for mistake in mistakes(BUNDLED, question):
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", mistake.name)
        assert not re.search(r"np\.|math\.|\*\*|==|<=|>=|\w\(", mistake.hint), "code in a hint"


@pytest.mark.parametrize("seed", range(4))
@each_question
def test_every_body_loses_marks_and_no_two_mistakes_behave_alike(suite, question, seed):
    calls, behaviours = suite.calls(question, seed), []
    for mistake in mistakes(BUNDLED, question):
        for body in mistake.code:
            answer = suite.answers_of(reference_with(BUNDLED, question, body))
            assert not all(suite.marks(question, answer, seed)), body
            answers = [answer(call.name, call.arguments) for call in calls]
            # All sorts of code always raises, or gives a constant: only the symptom is known.
            if all(alike(each, answers[0]) for each in answers):
                assert mistake.hint.startswith(("Every call ", "Every answer ")), body
            behaviours.append((mistake.name, answers))
    for (name, answers), (other, others) in combinations(behaviours, 2):
        assert name == other or not all(map(alike, answers, others)), (name, other)


@pytest.mark.parametrize("seed", [0, 7])
def test_the_command_names_every_body_and_takes_marks_off_once(grade_bodies, seed):
    by_part = [
        [
            (q.id, each.name, body)
            for q in part.questions
            for each in mistakes(BUNDLED, q)
            for body in each.code
        ]
        for part in all_parts().values()
    ]
    # Questions in different parts do not call each other, so a submission can try one of each.
    students = [list(filter(None, row)) for row in zip_longest(*by_part)]
    results = grade_bodies([{q: body for q, _, body in made} for made in students], seed)
    faults = []
    for made, result in zip(students, results, strict=True):
        lost = {
            question: mark["mistakes"]
            for question, mark in result["questions"].items()
            if mark["score"] < mark["max_score"] and question != "accuracy"
        }
        if lost != {question: [name] for question, name, _ in made}:
            faults.append(([each[:2] for each in made], lost))
    assert not faults


def test_a_near_miss_gets_no_hint(grade_bodies):
    """Each is wrong in a way that the catalogue does not know, though close to one that it does."""
    bodies = {
        "update": "raise ValueError",
        "entropy": "return -sum(p * np.log(p) for p in probabilities if p > 0) + 0.001",
        "hypothesis_weight": "return 0.51 * np.log((1 - error) / error)",
        "weighted_vote": "return votes[0]",
        "approximately_correct": "return 79",
    }
    off_by_one = {"hypothesis_space_size": "return 2 ** math.prod(domain_sizes) - 1"}
    for made, result in zip([bodies, off_by_one], grade_bodies([bodies, off_by_one]), strict=True):
        for question in made:
            mark = result["questions"][question]
            assert mark["score"] < mark["max_score"]
            assert mark["mistakes"] == []
