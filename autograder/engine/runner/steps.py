"""Records what a test asks of the student's code, so that a call can be quoted and made again."""

import io
import pickle
from collections.abc import Callable
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from autograder.engine.proxy.handles import is_handle
from autograder.engine.proxy.sharing import Garbled, loaded
from autograder.engine.proxy.student_side import CONVERSIONS
from autograder.engine.proxy.trusted_side import Outcome, Sandboxed, TrustedSide
from autograder.engine.runner.orders import Error

MAX_STEPS = 5000  # for one check; beyond it only the latest is kept
MAX_BYTES = 32 << 20  # likewise
MAX_EXAMINED = 1 << 20  # bytes of one answer; a hint would go through a larger one item by item
MAX_TEXTS = 20
TEXTS = (str, bytes, PurePath)
LIBRARY_DATA = {"numpy", "numpy.dtypes"}
NOTHING: tuple[str, tuple[Any, ...], dict[str, Any]] = ("", (), {})

# How a test came by an object of the student's:
# ("module", name), ("attribute", path, name), ("result", check, number, class) or ("other", text)
Path = tuple[Any, ...]

# By id(). The pickle of every array names three, so each is looked up only once.
library_callables: dict[int, object] = {}


class Step(NamedTuple):
    action: str
    arguments: bytes  # pickled (arguments, keywords), with a path in place of each handle
    answer: bytes  # pickled (value, the arguments that it changed, what it printed, its warnings)
    error: Error | None
    result: Path | None  # if the answer is a new handle


class RecordingSide(TrustedSide):
    def __init__(self, *given: Any, record: bool) -> None:
        super().__init__(*given)
        self.record = record
        self.paths: dict[int, Path] = {}  # by the handle's number
        self.calls = 0  # in the whole session
        self.pending = NOTHING  # the call that is being made
        self.before_call: Callable[[], None] | None = None
        self.start("")

    def start(self, check: str) -> None:
        self.check, self.size, self.calls_before = check, 0, self.calls
        self.steps: list[Step] = []
        self.complete = True  # whether the steps are all there, and need nothing around them
        self.last_error: Error | None = None
        self.last_raised: BaseException | None = None
        self.texts: list[Any] = []  # the latest answers that were text, bytes or a path
        self.used_operators, self.refusals, self.compared_with_data = set(), [], ""

    def run_sandboxed(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        return self.ask("call", Sandboxed(function), *arguments, **keywords)

    def perform(self, action: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Outcome:
        if self.before_call:
            self.before_call()
        given = self.dumps((arguments, keywords)) if self.record else b""
        self.pending = action, arguments, keywords
        outcome = super().perform(action, arguments, keywords)
        self.pending = NOTHING
        value, result = outcome.value, None
        self.last_error = _error(outcome.report) if outcome.raised else None
        self.last_raised = value if outcome.raised else None
        if issubclass(type(value), TEXTS):
            self.texts[:-MAX_TEXTS] = []
            self.texts.append(value)
        if is_handle(value) and not outcome.raised:
            number = self.numbers.get(id(value), -1)
            if action == "getattr":
                self.paths.setdefault(number, ("attribute", self.path(arguments[0]), arguments[1]))
                return outcome  # the call that follows says it all
            if number not in self.paths:
                name = type(value).__name__
                result = self.paths[number] = ("result", self.check, self.calls, name)
        self.calls += 1
        if self.record:
            self._keep(action, given, outcome, result)
        return outcome

    def _keep(self, action: str, given: bytes, outcome: Outcome, result: Path | None) -> None:
        printed = "".join(text for _, text in outcome.report.get("printed", ()))
        warned = sorted({type(each).__name__ for each in outcome.report.get("warned", ())})
        value = None if outcome.raised else outcome.value
        answer = self.dumps((value, outcome.changed[:3], printed, warned), is_answer=True)
        self.size += len(given) + len(answer)
        if self.steps and (len(self.steps) >= MAX_STEPS or self.size > MAX_BYTES):
            self.complete = False
            self.steps.pop()
        self.complete &= self.surroundings.are_usual()
        self.steps.append(Step(action, given, answer, self.last_error, result))

    def release(self, handle: object) -> None:
        self.paths.pop(self.numbers.get(id(handle), -1), None)
        super().release(handle)

    def path(self, value: Any) -> Path | None:
        """None for a value that is pickled as it is."""
        kind = type(value)
        if is_handle(value):
            known = self.paths.get(self.numbers.get(id(value), -1))
            return known or ("other", f"an object of type {kind.__name__}")
        if kind is Sandboxed:
            return ("sandboxed", value.function.__module__, value.function.__qualname__)
        if isinstance(value, ModuleType):
            return ("module", value.__name__)
        if callable(value) and value is not _found_at:
            module, name = (str(getattr(value, n, "")) for n in ("__module__", "__name__"))
            if self.is_suite(module) or loaded(module, name) is not value:
                return ("other", name if name.isidentifier() else "a_function")
            library_callables[id(value)] = value
        if kind.__module__.startswith(("pathlib", "unittest")) or hasattr(kind, "__next__"):
            return ("other", repr(value) if hasattr(kind, "__fspath__") else f"a {kind.__name__}")
        return None

    def dumps(self, value: Any, is_answer: bool = False) -> bytes:
        stream = io.BytesIO()
        try:
            _Pickler(stream, self.path, is_answer).dump(value)
        except (pickle.PickleError, TypeError, AttributeError, RecursionError):
            return b""
        return stream.getvalue()


class _Pickler(pickle.Pickler):
    def __init__(
        self, stream: io.BytesIO, path: Callable[[Any], Path | None], is_answer: bool
    ) -> None:
        super().__init__(stream, 4)
        self.path, self.is_answer = path, is_answer

    def reducer_override(self, value: Any) -> Any:
        if id(value) in library_callables:
            return NotImplemented
        for base, convert in CONVERSIONS.items() if self.is_answer and is_handle(value) else ():
            if issubclass(type(value), base):  # shown as the number, text or tuple that it is
                return base, (convert(value),)
        is_data = type(value).__module__ in LIBRARY_DATA and not is_handle(value)
        path = None if is_data else self.path(value)
        return (_found_at, (path,)) if path else NotImplemented


def _found_at(path: Path) -> None:
    """Stands in a pickle for the `follow` of whoever loads it."""


class _Unpickler(pickle.Unpickler):
    follow: Callable[[Path], Any]

    def find_class(self, module: str, name: str) -> Any:
        return self.follow if name == "_found_at" else super().find_class(module, name)


def loads(data: bytes, follow: Callable[[Path], Any]) -> Any:
    """The pickle is a judge's own. Of a student's it holds only values that had already crossed."""
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.follow = follow
    return unpickler.load()


def _error(report: dict[str, Any]) -> Error:
    parts = report.get("error")
    if type(parts) is not tuple or tuple(map(type, parts)) != (str, str, str, int, str):
        raise Garbled("not an error")
    kind, text, file, line, function = parts
    return Error(kind[:100], text[:300], file[:300], line, function[:100])
