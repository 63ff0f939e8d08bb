"""Finds an answer that is about to ship outside its markers."""

import re

from autograder.records.errors import UsageError
from autograder.release.stubs import LIKE_A_MARKER, Solution

SHORTEST_TELLING_LINE = 10  # characters; "else:" and "return True" give nothing away


def refuse_copies(name: str, text: str, solutions: dict[str, Solution]) -> None:
    """Refuses a file that looks like a copy of a module, even one with older answers."""
    functions = [name.rpartition(".")[2] for each in solutions.values() for name in each.answers]
    definition = re.compile(rf"\bdef ({'|'.join(functions)})\(")
    if found := LIKE_A_MARKER.search(text) or definition.search(text):
        problem = f"`{found[0]}` belongs in a part's module. If this is a copy, move it elsewhere"
        raise _leak(name, text, found.start(), problem)


def refuse_private_helpers(name: str, text: str) -> None:
    """`text` is a module without its answers. What nothing there calls was written for them."""
    for found in re.finditer(r"\bdef (_[a-z]\w*)", text):
        if len(re.findall(rf"\b{found[1]}\b", text)) == 1:
            raise _leak(
                name, text, found.start(), f"move {found[1]} between the markers: it would ship"
            )


def refuse_answers(name: str, text: str, solutions: dict[str, Solution]) -> None:
    """Refuses a text that holds more than half of any one answer."""
    whole = "\n".join(map(_squeezed, text.split("\n")))
    for solution in solutions.values():
        for function, answer in solution.answers.items():
            code = {_squeezed(line.partition("#")[0]) for line in answer}
            telling = sorted(line for line in code if len(line) > SHORTEST_TELLING_LINE)
            found = [line for line in telling if line in whole]
            if 2 * sum(map(len, found)) > sum(map(len, telling)):
                place = whole.index(max(found, key=len))
                raise _leak(name, whole, place, f"this gives away the answer to {function}")


def _leak(name: str, text: str, place: int, problem: str) -> UsageError:
    line = text.count("\n", 0, place) + 1
    return UsageError(f"{name}, line {line}: {problem}")


def _squeezed(line: str) -> str:
    """Without spacing, quotes or a notebook's escapes, none of which hides an answer."""
    return re.sub(r"""[\s"'\\]""", "", line)
