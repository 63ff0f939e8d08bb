"""The types that are copied across the boundary: how each is taken apart and built again.

`build` and `refill` get parts that a student may have forged. So they call only constructors that
hold data, and whatever they raise is treated as a garbled message.
"""

import array
import dataclasses
import datetime
import inspect
import io
import pathlib
import random
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

Parts = list[Any]
FIELD_KINDS = ("_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")


class Codec(NamedTuple):
    tag: str
    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]
    refill: Callable[..., object] | None = None  # gives a mutable value these parts, in place
    # Differs whenever a mutable value has changed. A container has none: its parts are compared.
    snapshot: Callable[[Any], object] | None = None
    matches: Callable[[Any, Any], bool] | None = None  # quicker than taking another snapshot


def _pairs(mapping: Any) -> Iterator[Any]:
    return chain.from_iterable(dict.items(mapping))


def _paired(parts: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    flat = iter(parts)
    return zip(flat, flat, strict=True)


def _refill_dict(mapping: Any, *parts: Any) -> None:
    dict.clear(mapping)
    dict.update(mapping, _paired(parts))


def _refill_ordered(mapping: Any, *parts: Any) -> None:
    mapping.clear()
    mapping.update(_paired(parts))


def _refill_defaults(mapping: Any, factory: Any, *parts: Any) -> None:
    mapping.default_factory = factory
    _refill_dict(mapping, *parts)


def _refill_stream(stream: Any, content: Any, position: int) -> None:
    if content is None:
        stream.close()
    else:
        stream.__init__(content)
        stream.seek(position)


def _stream_parts(stream: Any) -> tuple[Any, int]:
    return (None, 0) if stream.closed else (stream.getvalue(), stream.tell())


def _container(
    kind: type, parts: Callable[[Any], Iterable[Any]], refill: Callable[..., object]
) -> tuple[type, Codec]:
    """It is built empty and then filled, so that it can hold itself."""
    return kind, Codec(kind.__name__, parts, kind, refill)


def _fields(kind: type, names: str, keywords: str = "") -> tuple[type, Codec]:
    """An immutable type whose constructor takes its own attributes."""
    first, last = names.split(), keywords.split()

    def build(*parts: Any) -> Any:
        return kind(*parts[: len(first)], **dict(zip(last, parts[len(first) :], strict=True)))

    return kind, Codec(
        kind.__name__, lambda value: [getattr(value, n) for n in first + last], build
    )


def _moment_parts(moment: datetime.datetime) -> Parts:
    """Another library's time zone crosses as its offset, which keeps the moment equal."""
    zone, offset = moment.tzinfo, moment.utcoffset()
    if offset is not None and not codec_for(type(zone)):
        zone = datetime.timezone(offset)
    return [moment.date(), moment.time(), zone]


def _as_text(kind: type) -> tuple[type, Codec]:
    return kind, Codec(kind.__name__, lambda value: [str(value)], kind)


def _mutable(
    kind: type,
    parts: Callable[[Any], Iterable[Any]],
    empty: Callable[[Any], Any],
    refill: Callable[..., object],
) -> tuple[type, Codec]:
    """A mutable type whose parts are few and immutable, so they serve as its snapshot."""

    def build(*given: Any) -> Any:
        refill(value := empty(given[0]), *given)
        return value

    return kind, Codec(kind.__name__, parts, build, refill, parts)


def _given(value: Any, *names: str) -> dict[str, Any]:
    """Those attributes of a signature or a parameter that are not empty."""
    return {name: each for name in names if (each := getattr(value, name)) is not value.empty}


def _standard_forms() -> Iterator[tuple[type, Codec]]:
    everything = slice(None)
    yield _container(list, list.__iter__, lambda x, *items: list.__setitem__(x, everything, items))
    yield _container(set, set.__iter__, lambda x, *items: set.__init__(x, items))
    yield _container(dict, _pairs, _refill_dict)
    yield _container(Counter, _pairs, _refill_dict)
    yield _container(OrderedDict, lambda x: chain.from_iterable(x.items()), _refill_ordered)
    yield _container(defaultdict, lambda x: [x.default_factory, *_pairs(x)], _refill_defaults)
    yield _container(deque, lambda x: [x.maxlen, *x], lambda x, n, *items: x.__init__(items, n))
    yield _container(
        SimpleNamespace, lambda x: _pairs(vars(x)), lambda x, *parts: _refill_dict(vars(x), *parts)
    )
    yield tuple, Codec("tuple", tuple.__iter__, lambda *items: items)
    yield frozenset, Codec("frozenset", frozenset.__iter__, lambda *items: frozenset(items))
    yield type({}.keys()), Codec("keys", iter, lambda *keys: dict.fromkeys(keys).keys())
    yield type({}.items()), Codec("items", iter, lambda *items: dict(items).items())
    yield type(...), Codec("...", lambda _: [], lambda: ...)
    yield type(NotImplemented), Codec("NotImplemented", lambda _: [], lambda: NotImplemented)
    yield type(dataclasses.MISSING), Codec("MISSING", lambda _: [], lambda: dataclasses.MISSING)
    # `dataclasses.fields` and `asdict` know a field by the identity of one of these.
    fields = {each.name: each for key, each in vars(dataclasses).items() if key in FIELD_KINDS}
    yield type(fields["_FIELD"]), Codec("field kind", lambda x: [x.name], fields.__getitem__)
    yield _fields(complex, "real imag")
    yield _fields(range, "start stop step")
    yield _fields(slice, "start stop step")
    yield _fields(Fraction, "numerator denominator")
    yield _fields(datetime.date, "year month day")
    yield _fields(datetime.time, "hour minute second microsecond tzinfo", "fold")
    yield datetime.datetime, Codec("datetime", _moment_parts, datetime.datetime.combine)
    yield _fields(datetime.timedelta, "days seconds microseconds")
    yield datetime.timezone, Codec("timezone", lambda x: x.__getinitargs__(), datetime.timezone)
    yield re.Pattern, Codec("Pattern", lambda x: [x.pattern, x.flags], re.compile)
    paths: tuple[type, ...] = (type(pathlib.Path()), pathlib.PurePosixPath, pathlib.PureWindowsPath)
    yield from map(_as_text, (Decimal, *paths))
    yield _mutable(
        bytearray,
        lambda x: [bytes(x)],
        lambda _: bytearray(),
        lambda x, content: x.__setitem__(everything, content),
    )
    yield _mutable(
        array.array,
        lambda x: [x.typecode, x.tobytes()],
        array.array,
        lambda x, code, content: x.__setitem__(everything, array.array(code, content)),
    )
    yield _mutable(io.StringIO, _stream_parts, lambda _: io.StringIO(), _refill_stream)
    yield _mutable(io.BytesIO, _stream_parts, lambda _: io.BytesIO(), _refill_stream)
    yield _mutable(
        random.Random, lambda x: [x.getstate()], lambda _: random.Random(0), random.Random.setstate
    )
    yield (
        inspect.Parameter,
        Codec(
            "Parameter",
            lambda x: [x.name, int(x.kind), _given(x, "default", "annotation")],
            lambda name, kind, given: inspect.Parameter(name, kind, **given),
        ),
    )
    yield (
        inspect.Signature,
        Codec(
            "Signature",
            lambda x: [_given(x, "return_annotation"), *x.parameters.values()],
            lambda given, *parameters: inspect.Signature(parameters, **given),
        ),
    )


def _zone_forms() -> Iterator[tuple[type, Codec]]:
    from zoneinfo import ZoneInfo

    yield ZoneInfo, Codec("zoneinfo.ZoneInfo", lambda zone: [zone.key], ZoneInfo)


BY_TYPE: dict[type, Codec] = {}
BY_TAG: dict[str, Codec] = {}
# A library's forms are added when one of its values first crosses, since importing it is slow.
LIBRARIES: dict[str, Callable[[], Iterator[tuple[type, Codec]]]] = {"zoneinfo": _zone_forms}


def _add(forms: Iterable[tuple[type, Codec]]) -> None:
    for kind, form in forms:
        BY_TYPE[kind] = BY_TAG[form.tag] = form


def add_library(name: str) -> None:
    if name in LIBRARIES:
        _add(LIBRARIES[name]())
        del LIBRARIES[name]


def codec_for(kind: type) -> Codec | None:
    if kind not in BY_TYPE:
        module = str(kind.__module__)
        if not module.startswith("scipy") or "scipy.sparse" in sys.modules:
            add_library(module.partition(".")[0])
    return BY_TYPE.get(kind)


def codec_tagged(tag: str) -> Codec:
    if tag not in BY_TAG:
        add_library(tag.partition(".")[0])
    return BY_TAG[tag]


_add(_standard_forms())
