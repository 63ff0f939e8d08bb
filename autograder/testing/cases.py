"""Tables of calls, for a test that holds the student's answers against the reference's."""

from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pytest

Arguments = tuple[Any, ...]
Case = Arguments | Callable[[Random], Arguments]  # as written, or drawn at random


class Cases:
    """The calls of one check. Feedback shows the first that fails, so small ones come first."""

    def __init__(self, name: str, calls: list[Case]) -> None:
        self.name, self.calls = name, calls
        self._answered: dict[object, list[tuple[Arguments, Any]]] = {}

    def answered_by(self, function: Callable[..., Any], seed: int) -> list[tuple[Arguments, Any]]:
        """Each call's arguments, as a copy that the student may change, and its right answer."""
        if (function, seed) not in self._answered:
            rng = Random(f"{seed} {self.name}")
            drawn = [call(rng) if callable(call) else call for call in self.calls]
            self._answered[function, seed] = [(each, function(*deepcopy(each))) for each in drawn]
        return [(deepcopy(each), answer) for each, answer in self._answered[function, seed]]


def checks(table: dict[str, list[Case]]) -> "pytest.MarkDecorator":
    """Runs a test once for each entry. Students see the names of those that fail."""
    import pytest  # only now, since the command imports this package and has no use for pytest

    return pytest.mark.parametrize("cases", [Cases(*each) for each in table.items()], ids=table)


def between(low: float, high: float) -> Case:
    return lambda rng: (round(rng.uniform(low, high), 3),)
