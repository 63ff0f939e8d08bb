"""The public tests of pac.py. Their inputs and answers are in examples.py."""

import pytest


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size(try_examples):
    try_examples("hypothesis_space_size")


@pytest.mark.epsilon
def test_epsilon(try_examples):
    try_examples("epsilon")


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses(try_examples):
    try_examples("consistent_hypotheses")


@pytest.mark.approximately_correct
def test_approximately_correct(try_examples):
    try_examples("approximately_correct")


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct(try_examples):
    try_examples("probability_approximately_correct")
