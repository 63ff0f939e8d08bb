"""The limit on any grader's speed: the students' own code, answering the hidden calls."""

import contextlib
import copy
import os
import sys
import time
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

from autograder.course.reference import reference_module
from autograder.course.settings import read_course
from autograder.testing import beside
from benchmarks.peers import checks_in

Call = tuple[str, Any, tuple[Any, ...]]  # a part, a function's name or a sandboxed one, arguments


class Spy:
    """Passes for the student's module, and notes each call."""

    def __init__(self, part: str, reference: ModuleType, calls: list[Call]) -> None:
        self.part, self.reference, self.calls = part, reference, calls

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: self.call(name, *arguments)

    def call(self, function: Any, *arguments: Any) -> Any:
        self.calls.append((self.part, function, copy.deepcopy(arguments)))
        return _make(function, self.reference, arguments)


def _make(function: Any, module: ModuleType, arguments: tuple[Any, ...]) -> Any:
    if isinstance(function, str):
        return getattr(module, function)(*arguments)
    return function(module, *arguments)


def hidden_calls() -> list[Call]:
    course, calls = read_course(), list[Call]()
    beside.run_in_sandbox[:] = [lambda function, spy, *arguments: spy.call(function, *arguments)]
    for question in course.questions:
        reference = reference_module(course.assignment.solutions, question.part)
        for check in checks_in(course, question, Spy(question.part, reference, calls)):
            check()
    beside.run_in_sandbox.clear()
    return calls


def own_seconds(students: list[dict[str, str]]) -> float:
    """Return the processor time to compile and run them in this one process, libraries included."""
    calls, total = hidden_calls(), 0.0
    with (
        warnings.catch_warnings(action="ignore"),
        Path(os.devnull).open("w", encoding="utf-8") as null,
        contextlib.redirect_stdout(null),
    ):
        for files in students:
            fresh, began = copy.deepcopy(calls), time.process_time()
            for name, text in files.items():
                module = sys.modules[name[:-3]] = ModuleType(name[:-3])
                exec(compile(text, name, "exec"), vars(module))
            for part, function, arguments in fresh:
                with contextlib.suppress(Exception):
                    _make(function, sys.modules[part], arguments)
            total += time.process_time() - began
    return total
