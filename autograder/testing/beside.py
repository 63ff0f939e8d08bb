"""What a test can use to run a function of its own in the student's process."""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The grader fills this in. Under plain pytest there is no sandbox.
run_in_sandbox: list[Callable[..., Any]] = []


def sandboxed(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function run in the student's process, so that only its result comes back.

    The student's code can read it and whatever it names, so it must hold no expected answer. Given
    the `reference` module as an argument, it runs in the test's own process. Its docstring, with
    the arguments in braces, is how the feedback shows the call.
    """

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        modules = (each for each in (*arguments, *keywords.values()) if type(each) is ModuleType)
        if not run_in_sandbox or any("__reference__" in _builtins_of(each) for each in modules):
            return function(*arguments, **keywords)
        result: T = run_in_sandbox[0](function, *arguments, **keywords)
        return result

    vars(call)["sandboxed"] = function
    return call


def _builtins_of(module: Any) -> dict[str, Any]:
    found = vars(module).get("__builtins__")
    return found if isinstance(found, dict) else {}


def next_call() -> None:
    """Start the time limit for one call afresh, as for each epoch of a sandboxed function."""
