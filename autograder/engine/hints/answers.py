"""A call and its answer as plain data, and when two answers agree."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

KINDS = {bool: "True or False", int: "a number", float: "a number", str: "text"}
KINDS |= {list: "a sequence", dict: "a dictionary"}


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
    return type(value) is int or (type(value) is float and math.isfinite(value))


def failed(answer: Any) -> bool:
    """Whether there is no usable answer at all."""
    broken_float = type(answer) is float and not math.isfinite(answer)
    return answer is None or broken_float or isinstance(answer, Raised)


def leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from leaves(item)
    else:
        yield value


def agree(a: Any, b: Any, numbers: Callable[[Any, Any], bool]) -> bool:
    """Whether two values have one shape, with numbers that pass the test and all else equal."""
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
    return (a == b) is True or (a != a and b != b) is True


def number_pairs(a: Any, b: Any) -> list[tuple[Any, Any]]:
    """The numbers that stand in the same places of two values that have one shape."""
    pairs: list[tuple[Any, Any]] = []

    def keep(x: Any, y: Any) -> bool:
        pairs.append((x, y))
        return True

    return pairs if agree(a, b, keep) else []
