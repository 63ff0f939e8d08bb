"""Finds nbgrader's solution markers, which surround each answer in solutions/."""

import re
from difflib import get_close_matches

from autograder.model.errors import UsageError

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
MARKER = re.compile(r"\W*(BEGIN|END) SOLUTION")
AFTER_CODE = re.compile(r"(\s*[^#\s].*?)\s*(#[#\s]*(BEGIN|END) SOLUTION.*)")
# otter's marker for one line. It is refused, since the line would be released.
OTTER_MARKER = re.compile(r"[^#\s]\s*#\s*SOLUTION( NO PROMPT)?$")
# Whatever nbgrader would take for a marker, and whatever a person may have meant as one.
LIKE_A_MARKER = re.compile(r"(BEGIN|END) SOLUTION|(?i:#\W*(begin|end)[ _-]*sol)")


def regions(origin: str, lines: list[str], *, is_code: bool = False) -> dict[int, int]:
    """Map the line number of each opening marker to that of its closing one. Lines count from 1.

    A misspelt, stray, nested or unclosed marker is refused, since it would release an answer.
    In code, a marker may be the comment at the end of a line.
    """
    found: dict[int, int] = {}
    begin = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        trailing = AFTER_CODE.match(line) if is_code else None
        marker = MARKER.match(trailing[2] if trailing else line)
        if marker and marker[1] == "BEGIN":
            if begin:
                raise fault(origin, begin, f"this marker is not closed before line {number}")
            begin = number
        elif marker:
            if not begin:
                raise fault(origin, number, f"this marker has no {BEGIN} before it")
            found[begin] = number
            begin = 0
        elif is_code and OTTER_MARKER.search(line):
            raise fault(origin, number, f"put this line between {BEGIN} and {END}")
        elif _looks_like_a_marker(line):
            raise fault(origin, number, f"a marker is a line of its own: {BEGIN} or {END}")
    if begin:
        raise fault(origin, begin, f"this marker has no {END} after it")
    return found


def _looks_like_a_marker(line: str) -> bool:
    near_misses = get_close_matches(line.upper(), (BEGIN, END), cutoff=0.8)
    return bool(LIKE_A_MARKER.search(line) or near_misses)


def fault(origin: str, line: int, problem: str) -> UsageError:
    """Return the error for a problem at one line of a staff file."""
    return UsageError(f"{origin}, line {line}: {problem}")
