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
from typing import Any

Parts = list[Any]
TakeApart = Callable[[Any], Iterable[Any]]
Refill = Callable[..., object]

ARRAY = "numpy.array"  # the tag of the type that crosses most, which has some short cuts


@dataclasses.dataclass(frozen=True, slots=True)
class Codec:
    tag: str  # names the type in a message. A library's starts with the library's name
    parts: TakeApart
    build: Callable[..., Any]
    # Gives a mutable value these parts, in place.
    refill: Refill | None = None
    # Differs whenever a mutable value has changed. A container has none: its parts are compared.
    snapshot: Callable[[Any], Any] | None = None
    # Compares a value with earlier parts, which then serve as its snapshot.
    matches: Callable[[Any, Parts], bool] | None = None
    # Says from a value's parts how far it is masked, and gives them with NaN in place of the mask.
    unmask: Callable[..., tuple[list[str], Parts]] | None = None


BY_TYPE: dict[type, Codec] = {}
BY_TAG: dict[str, Codec] = {}
# A library's codecs are added when one of its values first crosses, since importing it is slow.
LIBRARIES: dict[str, Callable[[], None]] = {}


def register(kind: type, codec: Codec) -> None:
    BY_TYPE[kind] = codec
    BY_TAG[codec.tag] = codec


def add_library(name: str) -> None:
    """Register a library's codecs, if it has any that are not yet registered."""
    if name in LIBRARIES:
        LIBRARIES[name]()
        del LIBRARIES[name]


def codec_for(kind: type) -> Codec | None:
    """Return the codec for exactly this type, or None. A subclass has none."""
    if kind in BY_TYPE:
        return BY_TYPE[kind]
    module = getattr(kind, "__module__", None)  # a student's class may have none, or an odd one
    library = module.partition(".")[0] if type(module) is str else ""
    if library not in LIBRARIES or (library == "scipy" and "scipy.sparse" not in sys.modules):
        return None
    add_library(library)
    return BY_TYPE.get(kind)


def codec_tagged(tag: str) -> Codec:
    """Return the codec that a message names, importing its library if need be."""
    if tag not in BY_TAG:
        add_library(tag.partition(".")[0])
    return BY_TAG[tag]


# Mutable containers. Each is built empty and then refilled, so that it can hold itself.


def _register_containers() -> None:
    def add(kind: type, parts: TakeApart, refill: Refill) -> None:
        register(kind, Codec(kind.__name__, parts, build=kind, refill=refill))

    add(list, list.__iter__, _refill_list)
    add(set, set.__iter__, lambda value, *items: set.__init__(value, items))
    add(dict, _keys_and_values, _refill_dict)
    add(Counter, _keys_and_values, _refill_dict)
    add(OrderedDict, lambda value: chain.from_iterable(value.items()), _refill_ordered_dict)
    add(defaultdict, _defaultdict_parts, _refill_defaultdict)
    add(deque, lambda value: [value.maxlen, *value], _refill_deque)
    add(SimpleNamespace, lambda value: _keys_and_values(vars(value)), _refill_namespace)


def _keys_and_values(mapping: Any) -> Iterator[Any]:
    return chain.from_iterable(dict.items(mapping))


