"""Says how wrong answers relate to the right ones, for any function and with no catalogue.

A finding states what was seen, and records the calls that it is true of. It offers a cause only
as a question, since different code can behave alike.
"""

import builtins
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from autograder.engine.hints.answers import (
    TOLERANCE,
    Comparer,
    Example,
    Raised,
    agree,
    is_number,
    is_unusable,
    leaves,
    number_pairs,
)

NEAR = 1e-3
LARGEST_EXACT = 1e15  # above this, the difference of two floats says nothing
ENOUGH_CALLS = 3  # fewer can fit a pattern by chance
ENOUGH_FOR_A_RANGE = 8  # different right answers, to show that none is above 1

# "<answer>" becomes the word "answer", or the name of one field of it. The words in braces are
# what the report shows. A student reads their own details there.
TEXTS = {
    # No real answer
    "always-raises": "Every call in the tests raises {an error}, so no special case is to blame. "
    "Make this call yourself, and print each value on the line that the error names.",
    "returns-nothing": "Your <answer> is None on every call. Does every path through your code "
    "end in a `return` with a value?",
    "constant": "Your <answer> is the same on every call. Print each step for two different "
    "calls, and find the first step at which they stop differing.",
    "argument-unchanged": "Your <answer> always equals {an argument} from before the call. "
    "Does the result of your work get lost?",
    "summary-of-argument": "Your <answer> is always just {a simple summary of one argument}. "
    "Print each step, and find where the rest of the work gets lost.",
    # Another form of the right answer
    "opposite": "Your <answer> is always the opposite of the right one. Which case should give "
    "True?",
    "position-for-name": "Your <answer> is the position of the right item, not the item itself.",
    "name-for-position": "Your <answer> is the right item, but its position is asked for.",
    "text-for-value": "Your <answer> is the right one as text. Give the value itself.",
    "answer-inside": "Your <answer> is a list, tuple or array with the right one inside it. Give "
    "that item alone.",
    "not-added-up": "Your <answer> holds the terms whose sum is the right one. Add them up.",
    "reversed": "Your <answer> is the right one in reverse order.",
    "other-order": "Your <answer> holds the right items in another order.",
    "end-missing": "Your <answer> lacks the first or the last item. Check where you start and "
    "stop.",
    "end-extra": "Your <answer> has one item too many, at one end. Check where you start and stop.",
    "case-or-spaces": "Your <answer> differs from the right one only in capitals or white space.",
    # A change to the numbers
    "negated": "Your <answer> has the right size and the wrong sign. Is a minus sign missing, or "
    "a subtraction the wrong way round?",
    "complement": "Your <answer> is 1 minus the right one. Are you measuring the opposite case?",
    "reciprocal": "Your <answer> is 1 divided by the right one. Is a ratio upside down?",
    "squared": "Your <answer> is the square of the right one. Is a square root missing?",
    "square-root": "Your <answer> is the square root of the right one. Is a square missing?",
    "sign-lost": "Your <answer> has the right size, but is positive where it should be negative.",
    "rounded": "Your <answer> is rounded. Return the full value, and round only when you print.",
    "whole-numbers": "Your <answer> is the right one made into a whole number. Does a step drop "
    "the fraction, as `//`, `int` and an array of integers do?",
    "scaled": "Your <answer> is the right one multiplied by {a constant}. Is a factor missing, or "
    "is there one too many?",
    "offset": "Your <answer> is the right one {plus or minus a constant}. Is a term missing, or "
    "is there one too many?",
    "step-scaled": "You change {an argument} in the right direction, but by {a multiple of} the "
    "right amount.",
    "step-varies": "You change {an argument} in the right direction, but by the wrong amount. "
    "Compare your step with the docstring's, factor by factor.",
    "times-a-size": "Your <answer> is the right one multiplied by {a size}. Is a division missing?",
    "over-a-size": "Your <answer> is the right one divided by {a size}. Does that division belong?",
    "proportional": "The entries of your <answer> are in the right proportions, but their total "
    "is wrong. What should they be divided by?",
    "nearly-right": "Your <answer> is close, but not close enough. Is a small number added "
    "somewhere, or a value rounded on the way?",
    "inexact-count": "Your <answer> is close, but a count must be exact. Does a step give a "
    "float, as `/` does? A float keeps only about 16 digits.",
    # Wrong in one case
    "error-not-raised": "The only calls that go wrong are those that should raise an error.",
    "fails-in-one-case": "In the tests, your code fails to give a usable <answer> only when "
    "{the arguments are a special case}. Follow that case through your code.",
    "wrong-in-one-case": "In the tests, your <answer> is wrong only when {the arguments are a "
    "special case}. Follow that case through your code.",
    # What some of the wrong answers have in common
    "wrong-kind": "Your <answer> is {one kind of value}, but it should be {another}.",
    "fallback": "On most of the calls that go wrong, your <answer> is {the same value}. Where "
    "does that come from: an early `return`, a starting value, or a test that never passes?",
    "wrong-length": "Your <answer> has too {few or many} items.",
    "one-entry": "Every entry of your <answer> is right but the {first or last}. Does your code "
    "treat that one differently?",
    "not-shares": "The entries of your <answer> should add up to 1, and they do not.",
    "needless-change": "You change {an argument} in a case where it should stay as it is. Which "
    "condition in the docstring decides that, and does your code test it?",
    "missing-change": "You leave {an argument} as it is in a case where it should change. Does a "
    "condition in your code skip the work?",
    "impossible-sign": "Your <answer> is negative, and no right one in the tests is. Print each "
    "term of this call, and check its sign.",
    "impossible-size": "Your <answer> is above 1, and no right one in the tests is. Print each "
    "term of this call, and find the first that is larger than it can be.",
}

