"""Values and exceptions cross with their types."""

import array
import datetime
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from autograder.engine.proxy.sharing import Garbled
from autograder.engine.proxy.student_side import StudentSide
from autograder.engine.proxy.trusted_side import Sandboxed, TrustedSide
from autograder.engine.runner.tester.showing import show, show_both
from autograder.testing import all_close, close, exactly, plain


def sides():
    """Both sides in one process. A function that is shipped plays the student's."""
    student = StudentSide(None, lambda error, listening: None)
    return TrustedSide(student.answer, is_suite=lambda _: False), student


def there_and_back(value):
    return sides()[0].ask("deepcopy", value)


keys = st.none() | st.booleans() | st.integers(-(2**200), 2**200) | st.text(st.characters())
scalars = keys | st.floats() | st.binary() | st.fractions() | st.dates() | st.timedeltas()
values = st.recursive(
    scalars | st.decimals(allow_nan=False) | st.complex_numbers(allow_nan=False),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@given(values)
def test_data_is_unchanged(value):
    assert ascii(there_and_back(value)) == ascii(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | st.just("U3"), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
def test_an_array_is_unchanged(value):
    np.testing.assert_array_equal(there_and_back(value), value, strict=True)


TABLE = pd.DataFrame(
    {
        "text": ["a", None],
        "count": pd.array([1, None], "Int64"),
        "kind": pd.Categorical(["x", "y"], ["y", "x"], ordered=True),
        "when": pd.date_range("2027-03-01", periods=2, tz="Europe/Paris"),
        "mixed": [(1, 2), 0.5],
    }
)


@pytest.mark.parametrize(
    "value",
    [
        *({1}, frozenset("a"), range(1, 9, 2), slice(1, None), ..., bytearray(b"a"), "\ud800"),
        *(Counter("aab"), OrderedDict(b=1, a=2), defaultdict(list, a=[1]), deque([1], 3)),
        *(Path("a/b"), array.array("d", [1]), {"a": 1}.keys(), float, np.float32, ValueError),
        datetime.datetime(2027, 3, 1, 12, tzinfo=ZoneInfo("Asia/Tokyo")),
        datetime.time(1, 2, tzinfo=datetime.UTC),
        *(np.float32(0.1), np.True_, np.str_(""), np.uint64(2**63), np.datetime64("2027")),
        *(
            np.dtype("f4"),
            np.array([Fraction(1, 2), [1]], object),
            np.ma.array([1, 2], mask=[0, 1]),
        ),
        np.array([(1, 2.0)], [("a", "i4"), ("b", "f8")]),
        *(pd.NA, pd.Timestamp("2027-03-01"), pd.Interval(0, 1), pd.Index(["a"], name="n")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_types_are_kept(value):
    copy = sides()[0].ask("method", [value], "pop")
    assert (type(copy), ascii(copy)) == (type(value), ascii(value))


@pytest.mark.parametrize(
    "table", [TABLE, TABLE.set_index(["text", "kind"]), TABLE.set_index("when"), TABLE.iloc[:0]]
)
def test_a_data_frame_is_unchanged(table):
    pd.testing.assert_frame_equal(there_and_back(table), table)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_a_sparse_matrix_is_unchanged(kind):
    copy = there_and_back(kind(np.eye(3)))
    assert type(copy) is kind and (copy.toarray() == np.eye(3)).all()


def untakeable():
    from scipy import sparse

    matrix = sparse.csr_array((2, 2))
    matrix.tocoo = None
    return matrix


def test_a_value_that_its_codec_cannot_take_apart_becomes_a_handle():
    matrix = sides()[0].ask("call", Sandboxed(untakeable))
    assert isinstance(matrix, sparse.csr_array) and matrix.toarray().shape == (2, 2)


def test_a_value_that_cannot_be_built_spoils_no_later_reply():
    trusted = sides()[0]
    with pytest.raises(Garbled):
        trusted.ask("call", Sandboxed(lambda: [np.zeros(2, []), iter([1])]))
    assert next(trusted.ask("call", Sandboxed(lambda: iter([2])))) == 2


def test_a_value_may_be_nested_beyond_the_recursion_limit():
    tree = {}
    for _ in range(1500):
        tree = {"left": tree}
    copy, depth = sides()[0].ask("method", tree, "copy"), 0
    while copy:
        copy, depth = copy["left"], depth + 1
    assert depth == 1500


def mistakes(number):
    class Missing(FileNotFoundError):
        pass

    if number == 4:
        raise Missing(2, "gone", "a.csv")
    [
        lambda: eval("entropy"),
        lambda: [].shape,
        lambda: __import__("no_such_library"),
        lambda: Path("no-such-file").rename("b.csv"),
    ][number]()


@pytest.mark.parametrize("number", range(5))
def test_a_built_in_exception_keeps_its_fields(number):
    def fields(call):
        with pytest.raises((NameError, AttributeError, ImportError, OSError)) as caught:
            call()
        names = ("args", "name", "errno", "filename", "filename2")
        return str(caught.value), [getattr(caught.value, name, None) for name in names]

    across = fields(lambda: sides()[0].ask("call", Sandboxed(mistakes), number))
    assert across == fields(lambda: mistakes(number))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((Fraction(1, 4), 0.25), (Fraction(2**70), 2**70), (Decimal(2**70 + 1), 2**70 + 1)),
        *((np.longdouble(0.5), 0.5), (np.array(3), 3), (np.True_, True), (np.str_("a"), "a")),
        *((pd.Series([0.5, 1.5]), [0.5, 1.5]), (np.array([Fraction(1, 2)]), [0.5])),
        ((x for x in (1, 2)), [1, 2]),
    ],
)
def test_other_forms_of_the_same_value(value, expected):
    assert repr(plain(value)) == repr(expected)


def test_a_small_message_is_not_made_into_a_huge_value():
    doubled = [0]
    for _ in range(19):
        doubled = [doubled] * 9
    for value in (doubled, np.zeros((10**9, 0)), np.zeros((100_000,) + (1,) * 18, bool)):
        assert not (close(value, 0) or exactly(value, 0) or all_close(value, [0]))
        assert len(show(value)) < 2000 and len(show(plain(value))) < 2000


@given(values, values)
def test_values_that_differ_never_look_alike(one, other):
    for pair in ((one, other), ([0] * 300 + [one], [0] * 300 + [other])):
        assert len(set(show_both(*pair))) == 2 or ascii(one) == ascii(other)


def test_huge_numbers_that_differ_never_look_alike():
    assert len(set(show_both(2**1024 + 10**200, 2**1024))) == 2
