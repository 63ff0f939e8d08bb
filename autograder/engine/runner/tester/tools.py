"""Adapts the tools that tests use to a student's code that is in another process."""

import builtins
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from autograder.engine.proxy.handles import ProxyClass, is_handle, library_classes, side_of
from autograder.engine.runner.tester import pytest_internals
from autograder.engine.runner.tester.modules import StudentModules
from autograder.engine.runner.tester.session import SETTLED_TOOLS, settle_tools
from autograder.engine.sandbox.inside.forks import import_libraries
from autograder.testing import compare

GETSOURCE, ISSUBCLASS = inspect.getsource, issubclass


def adapt_tools(modules: StudentModules) -> None:
    """Adapt pytest's assertions, and whichever other tools the suite names."""

    def note_comparison(one: object, other: object, agreed: object) -> None:
        if modules.side:
            modules.side.note_comparison(one, other, agreed)

    if not compare.observers:
        pytest_internals.note_comparisons(note_comparison)
        pytest_internals.wrap_explanations(partial(_unrecorded, modules))
        compare.observers.append(note_comparison)
    inspect.getsource = _getsource
    if modules.mentions("issubclass"):
        builtins.issubclass = _issubclass
    import_libraries([name for name in SETTLED_TOOLS if modules.mentions(name.partition(".")[0])])
    settle_tools()


def _unrecorded(modules: StudentModules, explain: Callable[..., str]) -> Callable[..., str]:
    """Explain an assertion only if the words will be shown, since that may call the student."""

    def explain_if_wanted(*arguments: Any) -> str:
        if not modules.side:
            return explain(*arguments)
        if not modules.side.record:
            return "..."
        with modules.side.explaining():
            return explain(*arguments)

    return explain_if_wanted


def _getsource(object: Any) -> Any:
    return side_of(object).ask("getsource", object) if is_handle(object) else GETSOURCE(object)


def _issubclass(kind: Any, bases: Any, /) -> bool:
    also = library_classes(kind) if type(kind) is ProxyClass else ()
    return ISSUBCLASS(kind, bases) or any(ISSUBCLASS(other, bases) for other in also)
