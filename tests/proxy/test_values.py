"""Values cross with their types, stay alike on both sides, and no forged message upsets a test."""

import array
import asyncio
import datetime
import random
import signal
import socket
import threading
import traceback
import unittest
from collections import Counter, OrderedDict, defaultdict, deque
from copy import deepcopy
from decimal import Decimal
from fractions import Fraction
from functools import partial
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
from autograder.engine.proxy.handles import CannotCross, is_handle
from autograder.engine.proxy.sharing import BATCH_EVERY, Garbled
from autograder.engine.proxy.student_side import StudentSide
from autograder.engine.proxy.trusted_side import Sandboxed, TrustedSide
from autograder.engine.proxy.wire import Wire
from autograder.engine.runner.tester.showing import show, show_both
from autograder.testing import all_close, close, exactly, plain
from tests.helpers import linux_only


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


def crowd():
    """Enough values of every kind for batches to form."""
    from collections import OrderedDict, defaultdict, deque

    import numpy as np

    def some(number):
        return [
            *([number, 1], {"a": 1, "b": 1}, {number}, deque([1, 1.0]), np.arange(4.0)),
            *(OrderedDict(a=1, b=1), defaultdict(list, a=1)),
        ]

    long = [[1] * 200, dict.fromkeys(range(200), 1)]
    return long + [value for number in range(20) for value in some(number)]


def disturb(values, place):
    """Changes a value as little as possible: to one that is equal, or has the same items."""
    value = values[place]
    kind = type(value).__name__
    if kind == "list" and place % 2:
        values[place + 7 if place < 100 else place - 7].extend(value[-1:])
        del value[-1:]
    elif kind == "list":
        value[-1] = 1.0 if type(value[-1]) is int else 1
    elif kind == "dict":
        value[f"new {list(value)[-1]}"] = value.popitem()[1]
    elif kind == "set":
        value.add(value.pop() + 1)
    elif kind == "deque":
        value.rotate()
    elif kind == "OrderedDict":
        value.move_to_end(next(iter(value)))
    elif kind == "defaultdict":
        value.default_factory = set if value.default_factory is list else list
    elif place % 2:
        value.resize((2, 2) if value.ndim == 1 else 4, refcheck=False)
    else:
        value *= -1


def holding(make, change):
    values = make()
    return values, lambda place: change(values, place), lambda: repr(values)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 141)), min_size=1, max_size=6))
def test_no_change_is_missed_among_many_shared_values(moves):
    trusted, student = sides()
    shipped = map(Sandboxed, (holding, crowd, disturb))
    values, disturb_there, look_there = trusted.ask("call", *shipped)
    expected = crowd()
    for is_there, place in moves:
        for _ in range(BATCH_EVERY):
            trusted.ask("repr", 0)
        assert len(trusted.watched) < 16 and len(student.watched) < 16
        disturb_there(place) if is_there else disturb(values, place)
        disturb(expected, place)
        assert repr(values) == look_there() == repr(expected)


def test_values_in_batches_are_let_go_too():
    trusted, student = sides()
    values, *functions = trusted.ask("call", *map(Sandboxed, (holding, crowd, disturb)))
    for _ in range(BATCH_EVERY):
        trusted.ask("repr", 0)
    assert trusted.batches.all and student.batches.all
    del values
    for _ in range(2):
        trusted.ask("repr", 0)
    for side in (trusted, student):
        assert not side.watched and not side.batches.all
    assert functions[1]() == repr(crowd())


@pytest.mark.parametrize(
    "answer", ["[[1] for _ in range(9)]", "np.ones(4).reshape(2, 2)", "[object(), {1: {2}}]"]
)
def test_an_answer_that_the_student_does_not_keep_is_not_watched(answer):
    trusted, student = sides()
    kept = trusted.ask("call", eval, answer, {"np": np})
    trusted.ask("repr", 0)
    assert len(kept) and not trusted.watched and not student.watched


def test_a_write_to_a_view_reaches_the_array_that_the_student_keeps():
    source = "(whole := np.zeros(4))[:2], lambda: whole.sum()"
    view, total = sides()[0].ask("call", eval, source, {"np": np})
    view[0] = 3
    assert total() == 3


