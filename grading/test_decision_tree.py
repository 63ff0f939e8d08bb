from itertools import pairwise

import numpy as np
import pytest

import decision_tree
from autograder.testing import between, checks, close
from course_data import load_lunch
from inputs import SLIDES, as_printed, booleans, floats, shares

LUNCH, RESULTS = load_lunch()
RUSH_AS_ON_THE_SLIDE = np.where(np.arange(12) == 10, "Relax", LUNCH["Rush?"])


def distribution(outcomes, zeros=0):
    def draw(rng):
        probabilities = [*shares(rng, outcomes), *[0] * zeros]
        rng.shuffle(probabilities)
        return (floats(*probabilities),)

    return draw


@pytest.mark.entropy
def test_the_entropy_on_the_slides(student):
    assert close(student.entropy(floats(0.5, 0.5)), 1)
    entropy = student.entropy(floats(5 / 12, 7 / 12))
    assert as_printed(entropy, "entropy")
    # The one way in which the slide's gain for Food Type is true.
    assert as_printed(entropy - SLIDES["remainder_food_type"]["printed"], "gain_food_type")


@pytest.mark.entropy
@checks(
    {
        "two outcomes": [
            (floats(0.125, 0.875),),
            (floats(0.6, 0.4),),
            (floats(0.9999, 0.0001),),
            distribution(2),
        ],
        "many outcomes": [
            (floats(0.125, 0.5, 0.125, 0.25),),
            distribution(3),
            distribution(7),
            distribution(30),
        ],
        "equally likely outcomes": [
            (floats(1),),
            (np.full(8, 0.125),),
            (np.full(3, 1 / 3),),
            (np.full(16, 0.0625),),
        ],
        "a zero probability": [
            (floats(0, 1),),
            (floats(0, 0.5, 0.5),),
            (floats(0.75, 0, 0.25),),
            (floats(0.25, 0.25, 0.5, 0),),
            distribution(4, zeros=3),
        ],
    }
)
def test_entropy(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.entropy, course.seed):
        assert close(student.entropy(*arguments), expected)


@pytest.mark.boolean_entropy
def test_the_boolean_entropy_on_the_slides(student):
    assert close(student.boolean_entropy(0.5), 1)
    assert as_printed(student.boolean_entropy(5 / 12), "entropy")


@pytest.mark.boolean_entropy
@checks(
    {
        "q below one half": [(0.125,), (0.4,), between(0.01, 0.49)],
        "q above one half": [(0.875,), (0.7,), between(0.51, 0.99)],
        "q at or near 0": [(0.0,), (0.01,), (0.0001,)],
        "q at or near 1": [(1.0,), (0.98,), (0.9999,)],
    }
)
def test_boolean_entropy(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.boolean_entropy, course.seed):
        assert close(student.boolean_entropy(*arguments), expected)


def split(values, labels, *weights):
    """An attribute's values, the labels and any weights: split("aab", "TFT", 1, 1, 2)."""
    return np.array(list(values)), booleans(labels), *([floats(*weights)] if weights else [])


def mixed_split(values, rows, weigh=None):
    """Random examples, with both labels in every branch."""

    def draw(rng):
        examples = [(value, label) for value in values for label in (True, False)]
        while len(examples) < rows:
            examples.append((rng.choice(values), rng.random() < 0.7))
        rng.shuffle(examples)
        columns = [np.array(column) for column in zip(*examples, strict=True)]
        return *columns, *([weigh(rng, rows)] if weigh else [])

    return draw


def uneven(rng, count):
    return floats(*(rng.randint(1, 90) / 10 for _ in range(count)))


SPLITS = {
    "two branches of unequal size": [
        split("aabbb", "TFTFF"),
        split("babbab", "TTTFFT"),
        split("aabbbb", "TFTFTF"),
        mixed_split(["yes", "no"], 11),
    ],
    "many values, as strings or integers": [
        split("abcabcc", "TTTFFFT"),
        split([7, 0, 7, -1, 0, -1, 0, 0], "TTFTFFFF"),
        mixed_split(["red", "rose", "ruby", "rust", "Red"], 15),
        mixed_split(range(0, 120, 10), 40),
    ],
    "branches that are all positive or all negative": [
        split("a", "T"),
        split("abb", "TFF"),
        split("aab", "FFF"),
        split("abb", "TTF"),
        split("cacab", "FTFFT"),
    ],
    "weighted examples": [
        split("aab", "TFT", 0.25, 0.25, 0.5),
        split("abab", "TTFF", 1, 3, 1, 1),
        split("aaa", "TFF", 6, 1, 1),
        split("abba", "FTFF", 0.001, 0.003, 0.001, 0.005),
        mixed_split("ab", 7, shares),
        mixed_split([1, 2, 3], 10, uneven),
    ],
}


