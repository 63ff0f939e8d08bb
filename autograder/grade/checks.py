"""One test of the hidden suite, rerun against a student's answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

from autograder.grade.remarks import remarks
from autograder.records.errors import GraderError
from autograder.sandbox import plain
from autograder.sandbox.channel import Stopped
from autograder.sandbox.protocol import Answer, Call, Raised

Ask = Callable[[Call], Answer]


class StudentRaised(Exception):
    """What a test sees when the student's function raises."""


class Verdict(NamedTuple):
    passed: bool
    calls: list[Call]  # in order; a failure is about the last
    text: str  # the assertion's message, or the check's remarks


class RemoteModule:
    """Looks like the student's module to a test."""

    def __init__(self, module: str, ask: Ask, driver: bool) -> None:
        self._module, self._ask, self._driver = module, ask, driver

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def function(*args: object, **kwargs: object) -> Any:
            answer = self._ask(Call(self._module, name, plain.encode((args, kwargs)), self._driver))
            if isinstance(answer, Raised):
                raise StudentRaised(answer.kind)
            return plain.decode_untrusted(answer.value)

        return function


@dataclass
class Check:
    name: str
    part: str
    test: Callable[..., object]
    fixtures: dict[str, object]
    calls: list[Call] = field(default_factory=list)  # those that it makes on the reference
    verdicts: dict[tuple[Answer, ...], Verdict] = field(default_factory=dict)

    def judge(self, answers: dict[Call, Answer], ask: Ask) -> Verdict:
        """A test is a function of the answers, so the same answers need only one run of it."""
        key = tuple([answers[call] for call in self.calls])
        if verdict := self.verdicts.get(key):
            return verdict
        verdict = self.run(lambda call: answers.get(call) or ask(call))
        small = all(isinstance(each, Raised) or len(each.value) < 1000 for each in key)
        if small and len(self.verdicts) < 200 and verdict.calls == self.calls[: len(verdict.calls)]:
            self.verdicts[key] = verdict
        return verdict

    def run(self, ask: Ask) -> Verdict:
        calls: list[Call] = []

        def record(call: Call) -> Answer:
            calls.append(call)
            return ask(call)

        arguments = dict(self.fixtures)
        for name in arguments.keys() & {"student", "drivers"}:
            arguments[name] = RemoteModule(self.part, record, driver=name == "drivers")
        said: list[str] = []
        remarks.set(said)
        try:
            self.test(**arguments)
        except (Stopped, GraderError, OSError, MemoryError):
            raise
        except (Exception, pytest.fail.Exception) as error:
            if not calls:
                raise
            explained = isinstance(error, AssertionError | pytest.fail.Exception)
            return Verdict(False, calls, str(error) if explained else "")
        return Verdict(True, calls, "\n".join(said))
