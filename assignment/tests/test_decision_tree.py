"""The public tests of decision_tree.py. The hidden tests use other inputs."""

import numpy as np
import pytest
from numpy import array

from comparing import close
from course_data import load_lunch
from decision_tree import best_attribute, boolean_entropy, entropy, information_gain, remainder


@pytest.mark.entropy
def test_entropy_of_a_fair_coin():
    assert entropy(array([0.5, 0.5])) == close(1.0)


@pytest.mark.entropy
def test_entropy_docstring():
    assert entropy(array([0.5, 0.25, 0.25])) == close(1.5)


@pytest.mark.entropy
def test_entropy_of_a_single_value():
    assert entropy(array([1.0])) == close(0.0)


@pytest.mark.entropy
def test_entropy_of_a_certainty():
    assert entropy(array([0.0, 1.0])) == close(0.0)


@pytest.mark.entropy
def test_entropy_with_a_zero_in_the_middle():
    assert entropy(array([0.5, 0.0, 0.5])) == close(1.0)


@pytest.mark.entropy
def test_entropy_with_a_zero_at_the_end():
    assert entropy(array([0.25, 0.75, 0.0])) == close(0.811278124)


@pytest.mark.entropy
def test_entropy_of_the_lunches():
    assert entropy(array([5 / 12, 7 / 12])) == close(0.979868757)


@pytest.mark.entropy
def test_entropy_when_the_floats_do_not_sum_to_exactly_1():
    assert entropy(array([0.7, 0.2, 0.1])) == close(1.156779649)


@pytest.mark.entropy
def test_entropy_of_ten_tenths():
    assert entropy(np.full(10, 1 / 10)) == close(3.321928095)


@pytest.mark.entropy
def test_entropy_with_a_rare_value():
    assert entropy(array([0.0005, 0.9995])) == close(0.006204059)


@pytest.mark.boolean_entropy
def test_boolean_entropy_of_a_fair_coin():
    assert boolean_entropy(0.5) == close(1.0)


@pytest.mark.boolean_entropy
def test_boolean_entropy_docstring():
    assert boolean_entropy(0.25) == close(0.811278124)


@pytest.mark.boolean_entropy
def test_boolean_entropy_at_0():
    assert boolean_entropy(0.0) == close(0.0)


@pytest.mark.boolean_entropy
def test_boolean_entropy_at_1():
    assert boolean_entropy(1.0) == close(0.0)


@pytest.mark.boolean_entropy
def test_boolean_entropy_above_a_half():
    assert boolean_entropy(0.9) == close(0.468995594)


@pytest.mark.boolean_entropy
def test_boolean_entropy_of_the_lunches():
    assert boolean_entropy(5 / 12) == close(0.979868757)


@pytest.mark.remainder
def test_remainder_docstring():
    assert remainder(array(["S", "S", "L", "L"]), array([True, False, True, True])) == close(0.5)


@pytest.mark.remainder
def test_remainder_with_unequal_branches():
    values = array(["o", "x", "x", "x"])
    labels = array([True, False, True, True])
    assert remainder(values, labels) == close(0.688721876)


@pytest.mark.remainder
def test_remainder_with_weights():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, True, True])
    weights = array([3.0, 3.0, 1.0, 1.0])
    assert remainder(values, labels, weights) == close(0.75)


@pytest.mark.remainder
def test_remainder_with_weights_that_differ_in_a_branch():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, False, False])
    weights = array([1.0, 3.0, 2.0, 2.0])
    assert remainder(values, labels, weights) == close(0.405639062)


@pytest.mark.remainder
def test_remainder_of_three_integer_values():
    assert remainder(array([1, 2, 2, 3, 3]), array([False, True, False, True, False])) == close(0.8)


@pytest.mark.remainder
def test_remainder_of_a_single_value():
    assert remainder(array([7, 7, 7, 7]), array([True, False, True, True])) == close(0.811278124)


