"""The student's side of the boundary: it lends objects, and does what the test asks of them."""

import builtins
import copy
import inspect
import io
import operator
import os
import random
import sys
import threading
from collections import UserList, UserString
from collections.abc import Callable, Mapping, Set
from contextlib import ExitStack
from functools import partial, reduce
from importlib import import_module, reload
from types import ModuleType
from typing import Any

from autograder.engine.proxy.codecs import BY_TYPE, codec_for
from autograder.engine.proxy.errors import build_error, error_parts
from autograder.engine.proxy.sharing import SCALARS, Shared
from autograder.engine.proxy.shipping import build_function

DATA_BASES = (int, float, complex, str, bytes, tuple, frozenset, list, dict, set)
CONVERSIONS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
    tuple: lambda value: (*tuple.__iter__(value),),
    frozenset: lambda value: (*frozenset.__iter__(value),),
}


def _special(target: Any, name: str, *arguments: Any, **keywords: Any) -> Any:
    return getattr(type(target), name)(target, *arguments, **keywords)


def _content(value: Any) -> Any:
    """The data that a container of a library's kind compares as. Otherwise None."""
    if isinstance(value, UserList | UserString):
        kind, data = (UserList if isinstance(value, UserList) else UserString), value.data
        return data if type(value).__eq__ is kind.__eq__ else None
    # A class of the student's that defines its own equality is not taken at its word.
    owner = next(each for each in type(value).__mro__ if "__eq__" in vars(each))
    if owner.__module__.partition(".")[0] not in ("builtins", "collections", "numpy", "pandas"):
        return None
    if owner is not object and isinstance(value, Mapping | Set):
        return dict(value) if isinstance(value, Mapping) else set(value)
    base = next(filter(codec_for, type(value).__mro__), None)
    if base and base is not type(value):
        return value.view(base) if base.__module__.startswith("numpy") else base(value)
    return None


ACTIONS: dict[str, Callable[..., Any]] = {
    "call": operator.call,
    "method": lambda target, name, /, *given, **named: getattr(target, name)(*given, **named),
    "special": _special,
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "vars": lambda target: dict(vars(target)) if isinstance(target, type) else vars(target),
    "globals": lambda module: {key: each for key, each in vars(module).items() if key[:2] != "__"},
    "content": _content,
    "dir": dir,
    "repr": repr,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "signature": inspect.signature,
    "getsource": inspect.getsource,
    "reload": lambda module: reload(module) and None,
}


class Callback:
    """A function of the test's. It can be called, and has none of the original's attributes."""

    def __init__(self, call: Callable[..., Any], name: str, binds: bool) -> None:
        self._call, self._binds = call, binds
        self.__qualname__, self.__name__ = name, name.rpartition(".")[2]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(self, keywords or None, *arguments)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return partial(self, instance) if self._binds and instance is not None else self

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"a function or mock that a test passes in can only be called: `{name}` cannot cross"
        )

    def __deepcopy__(self, _: object) -> "Callback":
        return self


class CallbackIterator(Callback):
    def __iter__(self) -> "CallbackIterator":
        return self

    def __next__(self) -> Any:
        return self()


