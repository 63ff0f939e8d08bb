"""Chooses the call that a failed check is blamed on, and writes it as Python.

The reference's answer is shown only where the test demands that very answer. Any other, such as its
source text or the weights that it learnt, is private, and need not be the only right one.
"""

import inspect
import re
from collections import Counter
from functools import cache
from itertools import chain
from typing import Any

from autograder.engine.hints.answers import agree
from autograder.engine.proxy.sharing import loaded
from autograder.engine.runner.protocol import Quote
from autograder.engine.runner.tester.calls import (
    MAX_EXAMINED,
    Origin,
    Step,
    loads,
    reference_steps,
)
from autograder.engine.runner.tester.failures import Failure
from autograder.engine.runner.tester.showing import Named, show, show_both, typed
from autograder.testing.compare import close, plain

MAX_CONTEXT = 6  # earlier calls on the same objects
MAX_ON_PAPER = 4096  # bytes; a larger call's answer would teach nothing, and could be copied
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "matmul": "@", "pow": "**"}
SYMBOLS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class _Module(Named):
    pass


class _SandboxedFunction(Named):
    function: Any


class Script:
    """One check's steps, as Python. `calls` has the text of each."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.names: dict[Origin, str] = {}
        self.calls: list[str] = []
        self.mentioned: list[set[Origin]] = []  # for each step, the objects that it uses
        self.sandboxed: set[int] = set()
        for step in steps:
            self.mentioned.append(set())
            self.calls.append(self._write(step))
            if step.result:
                self._variable(step.result)

    def numbered(self) -> list[tuple[str, int]]:
        """Return each call, and how often the same one came before it."""
        seen: Counter[str] = Counter()
        numbered = []
        for call in self.calls:
            numbered.append((call, seen[call]))
            seen[call] += 1
        return numbered

    def with_context(self, index: int) -> str:
        """Return a call, below the earlier ones that made or used the same objects."""
        lines, wanted = [self.calls[index]], self.mentioned[index]
        for earlier in reversed(range(index) if wanted else []):
            step, call, mentioned = (
                self.steps[earlier],
                self.calls[earlier],
                self.mentioned[earlier],
            )
            if step.result in wanted or (mentioned & wanted and step.action != "getattr"):
                wanted = wanted | mentioned
                lines.append(f"{self._variable(step.result)} = {call}" if step.result else call)
        if len(lines) > MAX_CONTEXT + 1:
            lines[MAX_CONTEXT - 1 : -1] = ["..."]
        return "\n".join(reversed(lines))

    def _variable(self, origin: Origin) -> str:
        """Name an object after its class, as `linear_model` or `linear_model2`."""
        if origin not in self.names:
            word = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", origin[3][:40]).lower()
            count = sum(name.rstrip("0123456789") == word for name in self.names.values())
            self.names[origin] = f"{word}{count + 1 if count else ''}"
        return self.names[origin]

    def _name(self, origin: Origin) -> Named:
        if origin[0] == "module":
            return _Module(origin[1])
        if origin[0] == "attribute":
            _, owner, name = origin
            return Named(name if owner[0] == "module" else f"{self._name(owner)}.{name}")
        if origin[0] == "sandboxed":
            sandboxed = _SandboxedFunction(origin[2])
            sandboxed.function = loaded(*origin[1:])
            return sandboxed
        self.mentioned[-1].add(origin)
        return Named(self._variable(origin) if origin[0] == "result" else origin[1])

    def _write(self, step: Step) -> str:
        if not step.arguments:
            return "A call whose arguments cannot be shown"
        (target, *given), named = loads(step.arguments, self._name)
        if isinstance(target, _SandboxedFunction) and target.function and target.function.__doc__:
            self.sandboxed.add(len(self.calls))
            return _filled_docstring(target.function, given, named)
        return _as_python(step.action, target, given, named)


def _filled_docstring(function: Any, given: list[Any], named: dict[str, Any]) -> str:
    bound = inspect.signature(function).bind(*given, **named)
    bound.apply_defaults()

    def fill(found: re.Match[str]) -> str:
        return typed(bound.arguments.get(found[1], Named(found[0])))

    return re.sub(r"{(\w+)}", fill, inspect.cleandoc(function.__doc__))


def _as_python(action: str, target: Any, given: list[Any], named: dict[str, Any]) -> str:
    owner, name = show(target), ""
    if action in ("method", "getattr", "setattr", "delattr", "special"):
        name, *given = given
    shown = [*map(typed, given), *(f"{key}={typed(value)}" for key, value in named.items())]
    listed, word = ", ".join(shown), name.strip("_")
    match action:
        case "call":
            return f"{owner}({listed})"
        case "method" if isinstance(target, _Module):
            return f"{name}({listed})"
        case "special" if word in SYMBOLS:
            return f"{owner} {SYMBOLS[word]} {listed}"
        case "special" if word == "getitem":
            return f"{owner}[{listed}]"
        case "special" if not shown:
            return f"{word}({owner})"
        case "method" | "special":
            return f"{owner}.{name}({listed})"
        case "getattr":
            return f"{owner}.{name}"
        case "setattr":
            return f"{owner}.{name} = {listed}"
        case "delattr":
            return f"del {owner}.{name}"
    return f"{action}({owner})"


@cache
def _reference_script(notes: str, key: str) -> Script:
    return Script(reference_steps(notes, key)[0])


def quote_failure(notes: str, key: str, steps: list[Step], failure: Failure, raised: bool) -> Quote:
    """Quote the call at fault. `raised` says that the last call's error is what ended the test."""
    if not steps:
        return Quote(message=failure.message, account=failure.account)
    script, reference = Script(steps), _reference_script(notes, key)
    places = {call: place for place, call in enumerate(reference.numbered())}
    positions = [places.get(call) for call in script.numbered()]
    right = [None if place is None else reference.steps[place] for place in positions]
    blamed = len(steps) - 1 if raised else _blame(steps, right)
    index = len(steps) - 1 if blamed is None else blamed
    step = steps[index]
    quote = quote_step(step, None if blamed is None else right[index], index in script.sandboxed)
    quote = quote._replace(call=script.with_context(index), step=positions[index])
    if raised:
        return quote
    if failure.message:
        return quote._replace(message=failure.message)
    is_certain = step.agreed is False or index == len(steps) - 1
    if is_certain and (quote.expected or quote.expected_error):
        return quote
    changed = ", ".join(map(show, _answer(step)[1]))
    return quote._replace(account=failure.account, changed=changed)


