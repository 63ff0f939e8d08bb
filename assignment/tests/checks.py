"""Tries your code on the public examples and says what it found. You need not read this file."""

import _thread
import importlib
import json
import os
import signal
import sys
import threading
import time
import tomllib
import traceback
import tracemalloc
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from examples import EXAMPLES, UNDEFINED, absolute_tolerance, attempt, observation, same
from unfinished import leftover_line, unfinished_stub

TESTS = Path(__file__).resolve().parent
SECONDS = 3  # of processor time for one call; a right answer needs a small fraction of it
MEGABYTES = 10  # likewise, of memory
HIDDEN_TESTS = "Hidden tests remain: they try other inputs, so check every case in each docstring."


def read_generated(name):
    """One of the files that come with the assignment; the staff's own copy has none of them."""
    path = TESTS / name
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


def staff_questions():
    parts = tomllib.loads((TESTS.parent / "questions.toml").read_text(encoding="utf-8-sig"))
    return [{**each, "part": name} for name, part in parts.items() for each in part["questions"]]


def accuracy_threshold():
    settings = read_generated("settings.json")
    if settings is None:
        settings = tomllib.loads((TESTS.parents[1] / "course.toml").read_text(encoding="utf-8-sig"))
    return settings.get("accuracy_threshold", 0.93)


QUESTIONS = {each["id"]: each for each in read_generated("questions.json") or staff_questions()}
HINTS = read_generated("hints.json") or {}


class Verdict(NamedTuple):
    status: str  # "done", "wrong", "not started" or "waiting for ..."
    details: str = ""


def check(question_id, module):
    """Prints the verdict on one question, and raises AssertionError unless it is done."""
    status, details = judge(question_id, module)
    print(f"{question_id}: {status}\n{HIDDEN_TESTS if status == 'done' else details}")
    if status != "done":
        raise AssertionError(f"{question_id}: {status}")


def judge(question_id, module):
    if uses := QUESTIONS[question_id].get("uses"):
        with silenced():  # it calls that function thousands of times
            failure, called = first_failure(question_id, module)
        called.add(uses.rpartition(".")[2])
    else:
        failure, called = first_failure(question_id, module)
    if not failure:
        return Verdict("done")
    arguments, expected, outcome = failure
    if isinstance(outcome, NotImplementedError):
        stub, leftover = unfinished_stub(outcome), leftover_line(outcome)
        advice = leftover or f"Write `{stub}` in place of its `raise NotImplementedError()`."
        if stub != question_id:
            return Verdict(f"waiting for `{stub}`", advice)
        return Verdict("wrong" if leftover else "not started", advice)
    with silenced():
        for earlier in list(QUESTIONS)[: list(QUESTIONS).index(question_id)]:
            if earlier in called and first_failure(earlier, module)[0]:
                return Verdict(f"waiting for `{earlier}`", f"Put `{earlier}` right first.")
        hint = "" if isinstance(outcome, Stopped) else find_hint(question_id, module)
    return Verdict("wrong", describe(question_id, arguments, expected, outcome, module) + hint)


def first_failure(question_id, module):
    """The first example that goes wrong, if any, and the module's functions that it called."""
    called = set()

    def record(frame, event, _):
        if event == "call" and frame.f_globals is vars(module):
            called.add(frame.f_code.co_name)

    for arguments, expected in EXAMPLES[question_id]:
        called.clear()
        profiler = sys.getprofile()
        sys.setprofile(record)
        try:
            outcome = measured_attempt(question_id, module, arguments)
        finally:
            sys.setprofile(profiler)
        if not is_right(question_id, outcome, expected):
            return (arguments, expected, outcome), called
    return None, called


def is_right(question_id, outcome, expected):
    if question_id == "accuracy":
        return isinstance(outcome, float) and outcome > accuracy_threshold()
    if isinstance(expected, set):
        return isinstance(outcome, str) and outcome in expected
    if isinstance(expected, int):
        return outcome == expected
    return same(outcome, expected, absolute_tolerance(question_id))


def find_hint(question_id, module):
    """A hint only if the code behaves like one known mistake on every single example."""
    observed = []
    for arguments, expected in EXAMPLES[question_id]:
        outcome = measured_attempt(question_id, module, arguments)
        if isinstance(outcome, Stopped):
            return ""
        observed.append(observation(outcome, expected))
    known, absolute = HINTS.get(question_id, []), absolute_tolerance(question_id)
    hints = {each["hint"] for each in known if same(observed, each["observed"], absolute)}
    return f"\nHint:      {hints.pop()}" if len(hints) == 1 else ""


