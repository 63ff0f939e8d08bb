import math

import pytest

from autograder.testing import checks, close, exactly, relatively_close
from inputs import SLIDES, as_printed

LUNCH = [3, 4, 2]


def sizes(rng):
    """Between 75 and 900 inputs: the counts pass 64 bits."""
    return [rng.randint(3, 9), rng.randint(5, 10), rng.randint(5, 10)]


def seen(rng):
    return sizes(rng), rng.randint(1, 10)


def wrong_inputs(rng):
    domain_sizes = sizes(rng)
    return rng.randint(1, math.prod(domain_sizes) - 1), domain_sizes


def unseen(low, high, fewest_wrong, most_wrong):
    return lambda rng: (rng.randint(low, high), rng.randint(fewest_wrong, most_wrong))


@pytest.mark.hypothesis_space_size
@checks(
    {
        "one attribute": [([3],), ([5],), ([1],)],
        "several attributes": [([2, 3],), ([3, 3],), ([2, 2, 2],)],
        "an attribute with a single value": [([1, 3],), ([2, 1, 5],), ([1, 1, 1, 2],)],
        "the hypotheses on the slides": [(LUNCH,)],
        "very large counts": [([8, 8],), ([7, 9],), ([4] * 5,), lambda rng: (sizes(rng),)],
    }
)
def test_hypothesis_space_size(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.hypothesis_space_size, course.seed):
        assert exactly(student.hypothesis_space_size(*arguments), expected)


@pytest.mark.epsilon
@checks(
    {
        "one attribute": [(1, [5]), (3, [4]), (2, [7])],
        "several attributes": [(3, [2, 5]), (1, [3, 3]), (5, [2, 1, 3, 2])],
        "from no input wrong to all of them": [(0, [2, 3]), (6, [2, 3]), (5, [2, 3]), (1, [1])],
        "many inputs": [(7, [10, 10]), (1, [9, 10, 11]), wrong_inputs],
    }
)
def test_epsilon(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.epsilon, course.seed):
        assert close(student.epsilon(*arguments), expected)


@pytest.mark.epsilon
def test_the_epsilon_on_the_slides(student):
    assert as_printed(student.epsilon(3, LUNCH), "epsilon")


@pytest.mark.consistent_hypotheses
@checks(
    {
        "one attribute": [([4], 1), ([7], 2), ([3], 2)],
        "several attributes": [([2, 3], 1), ([3, 3], 2), ([2, 1, 2, 3], 9)],
        "from no input seen to all of them": [([3], 0), ([2, 3], 6), ([2, 5], 0), ([3, 3], 8)],
        "the consistent hypotheses on the slides": [(LUNCH, SLIDES["examples_seen"]["exact"])],
        "very large counts": [([10, 7], 6), ([10, 10], 97), ([8, 8], 1), ([10, 10, 11], 4), seen],
    }
)
def test_consistent_hypotheses(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.consistent_hypotheses, course.seed):
        assert exactly(student.consistent_hypotheses(*arguments), expected)


SMALL_COUNTS = {
    "a few inputs wrong": [(4, 2), (5, 3), (7, 2), unseen(8, 11, 3, 6)],
    "at most one input wrong": [(3, 0), (4, 1), (6, 1), (0, 0)],
    "nearly all inputs wrong": [(3, 3), (3, 2), (6, 5), (5, 5)],
}


@pytest.mark.approximately_correct
@checks(
    {
        **SMALL_COUNTS,
        "the counts on the slides": [(12, 2), (12, 3)],
        "too many hypotheses to list": [(100, 2), (64, 64), (70, 35), unseen(150, 300, 20, 40)],
    }
)
def test_approximately_correct(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.approximately_correct, course.seed):
        assert exactly(student.approximately_correct(*arguments), expected)


@pytest.mark.probability_approximately_correct
@checks(
    {
        **SMALL_COUNTS,
        "the probability on the slides": [(12, 2)],
        "tiny probabilities": [(30, 0), (64, 1), (100, 50), unseen(150, 300, 2, 20)],
    }
)
def test_probability_approximately_correct(student, reference, course, cases):
    right = reference.probability_approximately_correct
    for arguments, expected in cases.answered_by(right, course.seed):
        assert relatively_close(student.probability_approximately_correct(*arguments), expected)
