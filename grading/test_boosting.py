import numpy as np
import pytest

from autograder.testing import all_close, between, checks, close, exactly
from course_data import load_lunch
from inputs import SLIDES, as_printed, booleans, floats, shares

LUNCH, RESULTS = load_lunch()
FIRST_STUMP = LUNCH["Food Type"] != "Gruel"
TWELFTHS = np.full(12, 1 / 12)


def both_kinds(rng, count):
    """Random Booleans, with at least one of each."""
    letters = ["T", "F", *rng.choices("TF", k=count - 2)]
    return booleans(rng.sample(letters, count))


def stump(predictions, labels, *weights):
    return booleans(predictions), booleans(labels), floats(*weights)


def random_stump(rows):
    return lambda rng: (both_kinds(rng, rows), both_kinds(rng, rows), shares(rng, rows))


@pytest.mark.weighted_error
@checks(
    {
        "wrongly true and wrongly false": [
            stump("TT", "TF", 0.75, 0.25),
            stump("FF", "TF", 0.375, 0.625),
            stump("TFT", "FTT", 0.5, 0.125, 0.375),
        ],
        "equal weights": [
            stump("TTFF", "TFFF", 0.25, 0.25, 0.25, 0.25),
            stump("TTFF", "FFTF", 0.25, 0.25, 0.25, 0.25),
            stump("FT", "TT", 0.5, 0.5),
        ],
        "nearly all right, or nearly all wrong": [
            stump("TF", "TF", 0.25, 0.75),
            stump("TF", "FT", 0.25, 0.75),
            stump("TT", "FT", 0.9999, 0.0001),
            stump("FF", "FT", 0.9999, 0.0001),
        ],
        "many examples with uneven weights": [
            stump("TFTFT", "TTFFT", 0.5, 0.0625, 0.125, 0.0625, 0.25),
            stump("FFTTF", "TFTTT", 0.25, 0.125, 0.125, 0.0625, 0.4375),
            random_stump(9),
            random_stump(30),
        ],
    }
)
def test_weighted_error(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.weighted_error, course.seed):
        assert close(student.weighted_error(*arguments), expected)


@pytest.mark.weighted_error
def test_the_error_on_the_slides(student):
    assert as_printed(student.weighted_error(FIRST_STUMP, RESULTS, TWELFTHS), "first_error")


@pytest.mark.hypothesis_weight
@checks(
    {
        "a good stump": [(0.1,), (0.3,), between(0.05, 0.45)],
        "a stump about as good as a coin": [(0.5,), (0.49,), (0.499,)],
        "a stump that is worse than a coin": [(0.8,), (0.6,), between(0.55, 0.95)],
        "an error near 0 or 1": [(0.01,), (0.0001,), (0.9999,)],
    }
)
def test_hypothesis_weight(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.hypothesis_weight, course.seed):
        assert close(student.hypothesis_weight(*arguments), expected)


@pytest.mark.hypothesis_weight
def test_the_z_on_the_slides(student):
    assert as_printed(student.hypothesis_weight(SLIDES["first_error"]["printed"]), "first_z")


def boosting_round(correct, *weights):
    return with_error(floats(*weights), booleans(correct))


def with_error(weights, correct):
    return weights, correct, float(weights[~correct].sum())


def random_round(rows):
    return lambda rng: with_error(shares(rng, rows), both_kinds(rng, rows))


@pytest.mark.reweight
@checks(
    {
        "equal weights": [
            boosting_round("TFTT", *[0.25] * 4),
            boosting_round("TTTTTTTF", *[0.125] * 8),
            boosting_round("FTTFTFTT", *[0.125] * 8),
        ],
        "uneven weights": [
            boosting_round("TTF", 0.5, 0.25, 0.25),
            boosting_round("FTFT", 0.125, 0.5, 0.25, 0.125),
            random_round(6),
            random_round(20),
        ],
        "an error of one half or more": [
            boosting_round("FT", 0.75, 0.25),
            boosting_round("TFT", 0.125, 0.5, 0.375),
            boosting_round("FFT", 0.5, 0.375, 0.125),
        ],
        "an error near 0 or 1": [
            boosting_round("TFT", 0.5, 0.01, 0.49),
            boosting_round("TTF", 0.75, 0.249, 0.001),
            boosting_round("FTF", 0.5, 0.001, 0.499),
        ],
    }
)
def test_reweight(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.reweight, course.seed):
        assert all_close(student.reweight(*arguments), expected)


@pytest.mark.reweight
def test_the_new_weights_on_the_slides(student):
    correct = FIRST_STUMP == RESULTS
    printed = (SLIDES[figure]["printed"] for figure in ("weight_of_correct", "weight_of_wrong"))
    assert all_close(student.reweight(TWELFTHS, correct, 4 / 12), np.where(correct, *printed))


def ballot(votes, *z):
    return booleans(votes), floats(*z)


def random_ballot(stumps, winner):
    def draw(rng):
        while True:
            votes = both_kinds(rng, stumps)
            z = floats(*(rng.randint(5, 300) / 100 for _ in range(stumps)))
            lead = z[votes].sum() - z[~votes].sum()
            if abs(lead) > 0.005:
                return (votes if (lead > 0) == winner else ~votes), z

    return draw


@pytest.mark.weighted_vote
@checks(
    {
        "stumps that all agree": [
            ballot("T", 0.25),
            ballot("F", 0.25),
            ballot("TT", 2, 3),
            ballot("FFF", 1, 2, 3),
        ],
        "one strong stump against several weak ones": [
            ballot("TFF", 4, 1, 2),
            ballot("TTF", 1, 2, 4),
            ballot("FTT", 3, 2, 2),
            ballot("FTF", 2, 3, 2),
        ],
        "small weights": [
            ballot("FT", 0.1, 0.2),
            ballot("FT", 0.2, 0.1),
            ballot("TFT", 0.002, 0.003, 0.002),
            ballot("TFF", 0.003, 0.002, 0.002),
        ],
        # Each tie's total is a power of two, so it stays exact even if z is normalised first.
        "ties and narrow wins": [
            ballot("TF", 2, 2),
            ballot("FTT", 1, 0.25, 0.75),
            ballot("FTF", 3, 4, 1),
            ballot("TF", 1, 1.001),
            ballot("TF", 1.001, 1),
        ],
        "many stumps": [
            ballot("TFTFF", 1, 2, 5, 1, 2.5),
            ballot("FFTTT", 4, 1, 2, 2, 2),
            random_ballot(8, winner=False),
            random_ballot(15, winner=True),
        ],
    }
)
def test_weighted_vote(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.weighted_vote, course.seed):
        assert exactly(student.weighted_vote(*arguments), expected)
