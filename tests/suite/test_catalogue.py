import math
import re
from copy import deepcopy
from itertools import combinations, zip_longest

import pytest

from autograder.course.catalogue import mistakes
from autograder.engine.hints.answers import Comparer
from autograder.engine.hints.relations import TEXTS
from autograder.samples import stubs
from autograder.testing import plain
from tests.marks import BUNDLED, POINTS

each_question = pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)


@each_question
def test_names_and_hints(question):
    names = [mistake.name for mistake in mistakes(BUNDLED, question)]
    assert len(set(names)) == len(names)
    for mistake in mistakes(BUNDLED, question):
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", mistake.name)
        assert not re.search(r"np\.|math\.|\*\*|==|<=|>=|\w\(", mistake.hint), "code in a hint"
        # Beside a second mistake, a claim that the rest is right would be false.
        assert not re.search(r"\bworks\b|(is|are) right(, but| and)", mistake.hint), mistake.name
        assert mistake.credit == 0 or mistake.credit > 0.5
        assert mistake.relation in ("", *TEXTS)


def answer_of(module, question, arguments):
    """Plain data, with NaN for any error. A method's answer comes with the weights it leaves."""
    arguments = deepcopy(arguments)
    try:
        if question.id != "update":
            return plain(getattr(module, question.id)(*arguments))
        model = module.Perceptron()
        model.w = arguments[0]
        return plain([model.update(*arguments[1:]), model.w])
    except Exception:
        return math.nan


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", [1, 2])
@each_question
def test_every_body_loses_marks_and_no_two_mistakes_behave_alike(suite, question, seed):
    calls, behaviours = suite.calls(question.id, seed), []
    same = Comparer([plain(call.answer) for call in calls]).same
    for mistake in mistakes(BUNDLED, question):
        for body in mistake.code:
            module = suite.with_body(question.id, body)
            assert suite.share(question.id, module, seed) < 1, body
            answers = [answer_of(module, question, call.arguments) for call in calls]
            # All sorts of code always raises, or gives a constant: only the symptom is known.
            if all(same(each, answers[0]) for each in answers):
                assert mistake.hint.startswith(("Every call ", "Every answer ")), body
            behaviours.append((mistake.name, answers))
    for (name, answers), (other, others) in combinations(behaviours, 2):
        assert name == other or not same(answers, others), (name, other)


def test_every_body_gets_its_name_and_hint_and_loses_marks_once(grade_bodies):
    by_part = [
        [
            (q.id, each, body)
            for q in part.questions
            for each in mistakes(BUNDLED, q)
            for body in each.code
        ]
        for part in BUNDLED.parts.values()
    ]
    # Questions in different parts do not call each other, so a submission can try one of each.
    students = [list(filter(None, row)) for row in zip_longest(*by_part)]
    results = grade_bodies([{q: body for q, _, body in made} for made in students])
    faults = []
    for made, result in zip(students, results, strict=True):
        marks = result["questions"]
        named = {
            question: mark["mistakes"]
            for question, mark in marks.items()
            if (mark["score"] < mark["max_score"] or mark["mistakes"]) and question != "accuracy"
        }
        if named != {question: [mistake.name] for question, mistake, _ in made}:
            faults.append(([(q, mistake.name) for q, mistake, _ in made], named))
        for question, mistake, _ in made:
            if marks[question]["score"] < round(mistake.credit * POINTS[question], 2):
                faults.append((question, mistake.name, "has less than its credit"))
            if "hint" not in marks[question]["message_kinds"]:
                faults.append((question, mistake.name, "shows no call that bears its hint out"))
    assert not faults


def test_a_body_that_fits_by_a_side_effect_is_not_one_of_two_mistakes(grade_bodies):
    """One body of doubled-step also takes 0 for the label -1, but this step is not doubled."""
    body = """
mistake = self.w @ x <= 0 if y == 1 else self.w @ x > 0
self.w = self.w + 0.1 * mistake * y * x
return mistake
"""
    (result,) = grade_bodies([{"update": body}])
    mark = result["questions"]["update"]
    assert mark["mistakes"] == ["learning-rate", "zero-right-for-one-label"]
    assert mark["score"] == 7.2


def test_a_near_miss_gets_no_known_name_and_no_credit(grade_bodies):
    """Each is wrong in a way that the catalogue does not know, though close to one that it does."""
    bodies = {
        "update": "raise ValueError",
        "entropy": "return -sum(p * np.log(p) for p in probabilities if p > 0) + 0.01",
        "hypothesis_weight": "return 0.51 * np.log((1 - error) / error)",
        "weighted_vote": "return votes[0]",
        "hypothesis_space_size": "return 2 ** math.prod(domain_sizes) - 1",
        "approximately_correct": "return 79",
    }
    (result,) = grade_bodies([bodies])
    for question in stubs():
        mark = result["questions"][question.id]
        if question.id in bodies:
            assert mark["score"] <= mark["max_score"] / 5
            assert not {each.name for each in mistakes(BUNDLED, question)} & set(mark["mistakes"])
