import math

import pytest

from autograder.testing import checks, close, exactly, relatively_close
from inputs import SLIDES, as_printed

LUNCH = [3, 4, 2]


def sizes(attributes, fewest, most, single=0):
    """Domain sizes that give this many inputs, and `single` more attributes with one value."""
    largest = most // 2 ** (attributes - 1)

    def draw(rng):
        while True:
            drawn = [rng.randint(2, min(largest, 62)) for _ in range(attributes)]
            if fewest <= math.prod(drawn) <= most:
                return (rng.sample(drawn + [1] * single, attributes + single),)

    return draw


def seen(draw, count=lambda rng, inputs: rng.randint(1, min(inputs - 1, 9))):
    """The domain sizes, and how many of their inputs have been seen."""

    def with_count(rng):
        (domain_sizes,) = draw(rng)
        return domain_sizes, count(rng, math.prod(domain_sizes))

    return with_count


def wrong(*arguments):
    """As `seen`, in the order of epsilon's arguments."""
    return lambda rng: seen(*arguments)(rng)[::-1]


def none(rng, inputs):
    return 0


def every(rng, inputs):
    return inputs


def all_but_a_few(rng, inputs):
    return inputs - rng.randint(1, 3)


def unseen(low, high, fewest_wrong, most_wrong):
    return lambda rng: (rng.randint(low, high), rng.randint(fewest_wrong, most_wrong))


def mostly_wrong(low, high, spared):
    return lambda rng: (count := rng.randint(low, high), count - spared)


@pytest.mark.hypothesis_space_size
@pytest.mark.pure
@checks(
    {
        "one attribute": [sizes(1, 3, 11), sizes(1, 12, 36), sizes(1, 37, 62), ([1],)],
        "several attributes": [sizes(2, 6, 15), sizes(2, 16, 60), sizes(3, 18, 60)],
        "an attribute with a single value": [
            sizes(1, 3, 11, single=1),
            sizes(2, 12, 60, single=2),
            sizes(3, 12, 60, single=1),
        ],
        "the hypotheses on the slides": [(LUNCH,)],
        "very large counts": [sizes(2, 63, 99), sizes(3, 100, 900), sizes(3, 1024, 2000)],
    }
)
def test_hypothesis_space_size(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.hypothesis_space_size, course.seed):
        assert exactly(student.hypothesis_space_size(*arguments), expected)


@pytest.mark.epsilon
@pytest.mark.pure
@checks(
    {
        "one attribute": [wrong(sizes(1, 5, 11)), wrong(sizes(1, 25, 99))],
        "several attributes": [wrong(sizes(2, 6, 21)), wrong(sizes(3, 25, 60, single=1))],
        "from no input wrong to all of them": [
            wrong(sizes(2, 6, 60), none),
            wrong(sizes(2, 6, 60), every),
            wrong(sizes(3, 12, 60), all_but_a_few),
            (1, [1]),
        ],
        "many inputs": [wrong(sizes(2, 100, 400)), wrong(sizes(3, 900, 5000))],
    }
)
def test_epsilon(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.epsilon, course.seed):
        assert close(student.epsilon(*arguments), expected)


@pytest.mark.epsilon
@pytest.mark.pure
def test_the_epsilon_on_the_slides(student):
    assert as_printed(student.epsilon(3, LUNCH.copy()), "epsilon")


@pytest.mark.consistent_hypotheses
@pytest.mark.pure
@checks(
    {
        "one attribute": [seen(sizes(1, 5, 11)), seen(sizes(1, 25, 62))],
        "several attributes": [seen(sizes(2, 6, 15)), seen(sizes(3, 25, 60, single=1))],
        "from no input seen to all of them": [
            seen(sizes(2, 6, 15, single=1), none),
            seen(sizes(2, 6, 60), every),
            seen(sizes(3, 12, 60), all_but_a_few),
        ],
        "the consistent hypotheses on the slides": [(LUNCH, SLIDES["examples_seen"]["exact"])],
        "very large counts": [
            seen(sizes(2, 73, 99)),
            seen(sizes(2, 100, 400), all_but_a_few),
            seen(sizes(3, 1040, 2000)),
        ],
    }
)
def test_consistent_hypotheses(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.consistent_hypotheses, course.seed):
        assert exactly(student.consistent_hypotheses(*arguments), expected)


SMALL_COUNTS = {
    "a few inputs wrong": [unseen(5, 9, 2, 3), unseen(13, 17, 3, 9)],
    "at most one input wrong": [
        unseen(3, 11, 1, 1),
        unseen(3, 17, 0, 0),
        unseen(13, 17, 1, 1),
        (0, 0),
    ],
    "nearly all inputs wrong": [
        mostly_wrong(3, 11, 0),
        mostly_wrong(3, 11, 1),
        mostly_wrong(13, 17, 2),
    ],
}


@pytest.mark.approximately_correct
@pytest.mark.pure
@checks(
    {
        **SMALL_COUNTS,
        "the counts on the slides": [(12, 2), (12, 3)],
        "too many hypotheses to list": [
            unseen(80, 140, 2, 3),
            mostly_wrong(64, 90, 0),
            unseen(66, 80, 30, 40),
            unseen(150, 300, 20, 40),
        ],
    }
)
def test_approximately_correct(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.approximately_correct, course.seed):
        assert exactly(student.approximately_correct(*arguments), expected)


@pytest.mark.probability_approximately_correct
@pytest.mark.pure
@checks(
    {
        **SMALL_COUNTS,
        "the probability on the slides": [(12, 2)],
        "tiny probabilities": [
            unseen(28, 40, 0, 0),
            unseen(64, 90, 1, 2),
            unseen(95, 105, 45, 55),
            unseen(150, 300, 2, 20),
        ],
    }
)
def test_probability_approximately_correct(student, reference, course, cases):
    right = reference.probability_approximately_correct
    for arguments, expected in cases.answered_by(right, course.seed):
        assert relatively_close(student.probability_approximately_correct(*arguments), expected)
