"""The tests' side for a pure check, whose calls the student's code has already answered.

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
from autograder.engine.runner.protocol import Batch
from autograder.engine.runner.tester.calls import RecordingSide
from autograder.engine.runner.tester.modules import StudentModules


class _Function(partial[Any]):
    """A function of the student's, which pytest's account of an assertion calls by its name."""

    def __repr__(self) -> str:
        return str(self.args[-1])


class PureSide(RecordingSide):
    """`batch` has each check's calls in order. `ask_worker` makes one that was not foreseen."""

    def __init__(
        self,
        batch: Batch,
        ask_worker: Callable[[bytes], bytes],
        modules: StudentModules,
        record: bool,
    ) -> None:
        self.batch, self.ask_worker, self.modules = batch, ask_worker, modules
        super().__init__(self._reply, modules.is_suite, record)
        self.originals: list[tuple[Codec, Any, list[Any]]] = []
        self.is_pure = True
        self.left_a_trace = False  # an argument could not be put back exactly

    def start(self, check: str) -> None:
        super().start(check)
        self.requests: list[bytes] = []
        self.is_foreseen = True

    def _not_pure(self) -> CannotCross:
        self.is_pure = False
        return CannotCross("this takes handles")

    def attribute(self, owner: Any, name: str) -> Any:
        if not isinstance(self.modules.in_reference(owner.__name__, name), FunctionType):
            raise self._not_pure()
        return _Function(self.ask, "method", owner, name)

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        if action not in ("call", "method"):
            raise self._not_pure()
        self.reset()
        self.interrupted = False
        return super().perform(action, arguments, keywords)

    def _reply(self, request: bytes) -> bytes:
        if self.callbacks or not self.surroundings.are_usual():
            raise self._not_pure()
        foreseen, position = self.batch.get(self.check, []), len(self.requests)
        self.requests.append(request)
        if position < len(foreseen) and foreseen[position][0] == request:
            return foreseen[position][1]
        self.is_foreseen = False
        if reply := self.ask_worker(request):
            return reply
        raise self._not_pure()

    def before_refill(self, codec: Codec, value: Any) -> None:
        self.originals.append((codec, value, list(codec.parts(value))))

    def restore(self) -> None:
        """Undo what the student did to the arguments, since some are the suite's constants."""
        while self.originals:
            codec, value, parts = self.originals.pop()
            assert codec.refill
            codec.refill(value, *parts)
            if codec.snapshot:  # not a container, so only scalar parts show that it is as it was
                is_plain = SCALARS.issuperset(map(type, parts))
                self.left_a_trace |= not (is_plain and list(codec.parts(value)) == parts)
