"""Handles: what a test holds in place of an object that stays in the student's process.

Each of the student's classes gets a mirror here, with the same name, bases and special methods. So
`isinstance`, `except`, `len` and `for` work on a handle as they would on the object.
"""

from collections.abc import Callable
from types import FunctionType, GeneratorType
from typing import TYPE_CHECKING, Any

from autograder.engine.proxy.sharing import loaded

if TYPE_CHECKING:
    from autograder.engine.proxy.trusted_side import TrustedSide


def _dunders(names: str, prefixes: tuple[str, ...] = ("",)) -> set[str]:
    return {f"__{prefix}{name}__" for name in names.split() for prefix in prefixes}


COMPARISONS = _dunders("eq ne lt le gt ge")
# These could hand the student an expected answer, as `abs(got - expected)` does.
OPERATORS = _dunders("contains") | _dunders(
    "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor", ("", "r", "i")
)
SPECIAL = COMPARISONS | OPERATORS
SPECIAL |= _dunders(
    "call len iter next reversed getitem setitem delitem enter exit bool hash str format bytes "
    "int float complex index round trunc floor ceil neg pos abs invert array fspath"
)
# No other special name is asked for: NumPy would take `__array_interface__` for an address here.
READABLE = _dunders(
    "name doc code qualname annotations defaults kwdefaults slots members self func all version "
    "abstractmethods dataclass_fields dataclass_params match_args wrapped "
    "sklearn_clone sklearn_tags sklearn_is_fitted"
)
# `isinstance(handle, C)` can be true for a class C from these, if the tests have imported it.
LIBRARIES = ("collections", "numbers", "enum", "numpy", "scipy", "sklearn", "pandas", "matplotlib")
BUILT_IN = {kind.__name__: kind for kind in (FunctionType, GeneratorType, map, filter, zip)}


class CannotCross(BaseException):
    """A test needs what the boundary does not carry. No `except Exception` in it hides that."""


