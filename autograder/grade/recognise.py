"""Gives the diagnoser a question's calls and a student's answers."""

import inspect
import sys
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from autograder.hints import diagnose
from autograder.records import catalogue
from autograder.records.assignment import Assignment
from autograder.records.questions import Question
from autograder.sandbox import plain
from autograder.sandbox.calls import perform
from autograder.sandbox.protocol import Answer, Call, Raised


class Recogniser:
    def __init__(
        self, assignment: Assignment, question: Question, expected: dict[Call, Answer]
    ) -> None:
        self.calls = list(expected)
        self.lock = threading.Lock()  # a diagnoser fills its caches as it goes
        module = catalogue.reference(assignment, question.part)
        examples = [
            diagnose.Example(call.function, _arguments(call, module), _value(answer))
            for call, answer in expected.items()
        ]
        self.diagnoser = diagnose.Diagnoser(assignment, question, examples, self._answers_of)

    def recognise(self, answers: dict[Call, Answer]) -> diagnose.Diagnosis:
        with self.lock:
            return self.diagnoser.diagnose([_value(answers[call]) for call in self.calls])

    def _answers_of(self, module: ModuleType) -> Iterator[Any]:
        for call in self.calls:
            try:
                yield _value(perform(call, module, sys.modules.get("drivers", module)))
            except Exception as error:
                yield diagnose.Raised(type(error).__name__, str(error))


def _arguments(call: Call, module: ModuleType) -> dict[str, Any]:
    args, kwargs = plain.decode(call.arguments)
    function = getattr(sys.modules["drivers"] if call.driver else module, call.function)
    bound = inspect.signature(function).bind(*[None] * call.driver, *args, **kwargs)
    return dict(list(bound.arguments.items())[call.driver :])


def _value(answer: Answer) -> Any:
    if isinstance(answer, Raised):
        return diagnose.Raised(answer.kind, answer.text)
    return plain.decode_untrusted(answer.value)
