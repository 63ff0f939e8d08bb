"""Numbers, lists and long texts, as every message and page words them."""

from collections.abc import Iterable, Sequence
from itertools import islice


def points(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}".rstrip("0").rstrip(".")


def plural(count: float, noun: str) -> str:
    return f"{points(count)} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} …"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    return first_of(names, len(names), most)


def first_of(names: Iterable[str], count: int, most: int = 5) -> str:
    """As `listed`, for `count` names that are too many to build."""
    more = f" and {count - most} more" if count > most else ""
    return ", ".join(clipped(name, 200) for name in islice(names, most)) + more
