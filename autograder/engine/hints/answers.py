"""Holds a call and its answer as plain data, and says when two answers agree."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

TOLERANCE = 1e-6


class Raised(NamedTuple):
    """An answer that was an exception. Any other answer is plain data, with lists for tuples."""

    kind: str
    text: str


class Example(NamedTuple):
    """One call on the reference."""

    function: str
    arguments: dict[str, Any]
    right: Any


def is_number(value: Any) -> bool:
    """Say whether a value is a finite number. A Boolean is not one."""
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_unusable(answer: Any) -> bool:
    """Say whether an answer is an exception, None, NaN or infinite."""
    if type(answer) is float:
        return not math.isfinite(answer)
    return answer is None or isinstance(answer, Raised)


def leaves(value: Any) -> Iterator[Any]:
    """Yield everything in nested lists and dictionaries that is neither."""
    if type(value) is dict:
        value = list(value.values())
    if type(value) is list:
        for item in value:
            yield from leaves(item)
    else:
        yield value


def agree(a: Any, b: Any, numbers: Callable[[Any, Any], bool]) -> bool:
    """Say whether two values have one shape, with numbers that pass the test and all else equal."""
    if is_number(a) and is_number(b):
        try:
            return numbers(a, b)
        except (ArithmeticError, ValueError):
            return False
    if type(a) is list and type(b) is list:
        return len(a) == len(b) and all(agree(x, y, numbers) for x, y in zip(a, b, strict=True))
    if type(a) is dict and type(b) is dict:
        return a.keys() == b.keys() and all(agree(a[key], b[key], numbers) for key in a)
    if isinstance(a, Raised) and isinstance(b, Raised):
        return a.kind == b.kind
    return (a == b) is True or (a != a and b != b) is True  # NaN agrees with NaN


def number_pairs(a: Any, b: Any) -> list[tuple[Any, Any]]:
    """Pair the numbers in the same places of two values. Values of different shapes give none."""
    pairs: list[tuple[Any, Any]] = []

    def keep(x: Any, y: Any) -> bool:
        pairs.append((x, y))
        return True

    return pairs if agree(a, b, keep) else []


class Comparer:
    """Compares answers with a tolerance that suits the size of one question's right answers."""

    def __init__(self, right: list[Any]) -> None:
        sizes = [abs(number) for number in leaves(right) if is_number(number) and number]
        # Tiny right answers must be told from 0, unless they are the size of a rounding error.
        has_tiny = any(size < TOLERANCE / 10 and not 1e-18 < size < 1e-14 for size in sizes)
        self._smallest_scale = 0.0 if has_tiny else 1.0

    def close(self, got: Any, right: Any, tolerance: float = TOLERANCE) -> bool:
        """Say whether two numbers agree. A count must be exact."""
        if got == right:
            return True
        if type(right) is int and (type(got) is int or abs(right) > 2**53):
            return False
        return bool(abs(got - right) <= tolerance * max(self._smallest_scale, abs(right)))

    def same(self, got: Any, right: Any) -> bool:
        """Say whether two answers of any shape agree."""
        return agree(got, right, self.close)