def describe(question_id, arguments, expected, outcome, module):
    call = f"{question_id}({', '.join(map(show, arguments))})"
    wanted = " or ".join(map(show, sorted(expected) if isinstance(expected, set) else [expected]))
    got = explain(outcome, module) if isinstance(outcome, BaseException) else show(outcome)
    if question_id == "accuracy":
        call = f"{arguments[0]} epochs of your update on the breast cancer data"
        wanted = f"a held-out accuracy above {accuracy_threshold()}"
    elif question_id == "update":
        call = "with self.w = {}, update({}, {})".format(*map(show, arguments))
        wanted = f"{expected['returns']}, leaving self.w = {show(expected['w'])}"
        if isinstance(outcome, dict):
            got = f"{show(outcome['returns'])}, leaving self.w = {show(outcome['w'])}"
    if outcome is None:
        got += " (is a `return` missing?)"
    elif isinstance(outcome, float) and observation(outcome) == UNDEFINED:
        got += " (look for a division by 0, or a logarithm of 0)"
    return f"Call:      {call}\nExpected:  {wanted}\nGot:       {got}"


def show(value):
    """A value as you would type it."""
    if isinstance(value, np.ndarray):
        return f"np.array({show(value.tolist())})"
    if isinstance(value, list):
        return f"[{', '.join(map(show, value[:20]))}{', ...' * (len(value) > 20)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {show(each)}" for key, each in value.items()) + "}"
    if isinstance(value, int) and value.bit_length() > 200:
        return f"a number of {value.bit_length()} bits"
    return repr(float(f"{value:.9g}") if isinstance(value, float) else value)


def explain(error, module=None):
    """The error, and the lines of your own code that led to it, the last one first."""
    text = str(error) if isinstance(error, Stopped) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        text = "".join(traceback.format_exception_only(error)).strip()
        if str(error.msg).startswith(("invalid character", "invalid non-printable character")):
            text += "\nThat character is not Python. If you pasted it, retype it on your keyboard."
        return text
    places = []
    summaries = traceback.extract_tb(error.__traceback__)
    for (frame, _), at in zip(traceback.walk_tb(error.__traceback__), summaries, strict=True):
        if Path(at.filename).resolve().parent == TESTS.parent:
            places.append(f"{Path(at.filename).name}, line {at.lineno}: {at.line}")
        elif module and frame.f_globals is vars(module):
            places.append(f"`{at.name}`: {at.line}")
    if not module:  # each part that imports a broken one then has the same report
        places = places[-1:]
    trail = "\n           called from ".join(dict.fromkeys(reversed(places)))
    return f"{text}\n           in {trail}" if trail else text


@cache
def load(part):
    """Your module, or else the verdict that it cannot be imported."""
    try:
        module = guarded(importlib.import_module, part)
    except (Exception, SystemExit) as error:
        module = error
    if not isinstance(module, BaseException):
        return module
    advice = "" if isinstance(module, SyntaxError) else "\nKeep your own experiments in main()."
    details = f"Python cannot import your code:\n{explain(module)}{advice}"
    return Verdict(f"waiting for {part}.py to import", details)


class Stopped(Exception):
    """Your code did something that the grader would not wait for."""


def no_keyboard(*_):
    raise Stopped("a call to input(). Nobody types during grading: use the function's arguments")


def measured_attempt(question_id, module, arguments):
    """Stops code that lists what it should count, before a larger example fills the memory."""
    imported = len(sys.modules)
    tracemalloc.start()
    try:
        outcome = guarded(attempt, question_id, module, arguments)
        used = tracemalloc.get_traced_memory()[1] // 2**20
    finally:
        tracemalloc.stop()
    if used > MEGABYTES and imported == len(sys.modules):
        return Stopped(
            f"{used} MB of memory used on a small input. Can you do without a huge list?"
        )
    return outcome


def guarded(function, *arguments):
    """Calls the function with no keyboard, no stderr, and a limit on its processor time."""
    finished, expired = threading.Event(), threading.Event()

    def watch():
        start, imported = time.process_time(), len(sys.modules)
        while not finished.wait(0.1):
            if imported != len(sys.modules):  # importing a library does not count
                start, imported = time.process_time(), len(sys.modules)
            if time.process_time() - start > SECONDS:
                expired.set()
                _thread.interrupt_main()
                return

    # A job in the background ignores interrupts, and the watcher's would be lost with them.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=watch, daemon=True).start()
    try:
        with mock.patch("builtins.input", no_keyboard), redirect_stderr(sys.stdout):
            return function(*arguments)
    except KeyboardInterrupt as interrupt:
        if not expired.is_set():
            raise
        stopped = Stopped(f"no end after {SECONDS} seconds: an endless loop, or far too much work")
        return stopped.with_traceback(interrupt.__traceback__)
    finally:
        finished.set()
        signal.signal(signal.SIGINT, earlier or signal.SIG_DFL)


@contextmanager
def silenced():
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        mock.patch("sys.breakpointhook"),
    ):
        yield