KINDS = {
    bool: "True or False",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list, tuple or array",
    dict: "a dictionary",
}
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "negated": operator.neg,
    "complement": lambda right: 1 - right,
    "reciprocal": lambda right: 1 / right,
    "squared": lambda right: right * right,
    "square-root": math.sqrt,
    "sign-lost": abs,
}
# Relations in which every answer is the right one but for one step, so the rest is known to work.
# Such a slip in a helper that several questions call costs marks once.
SLIPS = {"rounded", "negated", "scaled", "offset", "reciprocal", "complement", "squared"}
DEFAULTS: list[Any] = [None, "", -1, 0, 1, []]
SWITCHES = {"is given", "is None or left out", "is True", "is False"}
WAYS_TO_WHOLE: list[Callable[[float], int]] = [int, round, math.floor, math.ceil]
SUMMARIES: dict[str, Callable[[Any], Any]] = {
    "length": len,
    "sum": sum,
    "largest item": max,
    "smallest item": min,
    "first item": operator.itemgetter(0),
    "last item": operator.itemgetter(-1),
}
# Each takes the student's answer and the call.
FORMS: dict[str, Callable[[Any, Example], bool]] = {
    "opposite": lambda got, call: type(call.right) is bool and got is (not call.right),
    "position-for-name": lambda got, call: _holds_at(call, position=got, item=call.right),
    "name-for-position": lambda got, call: _holds_at(call, position=call.right, item=got),
    "text-for-value": lambda got, call: type(got) is str and got == str(call.right),
    "answer-inside": lambda got, call: _is_inside(call.right, got),
    "not-added-up": lambda got, call: type(got) is list and abs(sum(got) - call.right) < TOLERANCE,
    "reversed": lambda got, call: _are_sequences(got, call.right) and got == call.right[::-1],
    "other-order": lambda got, call: _are_equal_by(sorted, got, call.right),
    "end-missing": lambda got, call: _lacks_an_end(got, call.right),
    "end-extra": lambda got, call: _lacks_an_end(call.right, got),
    "case-or-spaces": lambda got, call: _are_equal_by(_bare_text, got, call.right),
}


