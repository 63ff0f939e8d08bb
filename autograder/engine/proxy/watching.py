"""Tells whether a mutable value has changed since the other side last heard of it.

Python gives no notice when a list is changed. So before each message, every value that both sides
still hold is compared with a snapshot. Values that sit still are compared in batches, inside C.
"""

import ctypes
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from gc import get_referents
from itertools import chain
from operator import attrgetter, is_, methodcaller
from sys import getrefcount
from typing import Any

from autograder.engine.proxy.codecs import ARRAY, Codec

Watch = tuple[Codec, Any]  # a value's codec, and its snapshot
Fingerprint = Callable[[list[Any]], object]

BATCH_SIZE = 256  # values. One that changes has the others in its batch compared one by one
SMALLEST_BATCH = 16
LONG = 100  # items, from which a container is a batch by itself
SMALL_ARRAY = 4096  # bytes. A batch would keep a second copy of a larger one, for no gain
CONTAINERS = frozenset({list, dict, set, deque, Counter, OrderedDict, defaultdict})
# References to a value that nothing else uses: the side's, the batch's, and getrefcount's argument.
UNUSED_IN_A_BATCH = 3

POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
# CPython's list ends with two words: where its items are, and how many there is room for.
ITEMS_OFFSET = list.__basicsize__ - 2 * POINTER_SIZE


def take_snapshot(codec: Codec, value: Any) -> Any:
    """Return what `has_changed` needs to know of a value as it is now."""
    return codec.snapshot(value) if codec.snapshot else list(codec.parts(value))


def has_changed(codec: Codec, value: Any, snapshot: Any) -> bool:
    """Compare a value with its snapshot.

    A container's items are compared by identity, since 1 equals 1.0, and `==` could run any code.
    """
    if codec.matches:
        return not codec.matches(value, snapshot)
    if codec.snapshot:
        return bool(codec.snapshot(value) != snapshot)
    items = value if type(value) is list else list(codec.parts(value))
    return len(items) != len(snapshot) or not all(map(is_, items, snapshot))


class Batch:
    """Values that had not changed, under one fingerprint that differs if any of them does."""

    def __init__(self, watches: dict[int, Watch], values: list[Any], take: Fingerprint) -> None:
        self.watches = watches  # their snapshots keep the items alive, so no address is reused
        self.values = values
        self.take = take
        self.fingerprint = take(values)

    def is_disturbed(self) -> bool:
        """Say whether one of the values has changed, or is no longer used on this side."""
        if min(map(getrefcount, self.values)) <= UNUSED_IN_A_BATCH:
            return True
        return self.take(self.values) != self.fingerprint


class Batches:
    """Takes values out of `watched`, which has those compared one by one, and puts them back."""

    def __init__(self, watched: dict[int, Watch]) -> None:
        self.watched = watched
        self.all: list[Batch] = []
        self.by_number: dict[int, Batch] = {}

    def gather(self, numbers: Iterable[int], objects: dict[int, Any]) -> None:
        """Put unchanged values into batches, where there is enough to compare for that to pay."""
        groups: dict[Fingerprint, list[int]] = defaultdict(list)
        take: Fingerprint
        for number in numbers:
            value = objects[number]
            if type(value) in CONTAINERS:
                take = _of_lists if type(value) is list else _of_containers
                if len(value) >= LONG:
                    self._add([number], objects, take)
                else:
                    groups[take].append(number)
            elif self.watched[number][0].tag == ARRAY and _is_small_array(value):
                groups[_of_arrays].append(number)
        for take, group in groups.items():
            for start in range(0, len(group) - SMALLEST_BATCH + 1, BATCH_SIZE):
                self._add(group[start : start + BATCH_SIZE], objects, take)

    def _add(self, numbers: list[int], objects: dict[int, Any], take: Fingerprint) -> None:
        watches = {number: self.watched.pop(number) for number in numbers}
        batch = Batch(watches, [objects[number] for number in numbers], take)
        self.all.append(batch)
        self.by_number.update(dict.fromkeys(numbers, batch))

    def break_up_disturbed(self) -> None:
        for batch in list(filter(Batch.is_disturbed, self.all)):
            self.break_up(batch)

    def break_up(self, batch: Batch) -> None:
        self.all.remove(batch)
        self.watched.update(batch.watches)
        for number in batch.watches:
            del self.by_number[number]


def _is_small_array(array: Any) -> bool:
    return array.nbytes <= SMALL_ARRAY and not array.dtype.hasobject


def _of_arrays(arrays: list[Any]) -> object:
    shapes = list(map(attrgetter("shape"), arrays))
    return shapes, list(map(methodcaller("tobytes"), arrays))


def _of_lists(lists: list[Any]) -> object:
    items = lists[0] if len(lists) == 1 else get_referents(*lists)
    return list(map(len, lists)), _addresses(items)


def _of_containers(containers: list[Any]) -> object:
    """Fingerprint any containers. A dict's referents may lack its keys, which iterating gives."""
    items = get_referents(*containers)
    items += chain.from_iterable(containers)
    return list(map(len, containers)), _addresses(items)


def _addresses(items: list[Any]) -> bytes:
    """Return the `id` of every item, by copying the list's own array of pointers.

    That is some fifty times quicker than a visit to each item.
    """
    pointers = ctypes.c_void_p.from_address(id(items) + ITEMS_OFFSET)
    return ctypes.string_at(pointers, len(items) * POINTER_SIZE)
