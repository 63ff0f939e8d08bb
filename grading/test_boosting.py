import numpy as np
import pytest

from autograder.testing import all_close, checks, close, exactly
from course_data import load_lunch
from inputs import SLIDES, as_printed, booleans, floats, number, shares, such_that

LUNCH, RESULTS = load_lunch()
FIRST_STUMP = LUNCH["Food Type"] != "Gruel"
TWELFTHS = np.full(12, 1 / 12)


def both_kinds(rng, count):
    """Random Booleans, with at least one of each."""
    letters = ["T", "F", *rng.choices("TF", k=count - 2)]
    return booleans(rng.sample(letters, count))


def stump(predictions, labels, weigh=None):
    """With random weights in hundredths, unless `weigh` draws them."""

    def draw(rng):
        weights = weigh(rng) if weigh else shares(rng, len(labels), 100)
        return booleans(predictions), booleans(labels), weights

    return draw


def lopsided(rng):
    """Nearly all of the weight is on the first of two examples."""
    little = rng.randint(11, 99)
    return floats(100_000 - little, little) / 100_000


def equally_weighted(rows, wrong):
    def draw(rng):
        labels = both_kinds(rng, rows)
        missed = booleans(rng.sample("T" * wrong + "F" * (rows - wrong), rows))
        return labels != missed, labels, np.full(rows, 1 / rows)

    return draw


def random_stump(rows):
    return lambda rng: (both_kinds(rng, rows), both_kinds(rng, rows), shares(rng, rows))


@pytest.mark.weighted_error
@pytest.mark.pure
@checks(
    {
        "wrongly true and wrongly false": [
            stump("TT", "TF"),
            stump("FF", "TF"),
            stump("TFT", "FTT"),
        ],
        "equal weights": [equally_weighted(4, 1), equally_weighted(4, 3), equally_weighted(16, 5)],
        "nearly all right, or nearly all wrong": [
            stump("TF", "TF"),
            stump("TF", "FT"),
            stump("TT", "FT", lopsided),
            stump("FF", "FT", lopsided),
        ],
        "many examples with uneven weights": [
            stump("TFTFT", "TTFFT"),
            stump("FFTTF", "TFTTT"),
            random_stump(9),
            random_stump(30),
        ],
    }
)
def test_weighted_error(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.weighted_error, course.seed):
        assert close(student.weighted_error(*arguments), expected)


@pytest.mark.weighted_error
@pytest.mark.pure
def test_the_error_on_the_slides(student):
    error = student.weighted_error(FIRST_STUMP.copy(), RESULTS.copy(), TWELFTHS.copy())
    assert as_printed(error, "first_error")


@pytest.mark.hypothesis_weight
@pytest.mark.pure
@checks(
    {
        "a good stump": [number(0.05, 0.45, 2), number(0.05, 0.45, 4)],
        "a stump about as good as a coin": [
            (0.5,),
            number(0.47, 0.49, 4),
            number(0.498, 0.4995, 6),
        ],
        "a stump that is worse than a coin": [number(0.55, 0.95, 2), number(0.55, 0.95, 4)],
        "an error near 0 or 1": [
            number(0.002, 0.009, 4),
            number(0.0001, 0.0002, 6),
            number(0.9998, 0.9999, 6),
        ],
    }
)
def test_hypothesis_weight(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.hypothesis_weight, course.seed):
        assert close(student.hypothesis_weight(*arguments), expected)


@pytest.mark.hypothesis_weight
@pytest.mark.pure
def test_the_z_on_the_slides(student):
    assert as_printed(student.hypothesis_weight(SLIDES["first_error"]["printed"]), "first_z")


def with_error(weights, correct):
    return weights, correct, float(weights[~correct].sum())


def boosting_round(correct, low, high, parts=100):
    """Uneven weights, with an error in this range that is short enough to type."""
    return such_that(
        lambda rng: with_error(shares(rng, len(correct), parts), booleans(correct)),
        lambda weights, _, error: low <= error == round(error, 9) <= high and np.ptp(weights) > 0,
    )


def first_round(rows, fewest_wrong, most_wrong):
    def draw(rng):
        wrong = rng.randint(fewest_wrong, most_wrong)
        correct = booleans(rng.sample("F" * wrong + "T" * (rows - wrong), rows))
        return with_error(np.full(rows, 1 / rows), correct)

    return draw