def _in_pairs(parts: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    flat = iter(parts)
    return zip(flat, flat, strict=True)


def _refill_list(value: Any, *items: Any) -> None:
    list.__init__(value, items)


def _refill_dict(mapping: Any, *parts: Any) -> None:
    dict.clear(mapping)
    dict.update(mapping, _in_pairs(parts))


def _refill_ordered_dict(mapping: Any, *parts: Any) -> None:
    mapping.clear()
    mapping.update(_in_pairs(parts))


def _defaultdict_parts(mapping: Any) -> Parts:
    return [mapping.default_factory, *_keys_and_values(mapping)]


def _refill_defaultdict(mapping: Any, factory: Any, *parts: Any) -> None:
    mapping.default_factory = factory
    _refill_dict(mapping, *parts)


def _refill_deque(queue: Any, maxlen: int | None, *items: Any) -> None:
    queue.__init__(items, maxlen)


def _refill_namespace(namespace: Any, *parts: Any) -> None:
    _refill_dict(vars(namespace), *parts)


# Other mutable values. Their parts are few and immutable, so they serve as the snapshot too.


def _register_buffers() -> None:
    def add(kind: type, parts: TakeApart, empty: Callable[..., Any], refill: Refill) -> None:
        def build(*given: Any) -> Any:
            value = empty(*given)
            refill(value, *given)
            return value

        register(kind, Codec(kind.__name__, parts, build, refill, snapshot=parts))

    add(bytearray, lambda value: [bytes(value)], lambda _: bytearray(), _refill_bytearray)
    add(array.array, _array_parts, lambda typecode, _: array.array(typecode), _refill_array)
    add(io.StringIO, _stream_parts, lambda *_: io.StringIO(), _refill_stream)
    add(io.BytesIO, _stream_parts, lambda *_: io.BytesIO(), _refill_stream)
    add(random.Random, lambda value: [value.getstate()], _any_generator, random.Random.setstate)


def _refill_bytearray(value: Any, content: bytes) -> None:
    value[:] = content


def _array_parts(value: Any) -> Parts:
    return [value.typecode, value.tobytes()]


def _refill_array(value: Any, typecode: str, content: bytes) -> None:
    value[:] = array.array(typecode, content)


def _stream_parts(stream: Any) -> Parts:
    return [None, 0] if stream.closed else [stream.getvalue(), stream.tell()]


def _refill_stream(stream: Any, content: Any, position: int) -> None:
    if content is None:
        stream.close()
    else:
        stream.__init__(content)
        stream.seek(position)


def _any_generator(_: object) -> random.Random:
    return random.Random(0)


# Immutable values


def _register_immutables() -> None:
    register(tuple, Codec("tuple", tuple.__iter__, lambda *items: items))
    register(frozenset, Codec("frozenset", frozenset.__iter__, lambda *items: frozenset(items)))
    register(type({}.keys()), Codec("keys", iter, lambda *keys: dict.fromkeys(keys).keys()))
    register(type({}.items()), Codec("items", iter, lambda *items: dict(items).items()))
    register(re.Pattern, Codec("Pattern", lambda value: [value.pattern, value.flags], re.compile))
    register_singleton("...", ...)
    register_singleton("NotImplemented", NotImplemented)
    _register_by_fields(complex, "real imag")
    _register_by_fields(range, "start stop step")
    _register_by_fields(slice, "start stop step")
    _register_by_fields(Fraction, "numerator denominator")
    for kind in (Decimal, type(pathlib.Path()), pathlib.PurePosixPath, pathlib.PureWindowsPath):
        register(kind, Codec(kind.__name__, lambda value: [str(value)], kind))


def register_singleton(tag: str, only: object) -> None:
    register(type(only), Codec(tag, lambda _: [], lambda: only))


def _register_by_fields(kind: type, positional: str, by_keyword: str = "") -> None:
    """Register a type whose constructor takes its own attributes."""
    keywords = by_keyword.split()
    names = positional.split() + keywords
    count = len(names) - len(keywords)

    def parts(value: Any) -> Parts:
        return [getattr(value, name) for name in names]

    def build(*given: Any) -> Any:
        return kind(*given[:count], **dict(zip(keywords, given[count:], strict=True)))

    register(kind, Codec(kind.__name__, parts, build))


def _register_times() -> None:
    _register_by_fields(datetime.date, "year month day")
    _register_by_fields(datetime.time, "hour minute second microsecond tzinfo", by_keyword="fold")
    _register_by_fields(datetime.timedelta, "days seconds microseconds")
    register(datetime.datetime, Codec("datetime", _datetime_parts, datetime.datetime.combine))
    timezone = datetime.timezone
    register(timezone, Codec("timezone", lambda zone: zone.__getinitargs__(), timezone))


def _datetime_parts(moment: datetime.datetime) -> Parts:
    """Take a datetime apart. Another library's time zone becomes its offset, which is equal."""
    zone = moment.tzinfo
    offset = moment.utcoffset()
    if offset is not None and not codec_for(type(zone)):
        zone = datetime.timezone(offset)
    return [moment.date(), moment.time(), zone]


def _register_zoneinfo() -> None:
    from zoneinfo import ZoneInfo

    register(ZoneInfo, Codec("zoneinfo.ZoneInfo", lambda zone: [zone.key], ZoneInfo))


# What `inspect.signature`, `dataclasses.fields` and `dataclasses.asdict` need


def _register_introspection() -> None:
    register(inspect.Parameter, Codec("Parameter", _parameter_parts, _build_parameter))
    register(inspect.Signature, Codec("Signature", _signature_parts, _build_signature))
    register_singleton("MISSING", dataclasses.MISSING)
    # `dataclasses` knows the kind of a field by the identity of one of these.
    names = ("_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
    kinds = {name: vars(dataclasses)[name] for name in names}
    codec = Codec("field kind", lambda kind: [kind.name], kinds.__getitem__)
    register(type(kinds["_FIELD"]), codec)


def _parameter_parts(parameter: inspect.Parameter) -> Parts:
    return [parameter.name, int(parameter.kind), _not_empty(parameter, "default", "annotation")]


def _build_parameter(name: str, kind: Any, options: dict[str, Any]) -> inspect.Parameter:
    return inspect.Parameter(name, kind, **options)


def _signature_parts(signature: inspect.Signature) -> Parts:
    return [_not_empty(signature, "return_annotation"), *signature.parameters.values()]


def _build_signature(options: dict[str, Any], *parameters: Any) -> inspect.Signature:
    return inspect.Signature(parameters, **options)


def _not_empty(owner: Any, *names: str) -> dict[str, Any]:
    """Return those of these attributes that a signature or a parameter was given."""
    return {name: getattr(owner, name) for name in names if getattr(owner, name) is not owner.empty}


_register_containers()
_register_buffers()
_register_immutables()
_register_times()
_register_introspection()
LIBRARIES["zoneinfo"] = _register_zoneinfo
