"""Finds what the calls that go wrong have in common, such as an empty list or a 0."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from autograder.engine.hints.answers import KINDS, Example, is_number, leaves

MAX_CHANCE = 0.1  # that some property picks out the wrong calls by luck


class EdgeCases:
    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples

    @cached_property
    def _properties_by_calls(self) -> dict[frozenset[int], str]:
        """The calls that have each property. Of two with the same calls, the first is kept."""
        calls: dict[str, set[int]] = {}
        names = {name: None for example in self.examples for name in example.arguments}
        for i, example in enumerate(self.examples):
            calls.setdefault(f"the call is to `{example.function}`", set()).add(i)
            for name in names:
                for words in _properties(example.arguments.get(name)):
                    calls.setdefault(f"`{name}` {words}", set()).add(i)
        for i, right in enumerate(each.right for each in self.examples):
            if is_number(right) and right <= 0:
                words = "the right answer is " + ("negative" if right else "0")
                calls.setdefault(words, set()).add(i)
        cases: dict[frozenset[int], str] = {}
        for words, members in calls.items():
            if len(members) <= len(self.examples) - 2:
                cases.setdefault(frozenset(members), words)
        return cases

    def shared_by(self, wrong: set[int]) -> str:
        """A property of all these calls and few others, if it is unlikely to be a coincidence."""
        members = min(
            (each for each in self._properties_by_calls if wrong <= each), key=len, default=None
        )
        if not wrong or members is None:
            return ""
        words, count = self._properties_by_calls[members], len(wrong)
        edge = words.endswith(("is 0", "is empty", "holds a 0", "left out", "is negative"))
        if members == wrong and (count > 1 or edge):
            return words
        chance = math.comb(len(members), count) / math.comb(len(self.examples), count)
        return words if chance * len(self._properties_by_calls) <= MAX_CHANCE else ""


def _properties(value: Any) -> Iterator[str]:
    """What can be said of one argument."""
    yield "is None or left out" if value is None else "is given"
    if type(value) is bool:
        yield f"is {value}"
    elif is_number(value):
        yield "is 0" if value == 0 else "is negative" if value < 0 else "is positive"
        yield from ["is 1"] * (value == 1) + ["is 0 or 1"] * (value in (0, 1))
        yield "is not a whole number" if value % 1 else "is odd" if value % 2 else "is even"
        yield from (f"is above {limit}" for limit in (0.5, 1, 50) if value > limit)
        yield from ["is at least 0.5"] * (value >= 0.5) + ["is below 0.5"] * (0 < value < 0.5)
    elif type(value) in (list, dict, str):
        size, items = len(value), list(value) if type(value) is str else list(leaves(value))
        yield {0: "is empty", 1: "has one item"}.get(size, "has more than one item")
        yield from ["has more than two items"] * (size > 2)
        yield "has an odd number of items" if size % 2 else "has an even number of items"
        if type(value) is str:
            yield from ["has a capital letter"] * any(map(str.isupper, items))
            yield from ["has white space"] * any(map(str.isspace, items))
        elif items and all(type(item) in KINDS for item in items):
            distinct, numbers = len(set(items)), list(filter(is_number, leaves(value)))
            yield from ["holds a 0"] * (0 in numbers) + ["holds only 0"] * (set(numbers) == {0})
            yield from ["holds a negative number"] * any(each < 0 for each in numbers)
            yield "holds one value throughout" if distinct == 1 else "holds different values"
            yield from ["holds more than two different values"] * (distinct > 2)
            yield from ["holds a value twice"] * (distinct < len(items))
            yield from ["holds numbers"] * bool(numbers) + ["holds text"] * (type(items[0]) is str)
