"""The test's side of the boundary. It trusts nothing that it reads, and lends only callbacks."""

import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from autograder.engine.proxy.codecs import BY_TYPE, codec_for, codec_tagged
from autograder.engine.proxy.errors import build_error, error_parts
from autograder.engine.proxy.handles import (
    READABLE,
    CannotCross,
    ProxyClass,
    is_handle,
    make_proxy_class,
)
from autograder.engine.proxy.sharing import Garbled, Message, Shared, Unbuilt, loaded
from autograder.engine.proxy.shipping import function_parts
from autograder.engine.proxy.student_side import CONVERSIONS, DATA_BASES, is_plain_class
from autograder.engine.proxy.surroundings import GlobalGenerator, Surroundings

TEST_TOOLS = ("_pytest", "pytest", "unittest", "autograder", "hypothesis", "bdb", "__main__")
WAY_OUT = "Move that part of the test into a function with @sandboxed: see docs/boundary.md"


class Sandboxed(NamedTuple):
    """A function of the test's that is to be copied across, not called back."""

    function: FunctionType


class Outcome(NamedTuple):
    value: Any
    raised: bool
    report: dict[str, Any]  # what was printed and warned, and where an error came from
    changed: list[Any]


class TrustedSide(Shared):
    """`is_suite` says whether a module is the suite's or the solutions', and not a library."""

    def __init__(self, exchange: Callable[[bytes], bytes], is_suite: Callable[[str], bool]) -> None:
        super().__init__(first_number=0)
        self.exchange, self.is_suite = exchange, is_suite
        self.surroundings = Surroundings()
        self.handles: dict[int, weakref.ref[Any]] = {}
        self.dying: dict[int, type] = {}  # handles let go of, which the student has yet to hear
        self.functions: dict[int, dict[str, Any]] = {}  # by id() of their owner, and name
        self.methods: dict[int, tuple[int, str]] = {}  # by id(): the owner's number, and the name
        self.allowed_operators: set[str] | None = None  # None allows all
        self.used_operators: set[str] = set()
        self.callbacks: set[int] = set()
        self.refusals: list[str] = []
        self.compared_with_data = ""
        self.interrupted = False  # a request did not end, so the two sides are out of step
        self.shipping = 0
        self.last_size = 0  # of the latest reply, in bytes
        self.thread = threading.get_ident()

    def refuse(self, cause: str) -> CannotCross:
        self.refusals.append(cause)
        return CannotCross(cause)

    def ask(self, action: str, /, *arguments: Any, **keywords: Any) -> Any:
        outcome = self.perform(action, arguments, keywords)
        if outcome.raised:
            raise outcome.value
        return outcome.value

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        if threading.get_ident() != self.thread:
            raise self.refuse("it calls the student's code from a thread")
        if self.interrupted:
            raise CannotCross("an earlier call of the student's code was interrupted")
        try:
            return self._converse(action, arguments, keywords)
        except Unbuilt:
            raise
        except BaseException:
            self.interrupted = True
            raise

    def _converse(
        self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Outcome:
        request = self.write(action, [keywords or None, *arguments, self.surroundings.news()])
        changed: list[Any] = []
        alarm: Warning | None = None
        while True:
            self.dying = {n: self.dying[n] for n in self.released if n in self.dying}
            message = self.read(reply := self.exchange(request))
            self.last_size = len(reply)
            changed += message.changed
            try:
                report = self._relive(message)
            except Warning as warning:  # the test has made it an error
                alarm = alarm or warning
            if message.action != "callback" and alarm:
                error = (type(alarm).__name__, str(alarm), "", 0, "")
                return Outcome(alarm, True, {"error": error}, changed)
            if message.action != "callback":
                raised = message.action == "raised"
                if raised and not issubclass(type(message.values[0]), BaseException):
                    raise Garbled("not an exception")
                return Outcome(message.values[0], raised, report, changed)
            request = self._call_back(*message.values[:-1])

    def _relive(self, message: Message) -> dict[str, Any]:
        """Prints and warns here what the student's code did there."""
        least = 3 if message.action == "callback" else 2
        if len(message.values) < least or type(report := message.values[-1] or {}) is not dict:
            raise Garbled("not a reply")
        for stream, text in report.get("printed", ()) if self.surroundings.is_listening() else ():
            (sys.stderr if stream else sys.stdout).write(text)
        for warning in report.get("warned", ()):
            warnings.warn_explicit(warning, type(warning), "the student's code", 0, "student")
        return report

    def _call_back(self, function: Any, keywords: Any, *arguments: Any) -> bytes:
        if self.numbers.get(id(function)) not in self.callbacks:
            raise Garbled("not a callback")
        try:
            call = function if callable(function) else partial(next, function)
            return self.write("returned", [call(*arguments, **(keywords or {}))])
        except CannotCross:
            raise
        except BaseException as error:
            if self.interrupted:
                raise
            return self.write("raised", [error])

    def attribute(self, owner: Any, name: str) -> Any:
        if name == "__signature__":
            return self.ask("signature", owner)
        if name[:2] == name[-2:] == "__" and name not in READABLE:
            raise AttributeError(name)
        if name in (found := self.functions.setdefault(id(owner), {})):
            return found[name]
        value = self.ask("getattr", owner, name)
        # A function is looked up once, so that each later call is one message and not two.
        kind = type(value).__name__ if is_handle(value) else ""
        if kind == "function" and type(owner).__name__ in ("RemoteModule", "ProxyClass"):
            found[name] = value
        elif kind == "method" and id(owner) in self.numbers:
            found[name], self.methods[id(value)] = value, (self.numbers[id(owner)], name)
        return value

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if id(function) not in self.methods:
            return self.ask("call", function, *arguments, **keywords)
        owner, name = self.methods[id(function)]  # by name, as the student may have rebound it
        return self.ask("method", self.known(owner), name, *arguments, **keywords)

    def change(self, action: str, owner: Any, name: str, *value: object) -> None:
        self.methods.clear()
        self.functions.clear()
        self.ask(action, owner, name, *value)

    def may_use(self, operator: str) -> bool:
        """Whether a handle may get data through this operator: only if the reference's did."""
        self.used_operators.add(operator)
        return self.allowed_operators is None or operator in self.allowed_operators

    def compare_with_data(self, handle: Any, name: str, other: object) -> Any:
        """The student never sees `other`. A subclass of a built-in type compares as that does."""
        for base in DATA_BASES:
            if issubclass(type(handle), base):
                return getattr(base, name)(handle, other)
        return self.on_content(handle, name, other)

    def on_content(self, handle: Any, name: str, other: object) -> Any:
        """Works here, on a container's data, which the student could have returned as it is."""
        content = self.ask("content", handle) if isinstance(handle, Sized) else None
        if content is None or is_handle(content) or not hasattr(content, name):
            self.compared_with_data = type(handle).__name__
            return NotImplemented
        return getattr(content, name)(other)

    def release(self, handle: object) -> None:
        for method in self.functions.pop(id(handle), {}).values():
            self.methods.pop(id(method), None)
        if (number := self.numbers.pop(id(handle), None)) is not None:
            self.handles.pop(number, None)
            self.released.append(number)
            self.dying[number] = type(handle)

    def known(self, number: int) -> Any:
        if number in self.dying and number in self.released:
            self.released.remove(number)
            return self._handle(number, self.dying.pop(number))
        return self.handles[number]() if number in self.handles else self.objects[number]

    def encode_other(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            if self.is_suite(value.__name__) and type(value) is ModuleType:
                raise self.refuse(f"it hands the student's code the module {value.__name__}")
            return ["@module", value.__name__]
        if type(value) is GlobalGenerator:
            generator = value.generator
            form = codec_for(type(generator))
            assert form
            self.watch(number := self.remember(generator), form)
            return ["@generator", number, value.library, self.encode_parts(form, generator)]
        if type(value) is Sandboxed:
            return self._ship(value.function)
        if is_handle(value):
            raise self.refuse("it keeps an object of the student's from another question")
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
        name = name or getattr(value, "__name__", None)
        named = isinstance(module, str) and isinstance(name, str) and loaded(module, name) is value
        if self.shipping and name == "next_call":
            return [
                "@library",
                self.remember(value),
                "autograder.engine.sandbox.inside.worker",
                name,
            ]
        if (
            named
            and module
            and module.split(".")[0] not in TEST_TOOLS
            and not self.is_suite(module)
        ):
            return ["@library", self.remember(value), module, name]
        if self.shipping and isinstance(value, FunctionType) and self.is_suite(str(module)):
            return self._ship(vars(value).get("sandboxed", value))
        return self._lend(value, str(name or type(value).__name__))

    def _lend(self, value: Any, name: str) -> Any:
        if isinstance(value, BaseException):
            parts = [
                self.encode(each) for each in (*error_parts(value)[:2], dict[str, Any](), None)
            ]
            return ["@error", self.remember(value), parts]
        if isinstance(value, type) and issubclass(value, BaseException):
            bases = [self.encode(base) for base in value.__bases__]
            return ["@error class", self.remember(value), name, bases]
        if type(value) is object:
            return ["@token", self.remember(value)]
        if callable(value):
            tag = "@callback"
        elif isinstance(value, os.PathLike):  # such as pytest's `tmpdir`
            return self.encode(Path(value))
        elif isinstance(value, Iterator) and not hasattr(value, "read"):
            tag = "@iterator"
        else:
            raise self.refuse(f"it passes an object of type {name}, which is not data")
        self.callbacks.add(number := self.remember(value))
        return [tag, number, name, type(value) is FunctionType]

    def _ship(self, function: Any) -> Any:
        if (number := self.numbers.get(id(function))) is not None:
            return ["known", number]
        if "__reference__" in function.__globals__["__builtins__"]:
            raise self.refuse(f"a sandboxed function names {function.__name__}, from the solutions")
        number, (code, *rest) = self.remember(function), function_parts(function)
        self.shipping += 1
        try:
            return ["@function", number, code, [self.encode(each) for each in rest]]
        finally:
            self.shipping -= 1

    def decode_other(self, tag: str, *parts: Any) -> Any:
        if tag == "@class by name":
            module, name, form = parts
            if form:
                codec_tagged(form)  # imports its library
            kind = type(None) if name == "NoneType" else loaded(module, name)
            kind = kind or next(each for each in BY_TYPE if each.__qualname__ == name)
            if not (isinstance(kind, type) and not is_handle(kind) and is_plain_class(kind)):
                raise TypeError("not a plain class")
            return kind
        if tag == "@view":
            return self._view(*parts)
        number, *rest = parts
        if tag == "@class":
            return self._class(number, *rest)
        kind = self.decode(rest[0])
        if tag == "@error":
            self.remember(error := build_error(kind, *self.decode_parts(rest[1])), number)
            return error
        return self._handle(number, kind, *rest[1:])

    def _class(self, number: int, module: str, name: str, bases: Any, *rest: Any) -> type:
        parents = tuple(self.decode_parts(bases))
        kind = loaded(module, name)
        # A library's exception is the real one, but never one by which a test tool is steered.
        is_error = type(kind) is type and issubclass(kind, Exception)
        if not is_error or kind.__module__.startswith(TEST_TOOLS) or self.is_suite(kind.__module__):
            unfit = tuple(each for each in parents if each in BY_TYPE and each not in DATA_BASES)
            parents = tuple(dict.fromkeys(map(_safe_base, parents)))
            parents = tuple(each for each in parents if each is not object)
            text = self.decode(rest[2])
            kind = make_proxy_class(self, module, name, parents, rest[0], rest[1], text, unfit)
        self.remember(kind, number)
        assert isinstance(kind, type)
        return kind

    def _handle(self, number: int, mirror: Any, *content: Any) -> Any:
        if type(mirror) is not ProxyClass or number in self.objects or number % 2 == 0:
            raise TypeError("not a handle")
        found = (each for each in DATA_BASES if issubclass(mirror, each))
        base: Any = next(found, object)
        if base in CONVERSIONS:
            self.remember(handle := base.__new__(mirror, self.decode(content[0])), number)
        elif base in DATA_BASES:
            self.remember(handle := base.__new__(mirror), number)
            self.watch(number, BY_TYPE[base])
            self._refill(number, content[0])
        else:
            handle = base.__new__(mirror)
            self.handles[number], self.numbers[id(handle)] = weakref.ref(handle), number
        return handle

    def _view(self, encoded: Any, base_number: int, start: int, strides: list[int]) -> Any:
        """The array, as a view of the test's own array, since it views the student's copy."""
        copy, base = self.decode(encoded), self.objects[base_number]
        array = type(copy)
        with suppress(TypeError, ValueError):  # NumPy checks that it lies within the base
            if type(base) is array and copy.dtype == base.dtype and not base.dtype.hasobject:
                view = array(copy.shape, copy.dtype, base, start, strides)
                self.forget(encoded[2])
                self.watch(self.remember(view, encoded[2]), BY_TYPE[array])
                return view
        return copy


def _safe_base(kind: Any) -> type:
    """A mirror extends only what needs no constructor: an array's subclass is a plain handle."""
    if not isinstance(kind, type):
        raise TypeError("not a class")
    if type(kind) is ProxyClass or issubclass(kind, BaseException):
        return kind
    return next((base for base in DATA_BASES if issubclass(kind, base)), object)
