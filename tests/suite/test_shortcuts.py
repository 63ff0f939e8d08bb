"""Rule 4: constants and tables of known figures earn at most a fifth, and odd answers nothing."""

import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder import samples
from autograder import testing as checks
from autograder.records import catalogue
from autograder.records.paths import SOLUTIONS
from autograder.records.settings import Course
from tests.marks import BUNDLED, FULL

QUESTIONS = Course().questions
EXAMPLES = runpy.run_path(str(SOLUTIONS / "tests" / "examples.py"))["EXAMPLES"]
each_question = pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.id)


def is_on_the_slides(arguments):
    """The lunch table, its weights, a fair coin, and the numbers of the PAC slides."""
    if any(isinstance(each, np.ndarray) and each.shape == (12,) for each in arguments):
        return True
    return any(each in repr(arguments) for each in ("[3, 4, 2]", "(12, ", "0.333", "0.4166"))


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("question", [q for q in QUESTIONS if q.function], ids=lambda q: q.id)
def test_a_table_with_any_fallback_earns_at_most_a_fifth(suite, question, seed):
    calls = suite.calls(question, seed)
    public = {repr(arguments) for arguments, _ in EXAMPLES[question.id]}
    table = {
        repr(call.arguments): call.answer
        for call in calls
        if repr(call.arguments) in public or is_on_the_slides(call.arguments)
    }
    # No other constant can do better than one that is right somewhere.
    for fallback in {repr(call.answer): call.answer for call in calls}.values():
        marks = suite.marks(
            question, lambda _, arguments, f=fallback: table.get(repr(arguments), f), seed
        )
        assert sum(marks) / len(marks) <= 0.2, f"always answering {fallback!r} earns over a fifth"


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
def test_handing_back_an_argument_earns_at_most_a_fifth(suite, questions, question_id, body):
    question = questions[question_id]
    marks = suite.marks(
        question, suite.answers_of(catalogue.reference_with(BUNDLED, question, body))
    )
    assert sum(marks) / len(marks) <= 0.2


def test_weights_trained_beforehand_earn_nothing(suite, questions):
    from sklearn.linear_model import LogisticRegression

    perceptron = catalogue.reference(BUNDLED, "perceptron")
    X, X_test, y, y_test = catalogue.reference(BUNDLED, "course_data").load_breast_cancer()
    logistic = LogisticRegression(fit_intercept=False).fit(perceptron.with_bias(X), y)
    for w in (perceptron.Perceptron().fit(X, y).w, logistic.coef_[0]):
        assert np.mean(np.sign(perceptron.with_bias(X_test) @ w) == y_test) > 0.93
        for seed in range(60):
            assert suite.marks(questions["accuracy"], lambda *_, w=w: w, seed) == [False]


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
def test_odd_answers_fail_every_check_without_breaking_it(suite, question):
    nan, huge = float("nan"), 10**5000
    odd = [None, nan, float("inf"), huge, -huge, "0.5", "", [], [[1.0]], {}, object()]
    odd += [[each] * size for each in (nan, huge, "1", None) for size in (2, 3, 4, 31)]
    odd += [{"w": each, "result": each} for each in odd]
    for answer in odd:
        assert not any(suite.marks(question, lambda *_, answer=answer: answer))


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
