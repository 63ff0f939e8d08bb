"""Finds an answer that is about to ship outside its markers."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from autograder.course.solution_markers import LIKE_A_MARKER, fault
from autograder.release.answers import Solutions

SHORTEST_TELLING_LINE = 10  # characters; "else:" and "return True" give nothing away


def refuse_copies(origin: str, text: str, solutions: Solutions) -> None:
    """Refuses a file that looks like a copy of a module, even one with older answers."""
    found = LIKE_A_MARKER.search(text)
    for answer in solutions.answers:
        *classes, name = answer.function.split(".")
        if all(re.search(rf"\bclass {each}\b", text) for each in classes):
            # Another class may have a method with the name of a function that students write.
            found = found or re.search(rf"\bdef {name}\({'' if classes else '(?!self|cls)'}", text)
    if found:
        problem = (
            f"`{found[0]}` belongs in a part's own file. If this is a new part, add it to "
            "questions.toml. If it is a copy, move it elsewhere"
        )
        raise fault(origin, _line_of(found), problem)


def refuse_private_helpers(outside: dict[str, str], solutions: Solutions) -> None:
    """`outside` has the modules without their answers. A helper unused there serves the answers."""
    everything = "\n".join([*outside.values(), *(each.function for each in solutions.answers)])
    for origin, text in outside.items():
        for found in re.finditer(r"\bdef (_[a-z]\w*)", text):
            mentions = len(re.findall(rf"\b{found[1]}\b", everything))
            if mentions == len(re.findall(rf"\bdef {found[1]}\b", everything)):
                problem = f"move {found[1]} between the markers: it would ship"
                raise fault(origin, _line_of(found), problem)


def refuse_answers(origin: str, text: str, solutions: Solutions) -> None:
    """Refuses a text that holds more than half of any one answer."""
    lines = [_squeezed(line) for line in text.split("\n")]
    whole = "".join(lines)
    for name, pieces in _pieces(solutions):
        squeezed = sorted(set(map(_squeezed, pieces)))
        telling = [piece for piece in squeezed if len(piece) > SHORTEST_TELLING_LINE]
        found = [piece for piece in telling if piece in whole]
        if 2 * sum(map(len, found)) > sum(map(len, telling)):
            line = bisect(list(accumulate(map(len, lines))), whole.index(max(found, key=len))) + 1
            raise fault(origin, line, f"this gives away the answer to {name}")


def _pieces(solutions: Solutions) -> Iterator[tuple[str, list[str]]]:
    """Each answer as its lines of code, or as its lines and clauses of prose."""
    for answer in solutions.answers:
        yield answer.function, [line.partition("#")[0] for line in answer.body.split("\n")]
    for part in solutions.written.values():
        for id_, question in part.questions.items():
            yield id_, re.split(r"\n|[.,;:?!] ", question.model_answer)


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def _squeezed(line: str) -> str:
    """Without spacing, quotes or a notebook's escapes, none of which hides an answer."""
    return re.sub(r"""[\s"'\\]""", "", line)