class Finding(NamedTuple):
    """One relation that a student's answers have to the right ones."""

    name: str
    details: tuple[str, ...] = ()  # what fills the braces of its text
    calls: frozenset[int] = frozenset()  # the examples that it is true of, by index
    field: str = ""  # the part of the answer that it is about, if not the whole

    @property
    def hint(self) -> str:
        text = TEXTS[self.name].replace("<answer>", f"`{self.field}`" if self.field else "answer")
        for detail in self.details:
            text = text[: text.index("{")] + detail + text[text.index("}") + 1 :]
        return text


class _Case(NamedTuple):
    """A special case of the arguments, and the calls that are in it."""

    words: str
    calls: frozenset[int]
    is_switch: bool


def general_text(name: str) -> str:
    """Return a relation's hint without any one student's details, or "" for an unknown name."""
    return Finding(name).hint.replace("{", "").replace("}", "") if name in TEXTS else ""


class Relations:
    """Compares any number of students with the right answers. The examples hold plain data."""

    def __init__(self, examples: list[Example], comparer: Comparer | None = None) -> None:
        self.examples = examples
        self.right = [example.right for example in examples]
        self.comparer = comparer or Comparer(self.right)
        self.same, self.close = self.comparer.same, self.comparer.close

    def find(self, got: list[Any]) -> list[Finding]:
        """Return up to two things that are true of these answers, the more telling first."""
        wrong = self.wrong_calls(got)
        if not wrong:
            return []
        if fields := self._wrong_fields(got):
            by_name = {
                finding.name: finding._replace(field=str(key))
                for key, relations in fields.items()
                for finding in relations.find([answer[key] for answer in got])
            }
            return list(by_name.values())[:2]
        if whole := self._symptom(got, wrong) or self.transformation(got):
            return [whole._replace(calls=wrong)]

        unusable = frozenset(index for index in wrong if is_unusable(got[index]))
        usable = wrong - unusable
        if case := self._case_of(unusable):
            special = Finding("fails-in-one-case", (case,), unusable)
        elif case := self._case_of(wrong):
            special = Finding("wrong-in-one-case", (case,), wrong)
        else:
            special = None
        pattern = self._transformation_of(got, usable) or self._wrong_kind(got, usable)
        found = [finding for finding in (pattern, special) if finding]
        if not found and (shared := self._shared_by(got, wrong)):
            return [shared]
        return found

    def wrong_calls(self, got: list[Any]) -> frozenset[int]:
        """Return the indices of the answers that are not right."""
        pairs = enumerate(zip(got, self.right, strict=True))
        return frozenset(index for index, (answer, right) in pairs if not self.same(answer, right))

    def name_of_change(self, got: list[Any]) -> str:
        """Name the one transformation that accounts for all that is wrong, or return ""."""
        fields = self._wrong_fields(got)
        if len(fields) == 1:
            ((key, relations),) = fields.items()
            return relations.name_of_change([answer[key] for answer in got])
        found = self.transformation(got)
        return found.name if found else ""

    @cached_property
    def _fields(self) -> "dict[str, Relations]":
        """Split the examples by key, if every right answer is a dictionary with the same keys."""
        keys = list(self.right[0]) if type(self.right[0]) is dict else []
        if not (1 < len(keys) < 10 and len(self.right) > 1 and _have_keys(self.right, keys)):
            return {}
        return {
            key: Relations([call._replace(right=call.right[key]) for call in self.examples])
            for key in keys
        }

    def _wrong_fields(self, got: list[Any]) -> "dict[str, Relations]":
        if not _have_keys(got, list(self._fields)):
            return {}
        return {
            key: field
            for key, field in self._fields.items()
            if not field.same([answer[key] for answer in got], field.right)
        }

    @cached_property
    def _parameters(self) -> list[str]:
        """List the parameters that every call has."""
        first, *rest = (example.arguments for example in self.examples)
        return [name for name in first if all(name in arguments for arguments in rest)]

    def _always(self, got: list[Any], holds: Callable[[Any, Example], bool]) -> bool:
        """Say whether a test passes on every call. One that cannot be made has not passed."""
        try:
            return all(map(holds, got, self.examples))
        except (TypeError, ArithmeticError, ValueError, LookupError):
            return False

    # What is true of every call

    def _symptom(self, got: list[Any], wrong: frozenset[int]) -> Finding | None:
        """Recognise answers that are no real answer, or the right one in another form."""
        if len(wrong) < len(got) and all(isinstance(self.right[index], Raised) for index in wrong):
            return Finding("error-not-raised")
        if len(wrong) < 2:
            return None
        errors = [got[index].kind for index in wrong if isinstance(got[index], Raised)]
        if len(errors) == len(got):
            # A name that the student made up could spell out a hidden input.
            is_known = len(set(errors)) == 1 and hasattr(builtins, errors[0])
            return Finding("always-raises", (errors[0] if is_known else "an error",))
        if all(answer is None for answer in got):
            return Finding("returns-nothing")
        is_constant = not errors and all(self.same(answer, got[0]) for answer in got)
        if is_constant and len(got) >= ENOUGH_CALLS:
            return Finding("constant")
        for name in self._parameters:
            if self._always(got, partial(self._is_made_from, name, lambda value: value)):
                return Finding("argument-unchanged", (f"the value of `{name}`",))
            for words, summary in SUMMARIES.items():
                is_summary = partial(self._is_made_from, name, summary)
                if len(wrong) >= ENOUGH_CALLS and self._always(got, is_summary):
                    return Finding("summary-of-argument", (f"the {words} of `{name}`",))
        return next((Finding(name) for name in FORMS if self._always(got, FORMS[name])), None)

    def _is_made_from(self, name: str, make: Callable[[Any], Any], got: Any, call: Example) -> bool:
        return self.same(got, make(call.arguments[name]))

    def transformation(self, got: list[Any]) -> Finding | None:
        """Find the one change that turns every right number into the student's."""
        pairs = number_pairs(got, self.right)
        missed = {right for number, right in pairs if not self.same(number, right)}
        if len(missed) < 2 or len({number for number, _ in pairs}) < 2:
            return None

        def all_fit(test: Callable[[Any, Any], bool]) -> bool:
            return agree(got, self.right, test)

        for name, function in FUNCTIONS.items():
            if all_fit(partial(self._is_result_of, function)):
                return Finding(name)
        if any(all(number == whole(right) for number, right in pairs) for whole in WAYS_TO_WHOLE):
            return Finding("whole-numbers")
        places = _decimal_places([number for number, _ in pairs])
        if places and all_fit(lambda number, right: abs(number - right) <= 0.5001 * 10**-places):
            return Finding("rounded")
        if all_fit(_is_nearly_the_count):
            return Finding("inexact-count")
        are_floats = all(type(right) is float for _, right in pairs)
        if are_floats and all_fit(partial(self.close, tolerance=NEAR)):
            return Finding("nearly-right")
        if len({right for _, right in pairs}) < ENOUGH_CALLS:
            return None
        return self._fitted(got, pairs)

    def _is_result_of(self, function: Callable[[Any], Any], number: Any, right: Any) -> bool:
        return self.close(number, function(right))

    def _fitted(self, got: list[Any], pairs: list[tuple[Any, Any]]) -> Finding | None:
        """Find a transformation with a number in it, such as a factor."""
        if factor := self._factor(pairs):
            return Finding("scaled", (f"{factor:.4g}",))
        number, right = min(pairs, key=lambda pair: abs(pair[1]))
        if max(abs(number), abs(right)) < LARGEST_EXACT:
            offset = number - right
            if agree(got, self.right, partial(self._is_result_of, lambda x: x + offset)):
                words = "plus" if offset > 0 else "minus"
                return Finding("offset", (f"{words} {abs(offset):.4g}",))
        for name in self._parameters:
            for size, words in ((len, f"the length of `{name}`"), (float, f"`{name}`")):
                for relation, power in (("times-a-size", 1), ("over-a-size", -1)):
                    if self._always(got, partial(self._is_scaled_by, name, size, power)):
                        return Finding(relation, (words,))
        if self._always(got, self._is_proportional):
            return Finding("proportional")
        return next(filter(None, (self._step(got, name) for name in self._parameters)), None)

    def _factor(self, pairs: list[tuple[Any, Any]]) -> float:
        """Return what every right number is multiplied by to give the student's, or else 0."""
        top, bottom = max(pairs, key=lambda pair: abs(pair[1]))
        try:
            factor = float(top / bottom)
            for number, right in pairs:
                # A count can be too large to multiply by a float, but not to divide.
                sides = (number / right, factor) if abs(right) > 1e300 else (number, factor * right)
                if not self.close(*sides):
                    return 0.0
        except ArithmeticError:
            return 0.0
        return factor if abs(factor) > 10 * TOLERANCE else 0.0

    def _is_scaled_by(
        self, name: str, size: Callable[[Any], float], power: int, got: Any, call: Example
    ) -> bool:
        factor = size(call.arguments[name]) ** power
        return agree(got, call.right, lambda number, right: self.close(number, right * factor))

    def _is_proportional(self, got: Any, call: Example) -> bool:
        if type(call.right) is not list or len(call.right) < 2:
            return False
        return self._factor(list(zip(got, call.right, strict=True))) > 0

    def _step(self, got: list[Any], name: str) -> Finding | None:
        """Compare the changes, for answers that are a changed copy of one argument."""
        steps = []  # for each call, each number's change in the student's answer and the right one
        for answer, example in zip(got, self.examples, strict=True):
            start = example.arguments[name]
            theirs, ours = number_pairs(answer, start), number_pairs(example.right, start)
            is_huge = any(abs(number) > LARGEST_EXACT for pair in theirs + ours for number in pair)
            if type(start) is not list or not ours or is_huge:
                return None
            both = zip(theirs, ours, strict=True)
            steps.append([(number - old, right - old) for (number, old), (right, _) in both])
        factor = self._factor([pair for step in steps for pair in step])
        if factor > 0:
            return Finding("step-scaled", (f"`{name}`", f"{factor:.4g} times"))
        moved = [step for step in steps if any(map(any, step))]
        if any(len(step) > 2 for step in moved) and all(self._factor(step) > 0 for step in moved):
            return Finding("step-varies", (f"`{name}`",))
        return None

    # What is true of some calls

    def _transformation_of(self, got: list[Any], calls: frozenset[int]) -> Finding | None:
        if len(calls) < ENOUGH_CALLS:
            return None
        order = sorted(calls)
        relations = Relations([self.examples[index] for index in order], self.comparer)
        found = relations.transformation([got[index] for index in order])
        return found._replace(calls=calls) if found else None

    def _wrong_kind(self, got: list[Any], calls: frozenset[int]) -> Finding | None:
        """Find the answers of another type than all the right ones, such as a list for a number."""
        wanted, *others = {KINDS.get(type(right)) for right in self.right}
        if others or not wanted:
            return None
        by_kind = defaultdict(set)
        for index in sorted(calls):
            kind = KINDS.get(type(got[index]), wanted)
            is_truth_value = wanted == KINDS[bool] and got[index] in (0, 1)
            if kind != wanted and not is_truth_value:
                by_kind[kind].add(index)
        kind = max(by_kind, key=lambda kind: len(by_kind[kind]), default="")
        return Finding("wrong-kind", (kind, wanted), frozenset(by_kind[kind])) if kind else None

    @cached_property
    def _cases(self) -> list[_Case]:
        """List the special cases among the examples, the plainest first."""
        calls: dict[tuple[str, bool], set[int]] = defaultdict(set)
        for name in {name: None for call in self.examples for name in call.arguments}:
            values: list[Any] = [call.arguments.get(name) for call in self.examples]
            are_shares = all(is_number(value) and 0 <= value <= 1 for value in values)
            are_signed = any(is_number(value) and value < 0 for value in values)
            for index, value in enumerate(values):
                for words in _special_cases(value, is_share=are_shares, is_signed=are_signed):
                    calls[f"`{name}` {words}", words in SWITCHES].add(index)
        for index, call in enumerate(self.examples):
            calls[f"the call is to `{call.function}`", True].add(index)
            if is_number(call.right) and call.right < 0:
                calls["the right answer is negative", False].add(index)
        return [
            _Case(words, frozenset(members), is_switch)
            for (words, is_switch), members in calls.items()
            if len(members) <= len(self.examples) - 2
        ]

    def _case_of(self, calls: frozenset[int]) -> str:
        """Name the special case that these calls are, or return "".

        A suite's calls come in groups that are alike in many ways, so a mere overlap is often a
        coincidence. Only a switch, which sends code down another path, may have calls left over.
        """
        for case in self._cases:
            if case.calls == calls:
                return case.words
        for case in self._cases:
            is_most = len(calls) >= ENOUGH_CALLS and 2 * len(calls) > len(case.calls)
            is_rare = 2 * len(case.calls) <= len(self.examples)
            if case.is_switch and calls < case.calls and is_most and is_rare:
                return case.words
        return ""

    def _shared_by(self, got: list[Any], wrong: frozenset[int]) -> Finding | None:
        """Find something smaller that several of the wrong answers have in common."""
        if len(wrong) < 2:
            return None
        if finding := self._fallback(got, wrong):
            return finding
        if finding := self._in_lists([(got[index], self.right[index]) for index in wrong]):
            return finding._replace(calls=wrong)
        for finding, test in self._tests_of_one_call():
            calls = frozenset(index for index in wrong if test(got[index], self.examples[index]))
            if len(calls) > 1:
                return finding._replace(calls=calls)
        return None

    def _fallback(self, got: list[Any], wrong: frozenset[int]) -> Finding | None:
        """Recognise one default value, such as 0 or None, in place of most wrong answers."""
        has_booleans = any(type(right) is bool for right in self.right)
        for default in DEFAULTS:
            if has_booleans and default in (0, 1):
                continue  # a wrong Boolean has only one value to take
            calls = frozenset(index for index in wrong if got[index] == default)
            if 2 * len(calls) > len(wrong):
                return Finding("fallback", (repr(default),), calls)
        return None

    def _in_lists(self, pairs: list[tuple[Any, Any]]) -> Finding | None:
        if not all(type(answer) is type(right) is list for answer, right in pairs):
            return None
        if all(len(answer) > len(right) for answer, right in pairs):
            return Finding("wrong-length", ("many",))
        if all(len(answer) < len(right) for answer, right in pairs):
            return Finding("wrong-length", ("few",))
        if not all(len(answer) == len(right) > 1 for answer, right in pairs):
            return None
        for end, rest in (("first", slice(1, None)), ("last", slice(-1))):
            if all(self.same(answer[rest], right[rest]) for answer, right in pairs):
                return Finding("one-entry", (end,))
        return None

    def _tests_of_one_call(self) -> Iterator[tuple[Finding, Callable[[Any, Example], bool]]]:
        """Yield each rule that the right answers keep, with a test for an answer that breaks it."""
        if all(map(self._is_shares, self.right)):
            yield (
                Finding("not-shares"),
                lambda got, _: _is_numbers(got) and not self._is_shares(got),
            )
        for name in self._parameters:
            values = [call.arguments[name] for call in self.examples]
            if not all(map(_is_numbers, values + self.right)):
                continue
            words = (f"`{name}`",)
            if sum(map(self.same, self.right, values)) >= ENOUGH_CALLS:
                yield Finding("needless-change", words), partial(self._changes_needlessly, name)
            yield Finding("missing-change", words), partial(self._is_made_from, name, list)
        if all(is_number(right) and right > -NEAR for right in self.right):
            yield Finding("impossible-sign"), lambda got, _: is_number(got) and got < -NEAR
            if len(set(self.right)) >= ENOUGH_FOR_A_RANGE and max(self.right) < 1 + NEAR:
                yield Finding("impossible-size"), lambda got, _: is_number(got) and got > 1 + NEAR

    def _is_shares(self, answer: Any) -> bool:
        return _is_numbers(answer) and self.close(float(sum(answer)), 1.0)

    def _changes_needlessly(self, name: str, got: Any, call: Example) -> bool:
        return _is_numbers(got) and self.same(call.right, call.arguments[name])


