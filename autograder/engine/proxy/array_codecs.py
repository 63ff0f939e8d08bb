"""The codecs of NumPy's, pandas's and SciPy's values. A library is imported only if it is used."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from operator import is_
from typing import Any

from autograder.engine.proxy.codecs import (
    ARRAY,
    LIBRARIES,
    Codec,
    Parts,
    TakeApart,
    register,
    register_singleton,
)
from autograder.engine.proxy.wire import MAX_MESSAGE, TooLong

# How far a value is masked. See `TrustedSide.screen`.
SOME_MASKED = "some masked"
ALL_MASKED = "all masked"

QUICK_TO_COPY = 4096  # bytes
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
SPARSE_LAYOUTS = ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")


def _pickled(value: Any) -> object:
    """Pickle a value as its snapshot, which is only ever compared, and never loaded."""
    try:
        return pickle.dumps(value)
    except Exception:  # a cell holds an object that cannot be pickled
        return repr(value)


# NumPy


def _register_numpy() -> None:
    _register_arrays()
    _register_masked_arrays()
    _register_scalars()
    _register_generators()


def _register_arrays() -> None:
    import numpy as np

    named_dtype = lru_cache(maxsize=100)(np.dtype)
    name_of = lru_cache(maxsize=100)(lambda dtype: "T" if dtype.kind == "T" else dtype.str)

    def describe(dtype: Any) -> Any:
        return dtype.descr if dtype.names else name_of(dtype)

    def dtype_of(description: Any) -> Any:
        if type(description) is str:
            return named_dtype(description)
        return np.lib.format.descr_to_dtype(description)

    def parts(array: Any) -> Parts:
        if array.nbytes > MAX_MESSAGE:
            raise TooLong
        dtype = array.dtype
        # Objects are pointers in memory, so they cross one by one.
        content = array.ravel().tolist() if dtype.hasobject else array.tobytes()
        flags = array.flags
        return [describe(dtype), content, flags.writeable, flags.fnc, *array.shape]

    def build(description: Any, content: Any, writeable: bool, by_column: bool, *shape: int) -> Any:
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

    def refill(array: Any, *given: Any) -> None:
        new = build(*given)
        if new.shape != array.shape:
            array.resize(new.shape, refcheck=new.size != array.size)
        if array.flags.writeable:
            array[...] = new
            if not new.flags.writeable:
                array.flags.writeable = False

    register(np.ndarray, Codec(ARRAY, parts, build, refill, parts, matches=_array_matches))
    matrix_codec = Codec(
        "numpy.matrix",
        parts=lambda matrix: parts(np.asarray(matrix)),
        build=lambda *given: build(*given).view(np.matrix),
        refill=refill,
        snapshot=lambda matrix: (matrix.shape, matrix.tobytes()),
    )
    register(np.matrix, matrix_codec)
    dtype_codec = Codec("numpy.dtype", lambda dtype: [describe(dtype)], dtype_of)
    for name in np.dtypes.__all__:
        register(getattr(np.dtypes, name), dtype_codec)


def _array_matches(array: Any, parts: Parts) -> bool:
    """Say whether an array still has the shape and the content that these parts give it."""
    content = parts[1]
    if [*array.shape] != parts[4:]:
        return False
    if type(content) is not bytes:
        items = array.ravel().tolist()
        is_text = array.dtype.kind == "T"  # whose items are made anew each time
        return bool(items == content) if is_text else all(map(is_, items, content))
    if len(content) > QUICK_TO_COPY and array.flags.c_contiguous and array.dtype.kind in "biuf":
        return content.startswith(array)  # reads it in place
    return bool(array.tobytes() == content)


def _register_masked_arrays() -> None:
    import numpy as np

    def parts(masked: Any) -> Parts:
        return [np.array(masked.data), np.ma.getmaskarray(masked)]

    def build(data: Any, mask: Any) -> Any:
        return np.ma.MaskedArray(data, mask)

    def refill(masked: Any, data: Any, mask: Any) -> None:
        masked[...] = build(data, mask)

    def unmask(data: Any, mask: Any) -> tuple[list[str], Parts]:
        data, mask = parts(build(data, mask))
        flags = np.frombuffer(mask.tobytes(), bool)  # a record has one for each field
        if not flags.any():
            return [], [data, mask]
        extents = [SOME_MASKED, ALL_MASKED] if flags.all() else [SOME_MASKED]
        blank: Any = np.nan if data.dtype.kind in "biufc" else None
        return extents, [np.where(mask, blank, data), np.ma.nomask]

    codec = Codec("numpy.masked", parts, build, refill, _pickled, unmask=unmask)
    register(np.ma.MaskedArray, codec)


def _register_scalars() -> None:
    import numpy as np

    for kind in set(np.sctypeDict.values()) - {np.object_}:
        tag = f"numpy.{kind.__name__}"
        if kind in (np.float64, np.int64, np.bool_, np.str_, np.bytes_):
            register(kind, Codec(tag, lambda scalar: [scalar.item()], kind))
        else:  # no type of Python's holds it exactly
            register(kind, Codec(tag, lambda scalar: [np.asarray(scalar)], lambda array: array[()]))


def _register_generators() -> None:
    import numpy as np

    def set_state(generator: Any, state: dict[str, Any]) -> None:
        # NumPy trusts these positions, and would read memory at a forged one.
        if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
            raise ValueError("not a generator's state")
        if isinstance(generator, np.random.RandomState):
            generator.set_state(state)
        else:
            generator.bit_generator.state = state

    def add(kind: Any, state_of: Callable[[Any], Any]) -> None:
        def build(state: dict[str, Any]) -> Any:
            name = state["bit_generator"]
            if name not in BIT_GENERATORS:
                raise ValueError(name)
            generator = kind(getattr(np.random, name)(seed=0))
            set_state(generator, state)
            return generator

        codec = Codec(
            f"numpy.{kind.__name__}",
            parts=lambda generator: [state_of(generator)],
            build=build,
            refill=set_state,
            snapshot=lambda generator: _pickled(state_of(generator)),
        )
        register(kind, codec)

    add(np.random.Generator, lambda generator: generator.bit_generator.state)
    add(np.random.RandomState, lambda generator: generator.get_state(legacy=False))


# pandas


def _register_pandas() -> None:
    _register_tables()
    _register_indexes()
    _register_extension_types()
    _register_pandas_scalars()


def _add_to_pandas(kind: type, parts: TakeApart, build: Callable[..., Any], **more: Any) -> None:
    register(kind, Codec(f"pandas.{kind.__name__}", parts, build, **more))


def _values(column: Any) -> Any:
    """Return a column's or an index's data, as a NumPy array or as one of pandas's own."""
    import numpy as np

    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _register_tables() -> None:
    import pandas as pd  # type: ignore[import-untyped]

    def series_parts(series: Any) -> Parts:
        return [_values(series), series.index, series.name]

    def build_series(content: Any, index: Any, name: Any) -> Any:
        return pd.Series(content, index, content.dtype, name)

    def table_parts(table: Any) -> Parts:
        return [table.index, table.columns, *(_values(column) for _, column in table.items())]

    def build_table(index: Any, columns: Any, *contents: Any) -> Any:
        # The labels may repeat, so the table is put together by position.
        rows = pd.RangeIndex(len(index))
        by_position = {
            position: build_series(content, rows, position)
            for position, content in enumerate(contents)
        }
        table = pd.DataFrame(by_position, rows)
        table.index = index
        table.columns = columns
        return table

    def refill(build: Any, old: Any, *parts: Any) -> None:
        old.__init__(build(*parts))

    for kind, parts, build in (
        (pd.Series, series_parts, build_series),
        (pd.DataFrame, table_parts, build_table),
    ):
        _add_to_pandas(kind, parts, build, refill=partial(refill, build), snapshot=_pickled)


