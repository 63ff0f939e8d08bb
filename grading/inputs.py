"""What the test files share: the slides' figures, and short ways to write arrays."""

import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np

from autograder.testing import within

DATA = Path(__file__).parents[1] / "data"
SLIDES = tomllib.loads((DATA / "slides.toml").read_text(encoding="utf-8"))


def floats(*numbers):
    return np.array(numbers, dtype=float)


def booleans(letters):
    """An array from text such as "TTF"."""
    return np.array([letter == "T" for letter in letters])


def shares(rng, count):
    """Positive multiples of 1/256, which sum to exactly 1 in any order."""
    cuts = [0, *sorted(rng.sample(range(1, 256), count - 1)), 256]
    return floats(*((high - low) / 256 for low, high in pairwise(cuts)))


def as_printed(got, figure):
    return within(got, SLIDES[figure]["printed"], SLIDES[figure]["tolerance"])
