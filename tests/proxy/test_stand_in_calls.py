"""The reference runs nothing of the student's choosing, whatever message it gets."""

import pickle
import random
import sys
from types import ModuleType

import pytest
from msgspec import msgpack

from autograder.engine.proxy.stand_in_calls import RAISED, USE, Peer, StandInCall
from tests.proxy.test_safety import forge

CODE = """\
import collections, enum
Pair = collections.namedtuple("Pair", "a b")
Colour = enum.Enum("Colour", "RED", module=__name__)
class Slotted:
    __slots__ = ("x",)
class Model:
    def __init__(self): self.parts = [Pair(1, 2), Colour.RED, Slotted(), Model, KeyError(3)]
def scaler(): return lambda x: 2 * x
"""


class Echo(Peer):
    is_reference = True

    def perform(self, action, values):
        self.received = values
        return super().perform(action, values) if action == USE else values


@pytest.fixture
def sides(monkeypatch):
    module = ModuleType("hw")
    monkeypatch.setitem(sys.modules, "hw", module)
    exec(CODE, vars(module))
    reference = Echo(lambda _: msgpack.encode([RAISED, [None], [], []]), lambda: [module])
    return module, Peer(reference.serve, lambda: [module]), reference


@pytest.mark.parametrize("operation", ["__getattr__", "__getattribute__", "__reduce__"])
def test_the_student_can_only_call_what_it_borrows(sides, operation):
    module, student, reference = sides
    place, _ = reference.lend(module.scaler())
    assert student.ask(USE, [place, "__call__", [4], {}]) == 8
    with pytest.raises(TypeError, match="cannot do that"):
        student.ask(USE, [place, operation, ["__globals__"], {}])


def test_the_reference_unpickles_nothing(sides):
    _, _, reference = sides
    trap = b"cos\ngetpid\n(tR."
    assert type(pickle.loads(trap)) is int
    reference.serve(msgpack.encode(["hw:f", [["@pickled", [0, []], trap]], [], []]))
    assert type(reference.received[0]).__name__ == "Borrowed"


def test_a_forged_request_gets_a_reply_and_names_no_code(sides):
    module, student, reference = sides
    real = StandInCall(student, "hw").write("hw:f", [module.Model(), eval, pickle.Pickler, float])
    rng, refused, tries = random.Random(0), 0, 1000
    for _ in range(tries):
        request = forge(real, rng)
        message = msgpack.decode(request)
        if len(message) != 4 or message[0] != "hw:f":
            continue  # the grader passes on no other
        reference.received = []
        refused += msgpack.decode(reference.serve(request))[0] == RAISED
        assert not any(
            value is code for value in reference.received for code in (eval, pickle.Pickler)
        )
    assert 0 < refused < tries * 0.9
