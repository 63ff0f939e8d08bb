"""The public tests of pac.py. The hidden tests use other inputs."""

import tracemalloc

import pytest

from comparing import close
from pac import (
    approximately_correct,
    consistent_hypotheses,
    epsilon,
    hypothesis_space_size,
    probability_approximately_correct,
)


def must_not_list(function, *arguments):
    """Fail code that lists the hypotheses on a small input, before a large one fills the memory."""
    function(*arguments)  # so that importing a library is not measured
    tracemalloc.start()
    try:
        function(*arguments)
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    if megabytes > 1:
        pytest.fail(f"{megabytes:.0f} MB used on a small input. Can you do without a huge list?")


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_of_one_attribute():
    assert hypothesis_space_size([3]) == 8


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_of_two_attributes():
    assert hypothesis_space_size([2, 3]) == 64


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_with_a_single_value():
    assert hypothesis_space_size([1, 4]) == 16


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_of_18_inputs():
    assert hypothesis_space_size([3, 6]) == 262144


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_docstring():
    must_not_list(hypothesis_space_size, [4, 4])
    assert hypothesis_space_size([3, 4, 2]) == 16777216


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_beyond_64_bits():
    must_not_list(hypothesis_space_size, [4, 4])
    assert hypothesis_space_size([7, 10]) == 2**70


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_too_large_for_a_float():
    must_not_list(hypothesis_space_size, [4, 4])
    assert hypothesis_space_size([5, 5, 6, 7]) == 2**1050


@pytest.mark.hypothesis_space_size
def test_hypothesis_space_size_of_5000_inputs():
    must_not_list(hypothesis_space_size, [4, 4])
    assert hypothesis_space_size([50, 100]) == 2**5000


@pytest.mark.epsilon
def test_epsilon_of_one_wrong_input():
    assert epsilon(1, [2, 5]) == close(0.1)


@pytest.mark.epsilon
def test_epsilon_of_no_wrong_input():
    assert epsilon(0, [3]) == close(0.0)


@pytest.mark.epsilon
def test_epsilon_when_all_are_wrong():
    assert epsilon(4, [1, 4]) == close(1.0)


@pytest.mark.epsilon
def test_epsilon_docstring():
    assert epsilon(3, [3, 4, 2]) == close(0.125)


@pytest.mark.epsilon
def test_epsilon_of_many_inputs():
    assert epsilon(7, [50, 40]) == close(0.0035)


@pytest.mark.epsilon
def test_epsilon_without_rounding():
    assert epsilon(2, [3, 3]) == close(0.222222222)


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_after_one_example():
    assert consistent_hypotheses([2, 3], 1) == 32


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_after_no_example():
    assert consistent_hypotheses([2, 3], 0) == 64


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_after_every_input():
    assert consistent_hypotheses([2, 3], 6) == 1


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_of_18_inputs():
    assert consistent_hypotheses([3, 6], 1) == 131072


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_docstring():
    must_not_list(consistent_hypotheses, [4, 4], 1)
    assert consistent_hypotheses([3, 4, 2], 12) == 4096


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_beyond_64_bits():
    must_not_list(consistent_hypotheses, [4, 4], 1)
    assert consistent_hypotheses([7, 10], 3) == 2**67


@pytest.mark.consistent_hypotheses
def test_consistent_hypotheses_too_large_for_a_float():
    must_not_list(consistent_hypotheses, [4, 4], 1)
    assert consistent_hypotheses([5, 5, 6, 7], 10) == 2**1040


@pytest.mark.approximately_correct
def test_approximately_correct_with_one_wrong():
    assert approximately_correct(3, 1) == 4


@pytest.mark.approximately_correct
def test_approximately_correct_with_none_wrong():
    assert approximately_correct(3, 0) == 1


@pytest.mark.approximately_correct
def test_approximately_correct_with_any_number_wrong():
    assert approximately_correct(4, 4) == 16


@pytest.mark.approximately_correct
def test_approximately_correct_with_nothing_unseen():
    assert approximately_correct(0, 0) == 1


@pytest.mark.approximately_correct
def test_approximately_correct_docstring():
    assert approximately_correct(12, 2) == 79


@pytest.mark.approximately_correct
def test_approximately_correct_with_three_wrong():
    assert approximately_correct(12, 3) == 299


@pytest.mark.approximately_correct
def test_approximately_correct_with_half_wrong():
    must_not_list(approximately_correct, 16, 8)
    assert approximately_correct(20, 10) == 616666


@pytest.mark.approximately_correct
def test_approximately_correct_beyond_64_bits():
    must_not_list(approximately_correct, 16, 8)
    assert approximately_correct(70, 69) == 2**70 - 1


@pytest.mark.approximately_correct
def test_approximately_correct_of_300_unseen():
    must_not_list(approximately_correct, 16, 8)
    assert approximately_correct(300, 2) == 45151


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_one_wrong():
    assert probability_approximately_correct(3, 1) == close(0.5, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_none_wrong():
    assert probability_approximately_correct(3, 0) == close(0.125, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_any_number_wrong():
    assert probability_approximately_correct(4, 4) == close(1.0, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_nothing_unseen():
    assert probability_approximately_correct(0, 0) == close(1.0, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_docstring():
    assert probability_approximately_correct(12, 2) == close(0.019287109375, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_three_wrong():
    assert probability_approximately_correct(12, 3) == close(0.072998046875, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_with_half_wrong():
    must_not_list(probability_approximately_correct, 16, 8)
    assert probability_approximately_correct(20, 10) == close(0.588098526, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_when_tiny():
    must_not_list(probability_approximately_correct, 16, 8)
    assert probability_approximately_correct(70, 1) == close(71 / 2**70, absolute=0)


@pytest.mark.probability_approximately_correct
def test_probability_approximately_correct_of_300_unseen():
    must_not_list(probability_approximately_correct, 16, 8)
    assert probability_approximately_correct(300, 2) == close(45151 / 2**300, absolute=0)
