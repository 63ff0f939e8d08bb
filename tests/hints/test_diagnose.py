"""The diagnoser, on an assignment of one function."""

import math
import sys

import pytest

from autograder.course.assignment import read_assignment
from autograder.course.catalogue import mistakes
from autograder.course.questions import Question
from autograder.engine.hints.diagnose import Diagnoser, Diagnosis, Example, Raised, hint_for
from autograder.model.errors import UsageError
from tests.helpers import write

CATALOGUE = """
[[bits]]
name = "natural-log"
hint = "Nats."
credit = 0.6
habit = true
code = ["return math.log(count) if count else 0.0"]

[[bits]]
name = "log-of-zero"
hint = "Zero."
credit = 0.8
code = ["return math.log2(count)"]

[[bits]]
name = "rounded"
hint = "Rounded."
credit = 0.8
habit = true
relation = "rounded"
code = ["return round(math.log2(count or 1), 2)"]

[[bits]]
name = "always-zero"
hint = "Every answer is 0."
code = ["return 0"]

[[bits]]
name = "book-figure"
hint = "The book is wrong."
telltale = true
code = ["return 3.23 if count == 10 else math.log2(count or 1)"]
"""
COUNTS = [3, 5, 0, 10, 7, 12, 100, 21]
ALL_BUT_ZERO = frozenset(index for index, count in enumerate(COUNTS) if count)
QUESTION = Question("bits", 1, part="counting_bits")


def bits(count):
    return math.log2(count or 1)


def answers(function):
    for count in COUNTS:
        try:
            yield function(count)
        except ValueError as error:
            yield Raised("ValueError", str(error))


def assignment_with(folder, catalogue):
    solution = "import math\n\ndef bits(count):\n    return math.log2(count or 1)\n"
    files = {
        "solutions/counting_bits.py": solution,
        "grading/mistakes/counting_bits.toml": catalogue,
    }
    return read_assignment(write(folder, files))


@pytest.fixture
def assignment(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "solutions")
    yield assignment_with(tmp_path, CATALOGUE)
    sys.modules.pop("counting_bits", None)


@pytest.fixture
def diagnose(assignment):
    examples = [Example("bits", {"count": count}, bits(count)) for count in COUNTS]
    diagnoser = Diagnoser(assignment, QUESTION, examples, lambda module: answers(module.bits))
    return lambda function: diagnoser.diagnose(list(answers(function)))


def test_right_answers_have_no_diagnosis(diagnose):
    assert diagnose(bits) == Diagnosis()


def test_a_known_slip_has_its_credit_and_habit(diagnose):
    found = diagnose(lambda count: math.log(count or 1))
    assert found == Diagnosis(
        ["natural-log"], ["Nats."], 0.6, "natural-log", exact=True, true_of=ALL_BUT_ZERO
    )


def test_an_error_and_an_infinity_are_one_mistake(diagnose):
    assert diagnose(lambda count: bits(count) if count else -math.inf).names == ["log-of-zero"]


def test_an_entry_takes_in_its_relation(diagnose):
    found = diagnose(lambda count: round(bits(count), 4))
    assert found == Diagnosis(
        ["rounded"], ["Rounded."], 0.8, "rounded", exact=False, true_of=ALL_BUT_ZERO
    )


def test_two_mistakes_multiply_their_credit_and_are_no_habit(diagnose):
    found = diagnose(math.log)
    assert found.names == ["natural-log", "log-of-zero"]
    assert (found.credit, found.habit, found.exact) == (pytest.approx(0.48), "", False)
    assert diagnose(lambda n: round(math.log(n or 1), 3)).names == ["rounded", "natural-log"]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda count: 3.23 if count == 10 else count, "book-figure"),
        (lambda count: 4.6 if count == 100 else math.log(count or 1), "natural-log"),
        (lambda count: 3 * bits(count), "scaled"),
    ],
)
def test_credit_needs_the_whole_behaviour_of_an_entry(assignment, diagnose, function, name):
    found = diagnose(function)
    assert (found.names, found.credit, found.habit) == ([name], 0, "")
    assert hint_for(assignment, QUESTION, name)


def test_a_second_mistake_says_whether_the_call_shows_it(diagnose):
    apart = diagnose(math.log)
    assert apart.hints == ["Nats.", "Other calls go wrong in another way. Zero."]
    assert apart.true_of == ALL_BUT_ZERO
    together = diagnose(lambda count: round(math.log(count or 1), 3))
    assert together.hints == ["Rounded.", "This call shows something else too. Nats."]
    assert together.true_of == ALL_BUT_ZERO


def test_a_hint_is_true_only_of_the_calls_that_fit_its_mistake(diagnose):
    def counts(function):
        return {COUNTS[index] for index in diagnose(function).true_of}

    assert counts(lambda count: 3.23 if count == 10 else count) == {10}
    assert counts(lambda count: None if count < 5 else math.log(count)) == {5, 7, 10, 12, 21, 100}


def test_the_same_change_can_be_told_from_another(diagnose):
    tripled, doubled = (diagnose(lambda count, by=by: by * bits(count)) for by in (3, 2))
    assert (tripled.whole, tripled.change) == (True, ("scaled", "3"))
    assert doubled.change == ("scaled", "2")


def test_a_constant_is_never_one_of_two_mistakes(diagnose):
    assert "always-zero" not in diagnose(lambda count: 0 * math.log(count)).names


def test_a_question_with_no_stub_points_to_the_one_that_it_uses(assignment):
    question = Question("speed", 1, uses="Table.bits", part="counting_bits")
    (hint,) = Diagnoser(assignment, question, [], lambda _: iter([])).diagnose([]).hints
    assert "runs your `bits`" in hint


@pytest.mark.parametrize("keys", ["credit = 1", "credit = -0.5", "telltale = true\ncredit = 0.5"])
def test_a_credit_that_cannot_be_right_is_refused(tmp_path, keys):
    entry = f'[[bits]]\nname = "n"\nhint = "h"\ncode = ["return 1"]\n{keys}\n'
    with pytest.raises(UsageError, match=r"counting_bits\.toml"):
        mistakes(assignment_with(tmp_path, entry), QUESTION)
