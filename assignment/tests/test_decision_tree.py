"""The public tests of decision_tree.py. Their inputs and answers are in examples.py."""

import pytest


@pytest.mark.entropy
def test_entropy(try_examples):
    try_examples("entropy")


@pytest.mark.boolean_entropy
def test_boolean_entropy(try_examples):
    try_examples("boolean_entropy")


@pytest.mark.remainder
def test_remainder(try_examples):
    try_examples("remainder")


@pytest.mark.information_gain
def test_information_gain(try_examples):
    try_examples("information_gain")


@pytest.mark.best_attribute
def test_best_attribute(try_examples):
    try_examples("best_attribute")
