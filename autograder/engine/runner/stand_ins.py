"""Follow-through: the reference answers for a student's function that has already lost marks.

Say `area` adds its sides, and `volume` is rightly `area(w, h) * d`. `volume` fails as written. So
it is tried again, and this time each call to `area` goes to the reference. Now `volume` passes, and
the one mistake has cost marks once.

The reference starts afresh for each attempt, and the function under test and all later ones are
stubs in it.
"""

from functools import cache
from hashlib import sha256

import msgspec
from msgspec import msgpack

from autograder.course.questions import Question
from autograder.course.settings import Limits
from autograder.engine.proxy.stand_in_calls import RAISED, RETURNED, USE, decode_message
from autograder.engine.proxy.wire import STAND_IN
from autograder.engine.runner.processes import Processes
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program, StandIn
from autograder.engine.sandbox.watchdog import Budget
from autograder.source import definitions, is_within

MAX_CACHED = 50_000  # replies
MAX_CACHED_BYTES = 2000  # of a call and its reply


class StandIns:
    """One student's. They choose the arguments, so the reference has limits and its own worker."""

    def __init__(self, processes: Processes, budget: Budget) -> None:
        self.processes, self.budget = processes, budget
        self.reference: Program | None = None
        # The reference may keep state, so a reply is cached under all the calls that led to it.
        self.history = b""
        self.unsent: list[bytes] = []  # those that the cache has answered

    def relay(
        self, question: Question, earlier: tuple[Question, ...], used: list[Question]
    ) -> tuple[tuple[tuple[str, str], ...], StandIn]:
        """Return the functions to replace, and what answers them. `used` gets those called."""
        questions = self.processes.course.assignment.questions
        position = next(n for n, other in enumerate(questions) if other.id == question.id)
        parts = {question.part, *self.processes.course.assignment.parts[question.part].needs}
        stubs = self._stubs([q for q in questions if q.part in parts], questions[position:])
        allowed = {
            name: other
            for other in earlier
            for name in self._functions_of(other)
            if name not in stubs
        }
        self.close()  # or what one attempt left in it would reach the next, and the feedback

        def stand_in(request: bytes, limits: Limits) -> bytes:
            try:
                name = decode_message(request)[0]
            except (msgspec.MsgspecError, UnicodeError, RecursionError):
                name = ""
            if name not in allowed and name not in (USE, RETURNED, RAISED):
                raise Stopped("garbled")
            if name in allowed and allowed[name] not in used:
                used.append(allowed[name])
            return self._answer(msgpack.encode((stubs, request)), limits)

        replaced = (name.partition(":") for name in allowed)
        return tuple((module, function) for module, _, function in replaced), stand_in

    def _stubs(self, reachable: list[Question], later: list[Question]) -> list[str]:
        """List the functions of the later questions. A method belongs to its own question."""
        owners: dict[str, Question] = {}
        for question in sorted(reachable, key=lambda question: len(question.function)):
            owners |= dict.fromkeys(self._functions_of(question), question)
        return [name for name, owner in owners.items() if owner in later]

    def _functions_of(self, question: Question) -> list[str]:
        """List the question's function, or its class's methods, each as "module:dotted.name"."""
        return [
            name
            for path, text in self.processes.solutions.items()
            if question.function and path.endswith(".py")
            if path.partition("/")[0].removesuffix(".py") == question.part
            for name in _functions_in(path, text, question.function)
        ]

    def _answer(self, message: bytes, limits: Limits) -> bytes:
        cached = self.processes.stand_in_replies
        self.history = sha256(self.history + message).digest()
        self.unsent.append(message)
        if self.history in cached:
            return cached[self.history]
        try:
            reference = self._open(limits)
            replies = [reference.call(unsent, STAND_IN) for unsent in self.unsent]
        except Stopped:
            self.close()
            raise
        self.unsent.clear()
        is_small = len(message) + len(replies[-1]) < MAX_CACHED_BYTES
        if is_small and len(cached) < MAX_CACHED:
            cached[self.history] = replies[-1]
        return replies[-1]

    def _open(self, limits: Limits) -> Program:
        if not self.reference:
            processes = self.processes
            files = processes.solutions
            self.reference = processes.program(files, processes.course.modules, self.budget)
            self.reference.open()
            self.reference.allow(limits)
        return self.reference

    def close(self) -> None:
        if self.reference:
            self.reference.close()
        self.reference, self.history, self.unsent = None, b"", []


@cache
def _functions_in(path: str, text: bytes, function: str) -> list[str]:
    module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    # In a package, a question's function may start with its module.
    function = function.removeprefix(f"{module.partition('.')[2]}.")
    found = definitions(text)
    classes = {definition.name for definition in found if definition.kind == "class"}
    return [
        f"{module}:{definition.name}"
        for definition in found
        if definition.kind == "def" and is_within(definition.name, function)
        if definition.name.rpartition(".")[0] in ("", *classes)
    ]