class ProxyClass(type):
    """The type of every mirror."""

    _side: "TrustedSide"
    _unfit: tuple[type, ...]  # the original's bases that a mirror cannot have, such as ndarray

    def __new__(cls, name: str, bases: tuple[type, ...], *_: Any, **__: Any) -> "ProxyClass":
        parent = next(each for each in bases if isinstance(each, ProxyClass))
        raise parent._side.refuse(
            f"it defines {name}, a subclass of the student's {parent.__name__}"
        )

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return cls._side.ask("call", cls, *arguments, **keywords)

    def __getattr__(cls, name: str) -> Any:
        return cls._side.attribute(cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls._side.change("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        cls._side.change("delattr", cls, name)

    def __dir__(cls) -> Any:
        return cls._side.ask("dir", cls)

    def __bool__(cls) -> bool:
        return True

    @property  # type: ignore[misc]
    def __dict__(cls) -> Any:  # type: ignore[override]
        return cls._side.ask("vars", cls)


def _forward(name: str) -> Callable[..., Any]:
    def forward(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        side = self._side
        if name == "__call__":
            return side.call(self, *arguments, **keywords)
        if arguments and not is_handle(arguments[0]):
            if name in COMPARISONS:
                return side.compare_with_data(self, name, arguments[0])
            if name in OPERATORS and not side.may_use(name):
                if name == "__contains__":
                    return arguments[0] in iter(self)
                return side.on_content(self, name, arguments[0])
        return side.ask("special", self, name, *arguments, **keywords)

    return forward


FORWARDS = {name: _forward(name) for name in SPECIAL}
for _name in _dunders("iter len getitem contains"):  # what an Enum's class can do
    setattr(
        ProxyClass, _name, lambda cls, *rest, name=_name: cls._side.ask("special", cls, name, *rest)
    )


def is_handle(value: object) -> bool:
    return type(type(value)) is ProxyClass or type(value) is ProxyClass


def side_of(handle: Any) -> "TrustedSide":
    """Return the side through which a handle, or a proxy class, reaches its original."""
    side: TrustedSide = handle._side
    return side


def _set(self: Any, name: str, value: object) -> None:
    if name in _dunders("traceback context cause suppress_context notes"):
        BaseException.__setattr__(self, name, value)
    elif name[0] == "_" and type(value).__module__.startswith("sklearn") and not is_handle(value):
        object.__setattr__(self, name, value)  # a Pipeline's own note on one of its steps
    else:
        self._side.change("setattr", self, name, value)


def _delete(self: Any, name: str) -> None:
    try:
        object.__delattr__(self, name)
    except (AttributeError, TypeError):
        self._side.change("delattr", self, name)


class _ModuleName(str):
    """The module of the mirror of all functions. Each function has a module of its own."""

    def __get__(self, function: Any, _: object) -> Any:
        if function is None:
            return str(self)
        return function._side.ask("getattr", function, "__module__")


def _no_pickle(self: Any, _: int) -> None:
    raise self._side.refuse("it pickles an object of the student's")


def _apparent_class(self: Any) -> Any:
    """The mirror, or a class that also passes for the library classes that the original extends."""
    mirror: Any = type(self)
    if not (found := library_classes(mirror)) or _library_class(mirror):
        return found[0] if found else mirror
    members = {"__new__": lambda _, *given, **named: mirror(*given, **named)}
    try:
        return type(mirror.__name__, found, members)
    except TypeError:  # it allows no subclass
        return found[0]


def library_classes(mirror: type) -> tuple[type, ...]:
    """The test's own copies of the library classes that the original is, or extends."""
    mirrors = [each for each in mirror.__mro__ if type(each) is ProxyClass]
    found = (kind for each in mirrors for kind in (_library_class(each), *each._unfit))
    return tuple(dict.fromkeys(filter(None, found)))


def _library_class(mirror: type) -> type | None:
    module, name = mirror.__module__, mirror.__qualname__
    if module == "builtins":
        return BUILT_IN.get(name)
    found = loaded(module, name) if module.partition(".")[0] in LIBRARIES else None
    return found if isinstance(found, type) else None


COMMON = {
    "__getattr__": lambda self, name: self._side.attribute(self, name),
    "__setattr__": _set,
    "__delattr__": _delete,
    "__repr__": lambda self: self._side.ask("repr", self),
    "__dir__": lambda self: self._side.ask("dir", self),
    "__copy__": lambda self: self._side.ask("copy", self),
    "__deepcopy__": lambda self, _: self._side.ask("deepcopy", self),
    "__reduce_ex__": _no_pickle,
    "__del__": lambda self: self._side.release(self),
    "__dict__": property(lambda self: self._side.ask("vars", self)),
    "__class__": property(_apparent_class),
}


def make_proxy_class(
    side: "TrustedSide",
    module: str,
    name: str,
    bases: tuple[type, ...],
    names: list[str],
    unhashable: bool,
    text: str | None,
    unfit: tuple[type, ...],
) -> type:
    """`names` are those that the student's class defines itself."""
    members: dict[str, Any] = {each: FORWARDS[each] for each in SPECIAL.intersection(names)}
    real = [each for base in bases for each in base.__mro__ if type(each) is not ProxyClass]
    for each in names:
        # The student's own `append` must win over the one that the mirror inherits from list.
        if each[:1] != "_" and each != "args" and any(each in vars(base) for base in real):
            members[each] = property(lambda self, each=each: side.attribute(self, each))  # type: ignore[misc]
    if unhashable:
        members["__hash__"] = None
    elif "__eq__" in members:
        members["__hash__"] = FORWARDS["__hash__"]
    members |= COMMON | {"_side": side, "__module__": str(module), "__qualname__": name}
    members["_unfit"] = unfit
    if (module, name) == ("builtins", "function"):
        members["__module__"] = _ModuleName(module)
    own_text = property(lambda self: side.ask("getattr", self, "__doc__"))
    members["__doc__"] = own_text if module == "builtins" else text
    return type.__new__(ProxyClass, name.rpartition(".")[2], bases, members)