@pytest.mark.remainder
def test_remainder_when_all_are_true():
    assert remainder(array(["S", "S", "L", "L"]), array([True, True, True, True])) == close(0.0)


@pytest.mark.remainder
def test_remainder_when_all_are_false():
    assert remainder(array(["S", "S", "L", "L"]), array([False, False, False, False])) == close(0.0)


@pytest.mark.remainder
def test_remainder_of_one_example():
    assert remainder(array(["S"]), array([False])) == close(0.0)


@pytest.mark.remainder
def test_remainder_with_small_weights():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, True, True])
    weights = array([0.03, 0.03, 0.01, 0.01])
    assert remainder(values, labels, weights) == close(0.75)


@pytest.mark.remainder
def test_remainder_of_price():
    columns, labels = load_lunch()
    assert remainder(columns["Price"], labels) == close(0.904563)


@pytest.mark.remainder
def test_remainder_of_food_type():
    columns, labels = load_lunch()
    assert remainder(columns["Food Type"], labels) == close(0.729574)


@pytest.mark.remainder
def test_remainder_of_unsorted_values_with_fractional_weights():
    values = array(["L", "S", "L", "M", "S", "M"])
    labels = array([True, True, False, True, False, True])
    weights = array([1.0, 2.0, 3.0, 4.0, 5.0, 1.0]) / 7
    assert remainder(values, labels, weights) == close(0.58043478)


@pytest.mark.information_gain
def test_information_gain_of_a_perfect_split():
    values = array(["S", "S", "L", "L"])
    labels = array([True, True, False, False])
    assert information_gain(values, labels) == close(1.0)


@pytest.mark.information_gain
def test_information_gain_docstring():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, True, True])
    assert information_gain(values, labels) == close(0.311278124)


@pytest.mark.information_gain
def test_information_gain_with_unequal_branches():
    values = array(["o", "x", "x", "x"])
    labels = array([True, False, True, True])
    assert information_gain(values, labels) == close(0.122556249)


@pytest.mark.information_gain
def test_information_gain_of_a_single_value():
    assert information_gain(array([7, 7, 7, 7]), array([True, False, True, True])) == close(0.0)


@pytest.mark.information_gain
def test_information_gain_with_weights():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, True, True])
    weights = array([3.0, 3.0, 1.0, 1.0])
    assert information_gain(values, labels, weights) == close(0.204434003)


@pytest.mark.information_gain
def test_information_gain_with_weights_that_differ_in_a_branch():
    values = array(["S", "S", "L", "L"])
    labels = array([True, False, False, False])
    weights = array([1.0, 3.0, 2.0, 2.0])
    assert information_gain(values, labels, weights) == close(0.137925381)


@pytest.mark.information_gain
def test_information_gain_when_all_are_true():
    values = array(["S", "S", "L", "L"])
    labels = array([True, True, True, True])
    assert information_gain(values, labels) == close(0.0)


@pytest.mark.information_gain
def test_information_gain_when_all_are_false():
    values = array(["S", "S", "L", "L"])
    labels = array([False, False, False, False])
    assert information_gain(values, labels) == close(0.0)


@pytest.mark.information_gain
def test_information_gain_of_three_integer_values():
    values = array([1, 2, 2, 3, 3])
    labels = array([False, True, False, True, False])
    assert information_gain(values, labels) == close(0.170950594)


@pytest.mark.information_gain
def test_information_gain_of_price():
    columns, labels = load_lunch()
    assert information_gain(columns["Price"], labels) == close(0.075306)


@pytest.mark.information_gain
def test_information_gain_of_rush():
    columns, labels = load_lunch()
    assert information_gain(columns["Rush?"], labels) == close(0.00059)


@pytest.mark.information_gain
def test_information_gain_of_food_type():
    columns, labels = load_lunch()
    assert information_gain(columns["Food Type"], labels) == close(0.250295)


@pytest.mark.information_gain
def test_information_gain_of_unsorted_values_with_fractional_weights():
    values = array(["L", "S", "L", "M", "S", "M"])
    labels = array([True, True, False, True, False, True])
    weights = array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]) / 30
    assert information_gain(values, labels, weights) == close(0.516475860)


