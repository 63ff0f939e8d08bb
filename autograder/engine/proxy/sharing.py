"""One side's record of the values that both sides hold, and the messages that keep them alike.

A mutable value gets a number when it first crosses. Every later message carries the changes that
its sender has made to numbered values, so a list that a test passed in behaves as if there were one
list. A side that no longer refers to a value says so, and both stop watching it.
"""

import sys
from operator import is_
from sys import getrefcount
from typing import Any, NamedTuple

from msgspec import Raw, msgpack

from autograder.engine.proxy import array_codecs  # noqa: F401 (it registers its codecs)
from autograder.engine.proxy.codecs import BY_TYPE, Codec, codec_for, codec_tagged
from autograder.engine.proxy.wire import TooLong

AS_THEY_ARE = frozenset({type(None), bool, float, bytes})
SCALARS = AS_THEY_ARE | {int, str}
ROOM = 6000  # frames beyond the recursion limit, since each level of a nested value takes three
ONLY_THE_TABLE = 2  # references: the table's own, and the argument of getrefcount

pack, unpack = msgpack.Encoder().encode, msgpack.Decoder().decode


class Garbled(Exception):
    """A message that the other side's own code could not have written."""


class Unbuilt(Garbled):
    """A message with a value that could not be built. The rest was read, so the sides agree."""


class Message(NamedTuple):
    action: str
    values: list[Any]
    changed: list[Any]  # the values of this side's that the message has changed


