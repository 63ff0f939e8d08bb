"""Tries a module on a question's public examples: those of examples.py, and of its docstring."""

import ast
import copy
import doctest
import inspect
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import ModuleType
from typing import Any

from autograder.engine.hints.answers import Raised
from autograder.public.guard import FAILURES, memory_limit, printing
from autograder.public.questions import Question, Step
from autograder.public.showing import show, show_fields
from autograder.testing.compare import agrees, as_data

EXAMPLE = "<example>"  # in place of a file's name
DOCTEST_OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclass
class Trial:
    call: str
    wanted: str
    right: Any  # as plain data; a set if any one of its members is right
    arguments: tuple[Any, ...] = ()
    answer: Any = None  # as plain data, or Raised
    got: str = ""
    value: Any = None  # as it was returned
    error: BaseException | None = None
    passed: bool = False
    printed: str = ""
    called: set[tuple[str, str]] = field(default_factory=set)  # each function's module and name


class Examples:
    """`table` holds the names of the assignment's examples.py, which may not exist.

    `limits` gives the rules for one call, or with True for a question that makes many.
    """

    def __init__(
        self,
        table: dict[str, Any],
        settings: dict[str, Any],
        limits: Callable[[bool], AbstractContextManager[object]],
    ) -> None:
        self.table, self.settings, self.limits = table, settings, limits

    def of(self, question: Question) -> list[tuple[tuple[Any, ...], Any]]:
        return list(self.table.get("EXAMPLES", {}).get(question.id, []))

    def runner(self, question: Question) -> Any:
        return self.table.get("RUNNERS", {}).get(question.id)

    def is_relative(self, question: Question) -> bool:
        return question.id in self.table.get("RELATIVE", ())

    def trials(self, question: Question, module: ModuleType) -> Iterator[Trial]:
        yield from (self.example(question, module, *each) for each in self.of(question))
        if self.runner(question):  # it sets an object up as the grader does; a docstring may not
            return
        for trial in self.docstring_trials(question, module):
            # The example's own `.round(3)` can fail on a list, though a list is right.
            frames = traceback.extract_tb(trial.error.__traceback__) if trial.error else []
            if not (self.of(question) and frames and frames[-1].filename == EXAMPLE):
                yield trial

    def trials_for_hints(self, question: Question, module: ModuleType) -> Iterator[Trial]:
        """A docstring's examples often round their answers, so they serve only if no others do."""
        if examples := self.of(question):
            return (self.example(question, module, *each) for each in examples)
        steps = self.docstring_trials(question, module)
        return (trial for trial in steps if trial.wanted or trial.error)

    def example(
        self, question: Question, module: ModuleType, arguments: tuple[Any, ...], right: Any
    ) -> Trial:
        runner, shown = self.runner(question), [show(each) for each in arguments]
        display = show_fields if runner else show
        trial = Trial(f"{question.name}({', '.join(shown)})", display(right), right, arguments)
        if runner and runner.__doc__:
            fields = zip(runner_parameters(runner), shown, strict=False)
            trial.call = runner.__doc__.format(**dict(fields))

        def call() -> Any:
            function = partial(runner, module) if runner else question.function_in(module)
            return function(*copy.deepcopy(arguments))

        self._run(question, trial, call, display)
        if callable(right):
            trial.wanted, trial.right = (right.__doc__ or "").format(**self.settings), None
            trial.passed = not trial.error and bool(right(trial.answer, self.settings))
            return trial
        choices = sorted(right, key=repr) if isinstance(right, set) else [right]
        trial.wanted = " or ".join(map(display, choices))
        matches = [
            each for each in choices if agrees(trial.answer, each, self.is_relative(question))
        ]
        trial.passed = bool(matches) and not trial.error
        trial.right = as_data((matches or choices)[0])
        if trial.passed and len(choices) > 1:  # so that every right choice is observed alike
            trial.answer = trial.right = as_data(choices[0])
        return trial

    def docstring_trials(self, question: Question, module: ModuleType) -> Iterator[Trial]:
        for steps in question.docstrings:
            # An example may use NumPy by its usual name, whatever the student imports.
            usual = {"np": sys.modules["numpy"]} if "numpy" in sys.modules else {}
            names, earlier = usual | vars(module), []
            for step in steps:
                earlier += step.source.rstrip().split("\n")
                trial = Trial("\n".join(earlier), step.want.rstrip(), step.right)
                self._run(question, trial, partial(_evaluate, step.source, names))
                _judge_step(trial, step, self.is_relative(question))
                yield trial
                if trial.error and not trial.passed:
                    return

    def _run(
        self,
        question: Question,
        trial: Trial,
        call: Callable[[], Any],
        display: Callable[[Any], str] = show,
    ) -> None:
        megabytes = self.table.get("MEGABYTES", {}).get(question.id)
        with printing(sys.stdout) as printed, warnings.catch_warnings(action="ignore"):
            try:
                with (
                    self.limits(question.uses),
                    memory_limit(megabytes),
                    _noting_calls(trial.called, question),
                ):
                    trial.value = call()
                    trial.got, trial.answer = display(trial.value), as_data(trial.value)
            except FAILURES as error:
                trial.error, trial.answer = error, Raised(type(error).__name__, str(error))
        trial.printed = printed.text