@pytest.mark.best_attribute
def test_best_attribute_docstring():
    columns = {"Size": array(["S", "L", "S"]), "Shape": array(["o", "o", "x"])}
    assert best_attribute(columns, array([True, True, False])) == "Shape"


@pytest.mark.best_attribute
def test_best_attribute_is_the_first():
    columns = {"Size": array(["S", "S", "L", "L"]), "Shape": array(["o", "x", "x", "x"])}
    labels = array([True, True, False, False])
    assert best_attribute(columns, labels) == "Size"


@pytest.mark.best_attribute
def test_best_attribute_is_the_last():
    columns = {"Size": array(["S", "S", "L", "L"]), "Shape": array(["o", "x", "x", "x"])}
    labels = array([True, False, False, False])
    assert best_attribute(columns, labels) == "Shape"


@pytest.mark.best_attribute
def test_best_attribute_in_a_tie():
    columns = {"Size": array(["S", "S", "L", "L"]), "Same": array([7, 7, 7, 7])}
    labels = array([True, False, True, False])
    assert best_attribute(columns, labels) in {"Same", "Size"}


@pytest.mark.best_attribute
def test_best_attribute_with_no_perfect_split():
    columns = {"Size": array(["S", "S", "L", "L"]), "Shape": array(["o", "x", "x", "x"])}
    labels = array([True, False, True, True])
    assert best_attribute(columns, labels) == "Size"


@pytest.mark.best_attribute
def test_best_attribute_when_weights_change_it():
    columns = {"Size": array(["S", "S", "L", "L"]), "Shape": array(["o", "x", "x", "x"])}
    labels = array([True, False, True, True])
    weights = array([9.0, 9.0, 1.0, 1.0])
    assert best_attribute(columns, labels, weights) == "Shape"


@pytest.mark.best_attribute
def test_best_attribute_of_three():
    columns = {
        "Size": array(["S", "S", "L", "L"]),
        "Same": array([7, 7, 7, 7]),
        "Shape": array(["o", "x", "x", "x"]),
    }
    labels = array([True, True, False, False])
    assert best_attribute(columns, labels) == "Size"


@pytest.mark.best_attribute
def test_best_attribute_of_one():
    columns = {"Shape": array(["o", "x", "x", "x"])}
    labels = array([True, True, False, False])
    assert best_attribute(columns, labels) == "Shape"


@pytest.mark.best_attribute
def test_best_attribute_when_all_are_false():
    columns = {"Size": array(["S", "S", "L", "L"]), "Shape": array(["o", "x", "x", "x"])}
    labels = array([False, False, False, False])
    assert best_attribute(columns, labels) in {"Shape", "Size"}


@pytest.mark.best_attribute
def test_best_attribute_with_a_value_for_every_example():
    columns = {"Number": array([1, 2, 3, 4, 5, 6]), "Shape": array(["o", "o", "x", "x", "o", "o"])}
    labels = array([True, True, False, False, True, False])
    assert best_attribute(columns, labels) == "Number"


@pytest.mark.best_attribute
def test_best_attribute_when_the_gains_are_near():
    size = array(["L", "L", "M", "M", "S", "S", "S", "S"])
    shape = array(["o", "o", "o", "x", "x", "o", "x", "o"])
    labels = array([True, True, True, False, True, True, False, False])
    assert best_attribute({"Size": size, "Shape": shape}, labels) == "Size"


@pytest.mark.best_attribute
def test_best_attribute_for_lunch():
    columns, labels = load_lunch()
    assert best_attribute(columns, labels) == "Food Type"


@pytest.mark.best_attribute
def test_best_attribute_of_unsorted_values():
    columns = {"Size": array(["L", "L", "S", "L"]), "Shape": array(["o", "x", "o", "x"])}
    assert best_attribute(columns, array([True, False, True, False])) == "Shape"
