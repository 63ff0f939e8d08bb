"""The test's side for a pure check, whose calls the student's code has already answered.

Each call is a message that stands alone: it names its function, and shares nothing with another.
So a question's calls go to the worker all at once, and equal replies mean an equal verdict.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from autograder.engine.proxy.codecs import Codec
from autograder.engine.proxy.handles import CannotCross
from autograder.engine.proxy.sharing import SCALARS
from autograder.engine.proxy.trusted_side import Outcome
from autograder.engine.runner.steps import RecordingSide


class PureSide(RecordingSide):
    """`find` gives the reference's object of a name. `ask` makes a call that was not foreseen."""

    def __init__(
        self,
        replies: dict[bytes, bytes],
        ask: Callable[[bytes], bytes],
        is_suite: Callable[[str], bool],
        find: Callable[[str, str], object],
    ) -> None:
        super().__init__(self._reply, is_suite, record=True)
        self.replies, self.ask_worker, self.find = replies, ask, find
        self.originals: list[tuple[Codec, Any, list[Any]]] = []
        self.is_pure = True
        self.left_a_trace = False  # an argument could not be put back exactly

    def start(self, check: str) -> None:
        super().start(check)
        self.requests: list[bytes] = []

    def _not_pure(self) -> CannotCross:
        self.is_pure = False
        return CannotCross("this takes handles")

    def attribute(self, owner: Any, name: str) -> Any:
        if not isinstance(self.find(owner.__name__, name), FunctionType):
            raise self._not_pure()
        return partial(self.ask, "method", owner, name)

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        if action not in ("call", "method"):
            raise self._not_pure()
        self.next_number, self.numbers, self.objects, self.watched = 0, {}, {}, {}
        return super().perform(action, arguments, keywords)

    def _reply(self, request: bytes) -> bytes:
        if self.callbacks or not self.surroundings.are_usual():
            raise self._not_pure()
        self.requests.append(request)
        if request not in self.replies:
            self.replies[request] = self.ask_worker(request)
        if not self.replies[request]:
            raise self._not_pure()
        return self.replies[request]

    def _refill(self, number: int, parts: list[Any]) -> Any:
        form, value = self.watched[number][0], self.objects[number]
        self.originals.append((form, value, list(form.parts(value))))
        return super()._refill(number, parts)

    def restore(self) -> None:
        """Undoes what the student did to the arguments, since some are the suite's constants."""
        while self.originals:
            form, value, parts = self.originals.pop()
            assert form.refill
            form.refill(value, *parts)
            if form.snapshot:  # not a container, so only scalar parts show that it is as it was
                is_plain = SCALARS.issuperset(map(type, parts))
                self.left_a_trace |= not (is_plain and list(form.parts(value)) == parts)
