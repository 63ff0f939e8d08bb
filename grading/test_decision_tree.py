from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pytest

from autograder.testing import checks, close, plain, reference_module
from course_data import load_lunch
from inputs import (
    SLIDES,
    SOLUTIONS,
    as_printed,
    booleans,
    floats,
    fractions,
    number,
    shares,
    such_that,
    totals,
)

LUNCH, RESULTS = load_lunch()
RUSH_AS_ON_THE_SLIDE = np.where(np.arange(12) == 10, "Relax", LUNCH["Rush?"])


def distribution(outcomes, parts=256):
    """The probabilities are not all the same."""
    return such_that(lambda rng: (shares(rng, outcomes, parts),), lambda p: len(set(p)) > 1)


def laid_out(pattern, parts=100):
    """A 0 for each 0 of the pattern, and a probability for each p."""

    def draw(rng):
        drawn = iter(shares(rng, pattern.count("p"), parts))
        return (floats(*(next(drawn) if letter == "p" else 0 for letter in pattern)),)

    return draw


def nearly_certain(rng):
    rare = rng.randint(10, 99)
    return (floats(100_000 - rare, rare) / 100_000,)


def with_a_repeat(rng):
    repeated = rng.randint(2, 32)
    return (floats(repeated, 100 - 2 * repeated, repeated) / 100,)


def equally_likely(low, high):
    return lambda rng: (np.full(count := rng.randint(low, high), 1 / count),)


# As with ten tenths, adding these up in floating point does not give exactly 1.
inexact_sum = such_that(lambda rng: (fractions(rng, 4, 100),), lambda p: 1 not in totals(p))


@pytest.mark.entropy
@pytest.mark.pure
def test_the_entropy_on_the_slides(student):
    assert close(student.entropy(floats(0.5, 0.5)), 1)
    entropy = student.entropy(floats(5 / 12, 7 / 12))
    assert as_printed(entropy, "entropy")
    # The one way in which the slide's gain for Food Type is true.
    assert as_printed(entropy - SLIDES["remainder_food_type"]["printed"], "gain_food_type")


@pytest.mark.entropy
@pytest.mark.pure
@checks(
    {
        "two outcomes": [distribution(2, 100), nearly_certain, distribution(2, 1000)],
        "many outcomes": [with_a_repeat, distribution(3, 100), distribution(7), distribution(30)],
        "equally likely outcomes, and sums with a rounding error": [
            equally_likely(3, 9),
            (floats(1),),
            equally_likely(10, 40),
            inexact_sum,
        ],
        "a zero probability": [
            laid_out("0pp"),
            laid_out("p0p"),
            lambda rng: (floats(*[0] * rng.randint(1, 4), 1, *[0] * rng.randint(0, 3)),),
            laid_out("ppp0", 256),
            laid_out("p00pp0p", 256),
        ],
    }
)
def test_entropy(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.entropy, course.seed):
        assert close(student.entropy(*arguments), expected)


@pytest.mark.boolean_entropy
@pytest.mark.pure
def test_the_boolean_entropy_on_the_slides(student):
    assert close(student.boolean_entropy(0.5), 1)
    assert as_printed(student.boolean_entropy(5 / 12), "entropy")


@pytest.mark.boolean_entropy
@pytest.mark.pure
@checks(
    {
        "q below one half": [number(0.05, 0.45, 2), number(0.05, 0.49, 4)],
        "q above one half": [number(0.55, 0.95, 2), number(0.51, 0.95, 4)],
        "q at or near 0": [(0.0,), number(0.002, 0.009, 4), number(0.0001, 0.0009, 6)],
        "q at or near 1": [(1.0,), number(0.991, 0.998, 4), number(0.9991, 0.9999, 6)],
    }
)
def test_boolean_entropy(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.boolean_entropy, course.seed):
        assert close(student.boolean_entropy(*arguments), expected)


def renamed(rng, values, names=ascii_lowercase):
    """The values under other names, which sort in the same order."""
    old = sorted(set(values))
    new = dict(zip(old, sorted(rng.sample(names, len(old))), strict=True))
    return [new[value] for value in values]


def examples(rng, labels, weights):
    """The labels, and any weights in the given proportions, on a scale that changes."""
    scale = rng.randint(2, 9)
    return booleans(labels), *([(floats(*weights) * scale).round(9)] if weights else [])


def split(values, labels, *weights, names=ascii_lowercase):
    """An attribute's values, the labels and any weights: split("aab", "TFT", 1, 1, 2)."""
    return lambda rng: (np.array(renamed(rng, values, names)), *examples(rng, labels, weights))


