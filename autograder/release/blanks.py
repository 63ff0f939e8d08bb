"""Finds what each pair of solution markers surrounds, and a stub that is Python in its place."""

import ast
import re
import textwrap
from dataclasses import dataclass

from autograder.course.solution_markers import AFTER_CODE, BEGIN, END, fault, regions
from autograder.source import BLANK_HEADERS, BLANK_IN_BRACKETS, Function, is_filler

PROMPT = "# YOUR CODE HERE"
STUB = f"{PROMPT}\nraise NotImplementedError()"
GUARD = "raise NotImplementedError()  # Delete this when the blanks below are filled in."


@dataclass(frozen=True)
class Blank:
    """What one pair of markers surrounds."""

    span: range  # the indices of its lines, with the markers
    indent: str
    code: str  # as it stands in the file
    stub: str = STUB  # what students get in its place
    is_whole: bool = True  # it holds whole statements, and not a part of one


def find_blanks(origin: str, text: str) -> tuple[list[str], list[Blank]]:
    """Return a module's lines, with each marker on its own and in the usual form, and its blanks.

    Code on a marker's line is a part of the answer, as it is for nbgrader.
    """
    source = text.split("\n")
    marked = regions(origin, source, is_code=True)
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise fault(origin, error.lineno or 1, error.msg) from error
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    lines: list[str] = []
    blanks, done = [], 0
    for begin, end in marked.items():
        region = _Region(origin, source, statements, begin, end)
        stub = STUB if region.is_whole else region.partial_stub()
        region.refuse_unless_it_fits(stub)
        lines += source[done : begin - 1]
        span = range(len(lines), len(lines) + len(region.lines) + 2)
        lines += [region.indent + BEGIN, *region.lines, region.indent + END]
        blanks.append(Blank(span, region.indent, "\n".join(region.lines), stub, region.is_whole))
        done = end
    return lines + source[done:], blanks


def first_line(node: ast.stmt) -> int:
    """Return the line where a statement starts, with any decorators."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", [])))


def is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


class _Region:
    """One pair of markers, on the lines `begin` and `end`, which count from 1."""

    def __init__(
        self, origin: str, source: list[str], statements: list[ast.stmt], begin: int, end: int
    ) -> None:
        self.origin, self.source, self.begin, self.end = origin, source, begin, end
        self.lines = [
            *_code_before(source[begin - 1]),
            *source[begin : end - 1],
            *_code_before(source[end - 1]),
        ]
        self.code = list(filter(is_code, self.lines))
        opening = self.code[0] if self.code else source[begin - 1]
        self.indent = opening.removesuffix(opening.lstrip())
        self.inside = [node for node in statements if begin <= first_line(node) <= end]
        # The statements that start above the region and are still open in it, outermost first.
        self.around = [n for n in statements if first_line(n) < begin <= (n.end_lineno or 0)]
        self.start = next((n for n in range(begin, end + 1) if is_code(source[n - 1])), begin)
        self.is_whole = self._is_whole()

    def _is_whole(self) -> bool:
        if not self.code:
            return not self.around or _has_a_block(self.around[-1])
        starts_whole = self.start in map(first_line, self.inside)
        ends_whole = all((node.end_lineno or 0) <= self.end for node in self.inside)
        return starts_whole and ends_whole and not self.code[0].lstrip().startswith("elif ")

    def partial_stub(self) -> str:
        """Return the prompt, with the least that leaves the rest of the statement as Python."""
        keyword = re.findall(r"\w*", self.code[0].lstrip())[0] if self.code else ""
        opens_a_block = any((node.end_lineno or 0) > self.end for node in self.inside)
        fillers = [BLANK_HEADERS.get(keyword, "")] if opens_a_block else BLANK_IN_BRACKETS
        stubs = [f"{PROMPT}\n{filler}".rstrip() for filler in fillers]
        return next(filter(self._parses_with, stubs), stubs[0])

    def refuse_unless_it_fits(self, stub: str) -> None:
        if problem := self._misplacement():
            raise fault(self.origin, self.begin, problem)
        if not self._parses_with(stub):
            problem = "what is outside these markers is not Python without what is between them"
            raise fault(self.origin, self.begin, f"{problem}. Put them around the whole statement")

    def _misplacement(self) -> str:
        """Say why students could not be given this blank, or return ""."""
        innermost = self.around[-1] if self.around else None
        function = next((node for node in self.around if isinstance(node, Function)), None)
        if innermost and is_filler(innermost):
            return "markers cannot be inside a docstring, which is released"
        if re.match(r"\s*(async def|def|class) ", self.source[self.begin - 1]):
            return "this marker would hide the whole definition. Put it on the line above or below"
        if function:
            if not self.is_whole and self.start < first_line(function.body[0]):
                return "markers cannot be inside a function's signature or decorators"
            if any(node.lineno > (function.end_lineno or 0) for node in self.inside):
                return f"these markers start inside {function.name} and end outside it"
        elif self.is_whole:
            if any(node.col_offset < len(self.indent) for node in self.inside):
                return "outside a function, markers must start and end in the same block"
        elif self.inside or not innermost or _has_a_block(innermost):
            return "outside a function, markers go around whole statements, or inside a simple one"
        return ""

    def _parses_with(self, stub: str) -> bool:
        above, below = self.source[: self.begin - 1], self.source[self.end :]
        try:
            ast.parse("\n".join([*above, textwrap.indent(stub, self.indent), *below]))
        except SyntaxError:
            return False
        return True


def _code_before(marker_line: str) -> list[str]:
    trailing = AFTER_CODE.match(marker_line)
    return [trailing[1]] if trailing else []


def _has_a_block(statement: ast.stmt) -> bool:
    return hasattr(statement, "body") or isinstance(statement, ast.Match)
