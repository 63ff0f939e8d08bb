"""What a test can use to run code beside the student's, and to tell the student something."""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The grader fills these in. Under plain pytest there is no sandbox, and nobody reads the remarks.
run_in_sandbox: list[Callable[..., Any]] = []
remarks: list[str] = []


def sandboxed(function: Callable[P, T]) -> Callable[P, T]:
    """The function runs in the student's process, and only its result comes back.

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
    """In a sandboxed function, starts the time limit for one call afresh, as for each epoch."""


def remark(text: str) -> None:
    """Lets a test that passes tell the student something, such as the figure that it measured."""
    remarks.append(text)