def _blame(steps: list[Step], right: list[Step | None]) -> int | None:
    """Find the step whose answer the test rejected, or else the last unlike the reference's."""
    pairs = [(n, steps[n], other) for n, other in enumerate(right) if other][::-1]
    rejected = (
        n for n, step, other in pairs if step.agreed is False and step.answer != other.answer
    )
    unlike = (
        n for n, step, other in pairs if step.agreed is None and not _same_answer(step, other)
    )
    # The test may be stricter than the tolerance above, as it is with two large whole numbers.
    unequal = (n for n, step, other in pairs if not step.agreed and step.answer != other.answer)
    return next(chain(rejected, unlike, unequal), None)


def quote_step(step: Step, right: Step | None, is_sandboxed: bool) -> Quote:
    """Quote what a call gave, beside the reference's answer if that may be shown."""
    value = _answer(step)[0]
    answer, expected = show(value), ""
    right = right if right and _may_show(right) else None
    if right and not right.error:
        answer, expected = show_both(value, _answer(right)[0])
    is_none = not step.error and value is None
    reported = value.values() if is_sandboxed and type(value) is dict else ()
    return Quote(
        answer=answer,
        error=step.error,
        expected=expected if step.error or expected != answer else "",
        expected_error=right.error.kind if right and right.error else "",
        is_sandboxed=is_sandboxed,
        is_none=is_none,
        holds_none=is_none or any(part is None for part in reported),
    )


def _may_show(right: Step) -> bool:
    return right.is_demanded and len(right.arguments) <= MAX_ON_PAPER


def quote_reference_call(notes: str, key: str, position: int, made: Step | None = None) -> Quote:
    """Quote the call that a worker was stopped in, if it is the one that the reference was asked.

    That worker has seen other hidden inputs, so none of the words may be of its choosing.
    """
    script = _reference_script(notes, key)
    if position >= len(script.steps):
        return Quote()
    right = script.steps[position]
    if made and _without_names(made) != _without_names(right):
        return Quote()
    is_shown = _may_show(right) and not right.error
    return Quote(
        call=script.calls[position],
        step=position,
        expected=show(_answer(right)[0]) if is_shown else "",
        is_sandboxed=position in script.sandboxed,
    )


def _without_names(step: Step) -> str:
    arguments = loads(step.arguments, lambda origin: origin[0]) if step.arguments else None
    return f"{step.action} {typed(arguments)}"


def _answer(step: Step) -> Any:
    """Return a step's value, and the arguments that it changed."""

    def described(origin: Origin) -> Named:
        return Named(f"an object of type {origin[3]}" if origin[0] == "result" else origin[-1])

    return loads(step.answer, described) if step.answer else (Named("a large value"), [])


def _same_answer(one: Step, other: Step) -> bool:
    if one.error or other.error:
        return bool(one.error and other.error and one.error.kind == other.error.kind)
    if max(len(one.answer), len(other.answer)) > MAX_EXAMINED:
        return one.answer == other.answer
    first, second = _answer(one), _answer(other)
    return agree(plain(first), plain(second), close) and _kind(first[0]) == _kind(second[0])


def _kind(value: Any) -> object:
    return type(value) if isinstance(value, list | tuple | set | dict | str) else None