def check_the_lunch_table(function, quantity):
    """The printed figures where they are true, and the exact ones where the slide is wrong."""
    assert close(function(LUNCH["Food Type"], RESULTS), SLIDES[f"{quantity}_food_type"]["exact"])
    assert as_printed(function(LUNCH["Price"], RESULTS), f"{quantity}_price")
    assert close(function(LUNCH["Rush?"], RESULTS), SLIDES[f"{quantity}_rush"]["exact"])
    assert as_printed(function(RUSH_AS_ON_THE_SLIDE, RESULTS), f"{quantity}_rush")


@pytest.mark.remainder
@checks(SPLITS)
def test_remainder(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.remainder, course.seed):
        assert close(student.remainder(*arguments), expected)


@pytest.mark.remainder
def test_the_remainders_of_the_lunch_table(student):
    check_the_lunch_table(student.remainder, "remainder")


@pytest.mark.information_gain
@checks(SPLITS)
def test_information_gain(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.information_gain, course.seed):
        assert close(student.information_gain(*arguments), expected)


@pytest.mark.information_gain
def test_the_gains_of_the_lunch_table(student):
    check_the_lunch_table(student.information_gain, "gain")


def table(labels, *weights, **columns):
    named = {name: np.array(list(values)) for name, values in columns.items()}
    return named, *split("", labels, *weights)[1:]


def gains(columns, *examples):
    gain = decision_tree.information_gain
    return {name: gain(values, *examples) for name, values in columns.items()}


def best_names(*arguments):
    by_name = gains(*arguments)
    return [name for name, gain in by_name.items() if gain > max(by_name.values()) - 1e-9]


def random_table(attributes, rows, weighted=False):
    """The best gain is clear of the rest, and so is the worst, with the weights or without."""

    def draw(rng):
        while True:
            names = rng.sample(["Age", "Colour", "Day", "Owner", "Town", "Wind"], attributes)
            columns = {name: np.array(rng.choices("abc", k=rows)) for name in names}
            labels = booleans(rng.choices("TF", k=rows))
            examples = (labels, uneven(rng, rows)) if weighted else (labels,)
            if apart(gains(columns, labels)) and (not weighted or apart(gains(columns, *examples))):
                return columns, *examples

    return draw


def apart(by_name):
    gaps = [high - low for low, high in pairwise(sorted(by_name.values()))]
    return min(gaps[0], gaps[-1]) > 0.001


@pytest.mark.best_attribute
@checks(
    {
        "one attribute that decides the label": [
            table("TF", A="xx", B="xy"),
            table("TTF", P="xxy", Q="xyy"),
            table("TTFF", Z="xyxy", M="xxyy", C="xxxy"),
            table("TF", Only="xy"),
            table("TTF", A="xyy", B="xxx", C="xxx", D="xxy", E="xxx", F="xyy"),
        ],
        "gains that are small or close": [
            table("TTTF", C="xxxx", D="xyyy"),
            table("TTFF", E="xyxz", F="xxxy"),  # the gain ratio would choose F
            table("TTFFFFF", G="xyxxxxy", H="xxxxxxy"),  # the Gini impurity would choose G
            table("TTTFFFF", J="xxxxxxx", K="xxyxxxy"),  # the best gain is only 0.006
            random_table(5, 14),
        ],
        "weighted examples": [
            table("TTF", 1, 4, 1, R="xyy", S="yxy"),
            table("TFFF", 0.125, 0.125, 0.125, 0.625, U="xxxy", V="xyyx"),
            table("TTF", 1, 1.0005, 1, R="xyy", S="yxy"),  # the gains agree to three places
            table("TTF", 1.0005, 1, 1, R="xyy", S="yxy"),
            random_table(3, 9, weighted=True),
        ],
        # Tied columns differ only in their values' names, so even their rounding errors tie.
        "ties, and no gain at all": [
            table("TF", A="xx", B="xy", C="xy", D="xx"),
            table("TF", Left="xx", Right="yy"),
            table("TT", Down="xy", Up="yx"),
        ],
        "the best attribute of the lunch table": [(LUNCH, RESULTS)],
    }
)
def test_best_attribute(student, course, cases):
    for arguments, best in cases.answered_by(best_names, course.seed):
        name = student.best_attribute(*arguments)
        if len(best) == 1:
            assert name == best[0]
        else:
            shown = repr(name[:40]) if isinstance(name, str) else "something that is not a name"
            assert name in best, f"returned {shown}, expected {' or '.join(map(repr, best))}"
