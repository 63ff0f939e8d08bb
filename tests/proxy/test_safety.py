"""No answer agrees with everything, and no exception or forged reply upsets a test."""

import asyncio
import random
import signal
import socket
import threading
import traceback
import unittest
from copy import deepcopy
from functools import partial
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from msgspec import msgpack

from autograder.engine.proxy.codecs import BY_TAG
from autograder.engine.proxy.handles import CannotCross, is_handle
from autograder.engine.proxy.sharing import BATCH_EVERY, Garbled
from autograder.engine.proxy.trusted_side import Sandboxed, TrustedSide
from autograder.engine.proxy.wire import Wire
from tests.helpers import linux_only
from tests.proxy.test_refusals import graded
from tests.proxy.test_values import sides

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
import unittest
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
def skipped(): return __import__("pytest").skip.Exception("todo")
def ended(): return __import__("pytest").exit.Exception("bye")
"""
ODD_NAMES = ["Loud", "Classy", "Skip", "Claimed", "shadow", "loop", "far", "skipped()", "ended()"]


@pytest.mark.parametrize("name", ODD_NAMES)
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


SQUARE = "class Square:\n    def __init__(self): self._side = 2\ndef f(x): return x\n"
RAISED = [
    "Loud",
    "Classy",
    "skipped()",
    "KeyboardInterrupt",
    "SystemExit(0)",
    "GeneratorExit",
    "StopIteration",
]
RAISED += ["BaseExceptionGroup('', [KeyboardInterrupt()])", "SyntaxError('', (1, 'a', 'b', 2))"]
ODD_CLASSES = [
    "type('Meta', (type,), {'__eq__': fail})('Unhashable', (), {})",
    "type('Meta', (type,), {'__getattribute__': fail})('Secretive', (), {})",
    "type('method', (), {'__module__': 'builtins', '__repr__': fail, '__getattr__': fail})",
    "type('ndarray', (), {'__module__': 'numpy', 'tolist': fail, '__class__': property(fail)})",
]


@linux_only
def test_whatever_a_student_raises_or_names_fails_one_test_and_no_more(tmp_path):
    tests = "def test_a(): assert hw.f(1) == 1\ndef test_b(): assert hw.Square()._side == 2"
    bodies = [f"raise {error}" for error in RAISED] + [f"return {kind}()" for kind in ODD_CLASSES]
    students = [f"{ODD_ERRORS}def f(x): {body}" for body in bodies]
    results = graded(tmp_path, tests, *students, solution=SQUARE)
    scores = [[question.score for question in result.questions.values()] for result in results]
    assert dict(zip(bodies, scores, strict=True)) == {body: [0, 1] for body in bodies}
