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
STDOUT, STDERR, STDIN = sys.stdout, sys.stderr, sys.stdin
PRINT, INPUT, RECURSION = builtins.print, builtins.input, sys.getrecursionlimit()

seeded: set[str] = set()  # the libraries whose global generator the tests have seeded


class GlobalGenerator:
    def __init__(self, library: str) -> None:
        self.library, self.generator = library, global_generator(library)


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
    """Once a test seeds `random` or `np.random`, or reads its state, both sides share it."""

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
    def __init__(self) -> None:
        self.home = os.getcwd()
        self.shared: set[str] = set()
        self.usual = State(STDOUT, STDERR, STDIN, PRINT, INPUT, self.home, RECURSION, None, 0)
        self.sent = self.usual

    def are_usual(self) -> bool:
        return self.sent == self.usual

    def is_listening(self) -> bool:
        return sys.stdout is not STDOUT or sys.stderr is not STDERR

    def news(self) -> dict[str, Any] | None:
        """Nothing, unless something has changed since the last call."""
        numpy = sys.modules.get("numpy")
        errors = numpy.geterr() if numpy else NUMPY_DEFAULT
        now = (
            *(sys.stdout, sys.stderr, sys.stdin, builtins.print, builtins.input),
            *(os.getcwd(), sys.getrecursionlimit()),
            *(None if errors == NUMPY_DEFAULT else errors, len(seeded)),
        )
        if now == self.sent:
            return None
        self.sent = state = State._make(now)
        replaced: dict[str, Any] = {}
        if state.print is not PRINT:
            replaced["print"] = lambda *given, **named: builtins.print(*given, **named)
        if state.input is not INPUT:
            replaced["input"] = lambda *prompt: builtins.input(*prompt)
        if state.stdin is not STDIN:
            replaced["stdin"] = _read_input
        generators = [GlobalGenerator(name) for name in sorted(seeded - self.shared)]
        self.shared |= seeded
        return {
            "listening": self.is_listening(),
            "folder": state.folder if state.folder != self.home else None,
            "recursion": state.recursion if state.recursion != RECURSION else None,
            "numpy_errors": state.numpy_errors,
            "replaced": replaced,
            "generators": generators,
        }


def _read_input(method: str, size: int) -> str:
    return str(sys.stdin.read(size) if method == "read" else sys.stdin.readline(size))
