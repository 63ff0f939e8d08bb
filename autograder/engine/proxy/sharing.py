"""One side's record of the values that both sides hold, and the messages that keep them alike.

A mutable value gets a number when it first crosses. Every later message carries the changes that
its sender has made to numbered values, so a list that a test passed in behaves as if there were one
list. A side that no longer refers to a value says so, and both stop watching it.

A message is `[action, values, changes, released numbers]`, in MessagePack. A value is one of:

    a scalar                   as it is
    ["known", number]          something that has crossed before
    [tag, parts]               an immutable value, by its codec
    [tag, parts, number]       a mutable one
    ["@...", ...]              anything else, as the two sides' classes agree
"""

import sys
from sys import getrefcount
from types import ModuleType
from typing import Any, NamedTuple

from msgspec import Raw, msgpack

from autograder.engine.proxy import array_codecs  # noqa: F401 (it registers its codecs)
from autograder.engine.proxy.codecs import (
    ARRAY,
    BY_TAG,
    BY_TYPE,
    Codec,
    Parts,
    codec_for,
    codec_tagged,
)
from autograder.engine.proxy.watching import Batches, Watch, has_changed, take_snapshot
from autograder.engine.proxy.wire import TooLong

AS_THEY_ARE = frozenset({type(None), bool, float, bytes})
SCALARS = AS_THEY_ARE | {int, str}
ROOM = 6000  # frames beyond the recursion limit, since each level of a nested value takes three
HIGHEST_LIMIT = 1 << 30  # a recursion limit must fit a C int
UNUSED = 2  # references to a value that nothing else uses: the side's, and getrefcount's argument
BATCH_EVERY = 8  # messages

pack = msgpack.Encoder().encode
unpack = msgpack.Decoder().decode


class Garbled(Exception):
    """A message that the other side's own code could not have written."""


class Unbuilt(Garbled):
    """A message with a value that could not be built. The rest was read, so the sides agree."""


class Message(NamedTuple):
    action: str
    values: list[Any]
    changed: list[Any]  # the values of this side's that the message has changed