def runner_parameters(runner: Callable[..., Any]) -> list[str]:
    """Without the first, which is the module."""
    return list(inspect.signature(runner).parameters)[1:]


@contextmanager
def _noting_calls(called: set[tuple[str, str]], question: Question) -> Iterator[None]:
    """Gives up after the module's first calls, since watching slows long work severalfold."""
    own, own_events, earlier = (question.module, "__main__"), count(), sys.getprofile()

    def note(frame: Any, event: str, _: object) -> None:
        home = frame.f_globals.get("__name__")
        if home in own and next(own_events) > 10_000:
            sys.setprofile(None)
        elif event == "call":
            called.add((home, frame.f_code.co_name))

    sys.setprofile(None if question.uses else note)
    try:
        yield
    finally:
        sys.setprofile(earlier)


def _evaluate(source: str, names: dict[str, Any]) -> Any:
    tree = ast.parse(source)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        return exec(compile(tree, EXAMPLE, "exec"), names)
    exec(compile(ast.Module(tree.body[:-1], []), EXAMPLE, "exec"), names)
    names["_"] = eval(compile(ast.Expression(last.value), EXAMPLE, "eval"), names)
    return names["_"]


def _judge_step(trial: Trial, step: Step, relative: bool) -> None:
    """Like doctest, but a right value passes in any form, and debugging prints cost nothing."""
    if step.want.startswith("Traceback"):
        # As in "LookupError: empty" or "numpy.linalg.LinAlgError".
        named = re.search(r"(?m)^(?:\w+\.)*(\w+)(?::|$)", step.want)
        kind = named[1] if named else ""
        trial.passed = any(each.__name__ == kind for each in type(trial.error).__mro__)
        trial.wanted = step.want.rstrip().rpartition("\n")[2]
        trial.right = trial.answer if trial.passed else Raised(kind, "")
    elif not trial.error:
        texts = ["" if trial.value is None else trial.got]  # this has no `np.float64(...)`
        with suppress(Exception):
            texts += [repr(trial.value)]
        if step.prints:
            texts = [(trial.printed + text).rstrip() for text in texts]
            trial.answer, trial.got = texts[0], texts[0] or "nothing printed"
        check = partial(doctest.OutputChecker().check_output, optionflags=DOCTEST_OPTIONS)
        by_text = any(check(step.want.rstrip(), text) for text in texts)
        by_value = step.right is not None and agrees(trial.answer, step.right, relative)
        trial.passed = by_text or by_value or not step.want
