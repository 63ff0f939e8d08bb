"""Lays the parts' code out as notebook cells.

Where they can, the parts share the notebook's one namespace, with a cell for each function or
class to write. Packages, and parts whose names would clash, get a cell for each file instead.
"""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from textwrap import indent

from autograder.course.settings import Course
from autograder.course.solution_markers import BEGIN, END
from autograder.model.submission import Files
from autograder.release.answers import STUB, Answer, Solutions, first_line, part_of
from autograder.source import Function, names_read


@dataclass
class Code:
    text: str
    answers: list[Answer] = field(default_factory=list)  # none if it is all given


def shares_one_namespace(course: Course, files: Files, solutions: Solutions) -> bool:
    parts = course.modules
    names: list[str] = []
    if any("/" in path and part_of(path) in parts for path in solutions.modules):
        return False
    for path in (each for each in files if each.endswith(".py") and "/" not in each):
        tree = ast.parse(solutions.modules.get(path) or files[path])
        own = part_of(path) in parts
        for node in ast.walk(tree):
            # In one namespace `from part import name` can just be dropped, and no other form can.
            droppable = own and node in tree.body and _is_plain_from_import(node)
            if _imported(node) & set(parts) and not droppable:
                return False
        names += {name for node in tree.body if own for name in _defined(node)} - {"main"}
    return len(names) == len(set(names))


def cells_of_files(part: str, files: Files, solutions: Solutions) -> Iterator[Code]:
    for path in (each for each in solutions.modules if part_of(each) == part):
        answers = [each for each in solutions.answers if each.path == path]
        text = solutions.modules[path]
        if answers:
            stub = files[path].decode()
            shipped = _imports(stub)
            hidden = [each for each in _imports(text) if each not in shipped]
            text = _with_imports(_marked(stub, answers), hidden)
        yield Code(f"%%module {path}\n{text}".rstrip(), answers)


def cells_of_definitions(
    part: str, course: Course, files: Files, solutions: Solutions
) -> Iterator[Code]:
    """The module's imports, then each definition with an answer, and the given code between."""
    path = f"{part}.py"
    if path not in solutions.modules:
        return
    text, shipped = solutions.modules[path], _imports(files[path].decode(), course.modules)
    hidden = [each for each in _imports(text, course.modules) if each not in shipped]
    lines, nodes = text.split("\n"), ast.parse(text).body
    starts = list(map(first_line, nodes))
    given = ["\n".join(shipped)]
    for node, start, end in zip(nodes, starts, [*starts[1:], len(lines) + 1], strict=True):
        source = "\n".join(lines[start - 1 : end - 1]).strip()
        if answers := [a for a in solutions.answers if a.path == path and start <= a.line < end]:
            yield from _given(given)
            yield Code(_with_imports(source, hidden), answers)
            given = []
        elif not _is_left_out(node):
            given.append(source)
    yield from _given(given)


def take_needed(waiting: list[Code], answers: list[Answer]) -> list[Code]:
    """Takes from a module's cells all that must have run before these answers can be tried."""
    taken = []
    while any(set(answers) & set(each.answers) for each in waiting):
        taken.append(waiting.pop(0))
    while needed := [n for n, each in enumerate(waiting) if _uses(taken, [each])]:
        # A helper from further down can go ahead of the cells between, unless it uses them.
        index = needed[0]
        taken.append(waiting.pop(0 if _uses([waiting[index]], waiting[:index]) else index))
    return taken


def _uses(cells: list[Code], others: list[Code]) -> bool:
    defined = {
        name for each in others for node in ast.parse(each.text).body for name in _defined(node)
    }
    return any(defined & names_read(ast.parse(each.text)) for each in cells)


def _given(statements: list[str]) -> list[Code]:
    return [Code("\n\n\n".join(filter(None, statements)))] if any(statements) else []


def _is_left_out(node: ast.stmt) -> bool:
    """Imports, the docstring, and what runs the module as a program."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()) | ast.FunctionDef("main"):
            return True
        case ast.If(ast.Compare(ast.Name("__name__"))):
            return True
    return False


def _marked(stub: str, answers: list[Answer]) -> str:
    """The stub with its answers put back between markers, for nbgrader to take out again."""
    bodies = iter(answers)

    def fill(found: re.Match[str]) -> str:
        return indent(f"{BEGIN}\n{next(bodies).body}{END}", found[1])

    return re.sub("( *)" + "\n *".join(map(re.escape, STUB.split("\n"))), fill, stub)


def _with_imports(source: str, imports: list[str]) -> str:
    """An import that only the answers need goes between the markers, and is stripped with them."""
    lines = "".join(f"\n\\1{each}" for each in imports)
    return re.sub(rf"([ \t]*){BEGIN}", rf"\g<0>{lines}", source)


def _imports(text: str, but_of: Collection[str] = ()) -> list[str]:
    """One statement for each name that the top of a module imports, unless from these modules."""
    statements = []
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import | ast.ImportFrom) and _imported(node).isdisjoint(but_of):
            opening = ast.unparse(node).partition("import ")[0]
            statements += [f"{opening}import {ast.unparse(name)}" for name in node.names]
    return statements


def _imported(node: ast.AST) -> set[str]:
    if isinstance(node, ast.ImportFrom):
        return {node.module or ""}
    return {each.name for each in node.names} if isinstance(node, ast.Import) else set()


def _is_plain_from_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and not any(each.asname for each in node.names)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    assigned = [each.id for each in names if isinstance(each.ctx, ast.Store)]
    return [] if _is_left_out(node) else assigned
