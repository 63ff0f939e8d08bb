"""Finds the functions in a student's file, even one that does not compile, without running it.

This file also ships with the public tests, so it needs only the standard library.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

Function = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
STATEMENTS = (ast.stmt, ast.ExceptHandler, ast.match_case)  # all that can hold a definition
MAIN = "__main__"  # stands in a dotted name for the block under `if __name__ == "__main__":`

TOKEN = re.compile(
    r"""(?P<line>^[ \t]*+(?=[^\s#]))(?P<conflict>(?<![ \t])(?:<{7}|={7}|>{7}|\|{7})(?:[ ].*)?$)?
    | \#.* | \\[\s\S] | (?P<open>[(\[{]) | (?P<close>[)\]}])
    | (?P<long>"{3}|'{3}) (?:\\[\s\S]|(?!(?P=long))[^\\])*+ (?P=long)
    | (?P<short>["']) (?:\\[\s\S]|(?!(?P=short))[^\\\n])*+ (?P=short)?""",
    re.MULTILINE | re.VERBOSE,
)
HEADER = re.compile(r"(?:async[ \t]+)?(def|class)[ \t]+(\w+)")
CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")


@dataclass
class Outline:
    """A file's syntax tree. What does not compile is left out of it, and is listed in `errors`."""

    lines: list[str]
    tree: ast.Module = field(default_factory=lambda: ast.Module([], []))
    # By dotted name, in the file's order. A nested function has its parent's name in front.
    functions: dict[str, list[Function]] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)
    errors: dict[str, list[SyntaxError]] = field(default_factory=dict)  # "" is the top level
    conflicts: list[range] = field(default_factory=list)  # the lines of each merge conflict
    unread: set[str] = field(default_factory=set)  # the words of broken top-level statements


@lru_cache(maxsize=8)
def outline(source: str) -> Outline:
    source = re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff"))
    found = Outline(source.split("\n"))
    parsed = _parse(source)
    if isinstance(parsed, SyntaxError):
        _read_in_pieces(source, found)
        if not found.errors and not found.conflicts:
            found.errors[""] = [parsed]
    else:
        found.tree = parsed
    scopes: list[tuple[str, ast.AST]] = [("", found.tree)]
    for prefix, scope in scopes:
        for node in own_nodes(scope, STATEMENTS):
            if is_main_block(node):
                scopes.append((f"{prefix}{MAIN}.", node))
            elif isinstance(node, ast.ClassDef):
                found.classes.add(prefix + node.name)
                scopes.append((f"{prefix}{node.name}.", node))
            elif isinstance(node, Function):
                found.functions.setdefault(prefix + node.name, []).append(node)
                scopes.append((f"{prefix}{node.name}.", node))
    return found


def is_untouched(source: str, function: str) -> bool:
    """Whether the function is still a stub, with no answer to it elsewhere in the file.

    `function` is a dotted name. For a class, or "" for the file, every function in it counts.
    """
    file = outline(source)
    names = [name for name in file.functions if not function or is_within(name, function)]
    return (
        bool(names)
        and all(is_stub(each) for name in names for each in file.functions[name])
        and not any(name in file.errors for name in names)
        and not misplaced_answers(file, function)
    )


def is_within(name: str, outer: str) -> bool:
    """Whether a dotted name is this other one, or lies inside it."""
    return f"{name}.".startswith(f"{outer}.")


def is_stub(function: Function) -> bool:
    """Whether it holds only a docstring, `pass`, `...` or `raise NotImplementedError`."""
    return all(is_filler(each) or is_stub_raise(each) for each in function.body)


def is_filler(statement: ast.stmt) -> bool:
    constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return constant or isinstance(statement, ast.Pass)


def is_stub_raise(node: ast.AST) -> bool:
    raised = node.exc if isinstance(node, ast.Raise) else None
    raised = raised.func if isinstance(raised, ast.Call) else raised
    return isinstance(raised, ast.Name) and raised.id == "NotImplementedError"


def is_main_block(node: ast.AST) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return not node.orelse
    return False


def misplaced_answers(file: Outline, function: str) -> list[str]:
    """The dotted names of written functions that were plainly meant to be this one."""
    owner, _, name = function.rpartition(".")
    meant = []
    for other, (*_, node) in file.functions.items():
        if other == function or _loosely(node.name) != _loosely(name) or is_stub(node):
            continue
        parent = other.rpartition(".")[0]
        takes_self = [each.arg for each in node.args.args[:1]] == ["self"]
        if _loosely(parent) == _loosely(owner):
            plainly = not (node.name.startswith("_") and function in file.functions)
        elif parent in file.classes:
            plainly = not owner and not takes_self and not node.decorator_list
        elif parent in file.functions and function in file.functions:
            plainly = node.name not in names_read(file.functions[parent][-1])  # not a helper
        else:
            plainly = takes_self or not owner
        if plainly:
            meant.append(other)
    return meant


def _loosely(name: str) -> str:
    return name.lower().replace("_", "")


@lru_cache(maxsize=256)
def names_read(node: ast.AST) -> frozenset[str]:
    return frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def own_nodes(scope: ast.AST, kinds: tuple[type, ...] = (ast.AST,)) -> Iterator[ast.AST]:
    """The nodes of a scope in order, without the insides of the scopes in it."""
    waiting = [scope]
    while waiting:
        if (node := waiting.pop()) is not scope:
            yield node
        if node is scope or not (isinstance(node, SCOPES) or is_main_block(node)):
            children = [each for each in ast.iter_child_nodes(node) if isinstance(each, kinds)]
            waiting += reversed(children)


def _parse(text: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<answer>", "exec", dont_inherit=True)  # finds a stray `return` too
            return ast.parse(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:  # a null byte, or deep nesting
        return SyntaxError(str(error) or "too deeply nested")


def _statement_lines(source: str, conflicts: list[range]) -> Iterator[int]:
    """The index of each line that starts a statement. It also notes the merge conflicts."""
    line = position = depth = opened = 0
    for token in TOKEN.finditer(source):
        line, position = line + source.count("\n", position, token.start()), token.start()
        if marker := token["conflict"]:
            opened = opened or line + 1
            if marker.startswith(">"):
                conflicts.append(range(opened, line + 2))
                opened = 0
        elif token["line"] is not None:
            if HEADER.match(source, token.end()):  # so an unclosed bracket spoils one function
                depth = 0
            if not depth and not CLAUSE.match(source, token.end()):
                yield line
        elif token["open"] or token["close"]:
            depth = max(0, depth + (1 if token["open"] else -1))
    if opened:
        conflicts.append(range(opened, opened + 1))


def _pieces(source: str, file: Outline) -> list[tuple[int, str, str]]:
    """Each top-level statement and each method: its first line's index, its kind and its name."""
    pieces: list[tuple[int, str, str]] = []
    in_class, method_indent, decorator = False, 0, None
    for index in _statement_lines(source, file.conflicts):
        line = file.lines[index].expandtabs(4)
        indent, header = len(line) - len(line.lstrip()), HEADER.match(line.lstrip())
        start = index if decorator is None else decorator
        decorator = start if line.lstrip().startswith("@") else None
        if not indent and header:
            in_class, method_indent = header[1] == "class", 0
            pieces.append((start, header[1], header[2]))
        elif not indent and decorator is None:
            pieces.append((start, "statement", ""))
        elif header and in_class and indent < (method_indent or indent) + 4:
            method_indent = method_indent or indent
            pieces.append((start, "method", header[2]))
        elif header and not in_class and indent < 4 and pieces and pieces[-1][1] == "def":
            pieces.append((start, "def", header[2]))  # a stray space before `def`
    return pieces if pieces and pieces[0][0] == 0 else [(0, "statement", ""), *pieces]


def _read_in_pieces(source: str, file: Outline) -> None:
    pieces = _pieces(source, file)
    lines = list(file.lines)
    for number in (number for conflict in file.conflicts for number in conflict):
        lines[number - 1] = re.sub(r"^([<=>|])\1{6}.*", "", lines[number - 1])
    owner, last_function = ast.ClassDef("", [], [], [], []), ""
    ends = [start for start, _, _ in pieces[1:]] + [len(lines)]
    for (start, kind, name), end in zip(pieces, ends, strict=True):
        text = "\n".join(lines[start:end]) + "\n"
        above = int(kind == "method")
        parsed = _parse("class _:\n" * above + text)
        if kind == "class" and isinstance(parsed, IndentationError):  # methods are its whole body
            parsed = _parse(text + " pass")
        if kind != "statement":
            last_function = {"def": name, "method": f"{owner.name}.{name}"}.get(kind, "")
        if isinstance(parsed, SyntaxError):
            parsed.lineno = min(max((parsed.lineno or 1) + start - above, start + 1), end)
            # A `return` at the margin has fallen out of the function above it.
            fell_out = kind != "statement" or re.search(r"(?m)^[ \t]*+return\b", text)
            file.errors.setdefault(last_function if fell_out else "", []).append(parsed)
            if kind == "statement":
                file.unread.update(re.findall(r"\w+|\*", text))
                continue
            nodes = _placeholder(kind, name, start + 1, end)
        else:
            nodes = ast.increment_lineno(parsed, start - above).body
            if above and isinstance(nodes[0], ast.ClassDef):
                nodes = nodes[0].body
        (owner.body if above else file.tree.body).extend(nodes)
        if kind == "class" and isinstance(nodes[0], ast.ClassDef):
            owner = nodes[0]


def _placeholder(kind: str, name: str, first: int, last: int) -> list[ast.stmt]:
    """Stands for a definition that does not compile. It is not a stub."""
    node = ast.parse("class _: pass" if kind == "class" else "def _(*_): return _").body[0]
    assert isinstance(node, ast.ClassDef | ast.FunctionDef)
    node.name, node.lineno, node.end_lineno = name, first, last
    return [node]
