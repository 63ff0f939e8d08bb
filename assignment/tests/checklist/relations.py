"""Says how wrong answers relate to the right ones, for any function and with no catalogue.

Each statement is checked on every call before it is made, and a cause is only ever a question.
The public tests can ship this file, so it imports the standard library alone.
"""

import builtins
import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

TOLERANCE = 1e-6
NEAR = 1e-3
MAX_CHANCE = 0.1  # that some property picks out the wrong calls by luck


class Raised(NamedTuple):
    """An answer that was an exception. Any other answer is plain data, with lists for tuples."""

    kind: str
    text: str


class Example(NamedTuple):
    """One call on the reference."""

    function: str
    arguments: dict[str, Any]
    right: Any


class Finding(NamedTuple):
    name: str
    hint: str


# What each relation says. The words in braces are filled in for a student: see `Relations`.
TEXTS = {
    "caret-for-power": "The error comes from ^, which in Python is exclusive or, not a power.",
    "always-raises": "Every call raises {an error}, whatever the arguments. Make the call above "
    "yourself, and print each value on the line that the error names.",
    "returns-nothing": "Every answer is None. Does every path end in a return with a value?",
    "constant": "Every answer is the same, whatever the arguments. Print each step for two "
    "different calls, and find the first at which they stop differing.",
    "argument-unchanged": "Every answer equals {an argument}, as it was passed in. Is the result "
    "of your work what you hand back?",
    "summary-of-argument": "Every answer is just {a simple summary of one argument}. Print each "
    "step, and find where the rest of the work gets lost.",
    "opposite": "Every answer is the opposite of the right one. Which case should give True?",
    "position-for-name": "Your answer is the position of the right one, not the thing itself.",
    "name-for-position": "Your answer is the right item, where its position is asked for.",
    "text-for-value": "Your answer is the right one as text. Return the value itself.",
    "answer-inside": "The right answer is inside a list, tuple or array that you return. "
    "Return it alone.",
    "not-added-up": "You return the terms whose sum is the right answer. Add them up.",
    "reversed": "Your answers are the right ones in reverse order.",
    "other-order": "Your answers hold the right items in another order.",
    "end-missing": "Your answers lack the first or the last item. Check where you start and stop.",
    "end-extra": "Your answers have one item too many, at an end. Check where you start and stop.",
    "case-or-spaces": "Your answers differ from the right ones only in capitals or white space.",
    "negated": "The size is right and the sign is not. Look for a minus sign, or for the order "
    "of a subtraction.",
    "complement": "Your answer is 1 minus the right one. Is it the other case that you measure?",
    "reciprocal": "Your answer is 1 divided by the right one. Is a ratio upside down?",
    "squared": "Your answer is the square of the right one. Is a square root missing?",
    "square-root": "Your answer is the square root of the right one. Is a square missing?",
    "sign-lost": "Your answer is the size of the right one, which can also be negative.",
    "rounded": "Your answers are rounded. Return the full value, and round only when you print.",
    "whole-numbers": "Your answers are the right ones made whole. Does a step drop the fraction, "
    "as //, int and an array of integers do?",
    "scaled": "Your answers are the right ones multiplied by {a constant}. Look for a factor that "
    "is missing, or that does not belong.",
    "offset": "Your answers differ from the right ones by {a constant}. Check the value that you "
    "start from, and the ends of any range.",
    "step-scaled": "You change {an argument} in the right direction, but by {a multiple of} the "
    "right amount.",
    "step-varies": "You change {an argument} in the right direction, but by the wrong amount, and "
    "not by a fixed multiple. Does a factor slip into the step?",
    "times-a-size": "Your answer is the right one multiplied by {a size}. Is a division missing?",
    "over-a-size": "Your answer is the right one divided by {a size}. Does that division belong?",
    "proportional": "The entries of your answer are in the right proportions, but their total is "
    "wrong. What should they be divided by?",
    "nearly-right": "Your answers are close, but not close enough. Is a small number added "
    "somewhere, or a value rounded on the way?",
    "inexact-count": "Your large counts are close but not exact. Does a step give a float, as / "
    "does? A float keeps only about 16 digits.",
    "error-not-raised": "The only calls that go wrong are those that should raise an error.",
    "fails-in-one-case": "Of the calls tried, yours gives an error, NaN, infinity or None only "
    "when {the arguments have a certain property}. Follow your code through such a call.",
    "wrong-in-one-case": "Of the calls tried, yours goes wrong only when {the arguments have a "
    "certain property}. Follow your code through such a call.",
    "one-entry": "Every entry of your answers is right but the {first or last}. Does it get a "
    "treatment of its own?",
    "fallback": "Wherever your answer is wrong, it is {the same value}. Look for an early return, "
    "or for a starting value that is never replaced.",
    "wrong-length": "Wherever your answer is wrong, it has too {few or many} items.",
    "not-shares": "The entries of a right answer add up to 1, and yours do not always.",
    "wrong-kind": "Your answers are {one kind of value}, where {another} is asked for.",
    "impossible-sign": "Some of your answers are negative, and no right one is. Print each term "
    "for the call above, and check its sign.",
    "too-large": "Wherever your answer is wrong, it is too large. Work the call above by hand, "
    "and look for something that is counted too often, or never taken away or divided.",
    "too-small": "Wherever your answer is wrong, it is too small. Work the call above by hand, "
    "and look for something that is left out, or taken away or divided too often.",
}


