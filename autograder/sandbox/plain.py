"""Plain data as bytes: all that ever crosses into or out of the sandbox."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from msgspec import msgpack

MAX_ITEMS = 100_000
MAX_DEPTH = 20
BIG_INT, ARRAY, OPAQUE = range(3)
PLAIN_DTYPE = re.compile(r"[<|](b1|[iu][1248]|f[48]|U[1-9]\d{0,3})")


class TooLarge(Exception):
    pass


class Opaque:
    """Stands for a value that is not plain data. It equals nothing."""

    def __init__(self, type_name: str) -> None:
        self.type_name = type_name

    def __repr__(self) -> str:
        return f"an object of type {self.type_name}"


def encode(value: object) -> bytes:
    return msgpack.encode(_reduce(value, MAX_DEPTH))


def _reduce(value: Any, depth: int) -> object:
    kind = type(value)
    if kind is float or kind is bool or value is None:
        return value
    if kind is int:
        size = value.bit_length()
        if size < 64:
            return value
        return msgpack.Ext(BIG_INT, value.to_bytes(size // 8 + 1, signed=True))
    if isinstance(value, str):
        return str.encode(value, errors="replace").decode()
    if isinstance(value, float):
        return float(value)
    if depth == 0:
        raise TooLarge
    if hasattr(kind, "__array__"):
        return _reduce_array(np.asarray(value), depth - 1)
    if hasattr(kind, "__float__"):  # a Fraction or a Decimal, which may hold a count exactly
        with suppress(ArithmeticError, TypeError, ValueError):
            if value == int(value):
                return _reduce(int(value), depth - 1)
        return float(value)
    if isinstance(value, Mapping):
        return {str(key): _reduce(value[key], depth - 1) for key in _bounded(value)}
    if isinstance(value, Iterable):
        return [_reduce(item, depth - 1) for item in _bounded(value)]
    return msgpack.Ext(OPAQUE, kind.__name__.encode(errors="replace"))


def _reduce_array(array: Any, depth: int) -> object:
    if array.size > MAX_ITEMS:
        raise TooLarge
    if array.ndim and PLAIN_DTYPE.fullmatch(array.dtype.str):
        return msgpack.Ext(ARRAY, msgpack.encode((array.dtype.str, array.shape, array.tobytes())))
    if array.dtype == np.longdouble:  # has no Python type
        array = array.astype(float)
    return _reduce(array.tolist(), depth)


def _bounded(items: Iterable[object]) -> list[object]:
    taken = list(islice(items, MAX_ITEMS + 1))
    if len(taken) > MAX_ITEMS:
        raise TooLarge
    return taken


_array_parts = msgpack.Decoder(tuple[str, tuple[int, ...], bytes]).decode


def _restore(code: int, data: memoryview) -> Any:
    if code == BIG_INT:
        return int.from_bytes(data, signed=True)
    if code == ARRAY:
        dtype, shape, content = _array_parts(data)
        return np.frombuffer(content, dtype).reshape(shape).copy()
    return Opaque(bytes(data[:60]).decode(errors="replace"))


def _restore_untrusted(code: int, data: memoryview) -> Any:
    if code != ARRAY:
        return _restore(code, data)
    dtype, shape, content = _array_parts(data)
    # An empty array of shape (10**9, 0) is a few bytes, but a billion lists.
    items = math.prod(max(size, 1) for size in shape[:MAX_DEPTH])
    if not PLAIN_DTYPE.fullmatch(dtype) or len(shape) > MAX_DEPTH or items > len(content) + 1:
        raise ValueError("not a plain array")
    return _restore(code, data).tolist()


decode = msgpack.Decoder(ext_hook=_restore).decode
_decode_untrusted = msgpack.Decoder(ext_hook=_restore_untrusted).decode


def decode_untrusted(data: bytes) -> Any:
    """Decodes what a student's process sent. Arrays become lists, and forgeries opaque."""
    try:
        return _checked(_decode_untrusted(data), MAX_DEPTH)
    except Exception:
        return Opaque("unknown")


def _checked(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, int | float | str | Opaque):
        return value
    if depth and isinstance(value, list):
        return [_checked(item, depth - 1) for item in value]
    if depth and isinstance(value, dict):
        return {str(key): _checked(item, depth - 1) for key, item in value.items()}
    raise ValueError("not plain data")
