"""Calls between the student's code and a right function of the reference, in a worker of its own.

Data is copied. So is an instance, by its attributes, and it becomes an instance of the other side's
class of that name. That is how a right `fit` fills in the student's own model.

Anything else is lent: it stays where it is, and the other side holds a `Borrowed`. The reference
may do anything with what it borrows. The student may only call its closures and run its iterators,
since any attribute could lead to its code.
"""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache, partialmethod
from types import FunctionType, ModuleType
from typing import Any

from msgspec import Raw, msgpack

from autograder.engine.proxy.errors import build_error, error_parts
from autograder.engine.proxy.sharing import Shared, loaded
from autograder.engine.proxy.student_side import is_plain_class

USE, RETURNED, RAISED = "use", "returned", "raised"  # any other action names a function
ITERATION = ("__iter__", "__next__")
OPERATIONS = ("__call__", *ITERATION, "__len__", "__getitem__", "__enter__", "__exit__")

decode_message = msgpack.Decoder(tuple[str, Raw, Raw, Raw]).decode


class Peer:
    """One side of the conversation. `modules` lists those in which its classes are looked up."""

    is_reference = False

    def __init__(
        self, exchange: Callable[[bytes], bytes], modules: Callable[[], list[ModuleType]]
    ) -> None:
        self.exchange, self.modules = exchange, modules
        self.lent: list[Any] = []
        self.places: dict[int, int] = {}  # in `lent`, by id()
        self.borrowed: dict[int, Borrowed] = {}
        self.lock = threading.RLock()

    def ask(self, action: str, values: list[Any], home: str = "") -> Any:
        """Have the other side act, and serve its own requests until it has."""
        call = StandInCall(self, home)
        with self.lock:
            message = self.exchange(call.write(action, values))
            while decode_message(message)[0] not in (RETURNED, RAISED):
                message = self.exchange(self.serve(message))
        outcome, (value,), _ = call.read(message)
        if outcome == RAISED:
            raise value
        return value

    def serve(self, request: bytes) -> bytes:
        """Return the reply to one request of the other side's."""
        call = StandInCall(self, home=decode_message(request)[0].partition(":")[0])
        try:
            action, values, _ = call.read(request)
            value = self.perform(action, values)
        except Exception as error:
            return call.write(RAISED, [error])
        return call.write(RETURNED, [value])

    def perform(self, action: str, values: list[Any]) -> Any:
        """Apply an operation to something that this side has lent."""
        place, operation, arguments, keywords = values
        target = self.lent[place]
        if action != USE or operation not in self.operations_of(target):
            raise TypeError("follow-through cannot do that")
        if operation == "__getattr__":
            return getattr(target, *arguments)
        return getattr(type(target), operation)(target, *arguments, **keywords)

    def operations_of(self, value: Any) -> tuple[str, ...]:
        """List what the other side may do with this value while it borrows it."""
        if not self.is_reference:
            offered = (name for name in OPERATIONS if hasattr(type(value), name))
            return "__getattr__", *offered
        function = getattr(value, "__func__", value)
        if type(function) is FunctionType and self.owns(function):
            return ("__call__",)
        return ITERATION if isinstance(value, Iterator) else ()

    def owns(self, definition: Any) -> bool:
        """Say whether a class or a function was written in this side's own modules."""
        return any(definition.__module__ == module.__name__ for module in self.modules())

    def lend(self, value: Any) -> list[Any]:
        """Keep a value for the other side, and return what `borrow` takes there."""
        if id(value) not in self.places:
            self.places[id(value)] = len(self.lent)
            self.lent.append(value)
        return [self.places[id(value)], self.operations_of(value)]

    def borrow(self, place: int, operations: list[str]) -> "Borrowed":
        if place not in self.borrowed:
            self.borrowed[place] = _borrowed_class(tuple(operations))(self, place)
        return self.borrowed[place]


