"""Finds the answers in solutions/, and puts stubs or other bodies in their place."""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from autograder.course.assignment import Assignment
from autograder.course.questions import Question
from autograder.course.solution_markers import BEGIN, END
from autograder.course.written import WrittenPart, read_written
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.release.blanks import GUARD, PROMPT, Blank, find_blanks, first_line, is_code
from autograder.release.folders import BACKUPS, read_folder
from autograder.source import MARKED_ANSWER, Function, is_within, own_nodes


@dataclass(frozen=True)
class Answer:
    """A function that has one or more blanks, or a blank or a statement that is in no function."""

    path: str  # of its file, in solutions/
    names: tuple[str, ...]  # the function's dotted name, or the names that the blank must define
    line: int
    docstring: str
    span: range  # the indices of the lines that another body replaces
    indent: str
    body: str  # those lines, without the markers
    blanks: tuple[Blank, ...]
    in_function: bool = True

    @property
    def function(self) -> str:
        return self.names[0] if self.names else f"line {self.line}"

    @property
    def guard(self) -> str:
        """Return the line that keeps a stub from running, if its blanks cannot all raise."""
        is_needed = self.in_function and not all(blank.is_whole for blank in self.blanks)
        return self.indent + GUARD if is_needed else ""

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
    modules: dict[str, str]  # each Python file of the parts, with its markers in the usual form
    answers: list[Answer]
    written: dict[str, WrittenPart]  # for each part that has manual questions

    def answers_in(self, path: str) -> list[Answer]:
        return [answer for answer in self.answers if answer.path == path]

    def answers_to(self, question: Question) -> list[Answer]:
        """Return what the question writes or uses, or each stub of the class that it names."""
        subject = question.subject
        own = [answer for answer in self.answers if answer.part == question.part and subject]
        exact = [answer for answer in own if any(is_within(n, subject) for n in answer.names)]
        # In a package the name may start with its module's, as in `linear.Model.fit`.
        in_package = [answer for answer in own if "/" in answer.path]
        return exact or [a for a in in_package if f".{subject}." in f"{a.full_name}."]

    def with_bodies(self, path: str, bodies: Mapping[Answer, str | None]) -> str:
        """Return a module with these bodies, or stubs for None, and otherwise the reference's."""
        changes: list[tuple[range, str]] = []
        for answer in self.answers_in(path):
            if (body := bodies.get(answer)) is not None:
                changes.append((answer.span, textwrap.indent(body.rstrip(), answer.indent)))
            elif answer in bodies:
                changes += [(b.span, textwrap.indent(b.stub, b.indent)) for b in answer.blanks]
                if answer.guard:
                    changes.append((range(answer.span.start, answer.span.start), answer.guard))
            else:
                changes += [(blank.span, blank.code) for blank in answer.blanks]
        lines = self.modules[path].split("\n")
        for span, text in sorted(changes, key=lambda change: change[0].start, reverse=True):
            lines[span.start : span.stop] = [text]
        return "\n".join(lines)