def general_text(name: str) -> str:
    """A relation's hint without any one student's details. Empty for an unknown name."""
    return TEXTS.get(name, "").replace("{", "").replace("}", "")


def _finding(name: str, *details: str) -> Finding:
    text = TEXTS[name]
    for detail in details:
        text = text[: text.index("{")] + detail + text[text.index("}") + 1 :]
    return Finding(name, text)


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


def _number_pairs(a: Any, b: Any) -> list[tuple[Any, Any]]:
    """The numbers that stand in the same places of two values that have one shape."""
    pairs: list[tuple[Any, Any]] = []

    def keep(x: Any, y: Any) -> bool:
        pairs.append((x, y))
        return True

    return pairs if agree(a, b, keep) else []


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
KINDS = {bool: "True or False", int: "a number", float: "a number", str: "text"}
KINDS |= {list: "a sequence", dict: "a dictionary"}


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


class Relations:
    """Compares any number of students with the right answers. The examples hold plain data."""

    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples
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
        if case := self._case(broken):
            name, hint = _finding("fails-in-one-case", case)
            if broken == wrong:
                return [Finding(name, hint)]
            rest = [i for i in range(len(got)) if i not in broken]
            others = self._among(rest).find([got[i] for i in rest])
            more = [Finding(each.name, f"On the other calls: {each.hint}") for each in others[:1]]
            return [Finding(name, f"{hint} Some other answers are wrong too."), *more]
        found = [_finding("wrong-in-one-case", case)] if (case := self._case(wrong)) else []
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
            return _finding("caret-for-power")
        if all(isinstance(self.right[i], Raised) for i in wrong) and len(wrong) < len(got):
            return _finding("error-not-raised")
        if len(wrong) < 2:
            return None
        if len(errors) == len(got):
            # A name that the student made up could spell out a hidden input.
            kinds = {error.kind for error in errors}
            known = len(kinds) == 1 and hasattr(builtins, errors[0].kind)
            return _finding("always-raises", errors[0].kind if known else "an error")
        if all(answer is None for answer in got):
            return _finding("returns-nothing")
        if not errors and len(got) > 2 and all(self.same(answer, got[0]) for answer in got):
            return _finding("constant")
        for name in self._parameters:
            if self._all(got, lambda a, _, call, name=name: self.same(a, call.arguments[name])):
                return _finding("argument-unchanged", f"`{name}`")
            for words, summary in SUMMARIES.items() if len(wrong) > 2 else ():
                if self._all(got, partial(self._is_summary, name, summary)):
                    return _finding("summary-of-argument", f"the {words} of `{name}`")
        return next((_finding(n) for n, holds in SHAPES.items() if self._all(got, holds)), None)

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
        pairs = _number_pairs(got, self.right)
        if len({b for a, b in pairs if not self.same(a, b)}) < 2 or len({a for a, _ in pairs}) < 2:
            return None
        for name, function in FUNCTIONS.items():
            if self._numbers(got, lambda a, b, f=function: self.close(a, f(b))):  # type: ignore[misc]
                return _finding(name)
        places = next((n for n in range(13) if all(a == round(a, n) for a, _ in pairs)), None)
        if any(all(a == whole(b) for a, b in pairs) for whole in WAYS_TO_WHOLE):
            return _finding("whole-numbers")
        if places and self._numbers(got, lambda a, b: abs(a - b) <= 0.5001 * 10**-places):
            return _finding("rounded")
        if self._numbers(got, lambda a, b: type(b) is int and (a == b or abs(a / b - 1) < 1e-12)):
            return _finding("inexact-count")
        if all(type(b) is float for _, b in pairs) and self._numbers(
            got, lambda a, b: self.close(a, b, NEAR)
        ):
            return _finding("nearly-right")
        return self._fitted(got, pairs) if len({b for _, b in pairs}) > 2 else None

    def _fitted(self, got: list[Any], pairs: list[tuple[Any, Any]]) -> Finding | None:
        """A relation with a number in it, which three different answers must bear out."""
        if factor := self._factor(pairs):
            return _finding("scaled", f"{factor:.4g}")
        a, b = min(pairs, key=lambda pair: abs(pair[1]))
        if max(abs(a), abs(b)) < 1e15 and self._numbers(got, lambda x, y: self.close(x, y + a - b)):
            return _finding("offset", f"{a - b:+.4g}")
        for name in self._parameters:
            for size, words in ((len, f"the length of `{name}`"), (float, f"`{name}`")):
                for relation, power in (("times-a-size", 1), ("over-a-size", -1)):
                    if self._all(got, self._scaled_by(name, size, power)):
                        return _finding(relation, words)
        if all(type(right) is list for right in self.right) and self._all(got, self._proportional):
            return _finding("proportional")
        return next(filter(None, (self._step(got, name) for name in self._parameters)), None)

    def _step(self, got: list[Any], name: str) -> Finding | None:
        """For answers that are a changed copy of an argument, how the changes compare."""
        steps = []
        for answer, example in zip(got, self.examples, strict=True):
            start = example.arguments[name]
            theirs, ours = _number_pairs(answer, start), _number_pairs(example.right, start)
            huge = any(abs(number) > 1e15 for pair in theirs + ours for number in pair)
            if type(start) is not list or not ours or huge:
                return None
            steps.append([(a - s, b - s) for (a, s), (b, _) in zip(theirs, ours, strict=True)])
        if (factor := self._factor([pair for step in steps for pair in step])) > 0:
            return _finding("step-scaled", f"`{name}`", f"{factor:.4g} times")
        moved = [step for step in steps if any(a or b for a, b in step)]
        if any(len(step) > 2 for step in moved) and all(self._factor(step) > 0 for step in moved):
            return _finding("step-varies", f"`{name}`")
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

    @cached_property
    def _cases(self) -> dict[frozenset[int], str]:
        """The calls that have each property. Of two with the same calls, the first is kept."""
        calls: dict[str, set[int]] = {}
        names = {name: None for example in self.examples for name in example.arguments}
        for i, example in enumerate(self.examples):
            calls.setdefault(f"the call is to `{example.function}`", set()).add(i)
            for name in names:
                for words in _properties(example.arguments.get(name)):
                    calls.setdefault(f"`{name}` {words}", set()).add(i)
        for i, right in enumerate(self.right):
            if is_number(right) and right <= 0:
                words = "the right answer is " + ("negative" if right else "0")
                calls.setdefault(words, set()).add(i)
        cases: dict[frozenset[int], str] = {}
        for words, members in calls.items():
            if len(members) <= len(self.examples) - 2:
                cases.setdefault(frozenset(members), words)
        return cases

    def _case(self, wrong: set[int]) -> str:
        """A property of all these calls and few others, if it is unlikely to be a coincidence."""
        members = min((each for each in self._cases if wrong <= each), key=len, default=None)
        if not wrong or members is None:
            return ""
        words, count = self._cases[members], len(wrong)
        edge = words.endswith(("is 0", "is empty", "holds a 0", "left out", "is negative"))
        if members == wrong and (count > 1 or edge):
            return words
        chance = math.comb(len(members), count) / math.comb(len(self.examples), count)
        return words if chance * len(self._cases) <= MAX_CHANCE else ""

    def _wrong_kind(self, got: list[Any]) -> Finding | None:
        theirs, ours = ({KINDS.get(type(each)) for each in side} for side in (got, self.right))
        if ours == {KINDS[bool]} and all(each in (0, 1) for each in got):
            return None  # 1 and 0 are True and False
        if len(theirs) == len(ours) == 1 and theirs != ours and None not in theirs | ours:
            return _finding("wrong-kind", str(*theirs), str(*ours))
        return None

    def _where_wrong(self, pairs: list[tuple[Any, Any]]) -> Finding | None:
        """What all the wrong answers have in common. Each comes with the right one."""
        first = pairs[0][0]
        # A wrong Boolean has only one value to take, so that would say nothing.
        forced = first in (0, 1) and any(type(b) is bool for _, b in pairs)
        if first in (None, "", -1, 0, 1, []) and not forced and all(a == first for a, _ in pairs):
            return _finding("fallback", repr(first))
        if all(type(a) is type(b) is list for a, b in pairs):
            return self._in_lists(pairs)
        if not all(is_number(a) and is_number(b) for a, b in pairs):
            return None
        if any(a < -NEAR for a, _ in pairs) and all(is_number(b) and b > -NEAR for b in self.right):
            return _finding("impossible-sign")
        above = {a > b for a, b in pairs}
        if len(pairs) > 3 and len(above) == 1:
            return _finding("too-large" if True in above else "too-small")
        return None

    def _in_lists(self, pairs: list[tuple[Any, Any]]) -> Finding | None:
        gaps = {(len(a) > len(b)) - (len(a) < len(b)) for a, b in pairs}
        if gaps in ({1}, {-1}):
            return _finding("wrong-length", "many" if gaps == {1} else "few")
        for end, rest in (("first", slice(1, None)), ("last", slice(-1))):
            if all(len(b) > 1 and self.same(a[rest], b[rest]) for a, b in pairs):
                return _finding("one-entry", end)

        def shares(answer: Any) -> bool:
            small = type(answer) is list and all(is_number(x) and abs(x) <= 1 for x in answer)
            return small and self.same(float(sum(answer)), 1.0)

        if all(map(shares, self.right)) and any(
            all(is_number(x) and 0 <= x < 1e15 for x in a) and not shares(a) for a, _ in pairs
        ):
            return _finding("not-shares")
        return None