class StudentSide(Shared):
    """`exchange` sends a message and waits for the next. `report` adds what else happened."""

    lock = threading.RLock()  # the student's threads take turns to call back

    def __init__(
        self,
        exchange: Callable[[bytes], bytes],
        report: Callable[[BaseException | None, bool], dict[str, Any] | None],
    ) -> None:
        super().__init__(first_number=1)
        self.exchange, self.report = exchange, report
        self.listening = False  # whether the test is capturing what is printed
        self.has_lent = False  # whether it has given the test a handle
        self.undo = ExitStack()

    def answer(self, request: bytes) -> bytes:
        action, values, _ = self.read(request)
        return self._perform(action, values)

    def _perform(self, action: str, values: list[Any]) -> bytes:
        """Keeps no reference to the arguments or the result by the time that it writes."""
        if surroundings := values.pop():
            self._enter(**surroundings)
        try:
            values = [ACTIONS[action](*values[1:], **(values[0] or {})), None]
            action, values[1] = "returned", self.report(None, self.listening)
        except BaseException as error:
            action, values = "raised", [error, self.report(error, self.listening)]
            error.__traceback__ = None  # or its frames would live as long as the test holds it
        return self.write(action, values)

    def _call_back(self, *values: Any) -> Any:
        with self.lock:
            message = self.write("callback", [*values, self.report(None, self.listening)])
            while True:
                action, received, _ = self.read(self.exchange(message))
                if action == "returned":
                    return received[0]
                if action == "raised":
                    raise received[0]
                message = self._perform(action, received)

    def _enter(
        self,
        listening: bool,
        folder: str | None,
        recursion: int | None,
        numpy_errors: Any,
        replaced: dict[str, Any],
        generators: object,  # decoding them was enough
    ) -> None:
        """Takes on what the test has changed around the call, and drops its earlier changes."""
        self.undo.close()
        self.listening = listening
        if folder:
            self.undo.callback(os.chdir, os.getcwd())
            os.chdir(folder)
        if recursion:
            self.undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            sys.setrecursionlimit(recursion)
        if numpy_errors:
            numpy = import_module("numpy")
            self.undo.callback(numpy.seterr, **numpy.seterr(**numpy_errors))
        for name, function in replaced.items():
            owner = sys if name == "stdin" else builtins
            self.undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, _Input(function) if name == "stdin" else function)

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, type):
            return self._encode_class(value)
        if kind in BY_TYPE:  # its form has failed, and only a class without one gets a mirror
            kind = type(kind.__name__, (kind,), {})
        described, number = self.encode(kind), self.remember(value)
        if issubclass(kind, BaseException):
            return ["@error", number, described, self._copy(error_parts(value)[1:])]
        self.has_lent = True
        base = next((each for each in DATA_BASES if issubclass(kind, each)), None)
        if base is None:
            return ["@object", number, described]
        if base in CONVERSIONS:
            return ["@object", number, described, self.encode(CONVERSIONS[base](value))]
        self.watch(number, BY_TYPE[base])
        self.kept.add(number)
        return ["@object", number, described, self.encode_parts(BY_TYPE[base], value)]

    def _copy(self, values: list[Any]) -> list[Any]:
        return [self.encode(value) for value in values]

    def _encode_class(self, kind: type) -> Any:
        module, name = str(kind.__module__), kind.__qualname__
        if is_plain_class(kind):
            form = BY_TYPE.get(kind)
            return ["@class by name", module, name, form.tag if form else ""]
        self.has_lent = True
        bases = self._copy(list(kind.__bases__))
        members = dict(vars(kind))
        for base in filter(codec_for, kind.__bases__):
            if not issubclass(base, DATA_BASES):  # a mirror cannot inherit from an array
                members = {key: getattr(base, key, None) for key in dir(base)} | members
        names = [key for key, each in members.items() if type(key) is str and each is not None]
        unhashable = "__hash__" in members and "__hash__" not in names
        text = self.encode(kind.__doc__ if type(kind.__doc__) is str else None)
        text = None if module.partition(".")[0] in sys.stdlib_module_names else text
        return ["@class", self.remember(kind), module, name, bases, names, unhashable, text]

    def encode_view(self, view: Any, encoded: list[Any]) -> Any:
        """A write to it must reach the array that it views, so it is watched for that array."""
        self.kept.add(encoded[2])
        base = view.base
        if id(base) in self.numbers and type(base) is type(view) and base.flags.forc:
            start = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            return ["@view", encoded, self.numbers[id(base)], start, list(view.strides)]
        return encoded

    def decode_other(self, tag: str, *parts: Any) -> Any:
        if tag == "@module":
            return _module(parts[0])
        number, *rest = parts
        if tag == "@function":
            register = partial(self.remember, number=number)
            return build_function(rest[0], register, lambda: self.decode_parts(rest[1]))
        if tag == "@generator":  # the one behind `random.random` or `np.random.rand`
            value: Any = global_generator(rest[0])
            form = codec_for(type(value))
            assert form and form.refill
            form.refill(value, *self.decode_parts(rest[1]))
            self.watch(self.remember(value, number), form)
            return value
        if tag == "@library":
            value = reduce(getattr, rest[1].split("."), import_module(rest[0]))
        elif tag == "@error class":
            value = type(rest[0], tuple(self.decode_parts(rest[1])), {})
        elif tag == "@error":
            value = build_error(*self.decode_parts(rest[0]))
        elif tag == "@token":
            value = object()
        else:
            value = (CallbackIterator if tag == "@iterator" else Callback)(self._call_back, *rest)
        self.remember(value, number)
        return value


def _module(name: str) -> ModuleType:
    """One that cannot be imported fails the calls on it, and no others."""
    try:
        return sys.modules.get(name) or import_module(name)
    except Exception as error:
        failure = error

    def fail(_: str) -> None:
        raise failure

    missing = ModuleType(name)
    vars(missing)["__getattr__"] = fail
    return missing


class _Input(io.TextIOBase):
    """Standard input, when the test has replaced its own."""

    def __init__(self, call: Callable[..., str]) -> None:
        self.call = call

    def read(self, size: int | None = -1) -> str:
        return self.call("read", size)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self.call("readline", size)


def global_generator(library: str) -> Any:
    if library == "random":
        return vars(random)["_inst"]
    return vars(import_module("numpy.random.mtrand"))["_rand"]


def is_plain_class(kind: type) -> bool:
    """Whether both sides have this class already, and may use their own."""
    if kind in SCALARS or kind in (object, type) or codec_for(kind):
        return True
    return issubclass(kind, BaseException) and vars(builtins).get(kind.__name__) is kind
