"""Follow-through, on both workers: the student's calls a stand-in, and the reference's answers."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import reduce
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from msgspec import msgpack

from autograder.engine.proxy.stand_in_calls import StandInCall

MISSING = object()

# In the reference's worker: the functions that are stubs for now, and their own code.
disabled: dict[FunctionType, CodeType] = {}
disabled_names: list[str] = []


def install(
    part: str, function: str, ask: Callable[[bytes], bytes], modules: list[ModuleType]
) -> ExitStack:
    """Replace the function, however the student's other code has hold of it, until closed."""
    home = sys.modules[part]  # a notebook is one module for several parts, under its own name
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
        request = call.write(f"{part}:{function}", [arguments, keywords])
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


def answer(message: bytes, modules: list[ModuleType]) -> bytes:
    """Answer one call with the reference. The grader has checked that it may stand in for it."""
    stubs, request = msgpack.decode(message)
    if stubs != disabled_names:
        _disable(stubs)
    call = StandInCall(modules, is_reference=True)
    try:
        name, (arguments, keywords), _ = call.read(request)
        call.modules = [sys.modules[name.partition(":")[0]], *call.modules]
        function = _find(name)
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


def _find(name: str) -> Any:
    """Return the function that "module:dotted.name" names."""
    module, _, dotted = name.partition(":")
    found: Any = reduce(getattr, dotted.split("."), import_module(module))
    return getattr(found, "fget", found)


def _stub(*_: object, **__: object) -> None:
    raise NotImplementedError("this part has to be your own")


def _disable(names: list[str]) -> None:
    """Make these functions stubs, however other code has hold of them, and restore the rest."""
    for function, code in disabled.items():
        function.__code__ = code
    disabled.clear()
    disabled_names[:] = names
    for name in names:
        with suppress(AttributeError):
            found = inspect.unwrap(_find(name))
            function = getattr(found, "__func__", found)
            disabled.setdefault(function, function.__code__)
            function.__code__ = _stub.__code__.replace(co_freevars=function.__code__.co_freevars)