AGREEABLE = {
    "np.ma.masked_all(3)": np.testing.assert_allclose,
    "np.ma.array([1.5, 0, 0], mask=[0, 1, 1])": np.testing.assert_array_equal,
    "np.ma.array([0, 0, 0], mask=True)": np.testing.assert_array_equal,
    "np.ma.array(list('abc'), mask=True)": np.testing.assert_array_equal,
    "pd.Series([None] * 3, dtype='Float64')": lambda got, right: (got == right).all() or 1 / 0,
}


@pytest.mark.parametrize("answer", AGREEABLE)
def test_a_masked_entry_agrees_with_nothing_unless_the_reference_had_one(answer):
    right = np.array([1.5, 2.5, 7.0])
    trusted = sides()[0]
    trusted.allowed_operators = set()
    with pytest.raises((AssertionError, ZeroDivisionError)):
        AGREEABLE[answer](trusted.ask("call", eval, answer, {"np": np, "pd": pd}), right)
    assert trusted.compared_with_data == "masked array"

    trusted.allowed_operators = set(trusted.used_operators)
    got = trusted.ask("call", eval, answer, {"np": np, "pd": pd})
    assert repr(got) == repr(eval(answer))


def test_a_reference_that_masks_some_entries_does_not_allow_masking_all():
    trusted = sides()[0]
    trusted.ask("deepcopy", np.ma.array([1.0, 2.0], mask=[0, 1]))
    trusted.allowed_operators = set(trusted.used_operators)
    assert trusted.ask("deepcopy", np.ma.array([1.0, 2.0], mask=[1, 0])).count() == 1
    assert np.isnan(trusted.ask("deepcopy", np.ma.masked_all(2)).data).all()


def test_an_argument_cannot_be_masked_in_place():
    trusted = sides()[0]
    trusted.allowed_operators = set()
    argument = np.ma.array([1.0, 2.0])
    trusted.ask("call", exec, "x[:] = np.ma.masked", {"x": argument, "np": np})
    assert argument.count() == 2 and np.isnan(argument.data).all()


async def double(x):
    return 2 * x


def test_awaiting_the_students_coroutine_is_refused_with_that_cause():
    async def awaiting(coroutine):
        return await coroutine

    trusted = sides()[0]
    for wrap in (lambda coroutine: coroutine, awaiting):
        coroutine = trusted.ask("call", Sandboxed(double), 2)
        with pytest.raises(CannotCross, match="awaits a coroutine"):
            asyncio.run(wrap(coroutine))
        coroutine.close()


ODD_ERRORS = """
import numpy.testing, pytest, unittest
def fail(*_): raise SystemExit
class Loud(Exception):
    __str__ = __repr__ = __bool__ = __len__ = with_traceback = add_note = fail
    msg = property(fail)
class Meta(type):
    __repr__ = __len__ = fail
class Classy(BaseException, metaclass=Meta):
    __module__, __doc__ = 5, "\\ud800"
Classy.__qualname__ = "a\\0\\ud800"
class Skip(unittest.SkipTest): pass
Claimed = type("SkipTest", (Exception,), {"__module__": "numpy.testing"})
shadow = ValueError()
shadow.with_traceback = shadow.add_note = None
loop = ValueError()
loop.args, loop.me, loop.__cause__ = (loop,), [loop], loop
far = UnicodeDecodeError("utf-8", b"", -2**40, 1 - 2**40, "")
skipped, ended = pytest.skip.Exception("todo"), pytest.exit.Exception("bye")
"""


@pytest.mark.parametrize(
    "name", ["Loud", "Classy", "Skip", "Claimed", "shadow", "loop", "far", "skipped", "ended"]
)
def test_any_exception_is_a_plain_failure_that_pytest_can_describe(name):
    trusted = sides()[0]
    call = pytest.CallInfo.from_call(
        lambda: trusted.ask("call", exec, f"{ODD_ERRORS}raise {name}", {}), "call"
    )
    error = call.excinfo.value
    steering = (unittest.SkipTest, pytest.skip.Exception, pytest.exit.Exception, Garbled)
    assert not isinstance(error, steering) and not trusted.interrupted
    error.add_note("a note")
    assert error.with_traceback(None) is error and getattr(error, "msg", None) in (
        None,
        *error.args,
    )
    assert "".join(traceback.format_exception(error)) and call.excinfo.exconly() and repr(error)