def _register_indexes() -> None:
    import pandas as pd

    def parts(index: Any) -> Parts:
        is_timed = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
        return [_values(index), index.name, index.freqstr if is_timed else None]

    def build(content: Any, name: Any, frequency: str | None) -> Any:
        index = pd.Index(content, content.dtype, name=name, tupleize_cols=False)
        if frequency:
            with suppress(ValueError):  # a frequency's name may not spell out all of its calendar
                return type(index)(index, freq=frequency)
        return index

    timed = (pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex)
    for kind in (pd.Index, pd.CategoricalIndex, pd.IntervalIndex, *timed):
        _add_to_pandas(kind, parts, build)
    _add_to_pandas(
        pd.RangeIndex,
        parts=lambda index: [range(index.start, index.stop, index.step), index.name],
        build=lambda steps, name: pd.RangeIndex.from_range(steps, name),
    )
    _add_to_pandas(
        pd.MultiIndex,
        parts=lambda index: [list(index.levels), list(index.codes), list(index.names)],
        build=lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    )


def _register_extension_types() -> None:
    import numpy as np
    import pandas as pd

    def unmask(items: Any, dtype: Any) -> tuple[list[str], Parts]:
        """Report a column of nothing but NA. One with some NA is everyday data."""
        column = pd.array(items, dtype)
        if len(column) and getattr(column.dtype, "na_value", None) is pd.NA and column.isna().all():
            return [ALL_MASKED], [np.full(len(column), np.nan), np.dtype(float)]
        return [], [items, dtype]

    for kind in _subclasses_in_pandas(pd.api.extensions.ExtensionArray):
        _add_to_pandas(kind, lambda column: [list(column), column.dtype], pd.array, unmask=unmask)
    for kind in _subclasses_in_pandas(pd.api.extensions.ExtensionDtype):
        _add_to_pandas(kind, lambda dtype: [str(dtype)], pd.api.types.pandas_dtype)
    _add_to_pandas(  # its name does not give its categories
        pd.CategoricalDtype, lambda dtype: [dtype.categories, dtype.ordered], pd.CategoricalDtype
    )


