"""Finds an answer that is about to ship outside its markers."""

import re
from collections.abc import Iterator

from autograder.course.errors import UsageError
from autograder.release.stubs import LIKE_A_MARKER, Solution

SHORTEST_TELLING_LINE = 10  # characters; "else:" and "return True" give nothing away


def refuse_copies(name: str, text: str, solutions: dict[str, Solution]) -> None:
    """Refuses a file that looks like a copy of a module, even one with older answers."""
    functions = [name.rpartition(".")[2] for each in solutions.values() for name in each.answers]
    definition = re.compile(rf"\bdef ({'|'.join(functions)})\(")
    if found := LIKE_A_MARKER.search(text) or definition.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise UsageError(
            f"{name}, line {line}: `{found[0]}` belongs in a part's module. "
            "If this file is a copy, move it elsewhere: it would ship"
        )


def refuse_answers(name: str, text: str, solutions: dict[str, Solution]) -> None:
    for function, line in _pasted(text, solutions):
        raise UsageError(f"{name}, line {line}: this gives away the answer to {function}")


def _pasted(text: str, solutions: dict[str, Solution]) -> Iterator[tuple[str, int]]:
    """Each answer of which more than half is in the text, with the line of its longest piece."""
    lines = [_squeezed(line) for line in text.split("\n")]
    whole = "\n".join(lines)
    for solution in solutions.values():
        for function, answer in solution.answers.items():
            code = {_squeezed(line.partition("#")[0]) for line in answer}
            telling = sorted(line for line in code if len(line) > SHORTEST_TELLING_LINE)
            found = [line for line in telling if line in whole]
            if 2 * sum(map(len, found)) > sum(map(len, telling)):
                yield function, whole.count("\n", 0, whole.index(max(found, key=len))) + 1


def _squeezed(line: str) -> str:
    """Without spacing, quotes or a notebook's escapes, none of which hides an answer."""
    return re.sub(r"""[\s"'\\]""", "", line)