@linux_only
def test_an_alarm_is_not_taken_for_the_sockets_own_time_limit():
    def ring(*_):
        raise TimeoutError

    one, other = socket.socketpair()
    before = signal.signal(signal.SIGUSR1, ring)
    threading.Timer(0.01, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1)).start()
    wire = Wire(one)
    wire.on_wait = lambda waited: pytest.fail("it went on waiting")
    with one, other, pytest.raises(TimeoutError):
        wire.receive()
    signal.signal(signal.SIGUSR1, before)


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


ANSWERS = [
    "[1, 'é', 2**70, {'a': (1.5, None)}, {1}, rows, rows.append([2]), call]",
    "[[[n] for n in range(20)], list(range(200)), [np.ones(1) for _ in range(20)]]",
    "[X[1:], X.fill(2), np.float32(1), np.array([[1], None], object), np.dtype('f4'), float]",
    "[np.ma.array([1, 2], mask=[0, 1]), np.random.default_rng(0), pd.array([None], 'Int64')]",
    "[iter([1]), object(), type('Row', (list,), {'append': 1})([1]), np.linalg.LinAlgError()]",
    "[OSError(2, 'gone', 'a'), type('Bad', (KeyError,), {'__str__': repr})(rows), 1j, range(2)]",
    "rows[5]",
]
FORGED = [
    *(None, True, -1, 0, 1, 2, 3, 4, 5, 1.5, b"", b"\xff" * 8, [], {}, ["known", 0], ["known", 4]),
    *("known", "@object", "@class", "@class by name", "@error", "@view", "@library", "@function"),
    *("os", "system", "builtins", "eval", "|O", "V8", "object", "raised", "callback", "\0"),
]


LENT = partial(int, 0)  # it has no name, so it crosses as a callback


def request_on(trusted, answer):
    names = {"np": np, "pd": pd, "rows": [[1]], "X": np.ones(3), "call": LENT}
    return trusted.perform("call", (eval, answer, names), {}).value


def real_reply(answer):
    trusted, student = sides()
    replies = []
    trusted.exchange = lambda request: replies.append(student.answer(request)) or replies[0]
    request_on(trusted, answer)
    return replies[0]


def forge(reply, rng):
    """Replaces, adds or removes a piece of a real reply, anywhere in it."""
    lists = [message := msgpack.decode(reply)]
    for outer in lists:
        lists += [inner for inner in outer[:9] if type(inner) is list]
    target = rng.choice(lists)
    piece = rng.choice(rng.choice([FORGED, FORGED, sorted(BY_TAG), lists]))
    start = rng.randint(0, len(target))
    target[start : start + rng.choice([0, 1, 1])] = rng.choice([[], *[[deepcopy(piece)]] * 4])
    return msgpack.encode(message)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("answer", ANSWERS, ids=range(len(ANSWERS)))
def test_a_forged_reply_is_data_or_garbled(answer, tries=120):
    reply, rng = real_reply(answer), random.Random(0)
    nothing = msgpack.encode(["returned", [None, None], [], []])
    garbled = 0
    for _ in range(tries):
        replies = iter([forge(reply, rng)])
        trusted = TrustedSide(lambda _, rest=replies: next(rest, nothing), lambda _: False)
        trusted.allowed_operators = set()
        try:
            value = request_on(trusted, answer)
        except Garbled:
            garbled += 1
            continue
        for item in value if type(value) is list else [value]:
            is_code = not is_handle(item) and (callable(item) or isinstance(item, ModuleType))
            assert not is_code or isinstance(item, type) or item in (eval, LENT)
        for _ in range(BATCH_EVERY + 1):  # what it left behind must not upset later messages
            assert trusted.ask("repr", 0) is None
    assert 0 < garbled < tries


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
