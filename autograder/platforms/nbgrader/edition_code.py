"""Lays the parts' code out as notebook cells.

Where they can, the parts share the notebook's one namespace, with a cell for each function or
class to write. Packages, and parts whose names would clash, get a cell for each file instead.
"""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from autograder.course.settings import Course
from autograder.course.solution_markers import BEGIN, END
from autograder.model.submission import Files
from autograder.release.answers import Answer, Solutions, part_of
from autograder.release.blanks import first_line
from autograder.source import Function, is_main_block, names_read


@dataclass
class Code:
    text: str
    answers: list[Answer] = field(default_factory=list)  # none if it is all given


def shares_one_namespace(course: Course, files: Files, solutions: Solutions) -> bool:
    """Say whether the parts' code can run as the cells of one notebook."""
    parts = course.modules
    if any("/" in path and part_of(path) in parts for path in solutions.modules):
        return False
    names: list[str] = []
    for path in (path for path in files if re.fullmatch(r"[^/]*\.py", path)):
        tree = ast.parse(solutions.modules.get(path) or files[path])
        is_part = part_of(path) in parts
        for node in ast.walk(tree):
            # In one namespace `from part import name` can just be dropped, and no other form can.
            droppable = is_part and node in tree.body and _is_plain_from_import(node)
            if _imported(node) & set(parts) and not droppable:
                return False
        if is_part:
            names += {name for node in tree.body for name in _defined(node)} - {"main"}
    return len(names) == len(set(names))


def cells_of_files(part: str, files: Files, solutions: Solutions) -> Iterator[Code]:
    """Yield a `%%module` cell for each of the part's files."""
    for path in (path for path in solutions.modules if part_of(path) == part):
        answers = solutions.answers_in(path)
        text = solutions.modules[path]
        if answers:
            stub = files[path].decode()
            hidden = [line for line in _imports(text) if line not in _imports(stub)]
            text = _with_imports(_marked(stub, answers), hidden)
        yield Code(f"%%module {path}\n{text}".rstrip(), answers)


def cells_of_definitions(
    part: str, course: Course, files: Files, solutions: Solutions
) -> Iterator[Code]:
    """Yield the module's imports, each statement with an answer, and the given code between."""
    path = f"{part}.py"
    if path not in solutions.modules:
        return
    text, in_file = solutions.modules[path], solutions.answers_in(path)
    shipped = _imports(files[path].decode(), course.modules)
    hidden = [line for line in _imports(text, course.modules) if line not in shipped]
    lines = text.split("\n")
    nodes = {first_line(node): node for node in ast.parse(text).body}
    starts = set(nodes)
    for answer in (answer for answer in in_file if not answer.indent):
        # A blank at the margin is one cell, however many statements it has.
        starts = {line for line in starts if line - 1 not in answer.span} | {answer.line}
    given = ["\n".join(shipped)]
    for start, end in pairwise([*sorted(starts), len(lines) + 1]):
        source = "\n".join(lines[start - 1 : end - 1]).strip()
        if answers := [answer for answer in in_file if start <= answer.line < end]:
            yield from _given(given)
            yield Code(_with_imports(source, hidden), answers)
            given = []
        elif not _is_left_out(nodes[start]):
            given.append(source)
    yield from _given(given)


def take_needed(waiting: list[Code], answers: list[Answer]) -> list[Code]:
    """Take from a module's cells all that must have run before these answers can be tried."""
    taken = []
    while any(set(answers) & set(cell.answers) for cell in waiting):
        taken.append(waiting.pop(0))
    while needed := [index for index, cell in enumerate(waiting) if _uses(taken, [cell])]:
        # A helper from further down can go ahead of the cells between, unless it uses them.
        index = needed[0]
        must_wait = _uses([waiting[index]], waiting[:index])
        taken.append(waiting.pop(0 if must_wait else index))
    return taken


def _uses(cells: list[Code], others: list[Code]) -> bool:
    statements = [node for cell in others for node in ast.parse(cell.text).body]
    defined = {name for node in statements for name in _defined(node)}
    return any(defined & names_read(ast.parse(cell.text)) for cell in cells)


def _given(statements: list[str]) -> list[Code]:
    return [Code("\n\n\n".join(filter(None, statements)))] if any(statements) else []


def _is_left_out(node: ast.stmt) -> bool:
    """Say whether this is an import, the docstring, or what runs the module as a program."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()) | ast.FunctionDef("main"):
            return True
    return is_main_block(node)


def _marked(stub: str, answers: list[Answer]) -> str:
    """Put a stub's answers back between markers, for nbgrader to take out again."""
    done = []
    for blank in (blank for answer in answers for blank in answer.blanks):
        pattern = "( *)" + r"\s+".join(map(re.escape, blank.stub.split("\n")))
        # The stub has been formatted, so it may be indented otherwise than the source.
        before, indent, stub = re.split(pattern, stub, maxsplit=1)
        code = [indent + line.removeprefix(blank.indent) for line in blank.code.split("\n")]
        done += [before, "\n".join([indent + BEGIN, *code, indent + END])]
    return "".join([*done, stub])


def _with_imports(source: str, imports: list[str]) -> str:
    """Put the imports that only answers need between the markers, to be stripped with them."""
    lines = "".join(f"\n\\1{line}" for line in imports)
    return re.sub(rf"([ \t]*){BEGIN}", rf"\g<0>{lines}", source)


def _imports(text: str, but_of: Collection[str] = ()) -> list[str]:
    """Return a statement for each name that a module imports at its top, unless from `but_of`."""
    statements = []
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import | ast.ImportFrom) and _imported(node).isdisjoint(but_of):
            opening = ast.unparse(node).partition("import ")[0]
            statements += [f"{opening}import {ast.unparse(name)}" for name in node.names]
    return statements


def _imported(node: ast.AST) -> set[str]:
    if isinstance(node, ast.ImportFrom):
        return {node.module or ""}
    return {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()


def _is_plain_from_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and not any(alias.asname for alias in node.names)


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    assigned = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return [] if _is_left_out(node) else assigned