def mixed_split(values, rows, weigh=None, extra=()):
    """Random examples, with both labels in the branch of each of these values."""

    def draw(rng):
        table = [(value, label) for value in values for label in (True, False)]
        table += extra
        while len(table) < rows:
            table.append((rng.choice(values), rng.random() < 0.7))
        rng.shuffle(table)
        columns = [np.array(column) for column in zip(*table, strict=True)]
        return *columns, *([weigh(rng, rows)] if weigh else [])

    return draw


def uneven(rng, count):
    return floats(*(rng.randint(1, 90) / 10 for _ in range(count)))


SPLITS = {
    "two branches of unequal size": [
        split("aabbb", "TFTFF"),
        split("babbab", "TTTFFT"),
        split("aabbbb", "TFTFTF"),
        mixed_split(["yes", "no"], 15),
    ],
    "many values, as strings or integers": [
        split("abcabcc", "TTTFFFT"),
        split("cbcababb", "TTFTFFFF", names=range(-9, 10)),
        mixed_split(["red", "rose", "ruby", "rust", "Red"], 15),
        mixed_split(range(0, 120, 10), 40),
    ],
    "branches that are all positive or all negative": [
        split("a", "T"),
        split("abb", "TFF"),
        split("aab", "FFF"),
        split("abb", "TTF"),
        mixed_split("bd", 14, extra=[("a", True), ("c", False), ("c", False)]),
    ],
    "weighted examples": [
        lambda rng: (*split("aab", "TFT")(rng), shares(rng, 3, 20)),
        split("abab", "TTFF", 1, 3, 1, 1),
        split("aaa", "TFF", 6, 1, 1),
        split("abba", "FTFF", 0.001, 0.003, 0.001, 0.005),
        mixed_split("ab", 7, shares),
        mixed_split([1, 2, 3], 10, uneven),
    ],
}


def check_the_lunch_table(function, quantity):
    """The printed figures where they are true, and the exact ones where the slide is wrong."""

    def of(values):
        return function(values.copy(), RESULTS.copy())

    assert close(of(LUNCH["Food Type"]), SLIDES[f"{quantity}_food_type"]["exact"])
    assert as_printed(of(LUNCH["Price"]), f"{quantity}_price")
    assert close(of(LUNCH["Rush?"]), SLIDES[f"{quantity}_rush"]["exact"])
    assert as_printed(of(RUSH_AS_ON_THE_SLIDE), f"{quantity}_rush")


@pytest.mark.remainder
@pytest.mark.pure
@checks(SPLITS)
def test_remainder(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.remainder, course.seed):
        assert close(student.remainder(*arguments), expected)


@pytest.mark.remainder
@pytest.mark.pure
def test_the_remainders_of_the_lunch_table(student):
    check_the_lunch_table(student.remainder, "remainder")


@pytest.mark.information_gain
@pytest.mark.pure
@checks(SPLITS)
def test_information_gain(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.information_gain, course.seed):
        assert close(student.information_gain(*arguments), expected)


@pytest.mark.information_gain
@pytest.mark.pure
def test_the_gains_of_the_lunch_table(student):
    check_the_lunch_table(student.information_gain, "gain")


def table(labels, *weights, **columns):
    """Columns under other names, with the gains, the order and the alphabetical order of these."""

    def draw(rng):
        names = renamed(rng, columns, ascii_uppercase)
        values = [np.array(renamed(rng, column)) for column in columns.values()]
        return dict(zip(names, values, strict=True)), *examples(rng, labels, weights)

    return draw


def gains(columns, *labelled):
    gain = reference_module(SOLUTIONS, "decision_tree").information_gain
    return {name: gain(values, *labelled) for name, values in columns.items()}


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
            rest = (labels, uneven(rng, rows)) if weighted else (labels,)
            if apart(gains(columns, labels)) and (not weighted or apart(gains(columns, *rest))):
                return columns, *rest

    return draw


def apart(by_name):
    gaps = [high - low for low, high in pairwise(sorted(by_name.values()))]
    return min(gaps[0], gaps[-1]) > 0.001


@pytest.mark.best_attribute
@pytest.mark.pure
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
        name = plain(student.best_attribute(*arguments))
        if len(best) == 1:
            assert name == best[0]
        else:
            shown = repr(name[:40]) if isinstance(name, str) else "something that is not a name"
            assert name in best, f"returned {shown}, expected {' or '.join(map(repr, best))}"
