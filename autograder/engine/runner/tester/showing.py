"""Values as a student would type them, cut short, but never so that two that differ look alike."""

import re
from collections.abc import Iterable
from typing import Any

MAX_SHOWN = 400  # characters of one value


class Named(str):
    """Stands for an object that is not data, and is shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


def without_addresses(text: str) -> str:
    """Drop the address from each `<Model object at 0x7f…>`, since it differs from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]{6,}(?=[>;,])", "", text)


def show(value: Any, exact: bool = False, depth: int = 6) -> str:
    """Write a value as Python. Unless it is to be `exact`, a float gets eight digits."""
    kind, module = type(value), type(value).__module__

    def inner(item: Any) -> str:
        return show(item, exact, depth - 1)

    if depth == 0:
        return "..."
    if module.startswith("numpy") and hasattr(value, "shape") and hasattr(value, "tolist"):
        if not value.shape:
            return inner(item) if type(item := value.tolist()) is not kind else str(value)
        if value.ndim > 3 or value.size > MAX_SHOWN:
            return f"an array of shape {value.shape}"
        if value.ndim == 1 and len(value) > 6 and (value == value[0]).all():
            return f"np.full({len(value)}, {inner(value[0])})"
        return f"np.array({inner(value[:MAX_SHOWN].tolist())})"
    if module.startswith("pandas") and kind.__name__ == "DataFrame":
        top = value.iloc[:50, :20]
        return f"pd.DataFrame({inner(top.to_dict('list'))}{_index(top, exact)})"
    if module.startswith("pandas") and kind.__name__ == "Series":
        top = value.iloc[:MAX_SHOWN]
        return f"pd.Series({inner(top.tolist())}{_index(top, exact)})"
    if kind is float and not exact and abs(value) < 1e8:
        return repr(float(f"{value:.8g}"))
    if kind is int and value.bit_length() > 300:
        return f"a whole number of {value.bit_length()} bits that ends in {abs(value) % 10**12:012}"
    if kind is dict:
        return f"{{{_joined(f'{inner(key)}: {inner(item)}' for key, item in value.items())}}}"
    if kind is list:
        return f"[{_joined(map(inner, value))}]"
    if kind is tuple:
        return f"({_joined(map(inner, value))}{',' * (len(value) == 1)})"
    if kind in (str, bytes):
        value = value[: MAX_SHOWN + 1]
    try:
        return _joined([repr(value) if kind in (str, bytes) else without_addresses(repr(value))])
    except (ValueError, RecursionError):
        return f"a {kind.__name__} that is too large to show"


def _index(table: Any, exact: bool) -> str:
    labels = table.index.tolist()
    return (
        ""
        if repr(labels) == repr(list(range(len(labels))))
        else f", index={show(labels, exact, 3)}"
    )


def typed(argument: Any) -> str:
    """Write an argument with every digit, so that the call gives the same answer when typed."""
    return show(argument, exact=True)


def _joined(items: Iterable[str]) -> str:
    text = ""
    for item in items:
        text += f", {item}" if text else item
        if len(text) > MAX_SHOWN:
            return text[:MAX_SHOWN] + " ..."
    return text


def show_both(got: Any, expected: Any) -> tuple[str, str]:
    """Write two values, with as much detail as it takes to tell them apart."""
    for exact in (False, True):
        first, second = show(got, exact), show(expected, exact)
        if first != second:
            return first, second
    if type(got) is not type(expected):
        return (
            f"{first}, of type {type(got).__name__}",
            f"{second}, of type {type(expected).__name__}",
        )
    if type(got) is int and got != expected:
        return f"{first}, too {'large' if got > expected else 'small'}", second
    if hasattr(got, "tolist") and hasattr(got, "shape") and got.size < 1e6 and got.ndim < 4:
        got, expected = got.tolist(), expected.tolist()
    if type(got) in (list, tuple, str, bytes):
        if len(got) != len(expected):
            return f"{first}, of length {len(got)}", f"{second}, of length {len(expected)}"
        for index, (one, other) in enumerate(zip(got, expected, strict=True)):
            is_same = type(one) is type(other) in (int, float, str) and one and one == other
            if not is_same and show(one, exact=True) != show(other, exact=True):
                return f"{first}, with {show(one, True)} at [{index}]", f"{show(other, True)} there"
    return first, second
