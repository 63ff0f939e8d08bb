"""The forms of NumPy's, pandas's and SciPy's values. A library is imported only if it is used."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from operator import is_
from typing import Any

from autograder.engine.proxy.codecs import LIBRARIES, Codec
from autograder.engine.proxy.wire import MAX_MESSAGE, TooLong


def _pickled(value: Any) -> object:
    """Only ever compared with an earlier one from the same process, and never loaded."""
    try:
        return pickle.dumps(value)
    except Exception:  # a cell holds an object that cannot be pickled
        return repr(value)


def _numpy_forms() -> Iterator[tuple[type, Codec]]:
    import numpy as np

    named_dtype = lru_cache(100)(np.dtype)

    def describe(dtype: Any) -> Any:
        return dtype.descr if dtype.names else "T" if dtype.kind == "T" else dtype.str

    def dtype_of(description: Any) -> Any:
        if type(description) is str:
            return named_dtype(description)
        return np.lib.format.descr_to_dtype(description)

    def array_parts(array: Any) -> list[Any]:
        if array.nbytes > MAX_MESSAGE:
            raise TooLong
        # Objects are pointers in memory, so they cross one by one.
        content = array.ravel().tolist() if array.dtype.hasobject else array.tobytes()
        flags = array.flags
        return [describe(array.dtype), content, flags.writeable, flags.fnc, *array.shape]

    def build_array(
        description: Any, content: Any, writeable: bool, by_column: bool, *shape: int
    ) -> Any:
        dtype = dtype_of(description)
        if dtype.hasobject:
            array = np.empty(len(content), dtype)
            for index, item in enumerate(content):
                array[index] = item
        else:
            array = np.frombuffer(content, dtype) if content else np.empty(0, dtype)
        array = array.reshape(shape).copy("F" if by_column else "C")
        if not writeable:
            array.flags.writeable = False
        return array

    def refill_array(array: Any, *parts: Any) -> None:
        new = build_array(*parts)
        if new.shape != array.shape:
            array.resize(new.shape, refcheck=new.size != array.size)
        if array.flags.writeable:
            array[...] = new
            array.flags.writeable = new.flags.writeable

    def snapshot(array: Any) -> object:
        return array.shape, array.tobytes()

    def matches(array: Any, parts: list[Any]) -> bool:
        if list(array.shape) != parts[4:]:
            return False
        if array.dtype.kind == "T":
            return bool(array.ravel().tolist() == parts[1])
        if array.dtype.hasobject:
            return all(map(is_, array.ravel().tolist(), parts[1]))
        in_place = array.flags.c_contiguous and array.dtype.kind in "biuf"
        return bool(parts[1].startswith(array if in_place else array.tobytes()))

    yield (
        np.ndarray,
        Codec("numpy.array", array_parts, build_array, refill_array, array_parts, matches),
    )
    yield (
        np.matrix,
        Codec(
            "numpy.matrix",
            lambda matrix: array_parts(np.asarray(matrix)),
            lambda *parts: build_array(*parts).view(np.matrix),
            refill_array,
            snapshot,
        ),
    )
    yield (
        np.ma.MaskedArray,
        Codec(
            "numpy.masked",
            lambda masked: [np.array(masked.data), np.ma.getmaskarray(masked)],
            np.ma.MaskedArray,
            lambda masked, *parts: masked.__setitem__(..., np.ma.MaskedArray(*parts)),
            _pickled,
        ),
    )
    for kind in set(np.sctypeDict.values()) - {np.object_}:
        tag = f"numpy.{kind.__name__}"
        if kind in (np.float64, np.int64, np.bool_, np.str_, np.bytes_):
            yield kind, Codec(tag, lambda scalar: [scalar.item()], kind)
        else:
            yield kind, Codec(tag, lambda scalar: [np.asarray(scalar)], lambda array: array[()])
    for kind in (*(getattr(np.dtypes, name) for name in np.dtypes.__all__),):
        yield kind, Codec("numpy.dtype", lambda dtype: [describe(dtype)], dtype_of)

    def bit_generator(state: dict[str, Any]) -> Any:
        name = state["bit_generator"]
        if name not in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"):
            raise ValueError(name)
        return getattr(np.random, name)(0)

    def set_state(generator: Any, state: dict[str, Any]) -> Any:
        # NumPy trusts these positions, and would read memory at a forged one.
        if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
            raise ValueError("not a generator's state")
        if isinstance(generator, np.random.RandomState):
            generator.set_state(state)
        else:
            generator.bit_generator.state = state
        return generator

    def generator_form(kind: Any, state_of: Any) -> tuple[type, Codec]:
        return kind, Codec(
            f"numpy.{kind.__name__}",
            lambda generator: [state_of(generator)],
            lambda state: set_state(kind(bit_generator(state)), state),
            set_state,
            lambda generator: _pickled(state_of(generator)),
        )

    yield generator_form(np.random.Generator, lambda generator: generator.bit_generator.state)
    yield generator_form(np.random.RandomState, lambda generator: generator.get_state(legacy=False))


def _pandas_forms() -> Iterator[tuple[type, Codec]]:
    import numpy as np
    import pandas as pd  # type: ignore[import-untyped]

    def values(column: Any) -> Any:
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array

    def series(content: Any, index: Any, name: Any) -> Any:
        return pd.Series(content, index, content.dtype, name)

    def frame(index: Any, columns: Any, *contents: Any) -> Any:
        rows = pd.RangeIndex(len(index))
        table = pd.DataFrame({n: series(each, rows, n) for n, each in enumerate(contents)}, rows)
        table.index, table.columns = index, columns
        return table

    def frame_parts(table: Any) -> list[Any]:
        return [table.index, table.columns, *(values(column) for _, column in table.items())]

    def index(content: Any, name: Any, frequency: str | None) -> Any:
        built = pd.Index(content, content.dtype, name=name, tupleize_cols=False)
        with suppress(ValueError):  # a frequency's name may not spell out all of its calendar
            return type(built)(built, freq=frequency) if frequency else built
        return built

    def index_parts(labels: Any) -> list[Any]:
        timed = isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex)
        return [values(labels), labels.name, labels.freqstr if timed else None]

    def form(kind: type, parts: Any, build: Any, *changes: Any) -> tuple[type, Codec]:
        return kind, Codec(f"pandas.{kind.__name__}", parts, build, *changes)

    def refill(build: Any, old: Any, *parts: Any) -> None:
        old.__init__(build(*parts))

    yield form(pd.DataFrame, frame_parts, frame, partial(refill, frame), _pickled)
    yield form(
        pd.Series, lambda x: [values(x), x.index, x.name], series, partial(refill, series), _pickled
    )
    for kind in (pd.Index, pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex):
        yield form(kind, index_parts, index)
    for kind in (pd.CategoricalIndex, pd.IntervalIndex):
        yield form(kind, index_parts, index)
    yield form(
        pd.RangeIndex,
        lambda x: [range(x.start, x.stop, x.step), x.name],
        lambda steps, name: pd.RangeIndex.from_range(steps, name),
    )
    yield form(
        pd.MultiIndex,
        lambda x: [list(x.levels), list(x.codes), list(x.names)],
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    )
    yield form(pd.CategoricalDtype, lambda x: [x.categories, x.ordered], pd.CategoricalDtype)
    waiting = [pd.api.extensions.ExtensionArray, pd.api.extensions.ExtensionDtype]
    while waiting:
        kind = waiting.pop()
        waiting += [each for each in kind.__subclasses__() if each.__module__.startswith("pandas")]
        if issubclass(kind, pd.api.extensions.ExtensionArray):
            yield form(kind, lambda x: [list(x), x.dtype], pd.array)
        elif kind is not pd.CategoricalDtype:
            yield form(kind, lambda dtype: [str(dtype)], pd.api.types.pandas_dtype)
    yield form(
        pd.Timestamp,
        lambda x: [x.asm8, x.tzinfo],
        lambda utc, zone: pd.Timestamp(utc, tz="UTC").tz_convert(zone),
    )
    yield form(pd.Timedelta, lambda x: [x.asm8], pd.Timedelta)
    yield form(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval)
    yield form(pd.Period, lambda x: [str(x), x.freqstr], pd.Period)
    yield form(type(pd.NA), lambda _: [], lambda: pd.NA)
    yield form(type(pd.NaT), lambda _: [], lambda: pd.NaT)


def _sparse_forms() -> Iterator[tuple[type, Codec]]:
    from scipy import sparse  # type: ignore[import-untyped]

    def parts(matrix: Any) -> list[Any]:
        entries = matrix.tocoo()
        return [entries.shape, entries.data, *entries.coords]

    def build(kind: Any, shape: Any, data: Any, *coordinates: Any) -> Any:
        # The coordinate form checks every index, which the compressed forms do not.
        return kind(sparse.coo_array((data, coordinates), shape))

    def refill(matrix: Any, *given: Any) -> None:
        vars(matrix).update(vars(build(type(matrix), *given)))

    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil"):
        for name in (f"{layout}_array", f"{layout}_matrix"):
            kind = getattr(sparse, name)
            yield kind, Codec(f"scipy.{name}", parts, partial(build, kind), refill, _pickled)


LIBRARIES.update(numpy=_numpy_forms, pandas=_pandas_forms, scipy=_sparse_forms)
