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
from functools import cache, partial, reduce
from importlib import import_module, reload
from types import ModuleType
from typing import Any

from autograder.engine.proxy.codecs import BY_TYPE, codec_for
from autograder.engine.proxy.errors import error_parts, is_builtin_error, new_error
from autograder.engine.proxy.sharing import SCALARS, Shared
from autograder.engine.proxy.shipping import build_function

# A handle for an instance of a subclass of one of these holds its data too.
DATA_BASES = (int, float, complex, str, bytes, tuple, frozenset, list, dict, set)
# How to get that data from the immutable ones, past whatever the subclass overrides.
CONVERSIONS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
    tuple: lambda value: (*tuple.__iter__(value),),
    frozenset: lambda value: (*frozenset.__iter__(value),),
}
# The libraries whose containers compare by their data alone.
CONTAINER_LIBRARIES = ("builtins", "collections", "numpy", "pandas")
# References to an array that only one view uses: that view's, and getrefcount's argument.
ONLY_ITS_VIEW = 2


def data_base(kind: type) -> type | None:
    """Return the one of `DATA_BASES` that a class extends, if any."""
    if not issubclass(kind, DATA_BASES):
        return None
    return next(base for base in DATA_BASES if issubclass(kind, base))


def is_plain_class(kind: type) -> bool:
    """Say whether both sides have this class already, and may use their own."""
    if kind in SCALARS or kind in (object, type) or codec_for(kind):
        return True
    return is_builtin_error(kind)


def global_generator(library: str) -> Any:
    """Return the generator behind `random.random`, or else the one behind `np.random.rand`."""
    if library == "random":
        return vars(random)["_inst"]
    return vars(import_module("numpy.random.mtrand"))["_rand"]


