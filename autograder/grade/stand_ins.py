"""The reference, answering for a student's broken function (follow-through)."""

import inspect
import sys
import threading
import time
from functools import cache

from autograder.records.settings import Course
from autograder.sandbox.channel import StandIn, Stopped
from autograder.sandbox.host import Sandbox
from autograder.sandbox.program import Program
from autograder.sandbox.protocol import MAX_ANSWER, Answer, Call, Raised, Returned, StandInFor

MAX_CALLS = 5000  # for one question
MAX_SECONDS = 30  # likewise; honest arguments take microseconds each


@cache
def stand_in_for(part: str, function: str) -> StandInFor:
    parameters = inspect.signature(getattr(sys.modules[part], function)).parameters
    return StandInFor(part, function, len(parameters))


class StandIns:
    """A student chooses the arguments, so the reference has limits too, and its own worker."""

    def __init__(self, sandbox: Sandbox, course: Course) -> None:
        files = {path.name: path.read_bytes() for path in course.assignment.solutions.glob("*.py")}
        self.program = Program(sandbox, files, course.parts)
        self.lock = threading.Lock()
        self.known: dict[Call, Answer] = {}

    def relay(self, allowed: list[StandInFor], used: list[str]) -> StandIn:
        """Answers one question's calls to the allowed functions, and lists each in `used`."""
        names = [(each.module, each.function) for each in allowed]
        spent = 0.0

        def stand_in(call: Call) -> Answer:
            nonlocal spent
            if (call.module, call.function) not in names or call.driver:
                raise Stopped("garbled")
            if len(call.arguments) > MAX_ANSWER:
                raise Stopped("value")
            used.append(call.function)
            if len(used) > MAX_CALLS or spent > MAX_SECONDS:
                raise Stopped("call")
            if call in self.known:
                return self.known[call]
            with self.lock:
                began = time.monotonic()
                (answer,) = self.program.run([call], self.program.sandbox.limits)
                spent += time.monotonic() - began
            if not isinstance(answer, Returned):
                return Raised("", "")  # the real error would quote a line of the solution
            if len(self.known) < 10_000 and len(call.arguments) + len(answer.value) < 1000:
                self.known[call] = answer
            return answer

        return stand_in
