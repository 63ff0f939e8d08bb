"""Follow-through: the reference answers for a student's function that has already lost marks.

Say `area` adds its sides, and `volume` is rightly `area(w, h) * d`. `volume` fails as written. So
it is tried again, and this time each call to `area` goes to the reference. Now `volume` passes, and
the one mistake has cost marks once.
"""

import time

import msgspec
from msgspec import Raw, msgpack

from autograder.engine.proxy.wire import STAND_IN
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program, StandIn

MAX_REMEMBERED = 20_000  # calls of under 2 kB

name_in = msgpack.Decoder(tuple[str, Raw, Raw, Raw]).decode


class StandIns:
    """A student chooses the arguments, so the reference has limits too, and a worker of its own."""

    def __init__(self, reference: Program, reuse: bool) -> None:
        self.reference, self.reuse = reference, reuse
        self.remembered: dict[bytes, bytes] = {}

    def relay(self, allowed: dict[str, bool], used: list[str]) -> StandIn:
        """`allowed` says of each "module:function" whether it is pure. `used` gets those called."""
        began, started = time.process_time(), False

        def stand_in(request: bytes) -> bytes:
            nonlocal started
            try:
                name = name_in(request)[0]
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                name = ""
            if name not in allowed:
                raise Stopped("garbled")
            if name not in used:
                used.append(name)
            if time.process_time() - began > self.reference.limits.question_seconds:
                raise Stopped("question")
            if request in self.remembered:
                return self.remembered[request]
            if not started:
                started, self.reference.seconds = True, 0
                if not (self.reuse and all(allowed.values())):  # an earlier student's calls may
                    self.reference.close()  # have left something behind
                self.reference.open()
                self.reference.allow(self.reference.limits)
            reply = self.reference.call(request, STAND_IN)
            small = len(request) + len(reply) < 2000 and len(self.remembered) < MAX_REMEMBERED
            if self.reuse and allowed[name] and small:
                self.remembered[request] = reply
            return reply

        return stand_in