def _special_cases(value: Any, *, is_share: bool, is_signed: bool) -> Iterator[str]:
    """Describe an argument in the ways that code is known to trip over.

    Other sizes are left out: they go with many things in a call, and so match by chance.
    """
    yield "is None or left out" if value is None else "is given"
    if type(value) is bool:
        yield f"is {value}"
    elif is_number(value):
        if value == 0:
            yield "is 0"
        elif is_signed:  # otherwise, to be positive is the ordinary case
            yield "is negative" if value < 0 else "is positive"
        if is_share and value in (0, 1):
            yield "is 0 or 1"
        if is_share and value > 0.5:
            yield "is above 0.5"
        if is_share and value >= 0.5:
            yield "is at least 0.5"
    elif type(value) in (list, dict, str):
        items = list(leaves(value))
        numbers = list(filter(is_number, items))
        if not value:
            yield "is empty"
        if len(value) == 1:
            yield "has one item"
        if 0 in numbers:
            yield "holds a 0"
        if any(number < 0 for number in numbers):
            yield "holds a negative number"
        if type(value) is not str and any(type(item) is str for item in items):
            yield "holds text"
        if numbers:
            yield "holds numbers"


def _decimal_places(numbers: list[Any]) -> int:
    """Return how many places all the numbers are rounded to, or 0 if they are not."""
    fits = (places for places in range(13) if all(x == round(x, places) for x in numbers))
    return next(fits, 0)


