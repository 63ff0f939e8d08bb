"""Finds a hint from what a student's code gives on the public examples."""

import math
from typing import Any

from autograder.engine.hints.answers import Example, Raised
from autograder.engine.hints.pairs import Pairs, hints_for_two
from autograder.engine.hints.relations import Relations
from autograder.public.questions import Question
from autograder.public.trials import Trial
from autograder.testing.compare import agrees, as_data

UNDEFINED = "<undefined>"  # NaN, infinity, a division by zero or a logarithm of zero
INEXACT = "<inexact>"  # a large count whose last digits are wrong
MOST_BITS = 14_000  # Python refuses to write out a number of over 4300 digits
ARITHMETIC = ("ZeroDivisionError", "OverflowError", "FloatingPointError")
# What the math module says of a logarithm or a root, before Python 3.14 and since.
OUTSIDE_DOMAIN = ("math domain error", "expected a positive", "expected a nonnegative")


def observation(answer: Any, right: Any = None) -> Any:
    """An answer without the details in which two forms of the same mistake differ."""
    if isinstance(answer, Raised):
        undefined = answer.kind in ARITHMETIC or answer.text.startswith(OUTSIDE_DOMAIN)
        return UNDEFINED if undefined else f"<{answer.kind}>"
    if isinstance(answer, float) and not math.isfinite(answer):
        return UNDEFINED
    if isinstance(answer, dict):
        return {key: observation(each) for key, each in answer.items()}
    if isinstance(answer, list):
        entries = [observation(each) for each in answer]
        return UNDEFINED if UNDEFINED in entries else entries
    # Which digits of a count are wrong depends on the order of a sum, and the version of Python.
    miscounted = isinstance(right, int) and isinstance(answer, int | float) and answer != right
    if miscounted and abs(int(answer) - right) < right // 10**12:
        return INEXACT
    if isinstance(answer, int) and answer.bit_length() > MOST_BITS:
        return f"<{answer.bit_length()} bits>"
    return answer


def observe(trials: list[Trial]) -> list[Any]:
    return [observation(trial.answer, trial.right) for trial in trials]


def find_hints(
    question: Question, trials: list[Trial], names: list[str], relative: bool
) -> tuple[str, str]:
    """The catalogue's hint, or else a general one. Either must account for every example.

    `names` are the function's parameters.
    """
    if not trials:
        return "", ""
    observed = observe(trials)
    known = [each for each in question.mistakes if len(each.observed) == len(observed)]
    alike = {each.hint for each in known if agrees(observed, each.observed, relative)}
    if len(alike) == 1:
        return alike.pop(), ""
    examples = [
        Example(question.name, dict(zip(names, as_data(each.arguments), strict=False)), each.right)
        for each in trials
    ]
    relations = Relations(examples)
    found = relations.find([trial.answer for trial in trials])
    # A relation may choose among the mistakes that fit, or among them all if none fits exactly.
    candidates = [each for each in known if each.hint in alike] or known
    for mistake in candidates:
        if [mistake.relation] == [each.name for each in found]:
            return mistake.hint, ""
    if known and not alike:
        by_name = {each.name: each for each in known}  # Pairs tells mistakes apart by identity
        bodies: list[Any] = [(by_name[each.name], each.observed) for each in known]
        if pair := Pairs(relations, relations.right, bodies).find(observed):
            return "\n".join(hints_for_two(*pair)), ""
    return "", "\n".join(each.hint for each in found)
