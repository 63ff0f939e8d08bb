"""Comparisons that accept a right answer in any form, and are False for anything odd.

The hidden suite and the students' public tests both use this file, so it imports no grader code.
"""

import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

TOLERANCE = 1e-6
MAX_ITEMS = 100_000
MAX_DEPTH = 20


def plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """The same value in Python's own types: an array is a list, and a Fraction is a number."""
    if value is None or type(value) in (bool, int, float, str) or depth == 0:
        return value
    if type(value).__module__.startswith(("numpy", "pandas")) and hasattr(value, "tolist"):
        value = value.tolist()
        if type(value) in (bool, int, float, str):
            return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, numbers.Real | Decimal):
        return _exact_if_whole(value)
    if isinstance(value, Mapping):
        return {key: plain(value[key], depth - 1) for key in islice(value, MAX_ITEMS)}
    if isinstance(value, Iterable):
        return [plain(item, depth - 1) for item in islice(value, MAX_ITEMS)]
    return value


def _exact_if_whole(number: Any) -> int | float:
    try:
        return int(number) if number == int(number) else float(number)
    except (ArithmeticError, ValueError):
        return float("nan")


def within(got: object, expected: float, tolerance: float) -> bool:
    got = plain(got)
    # Comparing, unlike subtracting, cannot overflow on a huge integer.
    return isinstance(got, int | float) and bool(
        expected - tolerance <= got <= expected + tolerance
    )


def close(got: object, expected: float) -> bool:
    return within(got, expected, TOLERANCE * max(1.0, abs(expected)))


def relatively_close(got: object, expected: float) -> bool:
    return within(got, expected, TOLERANCE * abs(expected))


def all_close(got: object, expected: Any) -> bool:
    got, expected = plain(got), plain(expected)
    return isinstance(got, list) and len(got) == len(expected) and all(map(close, got, expected))


def exactly(got: object, expected: int) -> bool:
    """For a count or a Boolean. 4096.0 is 4096, and 1 is True."""
    got = plain(got)
    return isinstance(got, int | float) and got == plain(expected)
