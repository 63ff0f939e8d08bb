"""The reference solutions, confirmed by code that shares nothing with them."""

import copy
import doctest
import itertools
import math

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets, linear_model, metrics, model_selection, preprocessing

import boosting
import decision_tree
import pac
import perceptron
from autograder.course.catalogue import reference
from autograder.course.settings import Course
from autograder.testing import plain
from course_data import load_breast_cancer
from tests.marks import BUNDLED

# An example's value, label and weight. Whole weights can be checked by repeating the example.
examples = st.lists(
    st.tuples(st.sampled_from("abcd"), st.booleans(), st.integers(1, 5)), min_size=1, max_size=20
).map(lambda rows: [np.array(column) for column in zip(*rows, strict=True)])


def test_the_data_is_scikit_learns_with_the_pinned_split():
    X, target = datasets.load_breast_cancer(return_X_y=True)
    y = 1 - 2 * target
    split = model_selection.train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    for ours, theirs in zip(load_breast_cancer(standardise=False), split, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    scaler = preprocessing.StandardScaler().fit(split[0])
    for ours, raw in zip(load_breast_cancer()[:2], split[:2], strict=True):
        np.testing.assert_allclose(ours, scaler.transform(raw), atol=1e-12)


@pytest.mark.parametrize("standardise", [True, False])
@pytest.mark.parametrize("epochs", [1, 10])
def test_the_weights_are_scikit_learns(epochs, standardise):
    X, _, y, _ = load_breast_cancer(standardise)
    oracle = linear_model.Perceptron(fit_intercept=False, shuffle=False, tol=None, max_iter=epochs)
    oracle.fit(np.c_[X, np.ones(len(X))], y)
    np.testing.assert_allclose(perceptron.Perceptron(epochs).fit(X, y).w, oracle.coef_[0])


def test_the_held_out_accuracy():
    X_train, X_test, y_train, y_test = load_breast_cancer()
    assert perceptron.Perceptron().fit(X_train, y_train).score(X_test, y_test) == 139 / 143


@pytest.mark.parametrize("seed", range(20))
def test_the_mistake_bound_holds_on_separable_data(seed):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.normal(size=(40, 3)), np.ones(40)]
    w_star = 3 * rng.normal(size=4)
    rows = rows[abs(rows @ w_star) >= 1]
    y = np.sign(rows @ w_star)
    model = perceptron.Perceptron(epochs=50).fit(rows[:, :-1], y)
    bound = perceptron.mistake_bound(rows, w_star)
    assert model.score(rows[:, :-1], y) == 1
    assert 0 < model.mistakes <= bound
    assert bound == pytest.approx(max(row @ row for row in rows) * (w_star @ w_star))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8).filter(any))
def test_entropy_is_scipys(counts):
    ours = decision_tree.entropy(np.array(counts) / sum(counts))
    assert ours == pytest.approx(scipy.stats.entropy(counts, base=2))


@given(st.floats(0, 1))
def test_boolean_entropy_is_scipys(q):
    expected = scipy.stats.entropy([q, 1 - q], base=2)
    assert decision_tree.boolean_entropy(q) == pytest.approx(expected)


@given(examples, st.booleans())
def test_gain_is_mutual_information_and_remainder_is_the_rest(example, weighted):
    values, labels, weights = example
    repeats, weights = (weights, weights / 7) if weighted else (1, None)
    gain = metrics.mutual_info_score(values.repeat(repeats), labels.repeat(repeats)) / math.log(2)
    whole = scipy.stats.entropy(np.bincount(labels.repeat(repeats)), base=2)
    assert decision_tree.information_gain(values, labels, weights) == pytest.approx(gain)
    assert decision_tree.remainder(values, labels, weights) == pytest.approx(whole - gain)


@given(examples)
def test_the_error_is_scikit_learns_and_reweighting_makes_it_a_half(example):
    values, labels, weights = example
    predictions, weights = values < "c", weights / weights.sum()
    correct = predictions == labels
    error = boosting.weighted_error(predictions, labels, weights)
    assert error == pytest.approx(metrics.zero_one_loss(labels, predictions, sample_weight=weights))
    if correct.any() and not correct.all():
        new = boosting.reweight(weights, correct, error)
        textbook = weights * np.exp(
            np.where(correct, -0.5, 0.5) * boosting.hypothesis_weight(error)
        )
        assert new == pytest.approx(textbook / textbook.sum())
        assert new[correct].sum() == pytest.approx(0.5)


@given(examples)
def test_a_weighted_vote_is_a_count_of_repeated_votes(example):
    _, votes, z = example
    ballots = votes.repeat(z).tolist()
    assert boosting.weighted_vote(votes, z) is (ballots.count(True) >= ballots.count(False))


@pytest.mark.parametrize("sizes", [[1], [3], [2, 3], [2, 2, 2]])
def test_the_pac_counts_by_listing_every_hypothesis(sizes):
    inputs = list(itertools.product(*map(range, sizes)))
    hypotheses = list(itertools.product([False, True], repeat=len(inputs)))
    truth = hypotheses[len(hypotheses) // 3]
    assert pac.hypothesis_space_size(sizes) == len(hypotheses)
    for seen in range(len(inputs) + 1):
        unseen = len(inputs) - seen
        errors = [np.not_equal(h, truth).sum() for h in hypotheses if h[:seen] == truth[:seen]]
        assert pac.consistent_hypotheses(sizes, seen) == len(errors)
        for wrong in range(unseen + 1):
            near = sum(error <= wrong for error in errors)
            assert pac.approximately_correct(unseen, wrong) == near
            assert pac.probability_approximately_correct(unseen, wrong) == near / len(errors)
            assert pac.epsilon(wrong, sizes) == wrong / len(inputs)


def test_the_pac_counts_are_exact_even_from_numpy_integers():
    sizes, hundred = np.array([10, 10]), np.int64(100)
    assert pac.hypothesis_space_size(sizes) == 2**100
    assert pac.consistent_hypotheses(sizes, np.int64(1)) == 2**99
    assert pac.approximately_correct(hundred, hundred - 1) == 2**100 - 1
    expected = scipy.stats.binom.cdf(3, 1000, 0.5)
    assert math.isclose(pac.probability_approximately_correct(np.int64(1000), 3), expected)


@pytest.mark.parametrize("part", Course().parts)
def test_the_docstrings_examples(part):
    results = doctest.testmod(reference(BUNDLED, part))
    assert not results.failed


VALUES, LABELS = np.array(["a", "a", "b"]), np.array([True, False, True])
WEIGHTS = np.array([0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (perceptron.mistake_bound, (np.array([[2.0, 1], [-1, 1]]), np.array([2.0, 0]))),
        (decision_tree.entropy, (WEIGHTS,)),
        (decision_tree.remainder, (VALUES, LABELS, WEIGHTS)),
        (decision_tree.information_gain, (VALUES, LABELS, WEIGHTS)),
        (decision_tree.best_attribute, ({"A": VALUES}, LABELS, WEIGHTS)),
        (boosting.weighted_error, (~LABELS, LABELS, WEIGHTS)),
        (boosting.reweight, (WEIGHTS, LABELS, 0.25)),
        (boosting.weighted_vote, (LABELS, WEIGHTS)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_stand_in_takes_lists_and_changes_no_argument(function, arguments):
    passed = copy.deepcopy(arguments)
    result = function(*passed)
    np.testing.assert_equal(passed, arguments)
    np.testing.assert_equal(function(*plain(arguments)), result)
    assert type(result) in (bool, int, float, str, np.ndarray)