def part_of(path: str) -> str:
    """Return the part that a file of solutions/ would belong to."""
    return path.partition("/")[0].removesuffix(".py").removesuffix(".md")


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def decoded(path: str, data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError as error:
        raise UsageError(f"solutions/{path}: save it as UTF-8 ({error})") from error


def without_answers(text: str) -> str:
    """Return a text with empty lines in place of its answers, so that line numbers hold."""
    return MARKED_ANSWER.sub(lambda found: "\n" * found[0].count("\n"), text)


def read_solutions(assignment: Assignment, *, marked_only: bool = True) -> Solutions:
    """Read solutions/, and refuse markers that cannot become a stub.

    Without `marked_only`, an assignment that has no markers has every function as an answer.
    """
    files = read_folder(assignment.solutions, BACKUPS)
    modules = {
        path: _Module(path, decoded(path, data))
        for path, data in files.items()
        if path.endswith(".py") and part_of(path) in assignment.parts
    }
    if marked_only or any(module.blanks for module in modules.values()):
        answers = [answer for module in modules.values() for answer in module.answers(assignment)]
    else:
        answers = [answer for module in modules.values() for answer in module.whole_functions()]
    written = {part: read_written(assignment, part) for part in assignment.parts}
    return Solutions(
        files,
        modules={path: "\n".join(module.lines) for path, module in modules.items()},
        answers=answers,
        written={name: part for name, part in written.items() if part.questions},
    )


class _Module:
    """One Python file of a part, while its answers are being found."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.lines, self.blanks = find_blanks(f"solutions/{path}", text)
        self.tree = ast.parse("\n".join(self.lines))

    def answers(self, assignment: Assignment) -> list[Answer]:
        found, loose = [], list(self.blanks)
        for name, function in _functions(self.tree):
            body = self._body_of(function)
            if own := [blank for blank in loose if self._holds(function, body, blank)]:
                loose = [blank for blank in loose if blank not in own]
                span = range(min(body.start, own[0].span.start), max(body.stop, own[-1].span.stop))
                found.append(self._function_answer(name, function, span, own))
        if loose:
            wanted = self._words_outside_answers(assignment)
            for span, blanks in groupby(loose, key=self._span_of):
                found.append(self._loose_answer(span, tuple(blanks), wanted))
        return sorted(found, key=lambda answer: answer.line)

    def whole_functions(self) -> Iterator[Answer]:
        for name, function in _functions(self.tree):
            if span := self._body_of(function):
                blank = Blank(span, self._indent(function), self._text(span))
                yield self._function_answer(name, function, span, [blank])

    def _holds(self, function: Function, body: range, blank: Blank) -> bool:
        is_deeper = len(blank.indent) > function.col_offset or not blank.is_whole
        return is_deeper and function.lineno <= blank.span.start < body.stop

    def _function_answer(
        self, name: str, function: Function, span: range, blanks: list[Blank]
    ) -> Answer:
        indent = self._indent(function)
        docstring_ships = function.body[0].lineno <= span.start
        docstring = (ast.get_docstring(function) or "") if docstring_ships else ""
        body = self._body(span, indent)
        return Answer(
            self.path, (name,), function.lineno, docstring, span, indent, body, tuple(blanks)
        )

    def _span_of(self, blank: Blank) -> range:
        """Return the lines of a blank outside any function, or of the statement that it is in."""
        if blank.is_whole:
            return blank.span
        statements = (node for node in ast.walk(self.tree) if isinstance(node, ast.stmt))
        spans = (range(node.lineno - 1, node.end_lineno or 0) for node in statements)
        return min((span for span in spans if blank.span.start in span), key=len)

    def _loose_answer(self, span: range, blanks: tuple[Blank, ...], wanted: set[str]) -> Answer:
        """Make a stub that sets the wanted names to None. Raising would stop the whole import."""
        defined = list(_names_defined(self.tree))
        inside = dict.fromkeys(name for name, line in defined if line - 1 in span)
        hidden = {name for name in inside if name.rpartition(".")[0] in inside}  # a class's own
        names = [n for n in inside if n not in hidden and n.rpartition(".")[2] in wanted]
        opening = self.lines[span.start]
        indent = opening.removesuffix(opening.lstrip())
        if blanks[0].is_whole:
            given = {name for name, line in defined if line <= span.start}
            unset = [name.rpartition(".")[2] for name in names if name not in given]
            # With `__init__ = None`, a class could not be used at all.
            stub = [f"{name} = None" for name in unset if not name.startswith("__")]
            if indent and not stub:
                stub = ["pass"]
            blanks = (replace(blanks[0], stub="\n".join([PROMPT, *stub])),)
        return Answer(
            self.path,
            tuple(names),
            line=span.start + 1,
            docstring="",
            span=span,
            indent=indent,
            body=self._body(span, indent),
            blanks=blanks,
            in_function=False,
        )

    def _words_outside_answers(self, assignment: Assignment) -> set[str]:
        """Return the words of the questions, the tests and the given code."""
        texts = [question.subject for question in assignment.questions]
        for path in (*assignment.grading.rglob("*.py"), *assignment.solutions.rglob("*.py")):
            if path.is_file():
                texts.append(without_answers(path.read_text("utf-8", errors="replace")))
        return set(re.findall(r"\w+", "\n".join(texts)))

    def _text(self, span: range) -> str:
        return "\n".join(self.lines[span.start : span.stop])

    def _body(self, span: range, indent: str) -> str:
        lines = [self.lines[n] for n in span if self.lines[n].strip() not in (BEGIN, END)]
        return "\n".join(line.removeprefix(indent) for line in lines).strip("\n") + "\n"

    def _indent(self, function: Function) -> str:
        opening = function.body[0]
        return self.lines[opening.lineno - 1][: opening.col_offset]

    def _body_of(self, function: Function) -> range:
        """Return the indices of the lines below the docstring, with their comments."""
        opening, stop = function.body[0], function.end_lineno or 0
        if self._indent(function).strip():  # the body is on the line of the `def`
            return range(0)
        if ast.get_docstring(function) is not None:
            start = opening.end_lineno or 0
        else:
            start = first_line(opening) - 1
            while not is_code(self.lines[start - 1]):
                start -= 1
        for index in range(stop, len(self.lines)):
            if self.lines[index][: function.col_offset + 1].strip():  # no deeper than the `def`
                break
            if self.lines[index].strip():
                stop = index + 1
        return range(start, stop)


def _functions(scope: ast.AST) -> Iterator[tuple[str, Function]]:
    """Yield the functions and methods, with their dotted names, but not the functions in them."""
    for node in own_nodes(scope):
        if isinstance(node, Function):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{name}", method) for name, method in _functions(node))


def _names_defined(scope: ast.AST) -> Iterator[tuple[str, int]]:
    """Yield each dotted name that a module or class assigns or defines, with its line."""
    in_comprehensions: set[ast.AST] = set()
    for node in own_nodes(scope):
        if isinstance(node, ast.comprehension):
            in_comprehensions.update(ast.walk(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            if node not in in_comprehensions:
                yield node.id, node.lineno
        elif isinstance(node, Function | ast.ClassDef):
            yield node.name, node.lineno
        if isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{name}", line) for name, line in _names_defined(node))
