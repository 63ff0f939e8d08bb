"""Records what a test asks of the student's code, so that a call can be quoted and made again."""

import io
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

from autograder.engine.proxy.handles import is_handle
from autograder.engine.proxy.sharing import Garbled, loaded
from autograder.engine.proxy.student_side import CONVERSIONS
from autograder.engine.proxy.trusted_side import Outcome, Sandboxed, TrustedSide
from autograder.engine.runner.protocol import Error, not_found

MAX_STEPS = 5000  # for one check; beyond it only the latest is kept
MAX_BYTES = 32 << 20  # likewise
MAX_EXAMINED = 1 << 20  # bytes of one answer; a hint would go through a larger one item by item
MAX_RECENT = 8  # answers that a comparison is matched with
MAX_PARTS = 10  # of an answer whose parts the test compares one by one
MAX_TEXTS = 20
TEXTS = (str, bytes, PurePath)
LIBRARY_DATA = {"numpy", "numpy.dtypes"}

# How a test came by an object of the student's:
# ("module", name), ("attribute", origin, name), ("result", check, number, class) or ("other", text)
Origin = tuple[Any, ...]
Call = tuple[str, tuple[Any, ...], dict[str, Any]]  # the action, its arguments and its keywords

# By id(). The pickle of every array names three, so each is looked up only once.
library_callables: dict[int, object] = {}


@dataclass(slots=True)
class Step:
    """One call, and what came of it."""

    action: str
    arguments: bytes  # pickled (arguments, keywords), with an origin in place of each handle
    answer: bytes = b""  # pickled (value, the arguments that it changed)
    error: Error | None = None
    result: Origin | None = None  # if the answer is a new handle
    agreed: bool | None = None  # whether it was what the test compared it with, if the test did
    # The test insists on the whole of this answer, so it is no secret from a student who fails.
    is_demanded: bool = False


