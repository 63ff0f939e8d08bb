"""What the test files share: the slides' figures, and short ways to draw inputs.

Each `draw` takes a seeded `random.Random` and returns the arguments of one call.
"""

import math
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np

from autograder.testing import within

SOLUTIONS = Path(__file__).parents[1] / "solutions"
DATA = Path(__file__).parents[1] / "data"
SLIDES = tomllib.loads((DATA / "slides.toml").read_text(encoding="utf-8"))


def floats(*numbers):
    return np.array(numbers, dtype=float)


def booleans(letters):
    """An array from text such as "TTF"."""
    return np.array([letter == "T" for letter in letters])


def such_that(draw, condition):
    """Draws again until the arguments meet the condition."""

    def redraw(rng):
        while not condition(*(arguments := draw(rng))):
            pass
        return arguments

    return redraw


def number(low, high, places):
    """One argument, which needs all its decimal places."""
    return such_that(
        lambda rng: (round(rng.uniform(low, high), places),), lambda x: x != round(x, places - 1)
    )


def fractions(rng, count, parts):
    """Positive multiples of 1/parts that add up to 1."""
    cuts = [0, *sorted(rng.sample(range(1, parts), count - 1)), parts]
    return floats(*((high - low) / parts for low, high in pairwise(cuts)))


def totals(numbers):
    """The sum, as each of the usual ways to add rounds it."""
    return {sum(numbers), numbers.sum(), math.fsum(numbers)}


def shares(rng, count, parts=256):
    """Fractions whose sum is exactly 1, with no rounding error."""
    while totals(drawn := fractions(rng, count, parts)) != {1}:
        pass
    return drawn


def as_printed(got, figure):
    return within(got, SLIDES[figure]["printed"], SLIDES[figure]["tolerance"])
