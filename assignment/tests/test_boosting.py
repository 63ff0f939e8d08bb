"""The public tests of boosting.py. The hidden tests use other inputs."""

import numpy as np
import pytest
from numpy import array

from boosting import hypothesis_weight, reweight, weighted_error, weighted_vote
from comparing import close, exactly


@pytest.mark.weighted_error
def test_weighted_error_docstring():
    predictions = array([True, True, False])
    labels = array([True, False, False])
    weights = array([0.5, 0.125, 0.375])
    assert weighted_error(predictions, labels, weights) == close(0.125)


@pytest.mark.weighted_error
def test_weighted_error_when_none_is_wrong():
    predictions = array([True, False])
    labels = array([True, False])
    weights = array([0.25, 0.75])
    assert weighted_error(predictions, labels, weights) == close(0.0)


@pytest.mark.weighted_error
def test_weighted_error_with_both_kinds_of_mistake():
    predictions = array([False, True, True, False])
    labels = array([True, False, True, False])
    weights = array([0.1, 0.2, 0.3, 0.4])
    assert weighted_error(predictions, labels, weights) == close(0.3)


@pytest.mark.weighted_error
def test_weighted_error_when_all_are_wrong():
    predictions = array([False, True])
    labels = array([True, False])
    weights = array([0.25, 0.75])
    assert weighted_error(predictions, labels, weights) == close(1.0)


@pytest.mark.weighted_error
def test_weighted_error_of_one_example():
    assert weighted_error(array([True]), array([False]), array([1.0])) == close(1.0)


@pytest.mark.weighted_error
def test_weighted_error_with_equal_weights():
    predictions = array([True, True, True])
    labels = array([True, False, True])
    weights = np.full(3, 1 / 3)
    assert weighted_error(predictions, labels, weights) == close(0.333333333)


@pytest.mark.weighted_error
def test_weighted_error_of_six_examples():
    predictions = array([True, False, True, False, False, True])
    labels = array([False, True, True, False, True, False])
    weights = array([0.015625, 0.03125, 0.0625, 0.125, 0.25, 0.515625])
    assert weighted_error(predictions, labels, weights) == close(0.8125)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_docstring():
    assert hypothesis_weight(0.2) == close(1.386294361)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_of_a_coin():
    assert hypothesis_weight(0.5) == close(0.0)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_of_a_stump_worse_than_a_coin():
    assert hypothesis_weight(0.75) == close(-1.098612289)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_of_the_first_stump():
    assert hypothesis_weight(4 / 12) == close(0.693147181)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_of_a_tiny_error():
    assert hypothesis_weight(0.0005) == close(7.600402335)


@pytest.mark.hypothesis_weight
def test_hypothesis_weight_of_an_error_near_1():
    assert hypothesis_weight(0.9995) == close(-7.600402335)


@pytest.mark.reweight
def test_reweight_docstring():
    weights = array([0.2, 0.2, 0.6])
    correct = array([False, True, True])
    assert reweight(weights, correct, 0.2) == close([0.5, 0.125, 0.375])


@pytest.mark.reweight
def test_reweight_with_two_wrong():
    weights = array([0.1, 0.3, 0.6])
    correct = array([False, False, True])
    assert reweight(weights, correct, 0.4) == close([0.125, 0.375, 0.5])


@pytest.mark.reweight
def test_reweight_with_an_error_above_a_half():
    weights = array([0.05, 0.75, 0.2])
    correct = array([True, False, True])
    assert reweight(weights, correct, 0.75) == close([0.1, 0.5, 0.4])


@pytest.mark.reweight
def test_reweight_with_an_error_of_a_half():
    weights = array([0.5, 0.3, 0.2])
    correct = array([False, True, True])
    assert reweight(weights, correct, 0.5) == close([0.5, 0.3, 0.2])


@pytest.mark.reweight
def test_reweight_without_rounding():
    weights = array([0.25, 0.25, 0.5])
    correct = array([False, True, True])
    assert reweight(weights, correct, 0.25) == close([0.5, 0.166666667, 0.333333333])


@pytest.mark.reweight
def test_reweight_after_the_first_stump():
    weights = np.full(12, 1 / 12)
    correct = array([True] * 7 + [False] * 4 + [True])
    assert reweight(weights, correct, 4 / 12) == close([0.0625] * 7 + [0.125] * 4 + [0.0625])


@pytest.mark.reweight
def test_reweight_with_a_tiny_error():
    weights = array([1.0, 99.0, 200.0]) / 300
    correct = array([False, True, True])
    assert reweight(weights, correct, 1 / 300) == close([0.5, 0.165551839, 0.334448161])


@pytest.mark.weighted_vote
def test_weighted_vote_of_one_true():
    assert weighted_vote(array([True]), array([0.25])) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_of_one_false():
    assert weighted_vote(array([False]), array([0.25])) == exactly(False)


@pytest.mark.weighted_vote
def test_weighted_vote_docstring():
    assert weighted_vote(array([True, True, False]), array([0.5, 0.25, 1.0])) == exactly(False)


@pytest.mark.weighted_vote
def test_weighted_vote_when_one_true_outweighs_two():
    assert weighted_vote(array([False, False, True]), array([0.5, 0.25, 1.0])) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_when_two_false_outweigh_one():
    assert weighted_vote(array([True, False, False]), array([3.0, 2.0, 2.0])) == exactly(False)


@pytest.mark.weighted_vote
def test_weighted_vote_when_two_true_outweigh_one():
    assert weighted_vote(array([False, True, True]), array([3.0, 2.0, 2.0])) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_in_a_tie():
    assert weighted_vote(array([False, True]), array([0.5, 0.5])) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_in_a_tie_of_three():
    assert weighted_vote(array([True, False, False]), array([2.0, 1.5, 0.5])) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_with_small_weights():
    votes = array([True, True, False, False])
    z = array([0.125, 0.25, 0.0625, 0.125])
    assert weighted_vote(votes, z) == exactly(True)


@pytest.mark.weighted_vote
def test_weighted_vote_of_five():
    votes = array([False, True, False, True, True])
    z = array([4.0, 5.0, 3.5, 1.0, 0.5])
    assert weighted_vote(votes, z) == exactly(False)


@pytest.mark.weighted_vote
def test_weighted_vote_when_false_just_wins():
    assert weighted_vote(array([True, False]), array([1.0, 1.0005])) == exactly(False)


@pytest.mark.weighted_vote
def test_weighted_vote_when_the_last_vote_decides():
    votes = array([True, False, True, False, False])
    z = array([2.0, 1.0, 2.0, 1.0, 3.0])
    assert weighted_vote(votes, z) == exactly(False)
