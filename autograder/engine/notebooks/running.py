"""Runs a notebook's cells in a worker, and carries on in a new one if a cell ends it."""

from pathlib import PurePosixPath
from typing import TypeVar

import msgspec
from msgspec import msgpack

from autograder.course.assignment import PACKAGE
from autograder.engine.notebooks.cells import Step
from autograder.engine.notebooks.protocol import SHELL, Figures, Order, Outcome
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program
from autograder.model.errors import GraderError
from autograder.model.submission import Files

T = TypeVar("T")

MAX_WORKERS = 100  # for one notebook


def run_cells(program: Program, steps: list[Step], figures: list[Figures]) -> dict[int, Outcome]:
    """Return what each cell did, by index.

    After a loop or a crash, a new worker runs the earlier cells again, and the guilty cell up to
    the statement that did it. So the rest of the notebook goes on as after any other error.
    """
    outcomes: dict[int, Outcome] = {}
    cut_short: dict[int, int] = {}  # how many statements of such a cell to run
    waiting = [index for index, step in enumerate(steps) if step.runs]
    for _ in range(MAX_WORKERS):
        if program.budget.exhausted:
            break
        _start(program)
        for index in (index for index in waiting if cut_short.get(index) != 0):
            step = steps[index]
            order = Order(index, step.text, figures[index], step.is_test, cut_short.get(index))
            outcome = _run(program, order)
            outcomes.setdefault(index, outcome)
            if outcome.stopped:
                outcomes[index] = outcome
                cut_short[index] = 0 if index in cut_short else program.last_call()
                program.close()
                break
        else:
            return outcomes
    return {index: outcomes.get(index, Outcome(stopped="student")) for index in waiting}


def written_files(program: Program) -> Files:
    """Return the files that the cells wrote, or none if the worker cannot say."""
    if not program.channel:
        return {}
    try:
        program.allow(program.limits)
        files = _ask(program, dict[str, bytes], "written_files")
    except Stopped:
        return {}
    return {name: data for name, data in files.items() if _stays_inside(name)}


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return name == path.as_posix() and not (path.is_absolute() or {".", ".."} & {name, *path.parts})


def _start(program: Program) -> None:
    try:
        program.open()
        program.allow(program.limits)
        program.run(SHELL, "start", b"")
    except Stopped as stopped:  # no cell has run yet
        raise GraderError(f"IPython could not start in a worker ({stopped.cause})") from stopped


def _run(program: Program, order: Order) -> Outcome:
    program.allow(program.limits)
    spent = program.budget.spent
    try:
        outcome = _ask(program, Outcome, "run", msgpack.encode(order))
        outcome.stopped = ""
    except Stopped as stopped:
        outcome = Outcome(stopped=stopped.cause)
    if program.channel:
        program.channel.settle()
    outcome.seconds = program.budget.spent - spent
    # A traceback tries to read the source of each frame, and some of those are the grader's.
    outcome.refused = [what for what in program.refused if not what.startswith(f"read {PACKAGE}")]
    return outcome


def _ask(program: Program, shape: type[T], function: str, payload: bytes = b"") -> T:
    try:
        return msgpack.decode(program.run(SHELL, function, payload), type=shape)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Stopped("garbled") from error