def _method(target: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(target, name)(*arguments, **keywords)


def _special(target: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a special method, which Python looks up on the class."""
    return getattr(type(target), name)(target, *arguments, **keywords)


def _content(value: Any) -> Any:
    """Return the data that a container of a library's kind compares as, or else None."""
    for wrapper in (UserList, UserString):
        if isinstance(value, wrapper):
            return value.data if type(value).__eq__ is wrapper.__eq__ else None
    # A class of the student's that defines its own equality is not taken at its word.
    owner = next(base for base in type(value).__mro__ if "__eq__" in vars(base))
    if owner.__module__.partition(".")[0] not in CONTAINER_LIBRARIES:
        return None
    if owner is not object and isinstance(value, Mapping | Set):
        return dict(value) if isinstance(value, Mapping) else set(value)
    base = next(filter(codec_for, type(value).__mro__), None)
    if base is None or base is type(value):
        return None
    return value.view(base) if base.__module__.startswith("numpy") else base(value)


def _vars(target: Any) -> Any:
    return dict(vars(target)) if isinstance(target, type) else vars(target)


def _globals(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def _reload(module: ModuleType) -> None:
    reload(module)


ACTIONS: dict[str, Callable[..., Any]] = {
    "call": operator.call,
    "method": _method,
    "special": _special,
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "vars": _vars,
    "globals": _globals,
    "content": _content,
    "dir": dir,
    "repr": repr,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "signature": inspect.signature,
    "getsource": inspect.getsource,
    "reload": _reload,
}


class Callback:
    """A function of the test's. It can be called, and has none of the original's attributes."""

    def __init__(self, call: Callable[..., Any], name: str, binds: bool) -> None:
        self._call = call
        self._binds = binds  # whether it becomes a method when it is put in a class
        self.__qualname__ = name
        self.__name__ = name.rpartition(".")[2]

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
    """An iterator of the test's."""

    def __iter__(self) -> "CallbackIterator":
        return self

    def __next__(self) -> Any:
        return self()


class CallbackInput(io.TextIOBase):
    """Standard input, when the test has replaced its own."""

    def __init__(self, call: Callable[..., str]) -> None:
        self.call = call

    def read(self, size: int | None = -1) -> str:
        return self.call("read", size)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self.call("readline", size)


class StudentSide(Shared):
    """Answers a test's requests.

    `exchange` sends a message and waits for the next. `report` says what else happened in a call.
    """

    lock = threading.RLock()  # the student's threads take turns to call back

    def __init__(
        self,
        exchange: Callable[[bytes], bytes],
        report: Callable[[BaseException | None, bool], dict[str, Any] | None],
    ) -> None:
        super().__init__(first_number=1)
        self.exchange = exchange
        self.report = report
        self.listening = False  # whether the test is capturing what is printed
        self.has_lent = False  # whether it has given the test a handle
        self.undo = ExitStack()  # of the test's changes to the surroundings

    def answer(self, request: bytes) -> bytes:
        action, values, _ = self.read(request)
        return self._perform(action, values)

    def _perform(self, action: str, values: list[Any]) -> bytes:
        """Do what a request asks, and encode how that ended.

        No name here holds an argument or the result by then, so the side can let go of them.
        """
        surroundings = values.pop()
        if surroundings:
            self._enter(**surroundings)
        try:
            reply = [ACTIONS[action](*values[1:], **(values[0] or {}))]
            reply.append(self.report(None, self.listening))
            ending = "returned"
        except BaseException as error:
            reply = [error, self.report(error, self.listening)]
            ending = "raised"
            # Its frames would otherwise live for as long as the test holds it.
            BaseException.with_traceback(error, None)
        values.clear()
        return self.write(ending, reply)

    def _call_back(self, *values: Any) -> Any:
        """Call a function of the test's, and answer the requests that it makes meanwhile."""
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
        """Take on what the test has changed around the call, in place of its earlier changes."""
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
            before = numpy.seterr(**numpy_errors)
            self.undo.callback(numpy.seterr, **before)
        for name, function in replaced.items():
            owner = sys if name == "stdin" else builtins
            self.undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, CallbackInput(function) if name == "stdin" else function)

    # Encoding what has no codec

    def encode_other(self, value: Any) -> Any:
        kind: Any = type(value)
        if issubclass(kind, type):
            return self._encode_class(value)
        if kind is object or kind in BY_TYPE:  # a sentinel, or a value whose codec has failed
            kind = _bare_subclass(kind)
        encoded_kind = self.encode(kind)
        if issubclass(kind, BaseException):
            return self._encode_error(value, encoded_kind)
        self.has_lent = True
        number = self.remember(value)
        base = data_base(kind)
        if base is None:
            return ["@object", number, encoded_kind]
        if base in CONVERSIONS:
            return ["@object", number, encoded_kind, self.encode(CONVERSIONS[base](value))]
        codec = BY_TYPE[base]
        parts = list(codec.parts(value))
        self.watch(number, codec, parts)
        self.kept[number] = value  # the test may yet call its methods
        return ["@object", number, encoded_kind, self.encode_parts(codec, parts)]

    def _encode_error(self, error: BaseException, encoded_kind: Any) -> Any:
        _, arguments, attributes, cause = error_parts(error)
        number = self.remember(error)
        # It is made from its arguments, so they cannot refer to it as its attributes can.
        arguments = tuple(argument for argument in arguments if argument is not error)
        encoded_arguments = self.encode(arguments)
        details = [self.encode(attributes), self.encode(cause)]
        return ["@error", number, encoded_kind, encoded_arguments, details]

    def _encode_class(self, kind: type) -> Any:
        module = _sendable(getattr(kind, "__module__", ""))
        name = _sendable(kind.__qualname__)
        if is_plain_class(kind):
            codec = BY_TYPE.get(kind)
            return ["@class by name", module, name, codec.tag if codec else ""]
        self.has_lent = True
        bases = [self.encode(base) for base in kind.__bases__]
        members = dict(vars(kind))
        for base in filter(codec_for, kind.__bases__):
            if not issubclass(base, DATA_BASES):  # a proxy class cannot inherit from an array
                members = {key: getattr(base, key, None) for key in dir(base)} | members
        defined = [_sendable(key) for key, member in members.items() if member is not None]
        unhashable = "__hash__" in members and members["__hash__"] is None
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        has_docstring = type(kind.__doc__) is str and not is_standard
        docstring = _sendable(kind.__doc__) if has_docstring else None
        description = [module, name, defined, unhashable, docstring]
        return ["@class", self.remember(kind), bases, description]

    def encode_view(self, view: Any, encoded: list[Any]) -> Any:
        """Keep watching a view for the array that it views, which a write to it must reach."""
        if sys.getrefcount(view.base) <= ONLY_ITS_VIEW and _owns_its_data(view.base):
            return encoded  # such as a reshaped result, whose base nothing else can reach
        number = encoded[2]
        self.kept[number] = view
        base = view.base
        if id(base) in self.numbers and type(base) is type(view) and base.flags.forc:
            start = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            return ["@view", encoded, self.numbers[id(base)], start, list(view.strides)]
        return encoded

    # Decoding what has no codec

    def decode_other(self, tag: str, *parts: Any) -> Any:
        if tag == "@module":
            return import_or_placeholder(parts[0])
        number, *rest = parts
        if tag == "@function":
            code, other_parts = rest
            register = partial(self.remember, number=number)
            return build_function(code, register, partial(self.decode_parts, other_parts))
        if tag == "@generator":
            return self._decode_generator(number, *rest)
        value = self._decode_lent(tag, *rest)
        self.remember(value, number)
        return value

    def _decode_generator(self, number: int, library: str, state: Any) -> Any:
        generator = global_generator(library)
        codec = codec_for(type(generator))
        assert codec and codec.refill
        codec.refill(generator, *self.decode_parts(state))
        self.remember(generator, number)
        self.watch(number, codec)
        return generator

    def _decode_lent(self, tag: str, *parts: Any) -> Any:
        match tag:
            case "@library":
                module, name = parts
                return reduce(getattr, name.split("."), import_module(module))
            case "@error class":
                name, bases = parts
                return type(name, tuple(self.decode_parts(bases)), {})
            case "@error":
                return new_error(*self.decode_parts(parts[0]))
            case "@token":
                return object()
            case "@iterator":
                return CallbackIterator(self._call_back, *parts)
        return Callback(self._call_back, *parts)


@cache
def _bare_subclass(kind: type) -> type:
    """Make a class to stand for one that both sides have, and which so gets no proxy class."""
    return type(kind.__name__, (kind,), {})


def _owns_its_data(base: Any) -> bool:
    return type(base) in BY_TYPE and getattr(base, "base", base) is None


def _sendable(name: object) -> str:
    """Return a name as text that can be sent, and be a class's name, whatever the student chose."""
    text = str.__str__(name) if isinstance(name, str) else ""
    return text.replace("\0", "?").encode(errors="replace").decode()


def import_or_placeholder(name: str) -> ModuleType:
    """Import a student's module, or return a placeholder that raises the import error on use.

    That way one broken module fails only the tests that touch it.
    """
    try:
        return sys.modules.get(name) or import_module(name)
    except Exception as error:
        failure = error

    def fail(_: str) -> None:
        raise failure

    placeholder = ModuleType(name)
    vars(placeholder)["__getattr__"] = fail
    return placeholder
