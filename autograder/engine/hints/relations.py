"""Says how wrong answers relate to the right ones, for any function and with no catalogue.

Each statement is checked on every call before it is made, and a cause is only ever a question.
The public tests ship this file and those that it imports, so they need only the standard library.
"""

import builtins
import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from autograder.engine.hints.answers import (
    KINDS,
    Example,
    Raised,
    agree,
    failed,
    is_number,
    leaves,
    number_pairs,
)
from autograder.engine.hints.edge_cases import EdgeCases
from autograder.engine.hints.relation_texts import Finding, finding

TOLERANCE = 1e-6
NEAR = 1e-3


def _have_keys(answers: list[Any], keys: list[Any]) -> bool:
    return all(type(each) is dict and each.keys() == set(keys) for each in answers)


def _holds_at(example: Example, position: Any, item: Any) -> bool:
    return type(position) is int and any(
        type(each) in (list, dict, str) and list(each)[position : position + 1] == [item]
        for each in example.arguments.values()
    )


def _inside(got: Any, right: Any) -> bool:
    short = type(got) is list and len(got) < 4
    return short and any(agree(each, right, math.isclose) for each in got)


def _sequences(got: Any, right: Any) -> bool:
    return type(got) is type(right) and type(got) in (list, str)


def _less_an_end(short: Any, long: Any) -> bool:
    return _sequences(short, long) and short in (long[1:], long[:-1])


def _bare(text: Any) -> Any:
    return "".join(text.lower().split()) if type(text) is str else text


# Each takes the student's answer, the right one and the call.
SHAPES: dict[str, Callable[[Any, Any, Example], bool]] = {
    "opposite": lambda got, right, _: type(right) is bool and got is (not right),
    "position-for-name": lambda got, right, call: _holds_at(call, got, right),
    "name-for-position": lambda got, right, call: _holds_at(call, right, got),
    "text-for-value": lambda got, right, _: type(got) is str and got == str(right),
    "answer-inside": lambda got, right, _: _inside(got, right),
    "not-added-up": lambda got, right, _: type(got) is list and abs(sum(got) - right) < TOLERANCE,
    "reversed": lambda got, right, _: _sequences(got, right) and got == right[::-1],
    "other-order": lambda got, right, _: _sequences(got, right) and sorted(got) == sorted(right),
    "end-missing": lambda got, right, _: _less_an_end(got, right),
    "end-extra": lambda got, right, _: _less_an_end(right, got),
    "case-or-spaces": lambda got, right, _: _sequences(got, right) and _bare(got) == _bare(right),
}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "negated": lambda right: -right,
    "complement": lambda right: 1 - right,
    "reciprocal": lambda right: 1 / right,
    "squared": lambda right: right * right,
    "square-root": math.sqrt,
    "sign-lost": abs,
}
WAYS_TO_WHOLE: list[Callable[[float], int]] = [int, round, math.floor, math.ceil]
SUMMARIES: dict[str, Callable[[Any], Any]] = {
    "length": len,
    "sum": sum,
    "largest item": max,
    "smallest item": min,
    "first item": lambda items: items[0],
    "last item": lambda items: items[-1],
}


