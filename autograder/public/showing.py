"""Values and errors, as a student would type and read them."""

import linecache
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from autograder.engine.hints.errors import explain_error
from autograder.public.guard import Stopped

MOST_ITEMS = 20
MOST_CHARACTERS = 2000


def show(value: Any, depth: int = 6) -> str:
    if not depth:
        return "..."
    if type(value).__module__ == "numpy" and hasattr(value, "shape"):
        if not value.shape:
            return show(value.item(), depth - 1)
        return f"np.array({show(value[: MOST_ITEMS + 1].tolist(), depth)})"
    if type(value) is list:
        items = [show(each, depth - 1) for each in value[:MOST_ITEMS]]
        return f"[{', '.join(items)}{', ...' if len(value) > MOST_ITEMS else ''}]"
    if type(value) is dict and len(value) <= MOST_ITEMS:
        return "{" + ", ".join(f"{k!r}: {show(v, depth - 1)}" for k, v in value.items()) + "}"
    if isinstance(value, int) and value.bit_length() > 200:
        return f"a number of {value.bit_length()} bits that ends in {abs(value) % 10**12:012}"
    if isinstance(value, float) and abs(value) < 1e8:
        return repr(float(f"{value:.9g}"))
    return repr(value)[:MOST_CHARACTERS]


def show_fields(value: Any) -> str:
    """What a runner gives: a dictionary there names the things that it looked at."""
    if type(value) is not dict:
        return show(value)
    return ", ".join(f"{name} = {show(each)}" for name, each in value.items())


def show_error(error: BaseException, is_own: Callable[[FrameType], bool]) -> str:
    """The error, and the lines of the student's that led to it, the last one first."""
    text = str(error) if isinstance(error, Stopped) else f"{type(error).__name__}: {error}"
    places = dict.fromkeys(f"{place}: {line}" for place, line in own_lines(error, is_own))
    trail = "\ncalled from ".join(places)
    return text[:MOST_CHARACTERS].removesuffix(": ") + (f"\nin {trail}" if trail else "")


def advice_on(error: BaseException, is_own: Callable[[FrameType], bool]) -> str:
    lines = own_lines(error, is_own)
    return explain_error(type(error).__name__, str(error), lines[0][1] if lines else "")


def own_lines(error: BaseException, is_own: Callable[[FrameType], bool]) -> list[tuple[str, str]]:
    lines = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_own(frame):
            file, in_notebook = frame.f_code.co_filename, "__file__" not in frame.f_globals
            place = f"`{frame.f_code.co_name}`" if in_notebook else Path(file).name
            lines.append((f"{place}, line {number}", linecache.getline(file, number).strip()))
    return lines[::-1]


def labelled(**parts: str) -> str:
    """Lines such as "Call:      f(1)", for the parts that are not empty."""
    lines = (f"{label + ':':11}{text}" for label, text in parts.items() if text)
    return "\n".join(line.replace("\n", "\n" + " " * 11) for line in lines)