class Shared:
    """A subclass says what becomes of a value that has no form."""

    def __init__(self, first_number: int) -> None:
        self.next_number = first_number  # one side uses even numbers, and the other odd ones
        self.numbers: dict[int, int] = {}  # by id()
        self.objects: dict[int, Any] = {}
        self.watched: dict[int, tuple[Codec, Any]] = {}  # the form and snapshot of each mutable one
        self.kept: set[int] = set()  # watched, but only the other side may let go of them
        self.released: list[int] = []
        self.unbuilt: Exception | None = None  # why a value in this message could not be built
        self.copying = 0  # while above 0, values are the parts of another and get no number

    def encode_other(self, value: Any) -> Any:
        raise NotImplementedError

    def decode_other(self, tag: str, *parts: Any) -> Any:
        raise NotImplementedError

    def write(self, action: str, values: list[Any]) -> bytes:
        """Empties `values`, so that this side can let go of those that nothing else refers to."""
        fresh = self.next_number
        limit = _make_room()
        try:
            encoded = [self.encode(value) for value in values]
            values.clear()
            changes = self._changes(fresh) if self.watched else ()
            released, self.released = self.released, []
            return pack((action, encoded, changes, released))
        finally:
            sys.setrecursionlimit(limit)

    def read(self, data: bytes) -> Message:
        limit, self.unbuilt = _make_room(), None
        try:
            action, encoded, changes, released = unpack(data)
            values = [self.decode(each) for each in encoded]
            changed = [self._refill(*each) for each in changes if each[0] in self.objects]
            for number in released:
                self.forget(number)
        except (RecursionError, MemoryError):
            raise
        except Exception as error:
            raise Garbled(f"{type(error).__name__}: {error}") from error
        finally:
            sys.setrecursionlimit(limit)
        if self.unbuilt:
            raise Unbuilt(f"{type(self.unbuilt).__name__}: {self.unbuilt}")
        return Message(action, values, changed)

    def remember(self, value: Any, number: int | None = None) -> int:
        if number is None:
            number, self.next_number = self.next_number, self.next_number + 2
        elif number in self.objects or number % 2 == self.next_number % 2:
            raise ValueError("the number is taken")
        self.objects[number], self.numbers[id(value)] = value, number
        return number

    def forget(self, number: int) -> None:
        if number in self.objects:
            self.numbers.pop(id(self.objects.pop(number)), None)
            self.watched.pop(number, None)
            self.kept.discard(number)

    def watch(self, number: int, form: Codec, parts: list[Any] | None = None) -> None:
        """The value's `parts`, if they are at hand, may save copying it for a snapshot."""
        value = self.objects[number]
        if not (form.matches and parts):
            parts = form.snapshot(value) if form.snapshot else list(form.parts(value))  # type: ignore[assignment]
        self.watched[number] = form, parts

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in AS_THEY_ARE:
            return value
        if kind is str:
            return value if value.isascii() else ["text", value.encode(errors="surrogatepass")]
        if kind is int:
            bits = value.bit_length()
            return value if bits < 64 else ["int", value.to_bytes(bits // 8 + 1, signed=True)]
        form = BY_TYPE.get(kind) or codec_for(kind)
        is_copy = form and (not form.refill or self.copying)
        if not is_copy and (number := self.numbers.get(id(value))) is not None:
            return ["known", number]
        if not form:
            return self.encode_other(value)
        try:
            if is_copy:
                return [form.tag, self.encode_parts(form, value)]
            self.watch(number := self.remember(value), form, parts := list(form.parts(value)))
            encoded = [form.tag, self.encode_parts(form, value, parts), number]
        except (RecursionError, MemoryError, TooLong):
            raise
        except Exception:  # an oddity that its form cannot take apart
            if self.copying:
                raise
            self.forget(self.numbers.get(id(value), -1))
            return self.encode_other(value)
        if form.tag == "numpy.array" and value.base is not None:
            return self.encode_view(value, encoded)
        return encoded

    def encode_view(self, view: Any, encoded: list[Any]) -> Any:
        """An array that shares memory with another. Only the student's side does more."""
        return encoded

    def encode_parts(self, form: Codec, value: Any, parts: list[Any] | None = None) -> Any:
        parts = parts or list(form.parts(value))
        if len(parts) > 8 and SCALARS.issuperset(map(type, parts)):
            try:
                return Raw(pack(parts))
            except (OverflowError, UnicodeError):
                pass
        whole = form.snapshot is not None or form.tag.startswith(("numpy", "pandas"))
        self.copying += whole
        try:
            return [self.encode(part) for part in parts]
        finally:
            self.copying -= whole

    def decode(self, encoded: Any) -> Any:
        if type(encoded) is not list:
            if type(encoded) not in SCALARS:
                raise TypeError("not a value")
            return encoded
        tag = encoded[0]
        if tag == "known":
            return self.known(encoded[1])
        if tag == "text":
            return encoded[1].decode(errors="surrogatepass")
        if tag == "int":
            return int.from_bytes(encoded[1], signed=True)
        if tag[0] == "@":
            return self.decode_other(*encoded)
        form = codec_tagged(tag)
        is_container = form.refill and not form.snapshot
        parts = [] if is_container else self.decode_parts(encoded[1])
        try:
            value = form.build(*parts)
        except (TypeError, ValueError) as error:
            # The rest is still read, or the two sides would disagree in every later test.
            self.unbuilt = self.unbuilt or error
            return None
        if len(encoded) > 2 and form.refill:
            self.remember(value, encoded[2])
        if is_container and form.refill:
            form.refill(value, *self.decode_parts(encoded[1]))
        if len(encoded) > 2:
            self.watch(encoded[2], form, parts)
        return value

    def known(self, number: int) -> Any:
        return self.objects[number]

    def decode_parts(self, parts: list[Any]) -> list[Any]:
        return parts if SCALARS.issuperset(map(type, parts)) else [*map(self.decode, parts)]

    def _changes(self, fresh: int) -> list[Any]:
        changes, objects = [], self.objects
        # A container comes before its items, so letting go of it frees them in the same pass.
        for number in list(self.watched):
            is_new = number >= fresh and number % 2 == fresh % 2
            if not is_new and self._has_changed(number):
                form = self.watched[number][0]
                self.watch(number, form)
                changes.append([number, self.encode_parts(form, objects[number])])
            if getrefcount(objects[number]) <= ONLY_THE_TABLE and number not in self.kept:
                self.forget(number)
                self.released.append(number)
        return changes

    def _has_changed(self, number: int) -> bool:
        (form, before), value = self.watched[number], self.objects[number]
        if form.matches:
            return not form.matches(value, before)
        if form.snapshot:
            return bool(form.snapshot(value) != before)
        now = value if type(value) is list else list(form.parts(value))
        return len(now) != len(before) or not all(map(is_, now, before))

    def _refill(self, number: int, parts: list[Any]) -> Any:
        decoded = self.decode_parts(parts)
        (form, _), value = self.watched[number], self.objects[number]
        assert form.refill
        form.refill(value, *decoded)
        self.watch(number, form)
        return value


def _make_room() -> int:
    """Raises the recursion limit, and gives the old one."""
    if (limit := sys.getrecursionlimit()) < 1 << 30:
        sys.setrecursionlimit(limit + ROOM)
    return limit


def loaded(module: str, name: str) -> Any:
    """An object by its dotted name, if its module is already imported. It runs no code."""
    found: Any = sys.modules.get(module)
    for step in name.split("."):
        found = getattr(found, "__dict__", {}).get(step) if isinstance(found, HAS_NAMES) else None
    return found


HAS_NAMES = (type, type(sys))
