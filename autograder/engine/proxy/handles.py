"""Handles: what a test holds in place of an object that stays in the student's process.

Each of the student's classes gets a proxy class here, with the same name, bases and special
methods. So `isinstance`, `except`, `len` and `for` work on a handle as they would on the object.
"""

from collections.abc import Callable
from types import CoroutineType, FunctionType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from autograder.engine.proxy.errors import RESERVED
from autograder.engine.proxy.sharing import loaded
from autograder.engine.proxy.student_side import data_base

if TYPE_CHECKING:
    from autograder.engine.proxy.trusted_side import TrustedSide


def _dunders(names: str, prefixes: tuple[str, ...] = ("",)) -> set[str]:
    return {f"__{prefix}{name}__" for name in names.split() for prefix in prefixes}


COMPARISONS = _dunders("eq ne lt le gt ge")
# These could hand the student an expected answer, as `abs(got - expected)` does.
OPERATORS = _dunders("contains") | _dunders(
    "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor",
    prefixes=("", "r", "i"),
)
SPECIAL = COMPARISONS | OPERATORS
SPECIAL |= _dunders(
    "call len iter next reversed getitem setitem delitem enter exit bool hash str format bytes "
    "int float complex index round trunc floor ceil neg pos abs invert array fspath"
)
# These need an event loop that both processes share.
ASYNCHRONOUS = _dunders("await aiter anext aenter aexit")
# No other special name is asked for: NumPy would take `__array_interface__` for an address here.
READABLE = _dunders(
    "name doc code qualname annotations defaults kwdefaults slots members self func all version "
    "abstractmethods dataclass_fields dataclass_params match_args wrapped "
    "sklearn_clone sklearn_tags sklearn_is_fitted"
)
# What Python and pytest write on an exception as it travels.
TRACEBACK_FIELDS = _dunders("traceback context cause suppress_context notes")
# `isinstance(handle, C)` can be true for a class C from these, if the tests have imported it.
LIBRARIES = ("collections", "numbers", "enum", "numpy", "scipy", "sklearn", "pandas", "matplotlib")
BUILT_IN = {
    kind.__name__: kind for kind in (FunctionType, GeneratorType, CoroutineType, map, filter, zip)
}


class CannotCross(BaseException):
    """A test needs what the boundary does not carry. No `except Exception` in it hides that."""


class Description(NamedTuple):
    """What the student's side says of one of its classes."""

    module: str
    name: str
    defined: list[str]  # the names that it defines itself
    unhashable: bool
    docstring: str | None