class Shared:
    """Writes and reads one side's messages. A subclass handles the values that have no codec."""

    def __init__(self, first_number: int) -> None:
        self.first_number = first_number  # one side uses even numbers, and the other odd ones
        self.unbuilt: Exception | None = None  # why a value in this message could not be built
        self.copying = 0  # while above 0, values are the parts of another and get no number
        self.reset()

    def reset(self) -> None:
        """Forget all that has crossed, so that the next message stands alone."""
        self.next_number = self.first_number
        self.objects: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}  # by id()
        self.watched: dict[int, Watch] = {}
        self.batches = Batches(self.watched)
        self.searches = 0  # for changes
        # An extra reference to each value that only the other side may let go of.
        self.kept: dict[int, Any] = {}
        # What the next message will let go of. A handle's number comes with its proxy class.
        self.released: dict[int, type | None] = {}

    # What a subclass supplies

    def encode_other(self, value: Any) -> Any:
        """Encode a value that has no codec."""
        raise NotImplementedError

    def decode_other(self, tag: str, *parts: Any) -> Any:
        """Decode what the other side's `encode_other` wrote."""
        raise NotImplementedError

    def encode_view(self, view: Any, encoded: list[Any]) -> Any:
        """Add to the encoding of an array that shares memory with another."""
        return encoded

    def screen(self, codec: Codec, parts: Parts) -> Parts:
        """Return the parts to build a value from, for a type that can mask its entries."""
        return parts

    def before_refill(self, codec: Codec, value: Any) -> None:
        """Take note of a value that the other side's change is about to overwrite."""

    # Messages

    def write(self, action: str, values: list[Any]) -> bytes:
        """Encode a message.

        It empties `values`, so that this side can let go of those that nothing else refers to.
        """
        fresh = self.next_number
        limit = _make_room()
        try:
            encoded = list(map(self.encode, values))
            values.clear()
            changes = self._changes(fresh) if self.watched or self.batches.all else ()
            released, self.released = self.released, {}
            return pack((action, encoded, changes, list(released)))
        finally:
            sys.setrecursionlimit(limit)

    def read(self, data: bytes) -> Message:
        """Decode a message, and make its changes to the values that this side holds."""
        self.unbuilt = None
        limit = _make_room()
        try:
            action, encoded, changes, released = unpack(data)
            values = self.decode_parts(encoded)
            changed = []
            for number, parts in changes:
                if number in self.objects:
                    changed.append(self._refill(number, parts))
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

    # Numbers

    def remember(self, value: Any, number: int | None = None) -> int:
        """Record a value under the other side's number for it, or else under a new one."""
        if number is None:
            number = self.next_number
            self.next_number += 2
        elif number in self.objects or number % 2 == self.first_number:
            raise ValueError("the number is taken")
        self.objects[number] = value
        self.numbers[id(value)] = number
        return number

    def known(self, number: int) -> Any:
        """Return the value that has this number."""
        return self.objects[number]

    def forget(self, number: int) -> None:
        if number not in self.objects:
            return
        if number in self.batches.by_number:
            self.batches.break_up(self.batches.by_number[number])
        self.numbers.pop(id(self.objects.pop(number)), None)
        self.watched.pop(number, None)
        self.kept.pop(number, None)

    def watch(self, number: int, codec: Codec, parts: Parts | None = None) -> None:
        """Take a value's snapshot. If its `parts` are at hand, they may save a second copy."""
        if parts is None or (codec.snapshot and not codec.matches):
            parts = take_snapshot(codec, self.objects[number])
        self.watched[number] = codec, parts

    # Encoding

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in AS_THEY_ARE:
            return value
        if kind is str:
            return value if value.isascii() else ["text", value.encode(errors="surrogatepass")]
        if kind is int:
            bits = value.bit_length()
            return value if bits < 64 else ["int", value.to_bytes(bits // 8 + 1, signed=True)]
        number = self.numbers.get(id(value))
        if number is not None and not (self.copying and kind in BY_TYPE):
            return ["known", number]
        codec = codec_for(kind)
        if codec is None:
            return self.encode_other(value)
        try:
            parts = list(codec.parts(value))
            if self.copying or not codec.refill:
                return [codec.tag, self.encode_parts(codec, parts)]
            number = self.remember(value)
            self.watch(number, codec, parts)
            encoded = [codec.tag, self.encode_parts(codec, parts), number]
        except (RecursionError, MemoryError, TooLong):
            raise
        except Exception:  # an oddity that its codec cannot take apart
            if self.copying:
                raise
            if number is not None:
                self.forget(number)
            return self.encode_other(value)
        if codec.tag == ARRAY and value.base is not None:
            return self.encode_view(value, encoded)
        return encoded

    def encode_parts(self, codec: Codec, parts: Parts) -> Any:
        if SCALARS.issuperset(map(type, parts)):
            if codec.tag == ARRAY:  # they need no escape, and packing them now would copy its data
                return parts
            try:
                return Raw(pack(parts))
            except (OverflowError, UnicodeError):
                pass
        is_whole = codec.snapshot is not None or codec.tag.startswith(("numpy", "pandas"))
        self.copying += is_whole
        try:
            return [self.encode(part) for part in parts]
        finally:
            self.copying -= is_whole

    # Decoding

    def decode(self, encoded: Any) -> Any:
        if type(encoded) is not list:
            if type(encoded) not in SCALARS:
                raise TypeError("not a value")
            return encoded
        tag = encoded[0]
        if tag == "known":
            return self.known(encoded[1])
        if tag[0] == "@":
            return self.decode_other(*encoded)
        if tag == "text":
            return encoded[1].decode(errors="surrogatepass")
        if tag == "int":
            return int.from_bytes(encoded[1], signed=True)
        codec = BY_TAG.get(tag) or codec_tagged(tag)
        number = encoded[2] if codec.refill and len(encoded) > 2 else None
        if codec.refill and not codec.snapshot:
            return self._decode_container(codec, encoded[1], number)
        return self._decode_whole(codec, encoded[1], number)

    def decode_parts(self, parts: Any) -> Parts:
        if type(parts) is not list:
            raise TypeError("not a list of values")
        if SCALARS.issuperset(map(type, parts)):
            return parts
        return [self.decode(part) for part in parts]

    def _decode_container(self, codec: Codec, encoded: Any, number: int | None) -> Any:
        """Build a container empty and then fill it, so that it can hold itself."""
        assert codec.refill
        container = codec.build()
        if number is not None:
            self.remember(container, number)
            self.watched[number] = codec, []  # takes its place in the order, before its items
        codec.refill(container, *self.decode_parts(encoded))
        if number is not None:
            self.watch(number, codec)
        return container

    def _decode_whole(self, codec: Codec, encoded: Any, number: int | None) -> Any:
        parts = self.decode_parts(encoded)
        try:
            if codec.unmask:
                parts = self.screen(codec, parts)
            value = codec.build(*parts)
        except (TypeError, ValueError) as error:
            # The rest is still read, or the two sides would disagree in every later test.
            self.unbuilt = self.unbuilt or error
            return None
        if number is not None:
            self.remember(value, number)
            self.watch(number, codec, parts)
        return value

    # Changes

    def _changes(self, fresh: int) -> list[Any]:
        """Encode this side's changes to shared values, and let go of those that it has dropped.

        Its own numbers from `fresh` on were given in this very message, so they have no changes.
        """
        if self.batches.all:
            self.batches.break_up_disturbed()
        objects = self.objects
        changes = []
        unchanged = []
        # A container comes before its items, so letting go of it frees them in the same pass.
        for number in list(self.watched):
            codec, snapshot = self.watched[number]
            is_new = number >= fresh and number % 2 == self.first_number
            is_unchanged = not is_new and not has_changed(codec, objects[number], snapshot)
            del snapshot  # it refers to the items
            if not (is_new or is_unchanged):
                changes.append([number, self._encode_change(number, codec)])
            if getrefcount(objects[number]) <= UNUSED:
                self.forget(number)
                self.released[number] = None
            elif is_unchanged:
                unchanged.append(number)
        self.searches += 1
        if self.searches % BATCH_EVERY == 0:
            self.batches.gather(unchanged, objects)
        return changes

    def _encode_change(self, number: int, codec: Codec) -> Any:
        parts = list(codec.parts(self.objects[number]))
        self.watch(number, codec, parts)
        return self.encode_parts(codec, parts)

    def _refill(self, number: int, encoded: Any) -> Any:
        """Make the other side's change to a shared value, in place, and return that value."""
        parts = self.decode_parts(encoded)
        if number in self.batches.by_number:
            self.batches.break_up(self.batches.by_number[number])
        codec, _ = self.watched[number]
        value = self.objects[number]
        assert codec.refill
        if codec.unmask:
            parts = self.screen(codec, parts)
        self.before_refill(codec, value)
        codec.refill(value, *parts)
        self.watch(number, codec)
        return value


def _make_room() -> int:
    """Raise the recursion limit, and return the old one."""
    limit = sys.getrecursionlimit()
    if limit < HIGHEST_LIMIT:
        sys.setrecursionlimit(limit + ROOM)
    return limit


def loaded(module: str, name: str) -> Any:
    """Find an object by its dotted name, or return None. It imports nothing and runs no code."""
    found: Any = sys.modules.get(module)
    for step in name.split("."):
        if not isinstance(found, (type, ModuleType)):
            return None
        found = vars(found).get(step)
    return found
