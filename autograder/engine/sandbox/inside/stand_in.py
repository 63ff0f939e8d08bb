"""Follow-through, on both workers: the student's calls a stand-in, and the reference's answers."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import reduce
from types import FunctionType, ModuleType
from typing import Any

from autograder.engine.proxy.stand_in_calls import StandInCall

MISSING = object()


def install(
    home: ModuleType, function: str, ask: Callable[[bytes], bytes], modules: list[ModuleType]
) -> ExitStack:
    """Replaces the function, however the student's other code has hold of it, until closed."""
    class_name, _, name = function.rpartition(".")
    owner = getattr(home, class_name, None) if class_name else home
    undo, original = ExitStack(), inspect.getattr_static(owner, name, None)
    wrap: Any = type(original) if isinstance(original, property | staticmethod) else lambda f: f
    signature = None
    with suppress(TypeError, ValueError):
        signature = inspect.signature(original)

    def stand_in(*arguments: object, **keywords: object) -> object:
        if signature and "*" not in str(signature):  # the student may have renamed the parameters
            bound = signature.bind(*arguments, **keywords)
            given = [n for n, each in enumerate(signature.parameters, 1) if each in bound.arguments]
            bound.apply_defaults()
            arguments, keywords = bound.args[: max(given, default=0)], {}
        call = StandInCall([home, *modules], is_reference=False)
        request = call.write(f"{home.__name__}:{function}", [arguments, keywords])
        outcome, (value,), _ = call.read(ask(request))
        if outcome == "raised":
            raise value
        return value

    def put(holder: Any, key: str, value: object) -> None:
        before = vars(holder).get(key, MISSING)
        if before is MISSING:
            undo.callback(delattr, holder, key)
        else:
            undo.callback(setattr, holder, key, before)
        setattr(holder, key, value)

    if class_name:
        if isinstance(owner, type) and not isinstance(original, classmethod):
            put(owner, name, wrap(stand_in))
        return undo
    for module in modules:
        held_as = [key for key, value in vars(module).items() if value is original is not None]
        for key in held_as if name in vars(module) else [*held_as, name]:
            put(module, key, stand_in)
    # A default argument or a wrapper holds the function itself, so its code is redirected too.
    if isinstance(original, FunctionType) and not original.__closure__:
        for module in (each for each in modules if vars(each) is original.__globals__):
            put(module, f"_stand_in_{name}", stand_in)
            undo.callback(setattr, original, "__code__", original.__code__)
            original.__code__ = eval(f"lambda *a, **k: _stand_in_{name}(*a, **k)").__code__
    return undo


def answer(request: bytes, modules: list[ModuleType]) -> bytes:
    """The grader has checked that the request names a function that may stand in."""
    call = StandInCall(modules, is_reference=True)
    try:
        name, (arguments, keywords), _ = call.read(request)
        module, _, dotted = name.partition(":")
        call.modules = [sys.modules[module], *modules]
        function: Any = reduce(getattr, dotted.split("."), sys.modules[module])
        function = getattr(function, "fget", function)
        signature = inspect.signature(function)
        if "*" not in str(signature):  # the student may have added optional parameters
            arguments = arguments[: len(signature.parameters)]
        value = function(*arguments, **keywords)
    except Exception as error:
        return call.write("raised", [error])
    if type(value) is float and "numpy" in sys.modules:
        # The student's own might return either kind of float, and NumPy's can do all that both do.
        value = sys.modules["numpy"].float64(value)
    return call.write("returned", [value])
