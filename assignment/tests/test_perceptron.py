"""The public tests of perceptron.py. Their inputs and answers are in examples.py."""

import pytest


@pytest.mark.update
def test_update(try_examples):
    try_examples("update")


@pytest.mark.accuracy
def test_accuracy(try_examples):
    try_examples("accuracy")


@pytest.mark.mistake_bound
def test_mistake_bound(try_examples):
    try_examples("mistake_bound")