class ProxyClass(type):
    """The type of every proxy class. It forwards what a test does to the class itself."""

    # These have special names so that they hide no attribute of the student's.
    __side__: "TrustedSide"
    __data_base__: type | None  # the built-in type, such as list, whose data a handle holds
    __dropped_bases__: tuple[type, ...]  # those that a proxy class cannot have, such as ndarray

    def __new__(cls, name: str, bases: tuple[type, ...], *_: Any, **__: Any) -> "ProxyClass":
        parent = next(base for base in bases if isinstance(base, ProxyClass))
        cause = f"it defines {name}, a subclass of the student's {parent.__name__}"
        raise parent.__side__.refuse(cause)

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return cls.__side__.ask("call", cls, *arguments, **keywords)

    def __getattr__(cls, name: str) -> Any:
        return cls.__side__.attribute(cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls.__side__.change("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        cls.__side__.change("delattr", cls, name)

    def __dir__(cls) -> Any:
        return cls.__side__.ask("dir", cls)

    def __bool__(cls) -> bool:
        return True

    @property  # type: ignore[misc]
    def __dict__(cls) -> Any:  # type: ignore[override]
        return cls.__side__.ask("vars", cls)

    # An Enum's class is a container.

    def __iter__(cls) -> Any:
        return cls.__side__.ask("special", cls, "__iter__")

    def __len__(cls) -> Any:
        return cls.__side__.ask("special", cls, "__len__")

    def __getitem__(cls, key: object) -> Any:
        return cls.__side__.ask("special", cls, "__getitem__", key)

    def __contains__(cls, item: object) -> Any:
        return cls.__side__.ask("special", cls, "__contains__", item)


def is_handle(value: object) -> bool:
    """Say whether a value stands for one of the student's objects or classes."""
    return type(type(value)) is ProxyClass or type(value) is ProxyClass


def side_of(handle: Any) -> "TrustedSide":
    """Return the side through which a handle, or a proxy class, reaches its original."""
    side: TrustedSide = handle.__side__
    return side


def make_proxy_class(
    side: "TrustedSide",
    original: Description,
    bases: tuple[type, ...],
    dropped_bases: tuple[type, ...],
) -> type:
    """Make the class of the handles for one class of the student's."""
    members = _forwarding_members(original, bases) | COMMON
    if any(issubclass(base, BaseException) for base in bases):
        members = _as_an_error(members)
    members["__side__"] = side
    members["__dropped_bases__"] = dropped_bases
    members["__module__"] = original.module
    members["__qualname__"] = original.name
    members["__doc__"] = original.docstring
    if original.module == "builtins":  # each function has a docstring and a module of its own
        members["__doc__"] = property(lambda self: side.ask("getattr", self, "__doc__"))
        if original.name == "function":
            members["__module__"] = _FunctionsModule(original.module)
    proxy_class = type.__new__(ProxyClass, original.name.rpartition(".")[2], bases, members)
    type.__setattr__(proxy_class, "__data_base__", data_base(proxy_class))
    return proxy_class


def _forwarding_members(original: Description, bases: tuple[type, ...]) -> dict[str, Any]:
    """Make the members that Python looks up on the class, where `__getattr__` is not asked."""
    defined = set(original.defined)
    members: dict[str, Any] = {name: FORWARDS[name] for name in SPECIAL & defined}
    members |= dict.fromkeys(ASYNCHRONOUS & defined, _refuse_to_await)
    if {"__await__", "send"} <= defined:  # an event loop drives a coroutine by these
        members |= dict.fromkeys(("send", "throw"), _refuse_to_await)

    # The student's own `append` must win over the one that the proxy class inherits from list.
    real_bases = [kind for base in bases for kind in base.__mro__ if type(kind) is not ProxyClass]
    inherited = {name for kind in real_bases for name in vars(kind) if not name.startswith("_")}
    members |= {name: _forward_attribute(name) for name in inherited & defined}

    if original.unhashable:
        members["__hash__"] = None
    elif "__eq__" in members:
        members["__hash__"] = FORWARDS["__hash__"]
    return members


def _forward_attribute(name: str) -> property:
    return property(lambda self: self.__getattr__(name))


def _forward(name: str) -> Callable[..., Any]:
    """Make a special method that asks the student's object, but shows it no expected answer."""

    def forward(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        side = self.__side__
        if arguments and not is_handle(arguments[0]):
            data = arguments[0]
            if name in COMPARISONS:
                return side.compare_with_data(self, name, data)
            if name in OPERATORS and not side.may_use(name):
                if name == "__contains__":
                    return data in iter(self)
                return side.on_content(self, name, data)
        return side.ask("special", self, name, *arguments, **keywords)

    return forward


def _call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return self.__side__.call(self, *arguments, **keywords)


FORWARDS = {name: _forward(name) for name in SPECIAL} | {"__call__": _call}


def _refuse_to_await(self: Any, *_: object) -> NoReturn:
    raise side_of(self).refuse("it awaits a coroutine or other async object of the student's")


def _refuse_to_pickle(self: Any, _: int) -> NoReturn:
    raise side_of(self).refuse("it pickles an object of the student's")


def _set(self: Any, name: str, value: object) -> None:
    if name in TRACEBACK_FIELDS:
        BaseException.__setattr__(self, name, value)
    elif name.startswith("_") and _is_scikit_learns(value):
        object.__setattr__(self, name, value)  # a Pipeline's own note on one of its steps
    else:
        side_of(self).change("setattr", self, name, value)


def _is_scikit_learns(value: object) -> bool:
    return not is_handle(value) and type(value).__module__.startswith("sklearn")


def _delete(self: Any, name: str) -> None:
    try:
        object.__delattr__(self, name)
    except (AttributeError, TypeError):
        side_of(self).change("delattr", self, name)


class _FunctionsModule(str):
    """The `__module__` of the proxy class of all functions. On a handle, it asks the function."""

    def __get__(self, function: Any, _: object) -> Any:
        if function is None:
            return str(self)
        return side_of(function).ask("getattr", function, "__module__")


def _apparent_class(self: Any) -> Any:
    """Return a handle's `__class__`, which passes for the library classes of its original.

    `isinstance` looks at it when the handle's real type does not match.
    """
    proxy_class: Any = type(self)
    found = library_classes(proxy_class)
    if not found:
        return proxy_class
    if _library_class(proxy_class):
        return found[0]
    members = {"__new__": lambda _, *arguments, **keywords: proxy_class(*arguments, **keywords)}
    try:
        return type(proxy_class.__name__, found, members)
    except TypeError:  # it allows no subclass
        return found[0]


def library_classes(proxy_class: type) -> tuple[type, ...]:
    """Return the test's own copies of the library classes that the original is, or extends."""
    found: list[type] = []
    for base in proxy_class.__mro__:
        if type(base) is ProxyClass:
            if own_copy := _library_class(base):
                found.append(own_copy)
            found += base.__dropped_bases__
    return tuple(dict.fromkeys(found))


def _library_class(proxy_class: type) -> type | None:
    module = proxy_class.__module__
    if module == "builtins":
        return BUILT_IN.get(proxy_class.__qualname__)
    if module.partition(".")[0] not in LIBRARIES:
        return None
    found = loaded(module, proxy_class.__qualname__)
    # A library's exception crosses as itself. This way `numpy.testing.SkipTest` could be claimed.
    return found if isinstance(found, type) and not issubclass(found, BaseException) else None


COMMON = {
    "__getattr__": lambda self, name: self.__side__.attribute(self, name),
    "__setattr__": _set,
    "__delattr__": _delete,
    "__repr__": lambda self: self.__side__.ask("repr", self),
    "__dir__": lambda self: self.__side__.ask("dir", self),
    "__copy__": lambda self: self.__side__.ask("copy", self),
    "__deepcopy__": lambda self, _: self.__side__.ask("deepcopy", self),
    "__reduce_ex__": _refuse_to_pickle,
    "__del__": lambda self: self.__side__.release(self),
    "__dict__": property(lambda self: self.__side__.ask("vars", self)),
    "__class__": property(_apparent_class),
}


def _as_an_error(members: dict[str, Any]) -> dict[str, Any]:
    """Adapt a proxy class's members for an exception, so that looking at one cannot fail.

    pytest looks at an exception after the test has ended, when another would stop the whole run.
    """
    kept = {name: member for name, member in members.items() if _may_replace_in_an_error(name)}
    kept["__bool__"] = lambda _: True
    kept["__getattr__"] = _error_attribute
    kept["__repr__"] = lambda self: _error_text(self, "__repr__")
    if "__str__" in kept:
        kept["__str__"] = lambda self: _error_text(self, "__str__")
    return kept


def _may_replace_in_an_error(name: str) -> bool:
    return name.startswith("__") or name not in RESERVED


def _error_text(error: Any, method: str) -> str:
    side = side_of(error)
    if not side.interrupted:
        outcome = side.perform("special", (error, method), {})
        if not outcome.raised and issubclass(type(outcome.value), str):
            return str.__str__(outcome.value)
    return f"<{type(error).__name__} cannot be shown>"


def _error_attribute(error: Any, name: str) -> Any:
    side = side_of(error)
    if not side.interrupted and (name in READABLE or not name.startswith("__")):
        outcome = side.perform("getattr", (error, name), {})
        if not outcome.raised:
            return outcome.value
    raise AttributeError(f"{type(error).__name__!r} object has no attribute {name!r}", name=name)
