"""Makes recorded calls again: on a student's worker, or here on a known mistake's module."""

import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path as FilePath
from types import ModuleType
from typing import Any

from autograder.course.reference import reference_module
from autograder.engine.hints.diagnose import Diagnoser, Diagnosis, Example, Raised
from autograder.engine.proxy.handles import is_handle
from autograder.engine.proxy.sharing import loaded
from autograder.engine.proxy.student_side import ACTIONS
from autograder.engine.proxy.trusted_side import Sandboxed
from autograder.engine.runner.orders import Findings, Quote, Setup, Survey
from autograder.engine.runner.quoting import Script, outcome, same_answer
from autograder.engine.runner.steps import MAX_EXAMINED, Path, RecordingSide, Step, loads
from autograder.testing.compare import MAX_DEPTH, TOO_LARGE, plain


class CannotReplay(Exception):
    pass


class Player:
    """With no `side`, the calls are made in this process, on the modules that `find` gives."""

    def __init__(self, find: Callable[[str], ModuleType], side: RecordingSide | None) -> None:
        self.find, self.side = find, side
        self.results: dict[Path, Any] = {}

    def follow(self, path: Path) -> Any:
        if path[0] == "module":
            return self.find(path[1])
        if path[0] == "attribute":
            return getattr(self.follow(path[1]), path[2])
        if path[0] == "sandboxed" and (function := loaded(*path[1:])):
            return Sandboxed(function.sandboxed) if self.side else function.sandboxed
        if path in self.results:
            return self.results[path]
        raise CannotReplay

    def play(self, step: Step) -> Any:
        try:
            arguments, keywords = loads(step.arguments, self.follow)
            if self.side:
                value = self.side.ask(step.action, *arguments, **keywords)
            else:
                value = ACTIONS[step.action](*arguments, **keywords)
            if step.result:
                self.results[step.result] = value
                if not isinstance(value, Iterator):
                    return f"an object of type {type(value).__name__}"
                return "an iterator"
            if self.side and self.side.last_size > 2 * MAX_EXAMINED:
                return TOO_LARGE
            return _without_objects(plain(value))
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            known = self.side and self.side.last_raised is error and self.side.last_error
            return Raised(*known[:2]) if known else Raised(type(error).__name__, str(error))


def _without_objects(value: Any, depth: int = MAX_DEPTH) -> Any:
    if depth == 0:  # where `plain` stopped, and so the rest may hold itself
        return TOO_LARGE
    if type(value) is list:
        return [_without_objects(item, depth - 1) for item in value]
    if type(value) is dict:
        return {_without_objects(k): _without_objects(item, depth - 1) for k, item in value.items()}
    if not is_handle(value) and (type(value).__module__ in sys.stdlib_module_names):
        return "an object" if type(value) is object else value
    return f"an object of type {type(value).__name__}"


def steps_file(notes: str, key: str) -> FilePath:
    return FilePath(notes, sha256(key.encode()).hexdigest())


@cache
def reference_steps(notes: str, key: str) -> tuple[list[Step], bool]:
    """What the reference was asked in a check, and whether that is the whole of it."""
    with suppress(FileNotFoundError):
        recorded: tuple[list[Step], bool] = pickle.loads(steps_file(notes, key).read_bytes())
        return recorded
    return [], False


class Surveyor:
    """Knows one question's calls, and what each known mistake answers to them."""

    def __init__(self, setup: Setup, order: Survey) -> None:
        self.assignment = assignment = setup.course.assignment
        self.question = order.question
        self.steps: list[Step] = []
        self.left_out: set[str] = set()  # checks that need a callback, a file or the like
        examples: list[Example] = []
        player = Player(lambda name: reference_module(assignment.solutions, name), None)
        for key in order.keys:
            steps, complete = reference_steps(setup.notes, key)
            complete &= all(len(step.answer) <= MAX_EXAMINED for step in steps)
            try:
                found = [self._example(player, step) for step in steps] if complete else None
            except (CannotReplay, EOFError):
                found = None
            if found is None:
                self.left_out.add(key)
            else:
                self.steps += steps
                examples += found
        self.diagnoser = Diagnoser(assignment, self.question, examples, self._answers_of)

    def _example(self, player: Player, step: Step) -> Example:
        (target, *given), named = loads(step.arguments, player.follow)
        if step.action in ("method", "special", "getattr"):
            name, *given = given
            target = getattr(target, name, None) if step.action != "getattr" else None
        else:
            name = getattr(target, "__name__", step.action)
        arguments = {}
        with suppress(TypeError, ValueError):
            arguments = inspect.signature(target).bind(*given, **named).arguments
        data = {key: each for key, each in arguments.items() if not isinstance(each, ModuleType)}
        return Example(name, data, player.play(step))

    def _answers_of(self, module: ModuleType) -> Iterator[Any]:
        def find(name: str) -> ModuleType:
            is_ours = name == self.question.part
            return module if is_ours else reference_module(self.assignment.solutions, name)

        return map(Player(find, None).play, self.steps)

    def survey(self, side: RecordingSide, failed: tuple[str, ...]) -> Findings:
        got = list(map(Player(import_module, side).play, self.steps))
        diagnosis = self.diagnoser.diagnose(got) if got else Diagnosis()
        if self.left_out.intersection(failed):  # so not all of the behaviour is known to match
            diagnosis = Diagnosis(diagnosis.names, diagnosis.hints)
        digest = sha256(ascii(_rounded(got)).encode()).hexdigest()
        return Findings(diagnosis, "" if self.left_out.intersection(failed) else digest)


def _rounded(value: Any) -> Any:
    """Without what differs between two ways of making the same mistake."""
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


def repeat(side: RecordingSide, earlier: Quote) -> Quote | None:
    """The quote, if its call gives the same answer on its own. Otherwise what it gives."""
    step: Step = pickle.loads(earlier.alone or b"")
    Player(import_module, side).play(step)
    if not side.steps or same_answer(side.steps[0], step):
        return earlier if side.steps else None
    script = Script([step])
    script.call(step)
    again = side.steps[0]  # any later step only looked at the answer
    lines = outcome(again, None, script.is_driver)
    return Quote(earlier.call, lines, again.error)