class Relations:
    """Compares any number of students with the right answers. The examples hold plain data."""

    def __init__(self, examples: list[Example]) -> None:
        self.examples, self.edge_cases = examples, EdgeCases(examples)
        self.right = [example.right for example in examples]
        sizes = [abs(each) for each in leaves(self.right) if is_number(each) and each]
        # Tiny right answers must be told from 0, unless they are the size of a rounding error.
        tiny = any(size < TOLERANCE / 10 and not 1e-18 < size < 1e-14 for size in sizes)
        self.floor = 0.0 if tiny else 1.0

    def close(self, got: Any, right: Any, tolerance: float = TOLERANCE) -> bool:
        if got == right or (type(right) is int and (type(got) is int or abs(right) > 2**53)):
            return bool(got == right)  # a count is exact
        return bool(abs(got - right) <= tolerance * max(self.floor, abs(right)))

    def same(self, got: Any, right: Any) -> bool:
        return agree(got, right, self.close)

    def find(self, got: list[Any]) -> list[Finding]:
        """What is true of these answers: nothing, one relation, or one and a case that fails."""
        wrong = {i for i, right in enumerate(self.right) if not self.same(got[i], right)}
        if not wrong:
            return []
        if fields := self.wrong_fields(got):
            scope = "Only `{}` is wrong. " if len(fields) == 1 else "As to `{}`: "
            by_name = {
                name: Finding(name, scope.format(key) + hint)
                for key, relations in fields.items()
                for name, hint in relations.find([answer[key] for answer in got])
            }
            return list(by_name.values())[:2]
        if whole := self._symptom(got, wrong) or self.transformation(got):
            return [whole]
        broken = {i for i in wrong if failed(got[i])}
        if case := self.edge_cases.shared_by(broken):
            name, hint = finding("fails-in-one-case", case)
            if broken == wrong:
                return [Finding(name, hint)]
            rest = [i for i in range(len(got)) if i not in broken]
            others = self._among(rest).find([got[i] for i in rest])
            more = [Finding(each.name, f"On the other calls: {each.hint}") for each in others[:1]]
            return [Finding(name, f"{hint} Some other answers are wrong too."), *more]
        case = self.edge_cases.shared_by(wrong)
        found = [finding("wrong-in-one-case", case)] if case else []
        pairs = [(got[i], self.right[i]) for i in sorted(wrong)]
        there = len(wrong) > 2 and self._among(sorted(wrong)).transformation([a for a, _ in pairs])
        if there:
            return [*found, Finding(there.name, f"On the calls that go wrong: {there.hint}")]
        last = len(wrong) > 1 and (self._wrong_kind(got) or self._where_wrong(pairs))
        return found or ([last] if last else [])

    def _among(self, indices: list[int]) -> "Relations":
        some = Relations([self.examples[i] for i in indices])
        some.floor = self.floor
        return some

    def holds(self, name: str, got: list[Any]) -> bool:
        """Whether one transformation, by name, accounts for these answers."""
        if len(fields := self.wrong_fields(got)) == 1:
            ((key, relations),) = fields.items()
            return relations.holds(name, [answer[key] for answer in got])
        found = self.transformation(got)
        return bool(found and found.name == name)

    @cached_property
    def fields(self) -> "dict[str, Relations]":
        """If every right answer is a dictionary with the same few keys, each of them apart."""
        keys = list(self.right[0]) if type(self.right[0]) is dict else []
        if not (1 < len(keys) < 10 and len(self.right) > 1 and _have_keys(self.right, keys)):
            return {}
        return {
            key: Relations([each._replace(right=each.right[key]) for each in self.examples])
            for key in keys
        }

    def wrong_fields(self, got: list[Any]) -> "dict[str, Relations]":
        if not _have_keys(got, list(self.fields)):
            return {}
        return {
            key: field
            for key, field in self.fields.items()
            if not field.same([answer[key] for answer in got], field.right)
        }

    def _symptom(self, got: list[Any], wrong: set[int]) -> Finding | None:
        errors = [got[i] for i in wrong if isinstance(got[i], Raised)]
        if any("for ^" in error.text or "'bitwise_xor'" in error.text for error in errors):
            return finding("caret-for-power")
        if all(isinstance(self.right[i], Raised) for i in wrong) and len(wrong) < len(got):
            return finding("error-not-raised")
        if len(wrong) < 2:
            return None
        if len(errors) == len(got):
            # A name that the student made up could spell out a hidden input.
            kinds = {error.kind for error in errors}
            known = len(kinds) == 1 and hasattr(builtins, errors[0].kind)
            return finding("always-raises", errors[0].kind if known else "an error")
        if all(answer is None for answer in got):
            return finding("returns-nothing")
        if not errors and len(got) > 2 and all(self.same(answer, got[0]) for answer in got):
            return finding("constant")
        for name in self._parameters:
            if self._all(got, lambda a, _, call, name=name: self.same(a, call.arguments[name])):
                return finding("argument-unchanged", f"`{name}`")
            for words, summary in SUMMARIES.items() if len(wrong) > 2 else ():
                if self._all(got, partial(self._is_summary, name, summary)):
                    return finding("summary-of-argument", f"the {words} of `{name}`")
        return next((finding(n) for n, holds in SHAPES.items() if self._all(got, holds)), None)

    def _is_summary(self, name: str, summary: Any, got: Any, _: Any, call: Example) -> bool:
        return self.same(got, summary(call.arguments[name]))

    def _all(self, got: list[Any], holds: Callable[..., bool]) -> bool:
        try:
            return all(map(holds, got, self.right, self.examples))
        except (TypeError, ArithmeticError, ValueError, LookupError):
            return False

    def _numbers(self, got: list[Any], holds: Callable[[Any, Any], bool]) -> bool:
        return agree(got, self.right, holds)

    def transformation(self, got: list[Any]) -> Finding | None:
        """The one change that turns every right number into the student's."""
        pairs = number_pairs(got, self.right)
        if len({b for a, b in pairs if not self.same(a, b)}) < 2 or len({a for a, _ in pairs}) < 2:
            return None
        for name, function in FUNCTIONS.items():
            if self._numbers(got, lambda a, b, f=function: self.close(a, f(b))):  # type: ignore[misc]
                return finding(name)
        places = next((n for n in range(13) if all(a == round(a, n) for a, _ in pairs)), None)
        if any(all(a == whole(b) for a, b in pairs) for whole in WAYS_TO_WHOLE):
            return finding("whole-numbers")
        if places and self._numbers(got, lambda a, b: abs(a - b) <= 0.5001 * 10**-places):
            return finding("rounded")
        if self._numbers(got, lambda a, b: type(b) is int and (a == b or abs(a / b - 1) < 1e-12)):
            return finding("inexact-count")
        if all(type(b) is float for _, b in pairs) and self._numbers(
            got, lambda a, b: self.close(a, b, NEAR)
        ):
            return finding("nearly-right")
        return self._fitted(got, pairs) if len({b for _, b in pairs}) > 2 else None

    def _fitted(self, got: list[Any], pairs: list[tuple[Any, Any]]) -> Finding | None:
        """A relation with a number in it, which three different answers must bear out."""
        if factor := self._factor(pairs):
            return finding("scaled", f"{factor:.4g}")
        a, b = min(pairs, key=lambda pair: abs(pair[1]))
        if max(abs(a), abs(b)) < 1e15 and self._numbers(got, lambda x, y: self.close(x, y + a - b)):
            return finding("offset", f"{a - b:+.4g}")
        for name in self._parameters:
            for size, words in ((len, f"the length of `{name}`"), (float, f"`{name}`")):
                for relation, power in (("times-a-size", 1), ("over-a-size", -1)):
                    if self._all(got, self._scaled_by(name, size, power)):
                        return finding(relation, words)
        if all(type(right) is list for right in self.right) and self._all(got, self._proportional):
            return finding("proportional")
        return next(filter(None, (self._step(got, name) for name in self._parameters)), None)

    def _step(self, got: list[Any], name: str) -> Finding | None:
        """For answers that are a changed copy of an argument, how the changes compare."""
        steps = []
        for answer, example in zip(got, self.examples, strict=True):
            start = example.arguments[name]
            theirs, ours = number_pairs(answer, start), number_pairs(example.right, start)
            huge = any(abs(number) > 1e15 for pair in theirs + ours for number in pair)
            if type(start) is not list or not ours or huge:
                return None
            steps.append([(a - s, b - s) for (a, s), (b, _) in zip(theirs, ours, strict=True)])
        if (factor := self._factor([pair for step in steps for pair in step])) > 0:
            return finding("step-scaled", f"`{name}`", f"{factor:.4g} times")
        moved = [step for step in steps if any(a or b for a, b in step)]
        if any(len(step) > 2 for step in moved) and all(self._factor(step) > 0 for step in moved):
            return finding("step-varies", f"`{name}`")
        return None

    def _factor(self, pairs: list[tuple[Any, Any]]) -> float:
        """What every second number is multiplied by to give the first, or else 0."""
        top, bottom = max(pairs, key=lambda pair: abs(pair[1]))
        try:
            factor = float(top / bottom)
            fits = all(  # a count can be too large to multiply by a float, but not to divide
                self.close(a / b, factor) if abs(b) > 1e300 else self.close(a, factor * b)
                for a, b in pairs
            )
        except ArithmeticError:
            return 0.0
        return factor if fits and abs(factor) > 10 * TOLERANCE else 0.0

    def _scaled_by(self, name: str, size: Callable[[Any], float], power: int) -> Any:
        def holds(got: Any, right: Any, call: Example) -> bool:
            factor = size(call.arguments[name]) ** power
            return agree(got, right, lambda a, b: self.close(a, b * factor))

        return holds

    def _proportional(self, got: Any, right: Any, _: Example) -> bool:
        return len(right) > 1 and self._factor(list(zip(got, right, strict=True))) > 0

    @cached_property
    def _parameters(self) -> list[str]:
        """Those that every call has."""
        first, *rest = (example.arguments for example in self.examples)
        return [name for name in first if all(name in each for each in rest)]

    def _wrong_kind(self, got: list[Any]) -> Finding | None:
        theirs, ours = ({KINDS.get(type(each)) for each in side} for side in (got, self.right))
        if ours == {KINDS[bool]} and all(each in (0, 1) for each in got):
            return None  # 1 and 0 are True and False
        if len(theirs) == len(ours) == 1 and theirs != ours and None not in theirs | ours:
            return finding("wrong-kind", str(*theirs), str(*ours))
        return None

    def _where_wrong(self, pairs: list[tuple[Any, Any]]) -> Finding | None:
        """What all the wrong answers have in common. Each comes with the right one."""
        first = pairs[0][0]
        # A wrong Boolean has only one value to take, so that would say nothing.
        forced = first in (0, 1) and any(type(b) is bool for _, b in pairs)
        if first in (None, "", -1, 0, 1, []) and not forced and all(a == first for a, _ in pairs):
            return finding("fallback", repr(first))
        if all(type(a) is type(b) is list for a, b in pairs):
            return self._in_lists(pairs)
        if not all(is_number(a) and is_number(b) for a, b in pairs):
            return None
        if any(a < -NEAR for a, _ in pairs) and all(is_number(b) and b > -NEAR for b in self.right):
            return finding("impossible-sign")
        above = {a > b for a, b in pairs}
        if len(pairs) > 3 and len(above) == 1:
            return finding("too-large" if True in above else "too-small")
        return None

    def _in_lists(self, pairs: list[tuple[Any, Any]]) -> Finding | None:
        gaps = {(len(a) > len(b)) - (len(a) < len(b)) for a, b in pairs}
        if gaps in ({1}, {-1}):
            return finding("wrong-length", "many" if gaps == {1} else "few")
        for end, rest in (("first", slice(1, None)), ("last", slice(-1))):
            if all(len(b) > 1 and self.same(a[rest], b[rest]) for a, b in pairs):
                return finding("one-entry", end)

        def shares(answer: Any) -> bool:
            small = type(answer) is list and all(is_number(x) and abs(x) <= 1 for x in answer)
            return small and self.same(float(sum(answer)), 1.0)

        if all(map(shares, self.right)) and any(
            all(is_number(x) and 0 <= x < 1e15 for x in a) and not shares(a) for a, _ in pairs
        ):
            return finding("not-shares")
        return None