def _subclasses_in_pandas(base: Any) -> list[type]:
    found = [base]
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("pandas"):
            found += _subclasses_in_pandas(subclass)
    return found


def _register_pandas_scalars() -> None:
    import pandas as pd

    _add_to_pandas(
        pd.Timestamp,
        parts=lambda moment: [moment.asm8, moment.tzinfo],
        build=lambda utc, zone: pd.Timestamp(utc, tz="UTC").tz_convert(zone),
    )
    _add_to_pandas(pd.Timedelta, lambda span: [span.asm8], pd.Timedelta)
    _add_to_pandas(pd.Interval, lambda span: [span.left, span.right, span.closed], pd.Interval)
    _add_to_pandas(pd.Period, lambda period: [str(period), period.freqstr], pd.Period)
    register_singleton("pandas.NA", pd.NA)
    register_singleton("pandas.NaT", pd.NaT)


# SciPy


def _register_sparse() -> None:
    from scipy import sparse  # type: ignore[import-untyped]

    def parts(matrix: Any) -> Parts:
        entries = matrix.tocoo()
        return [entries.shape, entries.data, *entries.coords]

    def build(kind: Any, shape: Any, data: Any, *coordinates: Any) -> Any:
        # The coordinate layout checks every index, which the compressed ones do not.
        return kind(sparse.coo_array((data, coordinates), shape))

    def refill(matrix: Any, *given: Any) -> None:
        new = build(type(matrix), *given)
        vars(matrix).update(vars(new))

    for layout in SPARSE_LAYOUTS:
        for name in (f"{layout}_array", f"{layout}_matrix"):
            kind = getattr(sparse, name)
            register(kind, Codec(f"scipy.{name}", parts, partial(build, kind), refill, _pickled))


LIBRARIES.update(numpy=_register_numpy, pandas=_register_pandas, scipy=_register_sparse)
