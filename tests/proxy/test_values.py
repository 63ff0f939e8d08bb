"""Values cross with their types, stay alike on both sides, and no forged message upsets a test."""

import array
import datetime
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack
from scipy import sparse

from autograder.engine.proxy.codecs import BY_TAG
from autograder.engine.proxy.handles import CannotCross
from autograder.engine.proxy.sharing import Garbled
from autograder.engine.proxy.student_side import StudentSide
from autograder.engine.proxy.trusted_side import Sandboxed, TrustedSide
from autograder.engine.runner.showing import show, show_both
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


def test_a_value_that_its_form_cannot_take_apart_becomes_a_handle():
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


def test_a_list_may_hold_itself():
    loop = []
    loop.append(loop)
    copy = there_and_back(loop)
    assert copy[0] is copy is not loop


def keeper():
    class Keeper:
        def keep(self, rows):
            self.rows = rows

        def grow(self, index):
            self.rows[index % len(self.rows)].append(index)

        def look(self):
            return repr(self.rows)

    return Keeper()


@given(st.lists(st.tuples(st.sampled_from(["grow", "append", "pop"]), st.integers(0, 9))))
def test_a_list_that_both_sides_hold_behaves_as_one(moves):
    def play(holder):
        holder.keep(rows := [[0], [1]])
        for move, number in moves:
            if move == "grow":
                holder.grow(number)
            elif move == "append":
                rows.append(rows[number % len(rows)] if number % 2 else [number])
            elif len(rows) > 1:
                rows.pop(0)
            yield repr(rows), holder.look()

    assert list(play(sides()[0].ask("call", Sandboxed(keeper)))) == list(play(keeper()))


def test_what_neither_side_needs_is_let_go():
    trusted, student = sides()
    for _ in range(50):
        trusted.ask("call", Sandboxed(keeper)).keep([[1], np.ones(3)])
    trusted.ask("repr", 0)
    classes = [each for each in student.objects.values() if isinstance(each, type)]
    assert len(student.objects) - len(classes) < 5 and len(trusted.watched) < 5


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


@pytest.mark.parametrize("in_a_callback", [False, True])
def test_no_request_follows_one_that_was_interrupted(in_a_callback):
    callback = msgpack.encode(["callback", [["known", 0], None, None], [], []])
    replies = [callback] if in_a_callback else []
    sent = []

    def exchange(request):
        sent.append(request)
        if not replies:
            raise TimeoutError
        return replies.pop()

    trusted = TrustedSide(exchange, is_suite=lambda _: False)
    with pytest.raises(TimeoutError):
        trusted.ask("call", lambda: trusted.ask("repr", 0))
    with pytest.raises(CannotCross, match="interrupted"):
        trusted.ask("repr", 0)
    assert trusted.interrupted and len(sent) == 1 + in_a_callback


TAGS = ["known", "@object", "@class", "@class by name", "@error", "@view", "@library", "@function"]
words = st.sampled_from(["os", "system", "builtins", "eval", "open", "|O", "<f8", "V8", "object"])
forged = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.binary(max_size=16) | words,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.tuples(st.sampled_from(TAGS), inner, inner, inner)
        | st.tuples(
            st.deferred(lambda: st.sampled_from(sorted(BY_TAG))), st.lists(inner, max_size=4)
        )
    ),
    max_leaves=12,
)
actions = st.sampled_from(["returned", "raised", "callback"])


@settings(max_examples=500)
@given(
    st.binary()
    | st.tuples(actions, st.tuples(forged, st.none()), forged, forged).map(msgpack.encode)
)
def test_a_forged_reply_is_data_or_garbled(reply):
    there_and_back(np.ones(1))  # so that NumPy's forms are among those tried
    replies = iter([reply])
    trusted = TrustedSide(lambda _: next(replies, b""), is_suite=lambda _: False)
    with suppress(Garbled):
        value = trusted.perform("call", (lent := lambda: 0, [1]), {}).value
        is_code = callable(value) or isinstance(value, ModuleType)
        assert value is lent or isinstance(value, type) or not is_code
        assert len(show(value)) < 2000


@pytest.mark.parametrize("name", ["builtins eval", "builtins open", "os system", "io FileIO"])
def test_a_reply_cannot_name_a_function_of_the_tests_process(name):
    reply = msgpack.encode(["returned", [["@class by name", *name.split(), ""], None], [], []])
    with pytest.raises(Garbled):
        TrustedSide(lambda _: reply, is_suite=lambda _: False).ask("repr", 0)


def test_a_reply_cannot_call_what_was_not_passed_as_a_callback():
    reply = msgpack.encode(["callback", [["known", 0], None, "pwd", None], [], []])
    with pytest.raises(Garbled, match="not a callback"):
        TrustedSide(lambda _: reply, is_suite=lambda _: False).ask("repr", eval)


def pointer():
    return type("Pointer", (), {"__array_interface__": {"data": (8, False), "shape": (9,)}})()


def test_numpy_is_never_given_an_address_by_a_handle():
    assert np.asarray(sides()[0].ask("call", Sandboxed(pointer))).dtype == object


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
