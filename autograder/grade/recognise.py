"""Names a known mistake from behaviour alone: the same answers as its wrong implementation."""

import math
import sys
import warnings
from typing import Any

from autograder.records import catalogue
from autograder.records.assignment import Assignment
from autograder.records.catalogue import Mistake
from autograder.records.questions import Question
from autograder.sandbox import plain
from autograder.sandbox.calls import perform
from autograder.sandbox.protocol import Answer, Call, Raised

# log(0) is an error with math and a NaN with NumPy, but one and the same mistake.
ARITHMETIC = {"ValueError", "ZeroDivisionError", "OverflowError", "FloatingPointError"}
TELLTALE_TOLERANCE = 1e-3


class Recogniser:
    def __init__(
        self, assignment: Assignment, question: Question, expected: dict[Call, Answer]
    ) -> None:
        warnings.simplefilter("ignore", RuntimeWarning)  # wrong code makes NumPy complain
        self.right = {call: _behaviour(answer) for call, answer in expected.items()}
        self.known = [
            (mistake, _Wrong(assignment, question, body))
            for mistake in catalogue.mistakes(assignment, question)
            for body in mistake.code
        ]

    def recognise(self, answers: dict[Call, Answer]) -> Mistake | None:
        seen = {call: _behaviour(answers[call]) for call in self.right}
        # The wrong answers come first, since they rule most mistakes out at once.
        wrong = [call for call in seen if not _same(seen[call], self.right[call])]
        for mistake, implementation in self.known:
            if mistake.telltale:
                matches = any(
                    _same(seen[call], implementation[call], TELLTALE_TOLERANCE)
                    and not _same(self.right[call], implementation[call], TELLTALE_TOLERANCE)
                    for call in wrong
                )
            else:
                matches = all(_same(seen[call], implementation[call]) for call in (*wrong, *seen))
            if matches:
                return mistake
        return None


class _Wrong(dict[Call, Any]):
    """What one wrong implementation does, worked out only for the calls that are looked up."""

    def __init__(self, assignment: Assignment, question: Question, body: str) -> None:
        self.module = catalogue.reference_with(assignment, question, body)

    def __missing__(self, call: Call) -> Any:
        answer: Answer
        try:
            answer = perform(call, self.module, sys.modules.get("drivers", self.module))
        except Exception as error:
            answer = Raised(type(error).__name__, "")
        return self.setdefault(call, _behaviour(answer))


def _behaviour(answer: Answer) -> Any:
    if isinstance(answer, Raised):
        return math.nan if answer.kind in ARITHMETIC else ("raised", answer.kind)
    return plain.decode_untrusted(answer.value)


def _same(a: Any, b: Any, tolerance: float = 1e-6) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(_same(x, y, tolerance) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key], tolerance) for key in a)
    if isinstance(a, int | float) and isinstance(b, int | float) and float in (type(a), type(b)):
        try:
            if not (math.isfinite(a) or math.isfinite(b)):
                return True
            return math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-9)
        except OverflowError:
            return False
    return bool(a == b)
