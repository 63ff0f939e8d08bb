"""The public tests of perceptron.py. The hidden tests use other inputs."""

import numpy as np
import pytest
from numpy import array

from comparing import close
from course_data import load_breast_cancer
from perceptron import Perceptron, mistake_bound


def after_update(w, x, y):
    """Start from the weights w, call update(x, y), and return its result and the new weights."""
    model = Perceptron(epochs=0).fit(np.zeros((1, len(w) - 1)), [1])  # sets all that `fit` sets
    model.w = array(w, dtype=float)
    mistake = model.update(array(x, dtype=float), y)
    return mistake, model.w


@pytest.mark.update
def test_update_negative_example_on_its_own_side():
    assert after_update(w=[1, -2, 0], x=[2, 3, 1], y=-1) == close((False, [1, -2, 0]))


@pytest.mark.update
def test_update_positive_example_on_its_own_side():
    assert after_update(w=[1, 0, 0], x=[2, 3, 1], y=+1) == close((False, [1, 0, 0]))


@pytest.mark.update
def test_perceptron_update_docstring():
    assert after_update(w=[1, 0, 0], x=[2, 3, 1], y=-1) == close((True, [-1, -3, -1]))


@pytest.mark.update
def test_update_positive_example_on_the_wrong_side():
    assert after_update(w=[1, -2, 0], x=[2, 3, 1], y=+1) == close((True, [3, 1, 1]))


@pytest.mark.update
def test_update_from_zero_weights_with_a_positive_example():
    assert after_update(w=[0, 0, 0], x=[2, 3, 1], y=+1) == close((True, [2, 3, 1]))


@pytest.mark.update
def test_update_from_zero_weights_with_a_negative_example():
    assert after_update(w=[0, 0, 0], x=[2, 3, 1], y=-1) == close((True, [-2, -3, -1]))


@pytest.mark.update
def test_update_on_the_boundary():
    assert after_update(w=[1, -2], x=[2, 1], y=+1) == close((True, [3, -1]))


@pytest.mark.update
def test_update_just_on_the_positive_side():
    assert after_update(w=[1, -2], x=[2.25, 1], y=+1) == close((False, [1, -2]))


@pytest.mark.update
def test_update_just_on_the_wrong_side():
    assert after_update(w=[1, -2], x=[1.5, 1], y=+1) == close((True, [2.5, -1]))


@pytest.mark.update
def test_update_just_on_the_negative_side():
    assert after_update(w=[-1, 2], x=[2.25, 1], y=-1) == close((False, [-1, 2]))


@pytest.mark.update
def test_update_with_a_small_activation():
    assert after_update(w=[0.5, 0], x=[0.5, 1], y=+1) == close((False, [0.5, 0]))


@pytest.mark.update
def test_update_when_one_step_is_not_enough():
    assert after_update(w=[4, 0], x=[2, 1], y=-1) == close((True, [2, -1]))


@pytest.mark.update
def test_update_with_tiny_weights():
    assert after_update(w=[0.0005, 0], x=[1, 1], y=+1) == close((False, [0.0005, 0]))


@pytest.mark.update
def test_update_when_the_bias_puts_a_negative_example_right():
    assert after_update(w=[1, -3], x=[2, 1], y=-1) == close((False, [1, -3]))


@pytest.mark.update
def test_update_when_the_bias_puts_a_negative_example_wrong():
    assert after_update(w=[-1, 3], x=[2, 1], y=-1) == close((True, [-3, 2]))


@pytest.mark.update
def test_update_of_a_positive_example_with_a_negative_feature():
    assert after_update(w=[2, 1], x=[-3, 1], y=+1) == close((True, [-1, 2]))


@pytest.mark.update
def test_update_of_a_negative_example_with_a_negative_feature():
    assert after_update(w=[-2, 1], x=[-3, 1], y=-1) == close((True, [1, 0]))


@pytest.mark.update
def test_update_of_a_positive_example_with_five_features():
    w, x = [1, 0, 2, 0, -3, 1], [1, -2, 0, 4, 2, 1]
    assert after_update(w, x, y=+1) == close((True, [2, -2, 2, 4, -1, 2]))


@pytest.mark.update
def test_update_of_a_negative_example_with_five_features():
    w, x = [-1, 0, 2, 0, 3, 1], [1, -2, 0, 4, 2, 1]
    assert after_update(w, x, y=-1) == close((True, [-2, 2, 2, -4, 1, 0]))


@pytest.mark.accuracy
def test_accuracy_on_the_breast_cancer_data():
    X_train, X_test, y_train, y_test = load_breast_cancer()
    model = Perceptron(epochs=10).fit(X_train, y_train)
    assert model.score(X_test, y_test) > 0.93


@pytest.mark.mistake_bound
def test_mistake_bound_docstring():
    X = array([[2.0, 2.0, 1.0], [0.0, -1.0, 1.0]])
    w_star = array([0.0, 2.0, 0.0])
    assert mistake_bound(X, w_star) == close(36.0)


@pytest.mark.mistake_bound
def test_mistake_bound_with_a_negative_coordinate():
    X = array([[1.0, 1.0], [-3.0, 1.0], [2.0, 1.0]])
    w_star = array([2.25, -1.0])
    assert mistake_bound(X, w_star) == close(60.625)


@pytest.mark.mistake_bound
def test_mistake_bound_of_one_example():
    assert mistake_bound(array([[3.0, 1.0]]), array([0.5, 0.0])) == close(2.5)


@pytest.mark.mistake_bound
def test_mistake_bound_with_a_bias_weight():
    X = array([[0.5, 0.0, 1.0], [-1.0, 2.5, 1.0]])
    w_star = array([3.0, -1.0, 0.5])
    assert mistake_bound(X, w_star) == close(84.5625)


@pytest.mark.mistake_bound
def test_mistake_bound_of_many_examples_and_features():
    X = np.ones((6, 5))
    X[5] = [2.0, -1.0, 0.5, 3.0, 1.0]
    w_star = array([2.0, 2.0, -1.0, 1.0, 3.0])
    assert mistake_bound(X, w_star) == close(289.75)


@pytest.mark.mistake_bound
def test_mistake_bound_without_rounding():
    assert mistake_bound(array([[1 / 3, 1.0]]), array([4.0, 0.0])) == close(17.777777778)
