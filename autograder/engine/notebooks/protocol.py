"""What the grader and the shell in a worker say to each other."""

from typing import Literal

import msgspec

SHELL = "autograder.engine.notebooks.shell"
MAX_TEXT = 10_000  # characters that are kept of one output
MAX_OUTPUTS = 30  # for one cell

# Drawing takes most of a notebook's time. "draw" lays a figure out, which a test may depend on.
Figures = Literal["skip", "draw", "keep"]


class Order(msgspec.Struct):
    number: int
    code: str
    figures: Figures
    is_test: bool = False
    statements: int | None = None  # run only so many, since the next one ended an earlier worker


class Output(msgspec.Struct):
    kind: Literal["stdout", "stderr", "error", "value", "display"]
    text: str
    picture: bytes = b""


class Error(msgspec.Struct):
    name: str
    builtin: str  # the nearest class that Python itself defines
    message: str
    frames: list[tuple[int, int]]  # each cell's number and line, outermost first; line 0 if unsure


class Outcome(msgspec.Struct):
    outputs: list[Output] = []
    error: Error | None = None
    # The grader fills in the rest, whatever the worker sent.
    stopped: str = ""  # the limit that ended the worker
    refused: list[str] = []
    seconds: float = 0.0
