import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.engine.hints.answers import Example, Raised
from autograder.engine.hints.relations import TEXTS, Relations, general_text

NUMBERS = [2.25, -1.3717, 0.0, 7.0713, 0.4142, -3.1416, 11.7321, 5.5678]
LISTS = [[3, 1, 2], [5, 9], [4, 4, 8, 1], [], [7, 2, 6], [2, 9, 5, 3]]
WORDS = [["fig", "pear"], ["plum", "kiwi", "apple"], ["cherry", "lime"]]
VECTORS = [[0.5, 1.5, 4.0], [2.0, 7.0, 3.0], [6.0, 1.0, 9.0]]


def answer(function, argument):
    try:
        return function(argument)
    except Exception as error:
        return Raised(type(error).__name__, str(error))


def find(right, wrong, inputs):
    examples = [Example("f", {"x": x}, answer(right, x)) for x in inputs]
    return Relations(examples).find([answer(wrong, x) for x in inputs])


def cube(x):
    return x**3 + 0.1


def longest(words):
    return max(words, key=len)


def moved(by):
    return lambda x: [each + by * i for i, each in enumerate(x, 1)]


def shares(x):
    return [each / sum(x) for each in x]


@pytest.mark.parametrize(
    ("right", "wrong", "inputs", "name", "words"),
    [
        (cube, lambda x: -cube(x), NUMBERS, "negated", "sign"),
        (cube, lambda x: 1 - cube(x), NUMBERS, "complement", "1 minus"),
        (cube, lambda x: 1 / cube(x), NUMBERS, "reciprocal", "upside down"),
        (cube, lambda x: abs(cube(x)), NUMBERS, "sign-lost", "negative"),
        (cube, lambda x: 2.5 * cube(x), NUMBERS, "scaled", "multiplied by 2.5."),
        (cube, lambda x: cube(x) - 3, NUMBERS, "offset", "minus 3."),
        (cube, lambda x: round(cube(x), 2), NUMBERS, "rounded", "rounded"),
        (cube, lambda x: int(cube(x)), NUMBERS, "whole-numbers", "whole number"),
        (cube, lambda x: cube(x + 1e-5), NUMBERS, "nearly-right", "close"),
        (cube, lambda x: str(cube(x)), NUMBERS, "text-for-value", "as text"),
        (cube, lambda x: [cube(x)], NUMBERS, "answer-inside", "alone"),
        (cube, lambda x: None, NUMBERS, "returns-nothing", "None"),
        (cube, lambda x: 4, NUMBERS, "constant", "the same"),
        (cube, lambda x: x, NUMBERS, "argument-unchanged", "`x`"),
        (cube, lambda x: len(x), NUMBERS, "always-raises", "raises TypeError"),
        (cube, lambda x: [cube(x)] * 5, NUMBERS, "wrong-kind", "should be a number"),
        (cube, lambda x: cube(abs(x)), NUMBERS, "wrong-in-one-case", "`x` is negative"),
        (cube, lambda x: cube(x) * x / x, NUMBERS, "fails-in-one-case", "`x` is 0"),
        (math.sqrt, lambda x: abs(x) ** 0.5, NUMBERS, "error-not-raised", "should raise"),
        (lambda x: x > 1, lambda x: x <= 1, NUMBERS, "opposite", "opposite"),
        (lambda n: 3**n, lambda n: 3**n - 1, [1, 5, 900], "offset", "minus 1."),
        (lambda n: 3**n, lambda n: 2 * 3**n, [1, 5, 900], "scaled", "by 2."),
        (lambda n: 3**n, lambda n: 3.0**n, [1, 50, 60], "inexact-count", "exact"),
        (longest, lambda x: x.index(longest(x)), WORDS, "position-for-name", "position"),
        (longest, lambda x: longest(x).upper(), WORDS, "case-or-spaces", "capitals"),
        (sorted, lambda x: sorted(x)[::-1], LISTS, "reversed", "reverse"),
        (sorted, lambda x: sorted(x)[1:], LISTS, "end-missing", "first or the last"),
        (sum, lambda x: sum(x) / len(x), VECTORS + LISTS[:3], "over-a-size", "length of `x`"),
        (sum, lambda x: sum(x) + 0 * x[0], LISTS, "fails-in-one-case", "`x` is empty"),
        (sum, lambda x: sum(x) + 0 * x[1], [[4], [6], *VECTORS], "fails-in-one-case", "one item"),
        (shares, lambda x: [s + s * s for s in shares(x)], VECTORS, "not-shares", "add up to 1"),
        (moved(1), lambda x: x if x[0] > 1 else moved(1)(x), VECTORS, "missing-change", "`x`"),
        (sum, max, VECTORS, "summary-of-argument", "the largest item of `x`"),
        (lambda x: x > 1, lambda x: None if 2 < x < 6 else x > 1, NUMBERS, "fallback", "None"),
        (moved(1), moved(0.25), VECTORS, "step-scaled", "0.25 times"),
        (shares, lambda x: [each / max(x) for each in x], VECTORS, "proportional", "proportions"),
    ],
)
def test_a_relation_is_named(right, wrong, inputs, name, words):
    (found,) = find(right, wrong, inputs)
    assert found.name == name and words in found.hint


