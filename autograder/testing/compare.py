"""Comparisons that accept a right answer in any form, and are False for anything odd."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from itertools import accumulate, islice
from operator import mul
from typing import Any

TOLERANCE = 1e-6
MAX_ITEMS = 100_000
MAX_CONTAINERS = 200_000
MAX_DEPTH = 20
SCALARS = frozenset({type(None), bool, int, float, str})
TOO_LARGE = "<too large>"

# The grader listens here, to learn which answer a test rejected and which answers it demands.
observers: list[Callable[[object, object, bool], None]] = []


def plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """Return the value in Python's own types: an array as a list, and a Fraction as a number.

    What is too large to be anyone's answer becomes a text that says so.
    """
    return value if type(value) in SCALARS else _plain(value, depth, [MAX_CONTAINERS])


def _plain(value: Any, depth: int, room: list[int]) -> Any:
    if type(value) in SCALARS or depth == 0:
        return value
    if type(value).__module__.startswith(("numpy", "pandas")) and hasattr(value, "tolist"):
        # The number of lists that it would become, which can be far more than its entries.
        if sum(accumulate(getattr(value, "shape", ())[:-1], mul)) > MAX_CONTAINERS:
            return TOO_LARGE
        value = value.tolist()
        if type(value) in SCALARS:
            return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, numbers.Real | Decimal):
        return _exact_if_whole(value)
    if not isinstance(value, Iterable):
        return value
    if room[0] <= 0:
        return TOO_LARGE
    items: Any = value if type(value) in (list, tuple) else list(islice(value, MAX_ITEMS))
    room[0] -= 1 + len(items) // 100
    if isinstance(value, Mapping):
        return {key: _plain(value[key], depth - 1, room) for key in items}
    if SCALARS.issuperset(map(type, items)):
        return list(items)
    return [_plain(item, depth - 1, room) for item in items]


def _number(value: Any) -> int | float | None:
    """Return a number, or None. It looks inside nothing, so an endless answer costs no time."""
    number = value if type(value) in SCALARS else None if _has_items(value) else plain(value)
    return number if isinstance(number, int | float) else None


def _has_items(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "shape", None) != ()


def _exact_if_whole(number: Any) -> int | float:
    try:
        return int(number) if number == int(number) else float(number)
    except (ArithmeticError, ValueError):
        return float("nan")


def _observed(got: object, agreed: bool) -> bool:
    for observer in observers:
        observer(got, ..., agreed)
    return agreed


def _is_within(got: object, expected: float, tolerance: float) -> bool:
    number = _number(got)
    # Comparing, unlike subtracting, cannot overflow on a huge integer.
    return number is not None and bool(expected - tolerance <= number <= expected + tolerance)


def _is_close(got: object, expected: float) -> bool:
    return _is_within(got, expected, TOLERANCE * max(1.0, abs(expected)))


def within(got: object, expected: float, tolerance: float) -> bool:
    """Say whether a number is no further than `tolerance` from the expected one."""
    return _observed(got, _is_within(got, expected, tolerance))


def close(got: object, expected: float) -> bool:
    """Say whether a number is within 1e-6 of the expected one, absolutely or relatively."""
    return _observed(got, _is_close(got, expected))


def relatively_close(got: object, expected: float) -> bool:
    """Say whether a number is within 1e-6 of the expected one, relatively."""
    return within(got, expected, TOLERANCE * abs(expected))


def all_close(got: object, expected: Any) -> bool:
    """Say whether two sequences have the same length, and each pair of entries is close."""
    expected = plain(expected)
    if not _has_items(got) or isinstance(got, str | Mapping):
        return _observed(got, agreed=False)
    items = list(islice(got, len(expected) + 1))  # type: ignore[call-overload]
    return _observed(got, len(items) == len(expected) and all(map(_is_close, items, expected)))


def exactly(got: object, expected: int) -> bool:
    """Say whether a count or a Boolean is the expected one. 4096.0 is 4096, and 1 is True."""
    number = _number(got)
    return _observed(got, number is not None and bool(number == plain(expected)))