class RecordingSide(TrustedSide):
    """The tests' side of the boundary. With `record`, it keeps the steps of the current check."""

    def __init__(
        self, exchange: Callable[[bytes], bytes], is_suite: Callable[[str], bool], record: bool
    ) -> None:
        super().__init__(exchange, is_suite)
        self.record = record
        self.origins: dict[int, Origin] = {}  # by the handle's number
        self.calls = 0  # in the whole session
        self.pending: Call | None = None  # the call that is being made
        self.before_call: Callable[[], None] | None = None
        self.on_text: Callable[[Any, tuple[Any, ...]], None] | None = None
        self.is_explaining = False
        self.was_cut_short = False  # the suite's own time limit ended a call
        # By function, the keys of its answers that some test compares.
        self.compared_parts: dict[object, set[object]] = {}
        self.partly_compared: list[tuple[Step, object, set[object]]] = []
        self.start("")

    def start(self, check: str) -> None:
        """Forget the last check's steps."""
        self.check, self.size, self.calls_before = check, 0, self.calls
        self.steps: list[Step] = []
        self.recent: deque[tuple[Step, object, Any]] = deque(maxlen=MAX_RECENT)
        self.complete = True  # whether the steps are all there, and need nothing around them
        self.last_error: Error | None = None
        self.last_raised: BaseException | None = None
        self.texts: deque[Any] = deque(maxlen=MAX_TEXTS)  # the latest text, bytes and paths
        self.used_operators, self.refusals, self.compared_with_data = set(), [], ""

    @property
    def position(self) -> int:
        """The number of calls that the current check has finished."""
        return self.calls - self.calls_before

    def run_sandboxed(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        return self.ask("call", Sandboxed(function), *arguments, **keywords)

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        if self.is_explaining:
            return super().perform(action, arguments, keywords)
        if self.before_call:
            self.before_call()
        given = self.dumps((arguments, keywords)) if self.record else b""
        self.pending = action, arguments, keywords
        outcome = super().perform(action, arguments, keywords)
        self.pending = None
        value, result = outcome.value, None
        self.last_error = _error(outcome) if outcome.raised else None
        self.last_raised = value if outcome.raised else None
        if issubclass(type(value), TEXTS):
            self.texts.append(value)
            if self.on_text:
                self.on_text(value, (*arguments, *keywords.values()))
        if is_handle(value) and not outcome.raised:
            number = self.numbers.get(id(value), -1)
            if action == "getattr":
                origin = ("attribute", self.origin(arguments[0]), arguments[1])
                self.origins.setdefault(number, origin)
                return outcome  # the call that follows says it all
            if number not in self.origins:
                result = ("result", self.check, self.calls, type(value).__name__)
                self.origins[number] = result
        self.calls += 1
        if self.record:
            step = Step(action, given, error=self.last_error, result=result)
            self._keep(step, _function_called(action, arguments), outcome)
        return outcome

    def _keep(self, step: Step, function: object, outcome: Outcome) -> None:
        value = None if outcome.raised else outcome.value
        step.answer = self.dumps((value, outcome.changed[:3]), is_answer=True)
        step.is_demanded = outcome.raised or _is_boolean(value)  # neither has room for a secret
        self.size += len(step.arguments) + len(step.answer)
        if self.steps and (len(self.steps) >= MAX_STEPS or self.size > MAX_BYTES):
            self.complete = False
            self.steps.pop()
        self.complete &= self.surroundings.are_usual()
        self.steps.append(step)
        if not (outcome.raised or is_handle(value)):
            self.recent.append((step, function, value))

    def note_comparison(self, one: object, other: object, agreed: object) -> None:
        """Record that the test has compared two values, if just one of them is a recent answer."""
        if not (self.recent and _is_boolean(agreed)):
            return
        found = [*self._answers_that_are(one)][:1]
        if one is not other:
            found += [*self._answers_that_are(other)][:1]
        if len(found) != 1:
            return
        step, function, value, key = found[0]
        step.agreed = bool(agreed) and step.agreed is not False
        if agreed and key is None:
            step.is_demanded = True
        elif agreed:
            self.compared_parts.setdefault(function, set()).add(key)
            self.partly_compared.append((step, function, {key for key, _ in _parts(value)}))

    def _answers_that_are(self, operand: object) -> Iterator[tuple[Step, object, Any, object]]:
        """Yield the recent answers that are this object or hold it, with its key if they hold it.

        Equal small numbers are one object, so an answer that has yet to be compared comes first.
        """
        latest_first = list(reversed(self.recent))
        latest_first.sort(key=lambda recent: recent[0].agreed is not None)
        for step, function, value in latest_first:
            if value is operand:
                yield step, function, value, None
            for key, part in _parts(value):
                if part is operand:
                    yield step, function, value, key

    def settle_demands(self) -> None:
        """Count an answer as demanded if the tests compare each of its parts somewhere."""
        for step, function, keys in self.partly_compared:
            step.is_demanded |= keys <= self.compared_parts[function]
        self.partly_compared.clear()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Leave no trace of the calls that pytest makes in order to describe a value."""
        before = self.is_explaining, self.compared_with_data, list(self.refusals)
        self.is_explaining = True
        try:
            yield
        finally:
            self.is_explaining, self.compared_with_data, self.refusals = before

    def release(self, handle: object) -> None:
        self.origins.pop(self.numbers.get(id(handle), -1), None)
        super().release(handle)

    def origin(self, value: Any) -> Origin | None:
        """Say how the test came by a value, or return None for one that is pickled as it is."""
        kind = type(value)
        if is_handle(value):
            known = self.origins.get(self.numbers.get(id(value), -1))
            return known or ("other", f"an object of type {kind.__name__}")
        if kind is Sandboxed:
            return ("sandboxed", value.function.__module__, value.function.__qualname__)
        if isinstance(value, ModuleType):
            return ("module", value.__name__)
        if callable(value) and value is not _found_at:
            module = str(getattr(value, "__module__", ""))
            name = str(getattr(value, "__name__", ""))
            if self.is_suite(module) or loaded(module, name) is not value:
                return ("other", name if name.isidentifier() else "a_function")
            library_callables[id(value)] = value
        if kind.__module__.startswith(("pathlib", "unittest")) or hasattr(kind, "__next__"):
            return ("other", repr(value) if hasattr(kind, "__fspath__") else f"a {kind.__name__}")
        return None

    def dumps(self, value: Any, is_answer: bool = False) -> bytes:
        """Pickle a value, with origins in place of handles. Return b"" if that cannot be done."""
        stream = io.BytesIO()
        try:
            _Pickler(stream, self.origin, is_answer).dump(value)
        except (pickle.PickleError, TypeError, AttributeError, RecursionError):
            return b""
        return stream.getvalue()


def _is_boolean(value: object) -> bool:
    return type(value).__name__ == "bool" and not is_handle(value)  # Python's or NumPy's


def _parts(value: Any) -> Iterable[tuple[object, object]]:
    """Return the keys and items of an answer that reports a few things together."""
    if type(value) not in (dict, tuple, list) or len(value) > MAX_PARTS:
        return ()
    parts: Iterable[tuple[object, object]] = (
        value.items() if type(value) is dict else enumerate(value)
    )
    return parts


def _function_called(action: str, arguments: tuple[Any, ...]) -> object:
    if type(arguments[0]) is Sandboxed:
        return arguments[0].function
    return arguments[1] if action in ("method", "getattr") else id(arguments[0])


def _error(outcome: Outcome) -> Error:
    parts = outcome.report.get("error")
    if type(parts) is not tuple or tuple(map(type, parts)) != (str, str, str, int, str):
        raise Garbled("not an error")
    kind, text, file, line, function = parts
    return Error(kind[:100], text[:300], file[:300], line, function[:100], not_found(outcome.value))


class _Pickler(pickle.Pickler):
    def __init__(
        self, stream: io.BytesIO, origin: Callable[[Any], Origin | None], is_answer: bool
    ) -> None:
        super().__init__(stream, protocol=4)
        self.origin, self.is_answer = origin, is_answer

    def reducer_override(self, value: Any) -> Any:
        if id(value) in library_callables:
            return NotImplemented
        if self.is_answer and is_handle(value):
            for base, convert in CONVERSIONS.items():
                if issubclass(type(value), base):  # shown as the number, text or tuple that it is
                    return base, (convert(value),)
        is_data = type(value).__module__ in LIBRARY_DATA and not is_handle(value)
        origin = None if is_data else self.origin(value)
        return (_found_at, (origin,)) if origin else NotImplemented


def _found_at(origin: Origin) -> None:
    """Stand in a pickle for the `follow` of whoever loads it."""


class _Unpickler(pickle.Unpickler):
    follow: Callable[[Origin], Any]

    def find_class(self, module: str, name: str) -> Any:
        return self.follow if name == "_found_at" else super().find_class(module, name)


def loads(data: bytes, follow: Callable[[Origin], Any]) -> Any:
    """Load a step's arguments or answer, with what `follow` gives in place of each origin.

    The pickle is a tester's own. Of a student's it holds only values that had already crossed.
    """
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.follow = follow
    return unpickler.load()


def _steps_file(notes: str, key: str) -> Path:
    return Path(notes, sha256(key.encode()).hexdigest())


def save_reference_steps(notes: str, key: str, steps: list[Step], complete: bool) -> None:
    _steps_file(notes, key).write_bytes(pickle.dumps((steps, complete)))


@cache
def reference_steps(notes: str, key: str) -> tuple[list[Step], bool]:
    """Return what the reference was asked in a check, and whether that is the whole of it."""
    with suppress(FileNotFoundError):
        recorded: tuple[list[Step], bool] = pickle.loads(_steps_file(notes, key).read_bytes())
        return recorded
    return [], False
