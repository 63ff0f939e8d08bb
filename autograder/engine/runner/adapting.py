"""Adapts the tools that tests use to a student's code that is in another process."""

import builtins
import inspect
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from autograder.engine.proxy.handles import ProxyClass, is_handle, library_classes
from autograder.engine.runner.modules import StudentModules

GETSOURCE, ISSUBCLASS = inspect.getsource, issubclass


def adapt_tools(modules: StudentModules) -> None:
    inspect.getsource = _getsource
    if modules.mentions("issubclass"):
        builtins.issubclass = _issubclass
    if modules.mentions("hypothesis") and find_spec("hypothesis"):
        _settle_hypothesis()


def _getsource(object: Any) -> Any:
    return object._side.ask("getsource", object) if is_handle(object) else GETSOURCE(object)


def _issubclass(kind: Any, bases: Any, /) -> bool:
    also = library_classes(kind) if type(kind) is ProxyClass else ()
    return ISSUBCLASS(kind, bases) or any(ISSUBCLASS(each, bases) for each in also)


def _settle_hypothesis() -> None:
    """Everyone gets the same examples, however busy the machine is."""
    hypothesis = import_module("hypothesis")
    hypothesis.settings.register_profile(
        "autograder",
        derandomize=True,
        database=None,
        deadline=None,
        # Shrinking a failure changes no verdict, and would use up the student's time.
        phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=[hypothesis.HealthCheck.too_slow],
    )
    hypothesis.settings.load_profile("autograder")
    # It would take examples from the constants in the student's files and in the solutions.
    providers = vars(import_module("hypothesis.internal.conjecture.providers"))
    providers["is_local_module_file"] = lambda _: False
