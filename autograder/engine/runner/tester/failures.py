"""Reads the exception that ended a test: the author's message, pytest's account and the line."""

import re
import traceback
from typing import NamedTuple

import pytest

from autograder.engine.runner.tester.session import MAX_TEXT, describe_error

MAX_LINES = 12
# pytest explains where each value came from, which may be a whole table of hidden cases.
ORIGIN = re.compile(r"(?m)^ *\+ +(?:where|and) .*\n?")
BARE = re.compile(r"(?:not )?(?:np\.)?(?:False|True)_?\n")  # which needs the call that gave it
# How to get more out of pytest or unittest, which a student cannot do.
ADVICE = re.compile(r"(?i),? use '?-v+'? to (?:show|get \w+(?: \w+)? diff)| Set self.maxDiff .*")
SOURCES_INDENT = re.compile(r"(?m)^ {16,}")  # in a message between triple quotes
METHOD = re.compile(r"<(?:built-in method (\w+) of [^>]*|bound method [\w.<>]*?(\w+) of .*?>)>")
FUNCTION = re.compile(r"<(?:function|built-in function|ufunc|class) '?([\w.<>]+?)'?(?: at \w+)?>")


class Failure(NamedTuple):
    message: str = ""  # what the test's author wrote for the student
    account: str = ""


def read_failure(error: BaseException | None, suite: str | tuple[str, ...]) -> Failure:
    """Split what a failed test says into its author's message and the account of its values.

    The paths of the tests' own code start with `suite`.
    """
    if not isinstance(error, AssertionError | pytest.fail.Exception):
        return Failure(account=describe_error(error))
    try:
        text = str(error).strip()
    except Exception:
        return Failure(account=describe_error(error))
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    files = [file for file in files if not file.endswith("outcomes.py")]  # where `pytest.fail` is
    if not (files and files[-1].startswith(suite)):  # NumPy's, unittest's or pytest's own words
        return Failure(account=_shortened(text))
    message, found, values = f"\n{text}".partition("\nassert ")
    if message := message.strip():
        return Failure(message=message.replace("\n  ", "\n")[:MAX_TEXT])
    first = ORIGIN.search(values) if BARE.match(values) else None
    values = FUNCTION.sub(r"\1", values[: first.end()] if first else ORIGIN.sub("", values))
    values = METHOD.sub(r"\1\2", values)
    return Failure(account=_shortened(f"assert {values}") if found else "")


def _shortened(text: str) -> str:
    text = SOURCES_INDENT.sub("  ", ADVICE.sub("", text))
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    kept = "\n".join(lines[:MAX_LINES])
    if len(kept) > MAX_TEXT:  # half of a number would read as another number
        return f"{kept[:MAX_TEXT].rsplit(maxsplit=1)[0]} ..."
    return kept


def detail_for_staff(error: BaseException | None, suite: str | tuple[str, ...]) -> str:
    """Describe the reference's failure, with the line of the suite at which it happened."""
    detail = describe_error(error)
    frames = traceback.extract_tb(error.__traceback__) if error else []
    for frame in reversed(frames):
        if frame.filename.startswith(suite):
            return f"{detail}, at line {frame.lineno}: `{frame.line}`"
    return detail