class Borrowed:
    """Stands for a value of the other side's."""

    def __init__(self, peer: Peer, place: int) -> None:
        self._peer, self._place = peer, place

    def _use(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        # Libraries probe for such names as `__array_struct__`, which mean nothing elsewhere.
        if operation == "__getattr__" and arguments[0].startswith(("__array", "_peer")):
            raise AttributeError(arguments[0])
        return self._peer.ask(USE, [self._place, operation, arguments, keywords])


@cache
def _borrowed_class(operations: tuple[str, ...]) -> type[Borrowed]:
    known = [name for name in ("__getattr__", *OPERATIONS) if name in operations]
    methods = {name: partialmethod(Borrowed._use, name) for name in known}
    return type("Borrowed", (Borrowed,), methods)


class StandInCall(Shared):
    """One call, as seen by one side. A class is looked for in the module `home` first."""

    def __init__(self, peer: Peer, home: str) -> None:
        super().__init__(first_number=int(peer.is_reference))
        self.peer, self.home = peer, home
        # Each instance with `__slots__`, and the dict that carries its attributes.
        self.slotted: list[tuple[Any, dict[str, Any]]] = []

    def write(self, action: str, values: list[Any]) -> bytes:
        for instance, attributes in self.slotted:
            attributes |= _attributes_of(instance)
        return super().write(action, values)

    def read(self, data: bytes) -> Any:
        message = super().read(data)
        for instance, attributes in self.slotted:
            _set_attributes(instance, attributes)
        return message

    def encode_other(self, value: Any) -> Any:
        peer, kind = self.peer, type(value)
        if isinstance(value, Borrowed) and value._peer is peer:
            return ["@yours", value._place]
        if isinstance(value, BaseException):
            _, arguments, attributes, _ = error_parts(value)
            return ["@error", _lineage(kind), self.encode(arguments), self.encode(attributes)]
        loan = peer.lend(value)
        if isinstance(value, type):
            names = _lineage(value)
            return ["@class", loan, names if peer.owns(value) else names[:1]]
        if peer.is_reference and kind is FunctionType and peer.owns(value):
            return ["@function", loan, value.__qualname__]
        if peer.owns(kind):
            return self._encode_instance(value, loan)
        if peer.is_reference and not isinstance(value, Iterator):
            with suppress(Exception):  # such as a fitted model of scikit-learn's
                return ["@pickled", loan, pickle.dumps(value)]
        return ["@lent", loan]

    def _encode_instance(self, value: Any, loan: list[Any]) -> Any:
        lineage = _lineage(type(value))
        if isinstance(value, Enum):
            return ["@member", loan, lineage, value.name]
        if isinstance(value, tuple):
            return ["@tuple", loan, lineage, self.encode(tuple(value))]
        number = self.remember(value)
        if _has_slots(type(value)):
            attributes = _attributes_of(value)
            self.slotted.append((value, attributes))
        else:
            attributes = vars(value)
        return ["@instance", loan, lineage, number, self.encode(attributes)]

    def decode_other(self, tag: str, *parts: Any) -> Any:
        if tag == "@yours":
            return self.peer.lent[parts[0]]
        if tag == "@error":
            lineage, arguments, attributes = parts
            kind = self._class_from(lineage)
            return build_error(kind, self.decode(arguments), self.decode(attributes), cause=None)
        loan, *details = parts
        borrowed = self.peer.borrow(*loan)
        match tag, details:
            case "@instance", [lineage, number, attributes]:
                return self._decode_instance(self._own_class(lineage), borrowed, number, attributes)
            case "@class", [lineage]:
                return self._class_from(lineage) or borrowed
            case "@function", [name]:
                return next(self._named(name), borrowed)
            case "@member", [lineage, name]:
                return getattr(self._own_class(lineage), "__members__", {}).get(name, borrowed)
            case "@tuple", [lineage, encoded]:
                items, kind = self.decode(encoded), self._own_class(lineage)
                return tuple.__new__(kind, items) if kind and issubclass(kind, tuple) else borrowed
            case "@pickled", [pickled] if not self.peer.is_reference:
                with suppress(Exception):
                    return pickle.loads(pickled)
        return borrowed

    def _decode_instance(self, kind: Any, borrowed: Borrowed, number: int, encoded: Any) -> Any:
        try:
            value = object.__new__(kind)
        except TypeError:  # this side has no such class, or one that is more than its attributes
            value = borrowed
        self.remember(value, number)
        attributes = self.decode(encoded)
        if _has_slots(type(value)):
            _set_attributes(value, attributes)
            self.slotted.append((value, attributes))
        elif value is not borrowed:
            object.__setattr__(value, "__dict__", attributes)
        return value

    def _named(self, name: str) -> Iterator[Any]:
        """Yield this side's own classes and functions of that qualified name."""
        modules = sorted(self.peer.modules(), key=lambda module: module.__name__ != self.home)
        for module in modules:
            found = loaded(module.__name__, name)
            if isinstance(found, type | FunctionType) and self.peer.owns(found):
                yield found

    def _own_class(self, lineage: list[Any]) -> type | None:
        """Return the nearest of a class's ancestors that this side has written too."""
        found = (kind for _, name in lineage for kind in self._named(name))
        return next((kind for kind in found if isinstance(kind, type)), None)

    def _class_from(self, lineage: list[Any]) -> type | None:
        """Return the nearest ancestor that is this side's own, a plain class or an exception."""
        for module, name in lineage:
            kind = loaded(module, name)
            is_class = isinstance(kind, type) and not self.peer.owns(kind)
            if is_class and (is_plain_class(kind) or issubclass(kind, BaseException)):
                return None if kind is object and len(lineage) > 1 else kind
            if own := self._own_class([(module, name)]):
                return own
        return None


def _lineage(kind: type) -> list[tuple[str, str]]:
    return [(str(base.__module__), base.__qualname__) for base in kind.__mro__]


def _has_slots(kind: type) -> bool:
    return not kind.__dictoffset__ or any(vars(base).get("__slots__") for base in kind.__mro__)


def _attributes_of(instance: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(instance)  # a dict, or that and another of the slots
    in_dict, in_slots = state if type(state) is tuple else (state, None)
    return (in_dict or {}) | (in_slots or {})


def _set_attributes(instance: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        with suppress(AttributeError):  # this side's class has no such slot
            object.__setattr__(instance, name, value)
