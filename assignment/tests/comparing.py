"""Given code: comparisons that accept a right answer in any form, such as a list for an array.

assert mean([0.1, 0.2]) == close(0.15)
"""

import doctest
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

MOST_ITEMS = 100_000  # an endless generator must not fill the memory


class Expected:
    """A right answer. It is equal to any value whose numbers are near enough to its own."""

    # These make NumPy and pandas leave `==` to this class, and not compare entry by entry.
    __array_ufunc__ = None
    __pandas_priority__ = 10_000

    def __init__(self, value: Any, relative: float, absolute: float) -> None:
        self.value, self.relative, self.absolute = value, relative, absolute

    def __repr__(self) -> str:
        return repr(self.value)

    def __eq__(self, got: object) -> bool:
        return self.matches(plain(got), plain(self.value))

    def matches(self, got: Any, right: Any) -> bool:
        if isinstance(got, dict) and isinstance(right, dict):
            return got.keys() == right.keys() and all(self.matches(got[k], right[k]) for k in got)
        if isinstance(got, list) and isinstance(right, list):
            return len(got) == len(right) and all(map(self.matches, got, right))
        kinds = [type(got), type(right)]
        if float in kinds and all(issubclass(kind, int | float) for kind in kinds):
            gap = max(self.absolute, self.relative * abs(right))
            return bool(got == right or right - gap <= got <= right + gap)
        return bool(got == right)


def close(value: Any, absolute: float = 1e-6) -> Expected:
    """Expect this value, with each real number within 1e-6 of it, absolute or relative."""
    return Expected(value, relative=1e-6, absolute=absolute)


def exactly(value: Any) -> Expected:
    """Expect this value and no other. 4096.0 is 4096, and 1 is True."""
    return Expected(value, relative=0, absolute=0)


class Text(Expected):
    """Text as a docstring shows it: spacing is free, and `...` stands for anything."""

    def __init__(self, text: str) -> None:
        self.value = text

    def __eq__(self, got: object) -> bool:
        options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        return doctest.OutputChecker().check_output(f"{self.value}\n", f"{got}\n", options)


def plain(value: Any) -> Any:
    """Return the value in Python's own types: an array as a list, and a Fraction as a float."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        value = value.to_dict("list")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | bytes | int | float | set | frozenset):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [plain(item) for item in islice(value, MOST_ITEMS)]
    return value
