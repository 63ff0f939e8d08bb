"""What a test may change around a call, and the student's code would notice in one process."""

import builtins
import os
import random
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from autograder.engine.proxy.student_side import global_generator

NUMPY_DEFAULT = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
# As they are before any test has run.
STDOUT, STDERR, STDIN = sys.stdout, sys.stderr, sys.stdin
PRINT, INPUT = builtins.print, builtins.input
RECURSION = sys.getrecursionlimit()

seeded: set[str] = set()  # the libraries whose global generator the tests have seeded


class GlobalGenerator:
    """Asks the student's side to keep its own global generator in step with this one."""

    def __init__(self, library: str) -> None:
        self.library = library
        self.generator = global_generator(library)


class State(NamedTuple):
    stdout: object
    stderr: object
    stdin: object
    print: object
    input: object
    folder: str
    recursion: int
    numpy_errors: object
    seeded: int


def notice_seeding(library: Any) -> None:
    """Wrap `random` or `np.random`, so that it is shared once a test sets or reads its state."""

    def noticing(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def seed(*arguments: Any, **keywords: Any) -> Any:
            seeded.add("random" if library is random else "numpy")
            return function(*arguments, **keywords)

        return seed

    names = ("setstate", "getstate") if library is random else ("set_state", "get_state")
    for name in ("seed", *names):
        setattr(library, name, noticing(getattr(library, name)))


class Surroundings:
    """Remembers what the student's side was last told of the surroundings."""

    def __init__(self) -> None:
        self.usual = State(
            STDOUT, STDERR, STDIN, PRINT, INPUT, os.getcwd(), RECURSION, NUMPY_DEFAULT, seeded=0
        )
        self.sent = self.usual
        self.shared_generators: set[str] = set()

    def are_usual(self) -> bool:
        return self.sent == self.usual

    def is_listening(self) -> bool:
        """Say whether the test is capturing what is printed."""
        return sys.stdout is not STDOUT or sys.stderr is not STDERR

    def news(self) -> dict[str, Any] | None:
        """Return the arguments for `StudentSide._enter`, or None if nothing has changed."""
        numpy = sys.modules.get("numpy")
        now = (  # a State, but quicker to make
            sys.stdout,
            sys.stderr,
            sys.stdin,
            builtins.print,
            builtins.input,
            os.getcwd(),
            sys.getrecursionlimit(),
            numpy.geterr() if numpy else NUMPY_DEFAULT,
            len(seeded),
        )
        if now == self.sent:
            return None
        self.sent = State._make(now)
        return self._describe(self.sent)

    def _describe(self, state: State) -> dict[str, Any]:
        replaced: dict[str, Any] = {}
        if state.print is not PRINT:
            replaced["print"] = lambda *values, **options: builtins.print(*values, **options)
        if state.input is not INPUT:
            replaced["input"] = lambda *prompt: builtins.input(*prompt)
        if state.stdin is not STDIN:
            replaced["stdin"] = _read_input
        generators = [GlobalGenerator(name) for name in sorted(seeded - self.shared_generators)]
        self.shared_generators |= seeded
        return {
            "listening": self.is_listening(),
            "folder": state.folder if state.folder != self.usual.folder else None,
            "recursion": state.recursion if state.recursion != RECURSION else None,
            "numpy_errors": state.numpy_errors if state.numpy_errors != NUMPY_DEFAULT else None,
            "replaced": replaced,
            "generators": generators,
        }


def _read_input(method: str, size: int) -> str:
    return str(sys.stdin.read(size) if method == "read" else sys.stdin.readline(size))