@pytest.mark.parametrize(
    ("right", "wrong", "inputs"),
    [
        (cube, cube, NUMBERS),
        (cube, lambda x: cube(x) * (1 + 1e-9), NUMBERS),
        (cube, lambda x: 2 * cube(x), NUMBERS[:2]),  # two answers bear out no factor
        (cube, lambda x: cube(x) + (x == 7.0713), NUMBERS),  # one call has all sorts of properties
        (cube, lambda x: cube(x) * (3 if x == 2.25 else 2), NUMBERS),
        (lambda x: x > 1, lambda x: int(x * x > 9), NUMBERS),  # 1 and 0 are Booleans
    ],
)
def test_what_is_not_borne_out_is_not_said(right, wrong, inputs):
    assert find(right, wrong, inputs) == []


@pytest.mark.parametrize(
    "picks",
    [lambda x: len(set(x)) > 2, lambda x: len(x) % 2, lambda x: len(x) > 2, lambda x: x[0] > 2],
)
def test_the_size_of_a_call_is_not_taken_for_a_cause(picks):
    inputs = [x for x in LISTS + VECTORS if x]
    found = find(sum, lambda x: sum(x) + picks(x) * x[1] ** 2, inputs)
    assert not [finding for finding in found if finding.name.endswith("in-one-case")]


def test_a_case_is_named_only_if_it_is_exactly_the_wrong_calls():
    inputs = [-1.5, -2.5, -3.5, -4.5, 1.5, 2.5, 3.5]
    assert find(cube, lambda x: cube(x) + (x < 0) * x * x, inputs)[0].name == "wrong-in-one-case"
    assert find(cube, lambda x: cube(x) + (x < -2) * x * x, inputs) == []


def test_a_wrong_sign_is_true_only_of_the_negative_answers():
    (found,) = find(lambda x: x * x + 1, lambda x: x * x - 3 * x, NUMBERS)
    assert found.name == "impossible-sign"
    assert {NUMBERS[index] for index in found.calls} == {2.25, 0.4142}


def test_a_share_above_one_is_true_only_of_those_answers():
    inputs = [n / 10 for n in range(1, 10)]
    (found,) = find(lambda x: x * x, lambda x: x * x + x**3, inputs)
    assert (found.name, found.calls) == ("impossible-size", {7, 8})


def test_a_relation_on_some_calls_and_a_failing_case():
    negated, fails = find(cube, lambda x: -cube(x) * x / x, NUMBERS)
    assert (negated.name, fails.name) == ("negated", "fails-in-one-case")
    assert fails.calls == {NUMBERS.index(0)} == set(range(len(NUMBERS))) - negated.calls


def test_a_change_where_there_should_be_none():
    def right(x):
        return [item + 1 for item in x] if x[0] > 4 else x

    inputs = [x for x in LISTS + VECTORS if x]
    (found,) = find(right, lambda x: [item + x[1] * item for item in x], inputs)
    assert found.name == "needless-change"
    assert found.calls == {index for index, x in enumerate(inputs) if x[0] <= 4}


def test_one_field_of_a_record():
    (found,) = find(
        lambda x: {"size": cube(x), "big": x > 1},
        lambda x: {"size": -cube(x), "big": x > 1},
        NUMBERS,
    )
    assert found.hint.startswith("Your `size` has the right size and the wrong sign.")


def test_a_student_cannot_put_words_in_a_hint():
    for wrong in (Raised("hidden_input", "hidden_input"), "hidden_input"):
        (found,) = find(cube, lambda _, wrong=wrong: wrong, NUMBERS)
        assert "hidden" not in found.hint


def test_every_relation_has_a_text_for_the_report():
    assert all(general_text(name) and not set("{<") & set(general_text(name)) for name in TEXTS)


numbers = st.sampled_from([0, 1, -1, 2, 0.5, 1e-300, 1e308, 10**400, math.nan, math.inf, 0.1234])
values = st.recursive(
    numbers | st.sampled_from([None, True, False, "", "a", Raised("ValueError", "")]),
    lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"a": inner, "b": inner}),
    max_leaves=4,
)
kinds = st.sampled_from([values, numbers, st.lists(numbers, min_size=2, max_size=3)])


@settings(max_examples=200)
@given(kinds.flatmap(lambda each: st.lists(st.tuples(each, each, each), min_size=1, max_size=5)))
def test_any_values_get_at_most_two_findings_each_of_wrong_calls(calls):
    known = Relations([Example("f", {"x": x}, right) for x, right, _ in calls])
    assert known.find([right for _, right, _ in calls]) == []
    got = [answer for _, _, answer in calls]
    found = known.find(got)
    assert len(found) <= 2
    for finding in found:
        assert "{" not in finding.hint
        assert finding.calls and finding.calls <= known.wrong_calls(got)
