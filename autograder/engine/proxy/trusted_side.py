"""The test's side of the boundary. It trusts nothing that it reads, and lends only callbacks."""

import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import get_ident
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from autograder.engine.proxy.codecs import BY_TYPE, Codec, Parts, codec_for, codec_tagged
from autograder.engine.proxy.errors import error_parts, fill_error, new_error
from autograder.engine.proxy.handles import (
    READABLE,
    CannotCross,
    Description,
    ProxyClass,
    is_handle,
    make_proxy_class,
)
from autograder.engine.proxy.sharing import Garbled, Shared, Unbuilt, loaded
from autograder.engine.proxy.shipping import function_parts
from autograder.engine.proxy.student_side import CONVERSIONS, DATA_BASES, data_base, is_plain_class
from autograder.engine.proxy.surroundings import GlobalGenerator, Surroundings

TEST_TOOLS = ("_pytest", "pytest", "unittest", "autograder", "hypothesis", "bdb", "__main__")
WORKER = "autograder.engine.sandbox.inside.worker"  # has the `next_call` of a sandboxed function


class Sandboxed(NamedTuple):
    """A function of the test's that is to be copied across, not called back."""

    function: FunctionType


class Outcome(NamedTuple):
    value: Any
    raised: bool
    report: dict[str, Any]  # what was printed and warned, and where an error came from
    changed: list[Any]