def _is_nearly_the_count(number: Any, right: Any) -> bool:
    return type(right) is int and (number == right or abs(number / right - 1) < 1e-12)


def _is_numbers(value: Any) -> bool:
    return type(value) is list and all(is_number(x) and abs(x) < LARGEST_EXACT for x in value)


def _have_keys(answers: list[Any], keys: Iterable[Any]) -> bool:
    return all(type(answer) is dict and answer.keys() == set(keys) for answer in answers)


def _holds_at(call: Example, position: Any, item: Any) -> bool:
    """Say whether one of a call's arguments has this item at this position."""
    return type(position) is int and any(
        type(argument) in (list, dict, str) and list(argument)[position : position + 1] == [item]
        for argument in call.arguments.values()
    )


def _is_inside(right: Any, got: Any) -> bool:
    is_short = type(got) is list and len(got) < 4
    return is_short and any(agree(item, right, math.isclose) for item in got)


def _are_sequences(got: Any, right: Any) -> bool:
    return type(got) is type(right) and type(got) in (list, str)


def _are_equal_by(key: Callable[[Any], Any], got: Any, right: Any) -> bool:
    return _are_sequences(got, right) and key(got) == key(right)


def _lacks_an_end(short: Any, long: Any) -> bool:
    return _are_sequences(short, long) and short in (long[1:], long[:-1])


def _bare_text(text: Any) -> Any:
    return "".join(text.lower().split()) if type(text) is str else text
