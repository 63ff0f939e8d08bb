"""Puts a stand-in in place of a student's function, however their other code has hold of it."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FunctionType, ModuleType
from typing import Any

Remote = Callable[[tuple[object, ...], dict[str, object]], object]


def install(
    home: ModuleType, name: str, arity: int, remote: Remote, modules: list[ModuleType]
) -> ExitStack:
    """`arity` is how many arguments the reference takes. Closing the stack undoes it all."""
    undo, original = ExitStack(), getattr(home, name, None)
    namespaces = [vars(module) for module in modules]
    signature = None
    with suppress(TypeError, ValueError):
        signature = inspect.signature(original)  # type: ignore[arg-type]

    def stand_in(*args: object, **kwargs: object) -> object:
        # The student may have renamed the parameters, or added optional ones.
        if signature and "*" not in str(signature):
            args, kwargs = tuple(signature.bind(*args, **kwargs).arguments.values())[:arity], {}
        return remote(args, kwargs)

    def put(namespace: dict[str, Any], key: str) -> None:
        if key in namespace:
            undo.callback(namespace.update, {key: namespace[key]})
        else:
            undo.callback(namespace.pop, key, None)
        namespace[key] = stand_in

    for namespace in namespaces:
        held_as = [key for key, value in namespace.items() if value is original is not None]
        for key in held_as if name in namespace else [*held_as, name]:
            put(namespace, key)
    # A default argument or a wrapper holds the function itself, so its code is redirected too.
    plain_function = isinstance(original, FunctionType) and not original.__closure__
    if plain_function and original and any(original.__globals__ is each for each in namespaces):
        put(original.__globals__, f"_stand_in_{name}")
        undo.callback(setattr, original, "__code__", original.__code__)
        original.__code__ = eval(f"lambda *a, **k: _stand_in_{name}(*a, **k)").__code__
    return undo
