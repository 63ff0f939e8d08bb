"""Chooses the call that a failed check is blamed on, and puts it into words."""

import inspect
import pickle
import re
from collections import Counter
from typing import Any

from autograder.engine.hints.answers import agree
from autograder.engine.proxy.sharing import loaded
from autograder.engine.runner.orders import Quote
from autograder.engine.runner.showing import MAX_SHOWN, Named, show, show_both, typed
from autograder.engine.runner.steps import MAX_EXAMINED, Path, Step, loads
from autograder.testing.compare import close, plain

MAX_CONTEXT = 6  # earlier calls on the same objects
MAX_ON_PAPER = 4096  # bytes; a larger call's answer would teach nothing, and could be copied
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "matmul": "@", "pow": "**"}
SYMBOLS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Script:
    """One check's steps, as Python."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.names: dict[Path, str] = {}
        self.mentioned: set[Path] = set()
        self.is_driver = False

    def name(self, path: Path) -> Named:
        if path[0] == "attribute":
            return Named(path[2] if path[1][0] == "module" else f"{self.name(path[1])}.{path[2]}")
        if path[0] == "result":
            self.mentioned.add(path)
            if path not in self.names:
                word = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path[3][:40]).lower()
                count = sum(each.rstrip("0123456789") == word for each in self.names.values())
                self.names[path] = f"{word}{count + 1 if count else ''}"
            return Named(self.names[path])
        if path[0] == "sandboxed":
            return _Driver(path[2], loaded(*path[1:]))
        if path[0] == "other":
            self.mentioned.add(path)
        return (_Module if path[0] == "module" else Named)(path[1])

    def call(self, step: Step) -> str:
        self.mentioned, self.is_driver = set(), False
        if not step.arguments:
            return "A call whose arguments cannot be shown"
        (target, *given), named = loads(step.arguments, self.name)
        if isinstance(target, _Driver) and target.function and target.function.__doc__:
            self.is_driver = True
            bound = inspect.signature(target.function).bind(*given, **named)
            bound.apply_defaults()
            text = inspect.cleandoc(target.function.__doc__)
            return re.sub(r"{(\w+)}", lambda m: typed(bound.arguments.get(m[1], Named(m[0]))), text)
        action, owner = step.action, show(target)
        if action in ("method", "getattr", "setattr", "delattr", "special"):
            name, *given = given
            path = name if isinstance(target, _Module) and action == "method" else f"{owner}.{name}"
        shown = [*map(typed, given), *(f"{key}={typed(value)}" for key, value in named.items())]
        listed = ", ".join(shown)
        if action == "special":
            word = name.strip("_")
            if word in SYMBOLS:
                return f"{owner} {SYMBOLS[word]} {listed}"
            if word == "getitem":
                return f"{owner}[{listed}]"
            return f"{path}({listed})" if shown else f"{word}({owner})"
        if action in ("getattr", "setattr", "delattr"):
            return {"getattr": path, "setattr": f"{path} = {listed}"}.get(action, f"del {path}")
        return {"call": f"{owner}({listed})"}.get(action) or (
            f"{path}({listed})" if action == "method" else f"{action}({owner})"
        )

    def numbered(self) -> list[tuple[str, int]]:
        """Each call, and how often the same one came before it."""
        seen: Counter[str] = Counter()
        calls = []
        for step in self.steps:
            calls.append((text := self.call(step), seen[text]))
            seen[text] += 1
            if step.result:
                self.name(step.result)
        return calls

    def with_context(self, index: int) -> str:
        """The call, below the earlier ones that made or used the same objects."""
        lines, wanted = [self.call(self.steps[index])], self.mentioned
        for step in reversed(self.steps[:index] if wanted else []):
            text = self.call(step)
            if step.result in wanted or (self.mentioned & wanted and step.action != "getattr"):
                wanted = wanted | self.mentioned
                lines.append(f"{self.name(step.result)} = {text}" if step.result else text)
        if len(lines) > MAX_CONTEXT + 1:
            lines[MAX_CONTEXT - 1 : -1] = ["..."]
        return "\n".join(reversed(lines))


class _Module(Named):
    pass


class _Driver(Named):
    function: Any

    def __new__(cls, name: str, function: Any) -> "_Driver":
        driver = super().__new__(cls, name)
        driver.function = function
        return driver


def _answer(step: Step) -> Any:
    def described(path: Path) -> Named:
        text = f"an object of type {path[3]}" if path[0] == "result" else path[-1]
        return Named(text)

    return loads(step.answer, described) if step.answer else (Named("a large value"), [], "", [])


def same_answer(one: Step, other: Step, warnings: bool = False) -> bool:
    if one.error or other.error:
        return bool(one.error and other.error and one.error[:2] == other.error[:2])
    if max(len(one.answer), len(other.answer)) > MAX_EXAMINED:
        return one.answer == other.answer
    first, second = (_answer(step)[: 3 + warnings] for step in (one, other))
    return agree(plain(first), plain(second), close) and _kinds(first[0]) == _kinds(second[0])


def _kinds(value: Any) -> object:
    return type(value) if isinstance(value, list | tuple | set | dict | str) else None


def quote(
    steps: list[Step],
    expected: dict[tuple[str, int], Step],
    message: str,
    is_own: bool,
    raised: bool,
) -> tuple[int, Quote]:
    """The step at fault, and its words.

    `expected` has the reference's steps, by their numbered calls. `message` is the failure's.
    `is_own` says that the test's author wrote it for the student.
    """
    script = Script(steps)
    pairs = [
        (step, expected.get(call)) for step, call in zip(steps, script.numbered(), strict=True)
    ]
    differing = (
        index
        for warnings in (False, True)
        for index, (step, other) in reversed(list(enumerate(pairs)))
        if other and not same_answer(step, other, warnings)
    )
    blamed = len(steps) - 1 if raised else next(differing, None)
    index = len(steps) - 1 if blamed is None else blamed
    step, other = pairs[index]
    text = script.with_context(index)
    script.call(step)
    alone = None if script.mentioned or not step.arguments else pickle.dumps(step)
    is_none = not step.error and _answer(step)[0] is None
    found = Quote(text, [], alone=alone, is_none=is_none, has_value=not (step.error or is_none))
    if is_own and message:
        return index, found._replace(outcome=[message[: 2 * MAX_SHOWN]])
    if other and (len(step.arguments) > MAX_ON_PAPER or (blamed is None and message)):
        other = None
    lines = outcome(step, other, script.is_driver)
    if blamed is None and message:
        lines.append(f"and then the test failed: {message[: 2 * MAX_SHOWN]}")
    elif blamed is None and other and len(lines) == 1:
        lines.append("and the test failed on something else, such as the calls to a callback")
    says_nothing = is_none and len(step.answer) < 40
    return index, found._replace(outcome=lines, error=step.error, says_nothing=says_nothing)


def outcome(step: Step, right: Step | None, is_driver: bool) -> list[str]:
    """What came back, and then what should have."""
    value, *effects = _answer(step)
    wanted, *right_effects = _answer(right) if right else (None, [], "", [])
    got, expected = show_both(value, wanted) if right else (show(value), "")
    if is_driver:
        got, expected = (_as_names(each) for each in (got, expected))
    lines = [f"{'gave' if is_driver else 'returned'} {got}"]
    if step.error:
        lines = [f"raised {step.error.kind}: {step.error.text}".removesuffix(": ")]
    if right and right.error:
        lines.append(f"expected it to raise {right.error.kind}: {right.error.text}".rstrip(": "))
    elif right and (step.error or got != expected):
        lines.append(f"expected {expected}")
    if is_driver or step.error or (right and right.error) or (right and got != expected):
        return lines
    words = ("changed an argument to", "printed", "warned of")
    for word, mine, theirs in zip(words, effects, right_effects, strict=True):
        if show(mine) != show(theirs):
            lines.append(
                f"but {word} {_effect(mine)}, where a right answer {word} {_effect(theirs)}"
            )
    return lines


def _effect(effect: Any) -> str:
    return (
        ", ".join(map(show, effect if isinstance(effect, list) else [effect]))
        if effect
        else "nothing"
    )


def _as_names(text: str) -> str:
    """A sandboxed function that returns a dict is reporting several things."""
    return re.sub(r"'(\w+)': ", r"\1 = ", text[1:-1]) if text[:2] + text[-1:] == "{'}" else text
