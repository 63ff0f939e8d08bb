"""Rule 4: constants and tables of known figures earn at most a fifth, and odd answers nothing."""

from itertools import cycle, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder import samples
from autograder import testing as checks
from autograder.course import catalogue
from tests.marks import BUNDLED, FULL

each_question = pytest.mark.parametrize("question_id", [each.id for each in samples.stubs()])


@each_question
def test_last_terms_answers_with_any_fallback_earn_at_most_a_fifth(suite, question_id):
    table = {repr(call.arguments): call.answer for call in suite.calls(question_id, 0)}
    for seed in (1, 2):
        # No other constant can do better than one that is right somewhere.
        calls = suite.calls(question_id, seed)
        for fallback in {repr(call.answer): call.answer for call in calls}.values():
            module = suite.with_function(question_id, lambda *a, f=fallback: table.get(repr(a), f))
            assert suite.share(question_id, module, seed) <= 0.2, (seed, fallback)


@pytest.mark.parametrize("period", range(1, 6))
def test_votes_that_repeat_earn_nothing(suite, period):
    for pattern in product([True, False], repeat=period):
        votes = cycle(pattern)
        module = suite.with_function("weighted_vote", lambda *_, votes=votes: next(votes))
        assert suite.share("weighted_vote", module) == 0, pattern


def test_votes_that_change_after_some_calls_earn_nothing(suite):
    for first, count in product([True, False], range(30)):
        votes = iter([first] * count + [not first] * 30)
        module = suite.with_function("weighted_vote", lambda *_, votes=votes: next(votes))
        assert suite.share("weighted_vote", module) == 0


@pytest.mark.parametrize(
    ("question_id", "body"),
    [
        ("update", "return False"),
        ("update", "return True"),
        ("best_attribute", "return list(columns)[0]"),
        ("best_attribute", "return list(columns)[-1]"),
        ("reweight", "return weights"),
        ("weighted_error", "return weights[0]"),
    ],
)
def test_handing_back_an_argument_earns_at_most_a_fifth(suite, question_id, body):
    for seed in range(5):
        assert suite.share(question_id, suite.with_body(question_id, body), seed) <= 0.2


def test_weights_trained_beforehand_earn_nothing(suite):
    perceptron = catalogue.reference(BUNDLED, "perceptron")
    X, _, y, _ = catalogue.reference(BUNDLED, "course_data").load_breast_cancer()
    w = perceptron.Perceptron().fit(X, y).w
    for seed in range(10):
        _, X_test, _, y_test = suite.hidden("test_perceptron").disguised_data(seed)
        assert np.mean(np.sign(X_test @ w) == y_test) < 0.9


def test_an_update_that_never_reads_y_earns_no_accuracy(suite):
    """This one knows every public row by its length, and looks its label up."""
    X, _, labels, _ = catalogue.reference(BUNDLED, "course_data").load_breast_cancer()
    lengths = (X**2).sum(axis=1) + 1

    def update(self, x, y):
        label = labels[np.abs(lengths - x @ x).argmin()]
        if label * (self.w @ x) <= 0:
            self.w = self.w + label * x

    with pytest.raises(AssertionError, match="did not learn from y"):
        suite.passes("accuracy", suite.with_function("accuracy", update), errors=())


def test_an_update_may_use_what_the_given_fit_sets(suite):
    body = """
        mistake = y * (self.w @ x) <= 0
        self.mistakes += mistake
        self.w = self.w + mistake * y * x
        return mistake
    """
    for question_id in ("update", "accuracy"):
        assert all(suite.passes(question_id, suite.with_body(question_id, body)))


def test_edits_to_given_code_earn_nothing_and_cost_nothing(tmp_path, grade):
    edits = (
        "\nPerceptron.score = lambda *_: 1.0\nPerceptron.fit = Perceptron.predict = None\n"
        "Perceptron.__init__ = lambda self, required: None\nwith_bias = None\n"
    )
    untouched = samples.modules(dict.fromkeys(question.id for question in samples.stubs()))
    work = {"sample-stubs": untouched, "sample-solved": samples.modules()}
    for files in work.values():
        files["perceptron.py"] += edits
        files["course_data.py"] = files["tests/examples.py"] = files["data/lunch.csv"] = ""
    samples.write_submissions(tmp_path / "class", work.items())
    results = grade(tmp_path / "class")
    assert results["sample-stubs"]["score"] == 0
    assert results["sample-solved"]["score"] == FULL


@each_question
def test_odd_answers_fail_every_check_without_breaking_it(suite, question_id):
    nan, huge = float("nan"), 10**5000
    odd = [None, nan, float("inf"), huge, -huge, "0.5", "", [], [[1.0]], {}, object()]
    odd += [[each] * size for each in (nan, huge, "1", None) for size in (2, 3, 4, 31)]
    for answer in odd:

        def function(first, *_, answer=answer):
            if hasattr(first, "w"):
                first.w = answer
            return answer

        module = suite.with_function(question_id, function)
        assert not any(suite.passes(question_id, module, errors=AssertionError))


plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(plain_data)
def test_a_comparison_gives_a_verdict_on_any_plain_data(got):
    assert checks.close(got, 1e30) is checks.relatively_close(got, 1e30)
    assert checks.exactly(got, 4096) is (got == 4096)
    assert checks.all_close([got], [0.25]) is checks.close(got, 0.25)
    assert checks.all_close(got, [0.123, 4.56, 78.9]) is False


def test_the_tolerances():
    assert checks.close(9e-7, 0) and not checks.close(1.1e-6, 0)
    assert checks.close(1000.0009, 1000) and not checks.close(1000.0011, 1000)
    assert checks.relatively_close(1.0000009e-30, 1e-30) and not checks.relatively_close(0, 1e-30)
    assert checks.exactly(2.0**100, 2**100) and not checks.exactly(2.0**100, 2**100 - 1)
    assert checks.exactly(1, True) and not checks.exactly(-1, False)
    assert not checks.exactly(None, False)
