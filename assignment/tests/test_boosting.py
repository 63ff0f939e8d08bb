"""The public tests of boosting.py. Their inputs and answers are in examples.py."""

import pytest


@pytest.mark.weighted_error
def test_weighted_error(try_examples):
    try_examples("weighted_error")


@pytest.mark.hypothesis_weight
def test_hypothesis_weight(try_examples):
    try_examples("hypothesis_weight")


@pytest.mark.reweight
def test_reweight(try_examples):
    try_examples("reweight")


@pytest.mark.weighted_vote
def test_weighted_vote(try_examples):
    try_examples("weighted_vote")
