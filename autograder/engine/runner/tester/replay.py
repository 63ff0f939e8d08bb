"""Finds a hint, by making the reference's calls on a student's code and on each known mistake."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from types import ModuleType
from typing import Any

from autograder.course.reference import reference_module
from autograder.engine.hints.answers import Example, Raised
from autograder.engine.hints.diagnose import Diagnoser, Diagnosis
from autograder.engine.proxy.handles import CannotCross, is_handle
from autograder.engine.proxy.sharing import loaded
from autograder.engine.proxy.student_side import ACTIONS
from autograder.engine.proxy.trusted_side import Sandboxed
from autograder.engine.runner.protocol import Diagnose, Findings, Quote, Setup
from autograder.engine.runner.tester.calls import (
    MAX_EXAMINED,
    Origin,
    RecordingSide,
    Step,
    loads,
    reference_steps,
)
from autograder.engine.runner.tester.pure import PureSide
from autograder.engine.runner.tester.quoting import quote_reference_call, quote_step
from autograder.testing.compare import MAX_DEPTH, TOO_LARGE, plain


class CannotReplay(Exception):
    pass


class Player:
    """Makes recorded calls again. With no `side`, that is on the modules that `find` gives."""

    def __init__(self, find: Callable[[str], ModuleType], side: RecordingSide | None) -> None:
        self.find, self.side = find, side
        self.results: dict[Origin, Any] = {}

    def follow(self, origin: Origin) -> Any:
        """Return the object that has this origin in the present run."""
        if origin[0] == "module":
            return self.find(origin[1])
        if origin[0] == "attribute":
            return getattr(self.follow(origin[1]), origin[2])
        if origin[0] == "sandboxed" and (function := loaded(*origin[1:])):
            return Sandboxed(function.sandboxed) if self.side else function.sandboxed
        if origin in self.results:
            return self.results[origin]
        raise CannotReplay

    def play(self, step: Step) -> Any:
        """Make one call, and return its answer as plain data."""
        try:
            return self._answer(step)
        except CannotCross:
            raise
        except BaseException as error:  # a student's class may derive from any
            if self.side and self.side.last_raised is error and self.side.last_error:
                return Raised(self.side.last_error.kind, self.side.last_error.text)
            return Raised(type(error).__name__, str(error))

    def _answer(self, step: Step) -> Any:
        arguments, keywords = loads(step.arguments, self.follow)
        if self.side:
            value = self.side.ask(step.action, *arguments, **keywords)
        else:
            value = ACTIONS[step.action](*arguments, **keywords)
        if step.result:
            self.results[step.result] = value
            return _Description("an iterator") if isinstance(value, Iterator) else _described(value)
        if self.side and self.side.last_size > 2 * MAX_EXAMINED:
            return TOO_LARGE
        return _without_objects(plain(value))


class _Description(str):
    """Stands for an object among the answers. No hint takes it for text."""


def _described(value: object) -> str:
    return _Description(f"an object of type {type(value).__name__}")


def _without_objects(value: Any, depth: int = MAX_DEPTH) -> Any:
    if depth == 0:  # where `plain` stopped, and so the rest may hold itself
        return TOO_LARGE
    if type(value) is list:
        return [_without_objects(item, depth - 1) for item in value]
    if type(value) is dict:
        return {_without_objects(k): _without_objects(item, depth - 1) for k, item in value.items()}
    if not is_handle(value) and (type(value).__module__ in sys.stdlib_module_names):
        return _Description("an object") if type(value) is object else value
    return _described(value)


class QuestionReplay:
    """Knows one question's calls, and what each known mistake answers to them."""

    def __init__(self, setup: Setup, order: Diagnose) -> None:
        self.notes = setup.notes
        self.assignment, self.question = setup.course.assignment, order.question
        self.steps: dict[str, list[Step]] = {}  # but for checks that need a callback or the like
        examples: list[Example] = []
        player = Player(self._reference, side=None)
        for key in order.keys:
            steps, complete = reference_steps(setup.notes, key)
            if complete and all(map(_can_be_examined, steps)):
                with suppress(CannotReplay, EOFError):
                    examples += [_example(player, step) for step in steps]
                    self.steps[key] = steps
        self.places = [(key, n) for key, steps in self.steps.items() for n in range(len(steps))]
        self.diagnoser = Diagnoser(self.assignment, self.question, examples, self._answers_of)

    def _reference(self, name: str) -> ModuleType:
        return reference_module(self.assignment.solutions, name)

    def _answers_of(self, module: ModuleType) -> Iterator[Any]:
        def find(name: str) -> ModuleType:
            return module if name == self.question.part else self._reference(name)

        player = Player(find, side=None)
        return (player.play(step) for steps in self.steps.values() for step in steps)

    def examine(self, side: RecordingSide, failed: tuple[str, ...]) -> Findings:
        """Put every call to the student's code, and say what is wrong with the answers."""
        player = Player(import_module, side)
        got: list[Any] = []
        for key, steps in self.steps.items():
            side.start(key)
            got += map(player.play, steps)
        diagnosis = self.diagnoser.diagnose(got) if got else Diagnosis()
        digest = sha256(ascii(_rounded(got)).encode()).hexdigest()
        if not self.steps.keys() >= set(failed):  # so not all of the behaviour is known to match
            diagnosis = replace(
                Diagnosis(diagnosis.names, diagnosis.hints), true_of=diagnosis.true_of
            )
            digest = ""
        true_of = None
        if diagnosis.true_of is not None:
            true_of = frozenset(self.places[index] for index in diagnosis.true_of)
        has_values = any(not (answer is None or isinstance(answer, Raised)) for answer in got)
        witness = None
        if true_of and isinstance(side, PureSide):
            witness = self._witness(side, [place for place in true_of if place[0] in failed])
        return Findings(diagnosis, digest, has_values, true_of, witness)

    def _witness(self, side: PureSide, places: list[tuple[str, int]]) -> tuple[str, Quote] | None:
        """Quote the shortest of these calls whose answer the test demands, and name its check."""
        quotes = [
            (key, quote_reference_call(self.notes, key, step)) for key, step in sorted(places)
        ]
        quotes = [(key, quote) for key, quote in quotes if quote.expected]
        if not quotes:
            return None
        key, quote = min(quotes, key=lambda pair: len(pair[1].call))
        assert quote.step is not None
        side.record, player = True, Player(import_module, side)
        side.start(key)
        for step in self.steps[key][: quote.step + 1]:
            player.play(step)
        own = quote_step(side.steps[-1], self.steps[key][quote.step], quote.is_sandboxed)
        return key, own._replace(call=quote.call, step=quote.step)


def _can_be_examined(step: Step) -> bool:
    return len(step.answer) <= MAX_EXAMINED and step.action != "getsource"


def _example(player: Player, step: Step) -> Example:
    (target, *given), named = loads(step.arguments, player.follow)
    if step.action in ("method", "special", "getattr"):
        name, *given = given
        target = getattr(target, name, None) if step.action != "getattr" else None
    else:
        name = getattr(target, "__name__", step.action)
    arguments = {}
    with suppress(TypeError, ValueError):
        arguments = inspect.signature(target).bind(*given, **named).arguments
    data = {key: value for key, value in arguments.items() if not isinstance(value, ModuleType)}
    return Example(name, data, player.play(step))


def _rounded(value: Any) -> Any:
    """Drop what differs between two ways of making the same mistake.

    The ids of answer groups come from this, and marks files hold those, so it must not change.
    """
    if isinstance(value, Raised):
        return value.kind
    if type(value) is list:
        return list(map(_rounded, value))
    if type(value) is dict:
        return sorted((ascii(key), ascii(_rounded(item))) for key, item in value.items())
    if type(value) in (int, bool, float):
        if type(value) is float or abs(value) < 10**6:
            return f"{round(value, 9) + 0.0:.6g}"
        return hex(value)
    return value
