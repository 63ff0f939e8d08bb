"""Rule 1: for any seed, the hidden inputs are ones that the docstrings allow, with no near-tie."""

import math

import numpy as np
import pytest

from autograder.course import catalogue
from tests.marks import BUNDLED


def are_shares(weights):
    return weights.dtype == float and weights.min() >= 0 and abs(weights.sum() - 1) < 1e-15


def update(w, x, y):
    whole = np.all(w == np.round(w)) and np.all(x == np.round(x))
    return len(w) == len(x) and x[-1] == 1 and y in (-1, 1) and (whole or abs(w @ x) > 1e-4)


def split(values, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    typed = values.dtype.kind in "Ui" and labels.dtype == bool and weights.dtype == float
    return typed and len(values) == len(labels) == len(weights) and weights.min() > 0


def best_attribute(columns, *examples):
    gain = catalogue.reference(BUNDLED, "decision_tree").information_gain
    gains = np.array([gain(values, *examples) for values in columns.values()])
    behind = gains.max() - gains
    clear = np.all((behind == 0) | (behind > 1e-4))
    return clear and all(split(values, *examples) for values in columns.values())


def weighted_error(predictions, labels, weights):
    return split(predictions.astype(int), labels, weights) and are_shares(weights)


def reweight(weights, correct, error):
    consistent = 0 < error < 1 and math.isclose(error, weights[~correct].sum(), rel_tol=1e-15)
    return consistent and correct.dtype == bool and are_shares(weights) and weights.min() > 0


def weighted_vote(votes, z):
    lead = z @ np.where(votes, 1, -1)
    exact = np.all(z * 4 == np.round(z * 4)) and math.log2(z.sum()).is_integer()
    return votes.dtype == bool and z.min() > 0 and (abs(lead) > 1e-4 or exact)


def fits(count, sizes):
    plain = type(sizes) is list and all(type(n) is int for n in (count, *sizes))
    return plain and min(sizes) >= 1 and 0 <= count <= math.prod(sizes) <= 5000


def unseen(n_unseen, max_wrong):
    return 0 <= max_wrong <= n_unseen < 1000


ALLOWED = {
    "update": update,
    "mistake_bound": lambda X, w: np.all(X[:, -1] == 1) and np.abs(X @ w).min() >= 1,
    "entropy": are_shares,
    "boolean_entropy": lambda q: 0 <= q <= 1,
    "remainder": split,
    "information_gain": split,
    "best_attribute": best_attribute,
    "weighted_error": weighted_error,
    "hypothesis_weight": lambda error: 0 < error < 1,
    "reweight": reweight,
    "weighted_vote": weighted_vote,
    "hypothesis_space_size": lambda sizes: fits(0, sizes),
    "epsilon": fits,
    "consistent_hypotheses": lambda sizes, n_seen: fits(n_seen, sizes),
    "approximately_correct": unseen,
    "probability_approximately_correct": unseen,
}


@pytest.mark.parametrize("question_id", ALLOWED)
def test_inputs_are_allowed_for_any_seed(suite, question_id):
    for seed in range(50):
        for call in suite.calls(question_id, seed):
            assert ALLOWED[question_id](*call.arguments), (seed, call)


def test_a_new_seed_changes_nearly_every_call(suite):
    """What stays is the slides' own calls, and edges such as q = 0 that have no other form."""
    for seed in (1, 2, 3):
        old, new = (
            [(id_, repr(call.arguments)) for id_ in ALLOWED for call in suite.calls(id_, each)]
            for each in (0, seed)
        )
        assert len(new) < 284
        assert len(set(old) & set(new)) < 0.18 * len(new)


@pytest.mark.parametrize("seed", range(3))
def test_the_disguised_data_gives_the_pinned_accuracy(suite, seed):
    X, X_test, y, y_test = suite.hidden("test_perceptron").disguised_data(seed)
    w, activations = np.zeros(X.shape[1]), []
    for x, label in list(zip(X, y, strict=True)) * 10:
        activations.append(w @ x)
        if label * activations[-1] <= 0:
            w = w + label * x
    assert np.all(X[:, -1] == 1) and np.abs(activations[1:]).min() > 1e-4
    assert np.sum(np.sign(X_test @ w) == y_test) == 139