class TrustedSide(Shared):
    """Makes a test's requests of the student's code.

    `exchange` sends a message and waits for the next. `is_suite` says whether a module is the
    suite's or the solutions', and not a library.
    """

    def __init__(self, exchange: Callable[[bytes], bytes], is_suite: Callable[[str], bool]) -> None:
        super().__init__(first_number=0)
        self.exchange = exchange
        self.is_suite = is_suite
        self.thread = get_ident()
        self.surroundings = Surroundings()
        self.handles: dict[int, weakref.ref[Any]] = {}
        self.callbacks: set[int] = set()  # the numbers of what the student's code may call
        self.functions: dict[int, dict[str, Any]] = {}  # cached, by id() of their owner and name
        self.methods: dict[int, tuple[int, str]] = {}  # by id(): the owner's number, and the name
        self.shipping = 0  # while above 0, the values being encoded are a sandboxed function's

        # What the runner sets before a test, and reads after it.
        self.allowed_operators: set[str] | None = None  # see `may_use`. None allows all
        self.used_operators: set[str] = set()
        self.refusals: list[str] = []
        self.compared_with_data = ""  # the type of an answer that a safety rule may have failed
        self.last_size = 0  # of the latest reply, in bytes
        self.interrupted = False  # a request did not end, so the two sides are out of step

    def refuse(self, cause: str) -> CannotCross:
        """Record that the test does what cannot cross, and return the exception to raise."""
        self.refusals.append(cause)
        return CannotCross(cause)

    # Requests

    def ask(self, action: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Have the student's side do one of its `ACTIONS`, and return or raise what that does."""
        outcome = self.perform(action, arguments, keywords)
        if outcome.raised:
            raise outcome.value
        return outcome.value

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        """Make one request, and return how it ended. What the student's code raises is returned."""
        if get_ident() != self.thread:
            raise self.refuse("it calls the student's code from a thread")
        if self.interrupted:
            raise CannotCross("an earlier call of the student's code was interrupted")
        try:
            request = self.write(action, [keywords or None, *arguments, self.surroundings.news()])
            return self._await_outcome(request)
        except Unbuilt:
            raise
        except BaseException:
            self.interrupted = True
            raise

    def _await_outcome(self, request: bytes) -> Outcome:
        """Send a request, and serve the student's callbacks until its reply comes."""
        changed: list[Any] = []
        fatal_warning: Warning | None = None
        while True:
            reply = self.exchange(request)
            self.last_size = len(reply)
            action, values, changed_now = self.read(reply)
            changed += changed_now
            report = values.pop() if len(values) > 1 else ()
            if report is None:
                report = {}
            elif type(report) is dict:
                warning = self._print_and_warn(report)
                fatal_warning = fatal_warning or warning
            else:
                raise Garbled("not a reply")
            if action != "callback":
                break
            request = self._call_back(values)

        if fatal_warning:
            error = (type(fatal_warning).__name__, str(fatal_warning), "", 0, "")
            return Outcome(fatal_warning, raised=True, report={"error": error}, changed=changed)
        raised = action == "raised"
        if raised and not issubclass(type(values[0]), BaseException):
            raise Garbled("not an exception")
        return Outcome(values[0], raised, report, changed)

    def _print_and_warn(self, report: dict[str, Any]) -> Warning | None:
        """Print and warn as the student's code did. Return a warning that the test makes fatal."""
        try:
            if self.surroundings.is_listening():
                for is_stderr, text in report.get("printed", ()):
                    (sys.stderr if is_stderr else sys.stdout).write(text)
            for warning in report.get("warned", ()):
                warnings.warn_explicit(
                    warning, type(warning), "the student's code", lineno=0, module="student"
                )
        except Warning as fatal:
            return fatal
        except (TypeError, ValueError) as error:
            raise Garbled("not a report") from error
        return None

    def _call_back(self, values: list[Any]) -> bytes:
        """Call a function of the test's for the student's code, and encode how that ended."""
        if len(values) < 2 or self.numbers.get(id(values[0])) not in self.callbacks:
            raise Garbled("not a callback")
        function, keywords, *arguments = values
        if not callable(function):
            function = partial(next, function)
        try:
            return self.write("returned", [function(*arguments, **(keywords or {}))])
        except BaseException as error:
            if self.interrupted or isinstance(error, CannotCross):
                raise
            return self.write("raised", [error])

    # What a handle asks for

    def attribute(self, owner: Any, name: str) -> Any:
        """Get an attribute. A function or method is cached, so that a call takes one message."""
        cached = self.functions.get(id(owner))
        if cached and name in cached:
            return cached[name]
        if name == "__signature__":
            return self.ask("signature", owner)
        if name[:2] == name[-2:] == "__" and name not in READABLE:
            raise AttributeError(name)
        value = self.ask("getattr", owner, name)
        kind = type(value)
        if type(kind) is not ProxyClass or kind.__module__ != "builtins":
            return value
        if kind.__name__ == "method" and id(owner) in self.numbers:
            self.methods[id(value)] = self.numbers[id(owner)], name
        elif not (kind.__name__ == "function" and issubclass(type(owner), (type, ModuleType))):
            return value
        self.functions.setdefault(id(owner), {})[name] = value
        return value

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Call a handle. A cached method goes by its name, as the student may have rebound it."""
        if id(function) not in self.methods:
            return self.ask("call", function, *arguments, **keywords)
        owner, name = self.methods[id(function)]
        return self.ask("method", self.known(owner), name, *arguments, **keywords)

    def change(self, action: str, owner: Any, name: str, *value: object) -> None:
        """Set or delete an attribute, which may make any cached function stale."""
        self.methods.clear()
        self.functions.clear()
        self.ask(action, owner, name, *value)

    def release(self, handle: object) -> None:
        """Note that the test has dropped a handle. The next message tells the student's side."""
        self.methods.pop(id(handle), None)
        if id(handle) in self.functions:
            for method in self.functions.pop(id(handle)).values():
                self.methods.pop(id(method), None)
        number = self.numbers.pop(id(handle), None)
        if number is not None:
            self.handles.pop(number, None)
            self.released[number] = type(handle)

    # Safety rules: no answer may agree with everything

    def may_use(self, feature: str) -> bool:
        """Say whether an answer may use an operator on data, or a mask, in this test.

        It may only where the reference's answer did.
        """
        self.used_operators.add(feature)
        return self.allowed_operators is None or feature in self.allowed_operators

    def compare_with_data(self, handle: Any, name: str, other: object) -> Any:
        """Compare a handle with plain data, which the student's code never gets to see."""
        base = handle.__data_base__
        if base:
            return getattr(base, name)(handle, other)
        return self.on_content(handle, name, other)

    def on_content(self, handle: Any, name: str, other: object) -> Any:
        """Apply an operator here to a container's data, which the student could have returned."""
        content = self.ask("content", handle) if isinstance(handle, Sized) else None
        if content is None or is_handle(content) or not hasattr(content, name):
            if other is not None:  # which an unfinished method returns, and no answer equals
                self.compared_with_data = type(handle).__name__
            return NotImplemented
        return getattr(content, name)(other)

    def screen(self, codec: Codec, parts: Parts) -> Parts:
        """Turn masked entries into NaN, unless the reference's answer was as masked in this test.

        NumPy and pandas leave a masked entry out of a comparison, so it agrees with anything.
        """
        assert codec.unmask
        extents, unmasked = codec.unmask(*parts)
        forbidden = [extent for extent in extents if not self.may_use(extent)]
        if not forbidden:
            return parts
        self.compared_with_data = "masked array"
        return unmasked

    # Encoding what has no codec

    def encode_other(self, value: Any) -> Any:
        if is_handle(value):
            raise self.refuse("it keeps an object of the student's from another question")
        if isinstance(value, ModuleType):
            if type(value) is ModuleType and self.is_suite(value.__name__):
                raise self.refuse(f"it hands the student's code the module {value.__name__}")
            return ["@module", value.__name__]
        if type(value) is GlobalGenerator:
            return self._encode_generator(value)
        if type(value) is Sandboxed:
            return self._ship(value.function)

        module = getattr(value, "__module__", None)
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
        if self.shipping and name == "next_call":
            return ["@library", self.remember(value), WORKER, name]
        if self._is_in_a_library(value, module, name):
            return ["@library", self.remember(value), module, name]
        if self.shipping and isinstance(value, FunctionType) and self.is_suite(str(module)):
            return self._ship(vars(value).get("sandboxed", value))
        return self._lend(value, str(name or type(value).__name__))

    def _is_in_a_library(self, value: Any, module: object, name: object) -> bool:
        """Say whether the student's side can import its own copy of a value, such as `np.sqrt`."""
        if not (isinstance(module, str) and isinstance(name, str)):
            return False
        if loaded(module, name) is not value:
            return False
        return module.partition(".")[0] not in TEST_TOOLS and not self.is_suite(module)

    def _encode_generator(self, shared: GlobalGenerator) -> Any:
        codec = codec_for(type(shared.generator))
        assert codec
        number = self.remember(shared.generator)
        self.watch(number, codec)
        parts = list(codec.parts(shared.generator))
        return ["@generator", number, shared.library, self.encode_parts(codec, parts)]

    def _lend(self, value: Any, name: str) -> Any:
        """Encode something of the test's own, without any attribute that could lead further."""
        if isinstance(value, BaseException):
            kind, arguments, _, _ = error_parts(value)
            parts = [self.encode(kind), self.encode(arguments)]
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
        number = self.remember(value)
        self.callbacks.add(number)
        binds = type(value) is FunctionType
        return [tag, number, name, binds]

    def _ship(self, function: Any) -> Any:
        """Encode a sandboxed function, with the helpers and constants that it names."""
        if id(function) in self.numbers:
            return ["known", self.numbers[id(function)]]
        if "__reference__" in function.__globals__["__builtins__"]:
            raise self.refuse(f"a sandboxed function names {function.__name__}, from the solutions")
        number = self.remember(function)
        code, *parts = function_parts(function)
        self.shipping += 1
        try:
            return ["@function", number, code, [self.encode(part) for part in parts]]
        finally:
            self.shipping -= 1

    # Decoding what has no codec. Any of it may be forged

    def known(self, number: int) -> Any:
        if number in self.handles:
            return self.handles[number]()
        if number in self.objects:
            return self.objects[number]
        # The test dropped this handle after its last message, so the student's side still has it.
        return self._new_handle(number, self.released.pop(number))

    def decode_other(self, tag: str, *parts: Any) -> Any:
        match tag:
            case "@object":
                number, kind, *content = parts
                return self._new_handle(number, self.decode(kind), *content)
            case "@view":
                return self._decode_view(*parts)
            case "@error":
                return self._decode_error(*parts)
            case "@class":
                return self._decode_class(*parts)
            case "@class by name":
                return _plain_class(*parts)
        raise ValueError("not a tag")

    def _new_handle(self, number: int, proxy_class: Any, content: Any = None) -> Any:
        """Make a handle. One for a subclass of a built-in type holds that type's data too."""
        is_taken = number in self.objects or number in self.handles
        if type(proxy_class) is not ProxyClass or is_taken or number % 2 == self.first_number:
            raise TypeError("not a handle")
        base: Any = proxy_class.__data_base__ or object
        if base not in DATA_BASES:
            handle = base.__new__(proxy_class)
            self.handles[number] = weakref.ref(handle)
            self.numbers[id(handle)] = number
        elif base in CONVERSIONS:
            handle = base.__new__(proxy_class, self.decode(content))
            self.remember(handle, number)
        else:
            handle = base.__new__(proxy_class)
            self.remember(handle, number)
            self.watch(number, BY_TYPE[base])
            self._refill(number, content)
        return handle

    def _decode_error(self, number: int, kind: Any, arguments: Any, details: Any) -> BaseException:
        error = new_error(self.decode(kind), self.decode(arguments))
        self.remember(error, number)
        fill_error(error, *self.decode_parts(details))
        return error

    def _decode_class(self, number: int, encoded_bases: Any, described: Any) -> type:
        """Make a proxy class, unless the class is a library's exception, which is used as it is."""
        bases = self.decode_parts(encoded_bases)
        original = Description(*described)
        if type(original.module) is not str or not isinstance(original.docstring, str | None):
            raise TypeError("not a class")
        kind: type = loaded(original.module, original.name)
        if not self._is_a_library_error(kind):
            dropped = tuple(base for base in bases if base in BY_TYPE and base not in DATA_BASES)
            usable = dict.fromkeys(map(_usable_base, bases))
            usable.pop(object, None)
            kind = make_proxy_class(self, original, tuple(usable), dropped)
        self.remember(kind, number)
        return kind

    def _is_a_library_error(self, kind: object) -> bool:
        """Say whether a class is an exception that steers no test tool, as SkipTest would."""
        if not (type(kind) is type and issubclass(kind, Exception)):
            return False
        if any(base.__module__.startswith(TEST_TOOLS) for base in kind.__mro__):
            return False
        return not self.is_suite(kind.__module__)

    def _decode_view(self, encoded: Any, base_number: int, start: int, strides: list[int]) -> Any:
        """Decode an array that views the student's copy of another, as a view of the test's."""
        copy = self.decode(encoded)
        base = self.objects[base_number]
        array = type(copy)
        with suppress(TypeError, ValueError):  # NumPy checks that it lies within the base
            if type(base) is array and copy.dtype == base.dtype and not base.dtype.hasobject:
                view = array(copy.shape, copy.dtype, base, start, strides)
                number = encoded[2]
                self.forget(number)
                self.remember(view, number)
                self.watch(number, BY_TYPE[array])
                return view
        return copy


def _plain_class(module: str, name: str, codec_tag: str) -> type:
    """Find this side's own copy of a class that both sides have, such as float or ValueError."""
    if codec_tag:
        codec_tagged(codec_tag)  # imports its library
    kind = type(None) if name == "NoneType" else loaded(module, name)
    if kind is None:
        kind = next(known for known in BY_TYPE if known.__qualname__ == name)
    if not isinstance(kind, type) or is_handle(kind) or not is_plain_class(kind):
        raise TypeError("not a plain class")
    return kind


def _usable_base(kind: Any) -> type:
    """Return the base that a proxy class gets for one of its original's.

    It extends only what needs no constructor, so a subclass of ndarray gives a plain handle.
    """
    if not isinstance(kind, type):
        raise TypeError("not a class")
    if type(kind) is ProxyClass or issubclass(kind, BaseException):
        return kind
    return data_base(kind) or object
