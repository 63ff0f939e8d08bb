"""What the test files share: tables of calls, the slides' figures, and comparisons.

A comparison takes whatever a student returned, so it is False for anything odd and never raises.
"""

import tomllib
from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from autograder.course.paths import DATA

TOLERANCE = 1e-6
SLIDES = tomllib.loads((DATA / "slides.toml").read_text(encoding="utf-8"))

Arguments = tuple[Any, ...]
Call = Arguments | Callable[[Random], Arguments]  # as written, or drawn at random


class Cases:
    """The calls of one check. Feedback shows the first that fails, so small ones come first."""

    def __init__(self, name: str, calls: list[Call]) -> None:
        self.name, self.calls = name, calls
        self._answered: dict[object, list[tuple[Arguments, Any]]] = {}

    def answered_by(self, function: Callable[..., Any], seed: int) -> list[tuple[Arguments, Any]]:
        """Each call's arguments and right answer, worked out once for the whole class."""
        if (function, seed) not in self._answered:
            rng = Random(f"{seed} {self.name}")
            drawn = [call(rng) if callable(call) else call for call in self.calls]
            self._answered[function, seed] = [(each, function(*deepcopy(each))) for each in drawn]
        return self._answered[function, seed]


def checks(table: dict[str, list[Call]]) -> pytest.MarkDecorator:
    """Runs a test once for each entry. Students see the names of those that fail."""
    return pytest.mark.parametrize("cases", [Cases(*each) for each in table.items()], ids=table)


def floats(*numbers: Any) -> NDArray[np.float64]:
    return np.array(numbers, dtype=float)


def booleans(letters: str) -> NDArray[np.bool_]:
    """An array from text such as "TTF"."""
    return np.array([letter == "T" for letter in letters])


def between(low: float, high: float) -> Call:
    return lambda rng: (round(rng.uniform(low, high), 3),)


def shares(rng: Random, count: int) -> NDArray[np.float64]:
    """Positive multiples of 1/256, which sum to exactly 1 in any order."""
    cuts = [0, *sorted(rng.sample(range(1, 256), count - 1)), 256]
    return floats(*((high - low) / 256 for low, high in pairwise(cuts)))


def within(got: object, expected: float, tolerance: float) -> bool:
    # Comparing, unlike subtracting, cannot overflow on a huge integer.
    return isinstance(got, int | float) and expected - tolerance <= got <= expected + tolerance


def close(got: object, expected: float) -> bool:
    return within(got, expected, TOLERANCE * max(1.0, abs(expected)))


def relatively_close(got: object, expected: float) -> bool:
    return within(got, expected, TOLERANCE * abs(expected))


def all_close(got: object, expected: Any) -> bool:
    if not isinstance(got, list | np.ndarray) or len(got) != len(expected):
        return False
    return all(map(close, got, np.asarray(expected).tolist()))


def exactly(got: object, expected: int) -> bool:
    """For a count or a Boolean. 4096.0 is 4096, and 1 is True."""
    return isinstance(got, int | float) and got == expected


def as_printed(got: object, figure: str) -> bool:
    return within(got, SLIDES[figure]["printed"], SLIDES[figure]["tolerance"])
