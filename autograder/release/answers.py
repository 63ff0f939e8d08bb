"""Finds the answers in solutions/, and puts other bodies in their place."""

import ast
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from autograder.course.assignment import Assignment
from autograder.course.questions import Question
from autograder.course.solution_markers import BEGIN, END, fault, regions
from autograder.course.written import WrittenPart, read_written
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.public.questions import module_name
from autograder.release.folders import BACKUPS, read_folder
from autograder.source import Function, is_within

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


@dataclass(frozen=True)
class Answer:
    """The body of one function that students write."""

    path: str  # of its file, in solutions/
    function: str  # its dotted name in that file
    line: int  # of its `def`
    docstring: str
    span: range  # the indices of the lines that another body replaces, markers included
    indent: str
    body: str

    @property
    def part(self) -> str:
        return part_of(self.path)

    @property
    def full_name(self) -> str:
        return f"{module_name(self.path)}.{self.function}"


@dataclass(frozen=True)
class Solutions:
    """All of solutions/, whether or not a course has released it."""

    files: Files
    modules: dict[str, str]  # the text of each Python file of the parts
    answers: list[Answer]
    written: dict[str, WrittenPart]  # for each part that has manual questions

    def answers_to(self, question: Question) -> list[Answer]:
        """The function that the question writes or uses, or each stub of the class it names."""
        name = question.subject
        own = [each for each in self.answers if each.part == question.part and name]
        exact = [each for each in own if is_within(each.function, name)]
        in_package = [each for each in own if "/" in each.path]
        return exact or [each for each in in_package if f".{name}." in f"{each.full_name}."]

    def with_bodies(self, path: str, bodies: Mapping[Answer, str]) -> str:
        """A module without markers. It has these bodies, and otherwise the reference's."""
        lines = self.modules[path].split("\n")
        for answer in reversed([each for each in self.answers if each.path == path]):
            body = textwrap.indent(bodies.get(answer, answer.body).rstrip(), answer.indent)
            lines[answer.span.start : answer.span.stop] = [body]
        return "\n".join(lines)


def first_line(node: ast.stmt) -> int:
    """Where a statement starts, with any decorators."""
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", [])))


def part_of(path: str) -> str:
    """The part that a file of solutions/ would belong to."""
    return path.partition("/")[0].removesuffix(".py").removesuffix(".md")


def read_solutions(assignment: Assignment, *, marked_only: bool = True) -> Solutions:
    """Refuses markers that are not exactly around a function's body.

    Without `marked_only`, an assignment that has no markers has every function as an answer.
    """
    files = read_folder(assignment.solutions, BACKUPS)
    modules = {
        path: as_text(path, data)
        for path, data in files.items()
        if path.endswith(".py") and part_of(path) in assignment.parts
    }
    unmarked_too = not marked_only and not any(BEGIN in text for text in modules.values())
    answers = [each for path in modules for each in _answers(path, modules[path], unmarked_too)]
    written = {part: read_written(assignment, part) for part in assignment.parts}
    return Solutions(files, modules, answers, {k: v for k, v in written.items() if v.questions})


def as_text(path: str, data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError as error:
        raise UsageError(f"solutions/{path}: save it as UTF-8 ({error})") from error


def _answers(path: str, text: str, unmarked_too: bool) -> Iterator[Answer]:
    origin, lines = f"solutions/{path}", text.split("\n")
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise fault(origin, error.lineno or 1, error.msg) from error
    marked = regions(origin, lines)
    for name, function in _functions(tree):
        span = _body_of(function, lines)
        if begin := min((number for number in marked if number - 1 in span), default=0):
            inner = range(begin, marked.pop(begin) - 1)
            _check_markers(origin, function, lines, span, inner)
            span = range(inner.start - 1, inner.stop + 1)
        elif unmarked_too and span:
            inner = span
        else:
            continue
        body = textwrap.dedent("\n".join(lines[inner.start : inner.stop])) + "\n"
        docstring, indent = ast.get_docstring(function) or "", _indent(function, lines)
        yield Answer(path, name, function.lineno, docstring, span, indent, body)
    if marked:
        raise fault(origin, min(marked), "these markers are in no function, so cannot be a stub")


def _functions(tree: ast.Module | ast.ClassDef) -> Iterator[tuple[str, Function]]:
    for node in tree.body:
        if isinstance(node, Function):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{name}", method) for name, method in _functions(node))


def _indent(function: Function, lines: list[str]) -> str:
    return lines[function.body[0].lineno - 1][: function.body[0].col_offset]


def _body_of(function: Function, lines: list[str]) -> range:
    """The indices of the lines below the docstring, with the comments that belong to them."""
    opening, stop = function.body[0], function.end_lineno or 0
    if _indent(function, lines).strip():  # the body is on the line of the `def`
        return range(0)
    if ast.get_docstring(function) is not None:
        start = opening.end_lineno or 0
    else:
        start = first_line(opening) - 1
        while lines[start - 1].strip()[:1] in ("", "#"):
            start -= 1
    for index in range(stop, len(lines)):
        if lines[index][: function.col_offset + 1].strip():  # it is indented no more than the `def`
            break
        if lines[index].strip():
            stop = index + 1
    return range(start, stop)


def _check_markers(
    origin: str, function: Function, lines: list[str], body: range, answer: range
) -> None:
    if not lines[answer.start - 1].startswith(_indent(function, lines) + "#"):
        raise fault(origin, answer.start, f"indent this marker like the body of {function.name}")
    if any(line.strip()[:1] not in ("", "#") for line in lines[body.stop : answer.stop]):
        raise fault(origin, answer.start, f"{function.name} ends before this marker's {END}")
    for index in (*range(body.start, answer.start - 1), *range(answer.stop + 1, body.stop)):
        if lines[index].strip():
            problem = f"this line of {function.name} is outside the markers, so would ship"
            raise fault(origin, index + 1, problem)
