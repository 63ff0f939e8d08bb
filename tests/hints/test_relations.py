import math
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.engine.hints import relations
from autograder.engine.hints.answers import Example, Raised
from autograder.engine.hints.relation_texts import TEXTS, general_text
from autograder.engine.hints.relations import Relations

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
        (cube, lambda x: cube(x) - 3, NUMBERS, "offset", "by -3."),
        (cube, lambda x: round(cube(x), 2), NUMBERS, "rounded", "rounded"),
        (cube, lambda x: int(cube(x)), NUMBERS, "whole-numbers", "made whole"),
        (cube, lambda x: cube(x + 1e-5), NUMBERS, "nearly-right", "close"),
        (cube, lambda x: str(cube(x)), NUMBERS, "text-for-value", "as text"),
        (cube, lambda x: [cube(x)], NUMBERS, "answer-inside", "alone"),
        (cube, lambda x: None, NUMBERS, "returns-nothing", "None"),
        (cube, lambda x: 4, NUMBERS, "constant", "the same"),
        (cube, lambda x: x, NUMBERS, "argument-unchanged", "`x`"),
        (cube, lambda x: x ^ 3, NUMBERS, "caret-for-power", "^"),
        (cube, lambda x: len(x), NUMBERS, "always-raises", "raises TypeError"),
        (cube, lambda x: cube(abs(x)), NUMBERS, "wrong-in-one-case", "`x` is negative"),
        (cube, lambda x: cube(x) * x / x, NUMBERS, "fails-in-one-case", "`x` is 0"),
        (math.sqrt, lambda x: abs(x) ** 0.5, NUMBERS, "error-not-raised", "should raise"),
        (lambda x: x > 1, lambda x: x <= 1, NUMBERS, "opposite", "opposite"),
        (lambda n: 3**n, lambda n: 3**n - 1, [1, 5, 900], "offset", "by -1."),
        (lambda n: 3**n, lambda n: 2 * 3**n, [1, 5, 900], "scaled", "by 2."),
        (lambda n: 3**n, lambda n: 3.0**n, [1, 50, 60], "inexact-count", "not exact"),
        (longest, lambda x: x.index(longest(x)), WORDS, "position-for-name", "position"),
        (longest, lambda x: longest(x).upper(), WORDS, "case-or-spaces", "capitals"),
        (sorted, lambda x: sorted(x)[::-1], LISTS, "reversed", "reverse"),
        (sorted, lambda x: sorted(x)[1:], LISTS, "end-missing", "first or the last"),
        (sum, lambda x: sum(x) / len(x), VECTORS + LISTS[:3], "over-a-size", "length of `x`"),
        (sum, lambda x: sum(x) + 0 * x[0], LISTS, "fails-in-one-case", "`x` is empty"),
        (sum, max, VECTORS, "summary-of-argument", "the largest item of `x`"),
        (lambda x: x > 1, lambda x: None if 2 < x < 6 else x > 1, NUMBERS, "fallback", "None"),
        (moved(1), moved(0.25), VECTORS, "step-scaled", "0.25 times"),
        (shares, lambda x: [each / max(x) for each in x], VECTORS, "proportional", "proportions"),
    ],
)
def test_a_relation_is_named(right, wrong, inputs, name, words):
    ((found, hint),) = find(right, wrong, inputs)
    assert found == name and words in hint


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


def test_a_failing_case_and_a_relation_on_the_rest():
    found = find(cube, lambda x: -cube(x) * x / x, NUMBERS)
    assert [name for name, _ in found] == ["fails-in-one-case", "negated"]


def test_a_case_and_what_happens_in_it():
    found = find(cube, lambda x: -cube(x) if x > 1 else cube(x), NUMBERS)
    assert [name for name, _ in found] == ["wrong-in-one-case", "negated"]


def test_one_field_of_a_record():
    ((name, hint),) = find(
        lambda x: {"size": cube(x), "big": x > 1},
        lambda x: {"size": -cube(x), "big": x > 1},
        NUMBERS,
    )
    assert name == "negated" and hint.startswith("Only `size` is wrong.")


def test_a_student_cannot_put_words_in_a_hint():
    for wrong in (Raised("hidden_input", "hidden_input"), "hidden_input"):
        ((_, hint),) = find(cube, lambda _, wrong=wrong: wrong, NUMBERS)
        assert "hidden" not in hint


def test_every_relation_has_a_text_for_the_report():
    assert all(general_text(name) and "{" not in general_text(name) for name in TEXTS)


def test_it_needs_only_the_standard_library():
    code = "import autograder.engine.hints.relations"
    root = Path(relations.__file__).parents[2]
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=root).returncode == 0


numbers = st.sampled_from([0, 1, -1, 2, 0.5, 1e-300, 1e308, 10**400, math.nan, math.inf, 0.1234])
values = st.recursive(
    numbers | st.sampled_from([None, True, False, "", "a", Raised("ValueError", "")]),
    lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"a": inner, "b": inner}),
    max_leaves=4,
)
kinds = st.sampled_from([values, numbers, st.lists(numbers, min_size=2, max_size=3)])


@settings(max_examples=200)
@given(kinds.flatmap(lambda each: st.lists(st.tuples(each, each, each), min_size=1, max_size=5)))
def test_any_values_get_at_most_two_findings_and_right_ones_none(calls):
    known = Relations([Example("f", {"x": x}, right) for x, right, _ in calls])
    assert known.find([right for _, right, _ in calls]) == []
    found = known.find([got for _, _, got in calls])
    assert len(found) <= 2 and all(name in TEXTS for name, _ in found)