def extreme_round(correct, low, high):
    """The first of three examples has a tiny weight: from `low` to `high` ten-thousandths."""

    def draw(rng):
        tiny, large = rng.randint(low, high), rng.randint(20, 80) * 100
        return with_error(floats(tiny, large, 10_000 - tiny - large) / 10_000, booleans(correct))

    return draw


def random_round(rows):
    return lambda rng: with_error(shares(rng, rows), both_kinds(rng, rows))


@pytest.mark.reweight
@pytest.mark.pure
@checks(
    {
        "equal weights": [first_round(4, 1, 1), first_round(8, 1, 3), first_round(16, 3, 7)],
        "uneven weights": [
            boosting_round("TTF", 0.1, 0.4),
            boosting_round("FTFT", 0.1, 0.4),
            random_round(6),
            random_round(20),
        ],
        "an error of one half or more": [
            boosting_round("FT", 0.55, 0.95),
            boosting_round("TFTF", 0.5, 0.5),
            boosting_round("FFT", 0.55, 0.95),
        ],
        "an error near 0 or 1": [
            extreme_round("FTT", 50, 150),
            extreme_round("FTT", 10, 20),
            extreme_round("TFF", 10, 20),
        ],
    }
)
def test_reweight(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.reweight, course.seed):
        assert all_close(student.reweight(*arguments), expected)


@pytest.mark.reweight
@pytest.mark.pure
def test_the_new_weights_on_the_slides(student):
    correct = FIRST_STUMP == RESULTS
    printed = (SLIDES[figure]["printed"] for figure in ("weight_of_correct", "weight_of_wrong"))
    weights = student.reweight(TWELFTHS.copy(), correct.copy(), 4 / 12)
    assert all_close(weights, np.where(correct, *printed))


def ballots(outcomes, sides):
    """A call for each outcome. `sides` draws the winners' weights and the losers'.

    It is told the outcome, and how many earlier calls of the check had the same one.
    """

    def ballot(outcome, turn):
        def draw(rng):
            winners, losers = sides(rng, outcome, turn)
            stumps = [(outcome, z) for z in winners] + [(not outcome, z) for z in losers]
            first = stumps.pop(-1 if turn % 2 else 0)  # from each side in turn
            votes, z = zip(first, *rng.sample(stumps, len(stumps)), strict=True)
            return np.array(votes), floats(*z)

        return draw

    return [ballot(each == "T", outcomes[:i].count(each)) for i, each in enumerate(outcomes)]


def unanimous(rng, outcome, turn):
    return [rng.randint(5, 45) / 100] if turn == 0 else rng.sample(range(1, 10), turn + 1), []


def strong_against_weak(rng, outcome, turn):
    weak = [rng.randint(4, 9), rng.randint(4, 9)]
    if turn == 1:
        return weak, [rng.randint(max(weak) + 1, sum(weak) - 1)]
    if turn == 2:  # the winners' mean weight is the smaller
        return [weak[0] + 1, 1], weak[:1]
    return [sum(weak) + rng.randint(1, 3)], weak


def small_weights(rng, outcome, turn):
    sides = strong_against_weak(rng, outcome, turn)
    return [[z / (1000 if turn else 100) for z in side] for side in sides]


def tied_or_narrow(rng, outcome, turn):
    """A tie's total is a power of two, so it stays exact even if z is normalised first."""
    if outcome and turn < 2:
        half = 2 ** rng.randint(1, 5)
        first = rng.randint(1, 4 * half - 1) / 4
        return ([half], [first, half - first]) if turn else ([first, half - first], [half])
    z = rng.randint(100, 199) / 100
    return [round(z + 0.001, 3)], [z]


def many_stumps(rng, outcome, turn):
    count = 5 + 3 * turn
    while True:
        z, cut = [rng.randint(5, 300) / 100 for _ in range(count)], rng.randint(1, count - 1)
        if sum(z[:cut]) > sum(z[cut:]) + 0.005:
            return z[:cut], z[cut:]


# No run of outcomes starts as it ends, so an answer that repeats every few calls fits none.
@pytest.mark.weighted_vote
@pytest.mark.pure
@checks(
    {
        "stumps that all agree": ballots("TTFTFF", unanimous),
        "one strong stump against several weak ones": ballots("FFTFTT", strong_against_weak),
        "small weights": ballots("FTFTTT", small_weights),
        "ties and narrow wins": ballots("TTTFTF", tied_or_narrow),
        "many stumps": ballots("TFTFFF", many_stumps),
    }
)
def test_weighted_vote(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.weighted_vote, course.seed):
        assert exactly(student.weighted_vote(*arguments), expected)
