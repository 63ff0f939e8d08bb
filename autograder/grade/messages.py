"""The words that a student reads about a lost mark."""

import inspect
import sys
from typing import Any

import numpy as np

from autograder.records.settings import Limits
from autograder.sandbox import plain
from autograder.sandbox.protocol import Answer, Call, Raised

MAX_SHOWN = 400  # characters of one value

HURRIED = "The limit was shorter than usual, because your code had already run out of time above."
EXPLAINED_ERRORS = {
    "EOFError": "Nobody is there to answer input(): a function gets all it needs as arguments.",
    "SystemExit": "sys.exit() ends the program: return the answer instead.",
    "RecursionError": "The recursion never reaches a case that stops it.",
    "SyntaxError": "Python cannot read this function, so none of it ran.",
    "PermissionError": "Graded code gets its own files only: no others, no network, no programs.",
    "NotImplementedError": "That line marks unfinished work: write the function, and remove it.",
}


def show_call(call: Call) -> str:
    args, kwargs = plain.decode(call.arguments)
    if call.driver and (driver := getattr(sys.modules["drivers"], call.function)).__doc__:
        given = inspect.signature(driver).bind(None, *args, **kwargs).arguments
        return str(driver.__doc__).format(**{name: show(value) for name, value in given.items()})
    shown = [*map(show, args), *(f"{name}={show(value)}" for name, value in kwargs.items())]
    return f"{call.function}({', '.join(shown)})"


def show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"np.array({show(value[:MAX_SHOWN].tolist())})"
    if isinstance(value, float):
        return repr(float(f"{value:.8g}")) if abs(value) < 1e8 else repr(value)
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"a whole number of {value.bit_length()} bits"
    if isinstance(value, list):
        return f"[{_joined(map(show, value))}]"
    if isinstance(value, dict):
        return f"{{{_joined(f'{show(key)}: {show(item)}' for key, item in value.items())}}}"
    return _joined([repr(value)])


def _joined(items: Any) -> str:
    text = ""
    for item in items:
        text += f", {item}" if text else item
        if len(text) > MAX_SHOWN:
            return text[:MAX_SHOWN] + " ..."
    return text


def failure(call: Call, answer: Answer, expected: Answer | None, assertion: str) -> str:
    """The call, what came back and what should have. An assertion's own words take precedence."""
    if isinstance(answer, Raised):
        lines = [f"raised {answer.kind}: {answer.text}".removesuffix(": ")]
        lines += [f"at {answer.place}"] if answer.place else []
        lines += [EXPLAINED_ERRORS[answer.kind]] if answer.kind in EXPLAINED_ERRORS else []
    elif assertion:
        return f"{show_call(call)}\n  {assertion[: 2 * MAX_SHOWN]}"
    else:
        lines = [f"{'gave' if call.driver else 'returned'} {_outcome(call, answer.value)}"]
    # A call too large to redo on paper has an answer that would teach nothing and could be copied.
    if expected and not isinstance(expected, Raised) and len(call.arguments) < 4096:
        lines.insert(2 if len(lines) > 1 else 1, f"expected {_outcome(call, expected.value)}")
    return "\n  ".join([show_call(call), *lines])


def _outcome(call: Call, encoded: bytes) -> str:
    value = plain.decode_untrusted(encoded)
    if call.driver and isinstance(value, dict):
        return _joined(f"{name} = {show(item)}" for name, item in value.items())
    return show(value)


def not_started(function: str) -> str:
    return f"Not started: {function} still raises NotImplementedError. Replace that line."


def right_alone(call: Call) -> str:
    return (
        f"{show_call(call)}\n  is right on its own, but wrong after other calls. "
        "Look for a global variable or a default argument that keeps its value between calls."
    )


def failed(names: list[str], checks: int) -> str:
    if len(names) == checks:
        return f"Failed all {checks} checks."
    return f"Failed {len(names)} of {checks} checks: {'; '.join(names)}."


def follow_through(functions: list[str]) -> str:
    return (
        f"Follow-through: this was marked with a right {' and '.join(functions)} in place of "
        "yours, so that one mistake costs marks only once."
    )


def stopped_call(call: Call | None, cause: str, limits: Limits) -> str:
    return f"{show_call(call) if call else 'Your code'}\n  {_stoppage(cause, limits)}"


def stopped_statement(place: str, cause: str, limits: Limits) -> str:
    subject = f"{place} is outside any function, and" if ", line " in place else place or "Code"
    return f"{subject} was passed over because it {_stoppage(cause, limits)}"


def _stoppage(cause: str, limits: Limits) -> str:
    return {
        "call": f"ran out of time ({limits.call_seconds:g} s of processor time). "
        "Look for a loop that never ends, or a list of cases that a formula could count.",
        "question": f"ran out of time ({limits.question_seconds:g} s of processor time in all).",
        "sleep": f"ran out of time: it slept or waited for over {limits.wall_seconds:g} s.",
        "memory": f"ran out of memory (the limit is {limits.memory_mb:g} MB). "
        "Look for a huge list or array that the answer does not need.",
        "output": f"printed over {limits.output_mb:g} MB of output. Look for a print in a loop.",
        "scratch": f"wrote over {limits.scratch_mb:g} MB of files.",
        "threads": "started too many threads.",
        "value": "returned a value far too large, or too deeply nested, to be the answer.",
        "exit": "made Python exit, as os._exit() does, without returning.",
        "crash": "crashed Python itself, with a segmentation fault or an abort.",
        "garbled": "interfered with its connection to the grader.",
        "load": "could not be imported: the code outside its functions kept hanging or crashing.",
    }[cause]
