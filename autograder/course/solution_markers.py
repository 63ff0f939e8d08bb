"""nbgrader's solution markers, which surround each answer in solutions/."""

import re
from difflib import get_close_matches

from autograder.model.errors import UsageError

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
# Whatever nbgrader would take for a marker, and whatever a person may have meant as one.
LIKE_A_MARKER = re.compile(r"(BEGIN|END) SOLUTION|(?i:#\W*(begin|end)[ _-]*sol)")


def regions(origin: str, lines: list[str]) -> dict[int, int]:
    """The line number of each opening marker, and that of its closing one. Lines count from 1."""
    found, begin = {}, 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line == BEGIN and begin:
            raise fault(origin, begin, f"this marker is not closed before line {number}")
        if line == END and not begin:
            raise fault(origin, number, f"this marker has no {BEGIN} before it")
        if line == BEGIN:
            begin = number
        elif line == END:
            found[begin], begin = number, 0
        elif LIKE_A_MARKER.search(line) or get_close_matches(line.upper(), (BEGIN, END), 1, 0.8):
            raise fault(origin, number, f"a marker is a line that is exactly {BEGIN} or {END}")
    if begin:
        raise fault(origin, begin, f"this marker has no {END} after it")
    return found


def fault(origin: str, line: int, problem: str) -> UsageError:
    return UsageError(f"{origin}, line {line}: {problem}")
