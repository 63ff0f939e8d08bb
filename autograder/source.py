"""Reads Python text without running it, even text that does not compile.

There are two depths. `imports`, `definitions` and the like only scan, and are cheap enough for
every file of a class. `outline` and `is_untouched` parse with `ast`, which takes ten times as long.
Results are cached by text, so do not change them.

This module also runs in the sandbox, so it imports only the standard library.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from keyword import iskeyword
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
STATEMENTS = (ast.stmt, ast.ExceptHandler, ast.match_case)  # all that can hold a definition
MAIN = "__main__"  # stands in a dotted name for the block under `if __name__ == "__main__":`
MAX_BROKEN = 2000  # statements; what follows that many is left unread, as it is slow to parse

# `tokenize` is not used: from Python 3.12 it stops at the first error, and before that it is slow.
STRING_OR_COMMENT = re.compile(
    r"""\#.*
    | \"\"\" (?:[^"\\]++ | \\[\s\S] | "(?!""))*+ (?:\"\"\")?
    | '''    (?:[^'\\]++ | \\[\s\S] | '(?!''))*+ (?:''')?
    | "      (?:[^"\\\n]++ | \\[\s\S])*+ "?
    | '      (?:[^'\\\n]++ | \\[\s\S])*+ '?""",
    re.VERBOSE,
)
HEADER = re.compile(r"(?:async[ \t]+)?(def|class)[ \t]+(\w+)")
TOP_LEVEL_NAME = re.compile(r"\n(?:def|class|async def)[ \t]+(\w+)")
IMPORT = re.compile(r"(?:from [\w.]++ ++|)import\b *+(?:\([\w\s,]*+\)|[\w., *]++)")
BEFORE_HEADER = re.compile(r"(?m)^(?=[ \t]*+(?:async )?(?:def \w+ ?\(|class \w+ ?[(:]))")
CLAUSE = re.compile(r"(?:else|elif|except|finally)\b|[)\]}]")
RETURN = re.compile(r"return\b")
CONFLICT = re.compile(r"([<=>|])\1{6}(?: |$)")
IMPORT_BY_NAME = re.compile(r"""(?:__import__|import_module)\(\s*+["']([\w.]++)""")
MARKED_ANSWER = re.compile(r"(?m)^([ \t]*+).*BEGIN SOLUTION[\s\S]*?END SOLUTION.*")
# What a release puts for a blank inside a statement: a block's header, or the first that parses.
BLANK_HEADERS = {
    "if": "if ...:",
    "elif": "elif ...:",
    "while": "while ...:",
    "for": "for _ in ...:",
}
BLANK_IN_BRACKETS = ["", "...", "...,", "...: ...,"]


class Line(NamedTuple):
    """A logical line: a simple statement, or the header of a block. Lines count from 1."""

    first: int
    last: int
    indent: int
    code: str  # on one line, with no comments, and with "" for each string


class Definition(NamedTuple):
    """A function or a class, and its lines."""

    name: str  # dotted, if it is inside another
    kind: str  # "def" or "class"
    first: int  # with its decorators
    last: int
    indent: int
    docstring: range  # empty if it has none


@dataclass
class Outline:
    """A file's syntax tree, with what does not compile left out of it and listed in `errors`.

    In place of a broken function the tree has one that raises its syntax error. So the statements
    of `tree.body` can be run one at a time, and a mistake then costs only itself.
    """

    lines: list[str]
    tree: ast.Module = field(default_factory=lambda: ast.Module([], []))
    # By dotted name, in the file's order. A nested function has its parent's name in front.
    functions: dict[str, list[Function]] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)
    errors: dict[str, list[SyntaxError]] = field(default_factory=dict)  # "" is the top level
    conflicts: list[range] = field(default_factory=list)  # the lines of each merge conflict
    unread: set[str] = field(default_factory=set)  # the words of broken top-level statements


def as_text(source: str | bytes) -> str:
    """Return UTF-8 source with no byte-order mark, and with Unix line ends."""
    text = source if isinstance(source, str) else source.decode(errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


# Scanning


@lru_cache(maxsize=64)
def bare_code(source: str | bytes) -> str:
    """Return source with no comments and with "" for each string. Line numbers hold."""
    text = as_text(source)
    code = _without_strings(text + "\n#")
    if code.endswith('"'):  # a string was never closed, so it took the last comment in
        return _without_open_strings(text)
    return code[:-1]


@lru_cache(maxsize=64)
def logical_lines(source: str | bytes) -> list[Line]:
    """Split source into logical lines, without the blank lines and the comments."""
    return _join_lines(bare_code(source))


@lru_cache(maxsize=64)
def definitions(source: str | bytes) -> list[Definition]:
    """List the functions and classes at any depth, in order, going by indentation."""
    lines = logical_lines(source)
    found: list[Definition] = []
    enclosing: list[int] = []  # the indices in `found` of the definitions that are still open
    for index, line in enumerate(lines):
        while enclosing and _ends(found[enclosing[-1]], line, is_outermost=len(enclosing) == 1):
            closed = enclosing.pop()
            found[closed] = found[closed]._replace(last=lines[index - 1].last)
        if header := HEADER.match(line.code):
            name = f"{found[enclosing[-1]].name}.{header[2]}" if enclosing else header[2]
            first = lines[_first_decorator(lines, index)].first
            docstring = _docstring(lines[index + 1 : index + 2])
            enclosing.append(len(found))
            found.append(Definition(name, header[1], first, lines[-1].last, line.indent, docstring))
    return found


def top_level_names(source: str | bytes) -> set[str]:
    """Return the names of the functions and classes that start at the margin."""
    return set(TOP_LEVEL_NAME.findall("\n" + bare_code(source)))


def imports(source: str | bytes) -> set[str]:
    """Return the dotted names that are imported anywhere in the source.

    `from a import b` gives both `a` and `a.b`, since b may be a module. Leading dots are dropped.
    """
    code = bare_code(source)
    found = set(IMPORT_BY_NAME.findall(as_text(source))) if "import_" in code else set()
    for statement in IMPORT.findall(code.replace("\\\n", "")):
        found.update(_imported_by(statement))
    return found


@lru_cache(maxsize=256)
def _imported_by(statement: str) -> list[str]:
    match _parse(statement):
        case ast.Module([ast.Import(names)] | [ast.ImportFrom(None, names)]):
            return [alias.name for alias in names]
        case ast.Module([ast.ImportFrom(str(module), names)]):
            return [module, *(f"{module}.{alias.name}" for alias in names if alias.name != "*")]
    return []


def _without_strings(text: str) -> str:
    """Drop the comments and empty the strings. A long string keeps its lines, with backslashes."""

    def emptied(found: re.Match[str]) -> str:
        return "" if found[0][0] == "#" else '"' + "\\\n" * found[0].count("\n") + '"'

    return STRING_OR_COMMENT.sub(emptied, text)


def _ends_in_a_string(text: str) -> bool:
    return _without_strings(text + "\n#").endswith('"')


def _without_open_strings(text: str) -> str:
    """Do the same, but end every string at the next definition, in case it was left open."""
    stretches = [_without_strings(stretch) for stretch in BEFORE_HEADER.split(text)]
    return "".join(re.sub(r'\\\n"\Z', '"\n', stretch) for stretch in stretches)


def _join_lines(code: str, *, margin_closes_brackets: bool = False) -> list[Line]:
    """Join the lines that a bracket or a backslash continues. `code` has only empty strings."""
    brackets = code.replace("[", "(").replace("{", "(").replace("]", ")").replace("}", ")")
    groups: list[tuple[int, list[str]]] = []  # the first number, and the text, of each
    depth, continued = 0, False
    for number, (text, shape) in enumerate(
        zip(code.split("\n"), brackets.split("\n"), strict=True), 1
    ):
        if depth and (
            HEADER.match(text.lstrip()) or (margin_closes_brackets and text[:1].isalpha())
        ):
            depth = 0
        if depth or continued:
            groups[-1][1].append(text)
        elif text.strip():
            groups.append((number, [text]))
        depth = max(0, depth + shape.count("(") - shape.count(")"))
        continued = text.endswith("\\")
    return [_line(first, texts) for first, texts in groups]


def _line(first: int, texts: list[str]) -> Line:
    text = "\n".join(texts).rstrip().expandtabs()
    last = first + text.count("\n")
    code = text.lstrip()
    return Line(first, last, len(text) - len(code), code.replace("\\\n", "").replace("\n", " "))


def _ends(definition: Definition, line: Line, *, is_outermost: bool) -> bool:
    """Say whether the line is past the definition. A `return` may only have lost its indent."""
    if line.indent > definition.indent or CONFLICT.match(line.code):
        return False
    return not (is_outermost and RETURN.match(line.code))


def _first_decorator(lines: Sequence[Line], index: int) -> int:
    while index and lines[index - 1].code.startswith("@"):
        index -= 1
    return index


def _docstring(body: list[Line]) -> range:
    if body and body[0].code.lstrip("rRuU") == '""':
        return range(body[0].first, body[0].last + 1)
    return range(0)


# Parsing


@lru_cache(maxsize=16)
def outline(source: str | bytes) -> Outline:
    """Parse a file, or as much of it as compiles."""
    text = as_text(source)
    file = Outline(text.split("\n"))
    parsed = _parse(text)
    if isinstance(parsed, SyntaxError):
        _parse_in_pieces(text, file)
        if not file.errors and not file.conflicts:
            file.errors[""] = [parsed]
    else:
        file.tree = parsed
    scopes: list[tuple[str, ast.AST]] = [("", file.tree)]
    for prefix, scope in scopes:
        for node in own_nodes(scope, STATEMENTS):
            if is_main_block(node):
                scopes.append((f"{prefix}{MAIN}.", node))
            elif isinstance(node, ast.ClassDef):
                file.classes.add(prefix + node.name)
                scopes.append((f"{prefix}{node.name}.", node))
            elif isinstance(node, Function):
                file.functions.setdefault(prefix + node.name, []).append(node)
                scopes.append((f"{prefix}{node.name}.", node))
    return file


def own_nodes(scope: ast.AST, kinds: tuple[type, ...] = (ast.AST,)) -> Iterator[ast.AST]:
    """Yield the nodes of a scope in order, without the insides of the scopes in it."""
    waiting = [scope]
    while waiting:
        node = waiting.pop()
        if node is not scope:
            yield node
        if node is scope or not (isinstance(node, SCOPES) or is_main_block(node)):
            children = [child for child in ast.iter_child_nodes(node) if isinstance(child, kinds)]
            waiting += reversed(children)


@lru_cache(maxsize=256)
def names_read(node: ast.AST) -> frozenset[str]:
    """Return every plain name in a piece of code."""
    return frozenset(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))


def is_main_block(node: ast.AST) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return not node.orelse
    return False


def is_within(name: str, outer: str) -> bool:
    """Say whether a dotted name is this other one, or lies inside it."""
    return f"{name}.".startswith(f"{outer}.")


def _parse(text: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<answer>", "exec", dont_inherit=True)  # finds a stray `return` too
            return ast.parse(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:  # a null byte, or deep nesting
        return SyntaxError(str(error) or "too deeply nested")


def _parse_in_pieces(text: str, file: Outline) -> None:
    """Fill in the outline of a file that does not compile, one top-level statement at a time."""
    lines = logical_lines(text)
    file.conflicts = _conflicts(lines)
    broken = 0
    for statement in _top_level_statements(lines):
        if broken > MAX_BROKEN:
            break
        parsed = _parse_lines(file, statement)
        if isinstance(parsed, SyntaxError):
            pieces = _top_level_statements(_scan_again(file, statement))[:MAX_BROKEN]
            broken += len(pieces)
            for piece in pieces:
                _salvage(file, piece)
        else:
            file.tree.body += parsed


def _scan_again(file: Outline, statement: list[Line]) -> list[Line]:
    """Scan a broken statement for those below it that an open bracket or string may have hidden."""
    above = statement[0].first - 1
    text = "\n".join(file.lines[above : statement[-1].last])
    stretches = BEFORE_HEADER.split(text)
    # A `def` in a string is code after all if the string above it is open and its own are whole.
    is_open = [_ends_in_a_string(stretch) for stretch in stretches]
    hides_code = (True, False) in pairwise(is_open)
    code = _without_open_strings(text) if hides_code else _without_strings(text)
    return [
        line._replace(first=line.first + above, last=line.last + above)
        for line in _join_lines(code, margin_closes_brackets=True)
    ]


def _conflicts(lines: list[Line]) -> list[range]:
    found, opened = [], 0
    for line in lines:
        if not line.indent and CONFLICT.match(line.code):
            opened = opened or line.first
            if line.code.startswith(">"):
                found.append(range(opened, line.first + 1))
                opened = 0
    return [*found, range(opened, opened + 1)] if opened else found


def _top_level_statements(lines: list[Line]) -> list[list[Line]]:
    """Group the lines into statements. Git's conflict marks belong to none."""
    lines = [line for line in lines if not CONFLICT.match(line.code)]
    starts = [n for n, line in enumerate(lines) if not line.indent and not CLAUSE.match(line.code)]
    is_decorated = [False, *(line.code.startswith("@") for line in lines)]
    return _cut(lines, [index for index in starts if not is_decorated[index]])


def _cut(lines: list[Line], starts: list[int]) -> list[list[Line]]:
    """Cut the lines before each of these indices, keeping decorators with what they decorate."""
    cuts = {0, len(lines), *(_first_decorator(lines, index) for index in starts)}
    return [lines[start:end] for start, end in pairwise(sorted(cuts))]


def _parse_lines(
    file: Outline, lines: list[Line], header: str = ""
) -> list[ast.stmt] | SyntaxError:
    """Parse some of a file's lines, under an extra header if one is given. Line numbers hold."""
    first, last = lines[0].first, lines[-1].last
    shift = first - 1 - header.count("\n")
    parsed = _parse(header + "\n".join(file.lines[first - 1 : last]) + "\n")
    if isinstance(parsed, SyntaxError):
        parsed.lineno = min(max((parsed.lineno or 1) + shift, first), last)
        parsed.msg = re.sub(r" \(?(detected )?(at|on) line \d+\)?", "", parsed.msg)  # of the piece
        return parsed
    return ast.increment_lineno(parsed, shift).body


def _salvage(file: Outline, lines: list[Line]) -> None:
    """Add what is sound in a top-level statement to the outline, and record what is not."""
    parsed = _parse_lines(file, lines)
    if not isinstance(parsed, SyntaxError):
        file.tree.body += parsed
        return
    kind, name = _header_of(lines)
    if kind == "class":
        _salvage_class(file, lines, name)
        return
    if slipped := _slipped_def(lines, parsed):
        for piece in _cut(lines, [slipped]):
            _salvage(file, piece)
    elif kind == "def":
        file.errors.setdefault(name, []).append(parsed)
        file.tree.body.append(_broken_function(name, lines, parsed))
    else:
        _salvage_statement(file, lines, parsed)


def _slipped_def(lines: list[Line], error: SyntaxError) -> int:
    """Find an inner `def` whose indentation is the error: it was meant to be the next function.

    Python reports that at the `def`, or at the line below it. Return its index, or else 0.
    """
    if isinstance(error, IndentationError):
        at = sum(line.first <= (error.lineno or 0) for line in lines) - 1
        for index in (at, at - 1):
            is_inner = index > 0 and _first_decorator(lines, index) > 0
            if is_inner and _header_of(lines[index:])[0] == "def":
                return index
    return 0


def _salvage_statement(file: Outline, lines: list[Line], error: SyntaxError) -> None:
    owner = ""
    if any(RETURN.match(line.code) for line in lines):  # it fell out of the function above it
        match next((node for node in reversed(file.tree.body) if isinstance(node, SCOPES)), None):
            case ast.FunctionDef(name):
                owner = name
            case ast.ClassDef(name, body=[*_, ast.FunctionDef(method)]):
                owner = f"{name}.{method}"
    file.errors.setdefault(owner, []).append(error)
    file.unread.update(word for line in lines for word in re.findall(r"\w+|\*", line.code))
    first_line = _parse_lines(file, lines[:1])  # such as an import with stray text under it
    if not isinstance(first_line, SyntaxError):
        file.tree.body += first_line


def _salvage_class(file: Outline, lines: list[Line], name: str) -> None:
    functions = [n for n, line in enumerate(lines) if line.indent and HEADER.match(line.code)]
    deepest = lines[functions[0]].indent + 3 if functions else 0  # allowing for a stray space
    top, *methods = _cut(lines, [n for n in functions if lines[n].indent <= deepest])
    parsed = _parse_lines(file, top)
    if isinstance(parsed, IndentationError):  # its methods may be its whole body
        text = "\n".join(file.lines[top[0].first - 1 : top[-1].last])
        if isinstance(completed := _parse(text + "\n pass"), ast.Module) and methods:
            parsed = ast.increment_lineno(completed, top[0].first - 1).body
    if isinstance(parsed, SyntaxError):
        file.errors.setdefault("", []).append(parsed)
        parsed = [_placed(f"class {_usable(name)}: pass", top[0].first)]
    node = parsed[0]
    assert isinstance(node, ast.ClassDef)
    node.end_lineno = lines[-1].last
    file.tree.body += parsed
    for method in methods:
        match _parse_lines(file, method, header="class _:\n"):
            case [ast.ClassDef(body=body)]:
                node.body += body
            case SyntaxError() as error:
                method_name = _header_of(method)[1]
                file.errors.setdefault(f"{name}.{method_name}", []).append(error)
                node.body.append(_broken_function(method_name, method, error))


def _header_of(lines: list[Line]) -> tuple[str, str]:
    """Return the keyword and the name of the definition that these lines start with, if any."""
    code = next((line.code for line in lines if not line.code.startswith("@")), "")
    header = HEADER.match(code)
    return (header[1], header[2]) if header else ("", "")


def _broken_function(name: str, lines: list[Line], error: SyntaxError) -> ast.stmt:
    """Make a function that raises the syntax error, from the line that has it."""
    text = f"def {_usable(name)}(*_, **__): raise SyntaxError({error.msg!r})"
    node = _placed(text, error.lineno or lines[0].first)
    node.lineno, node.end_lineno = lines[0].first, lines[-1].last
    return node


def _usable(name: str) -> str:
    return name if name.isidentifier() and not iskeyword(name) and name != "__debug__" else "_"


def _placed(statement: str, line: int) -> ast.stmt:
    return ast.increment_lineno(ast.parse(statement), line - 1).body[0]


# Stubs


def is_untouched(source: str | bytes, function: str, original: str = "") -> bool:
    """Say whether a function is still a stub, with no answer to it elsewhere in the file.

    `function` is a dotted name. For a class, or "" for the file, every function in it counts.
    `original` is the solution with its markers, which tells the given lines from the student's.
    """
    file, given = outline(source), given_stubs(original)
    names = [name for name in file.functions if not function or is_within(name, function)]
    return (
        bool(names)
        and all(is_stub(node, given.get(name)) for name in names for node in file.functions[name])
        and not any(name in file.errors for name in names)
        and not misplaced_answers(file, function)
    )


@lru_cache(maxsize=64)
def given_stubs(original: str) -> dict[str, Function]:
    """Return each function of a solution that has markers, as students receive it."""
    if "BEGIN SOLUTION" not in original:
        return {}
    solution, released = outline(original), outline(_with_blanks(original))
    stubs = {
        name: nodes[-1]
        for name, nodes in released.functions.items()
        if name in solution.functions
        and _substance(nodes[-1]) != _substance(solution.functions[name][-1])
    }
    inside_stubs = {
        name: nodes[-1]
        for name, nodes in released.functions.items()
        if name.rpartition(".")[0] in stubs
    }
    return stubs | inside_stubs


def _with_blanks(text: str) -> str:
    """Replace each answer of a solution with what a release would put there, but for comments."""
    usual = MARKED_ANSWER.sub(r"\1raise NotImplementedError()", text)
    if not outline(usual).errors:  # one parse, where the loop needs one for each answer
        return usual
    for answer in reversed(list(MARKED_ANSWER.finditer(text))):
        code = next((line for line in bare_code(answer[0]).split("\n") if line.strip()), answer[1])
        indent, keyword = re.findall(r"(\s*)(\w*)", code)[0]
        fillers = [
            "raise NotImplementedError()",
            BLANK_HEADERS.get(keyword, ""),
            *BLANK_IN_BRACKETS,
        ]
        tries = (text[: answer.start()] + indent + f + text[answer.end() :] for f in fillers)
        text = next((new for new in tries if isinstance(_parse(new), ast.Module)), text)
    return text


def is_stub(function: Function, given: Function | None = None) -> bool:
    """Say whether nothing has been written in a function.

    A docstring, `pass`, `...` and `raise NotImplementedError` are nothing. Nor are the lines
    around the blank, if the function's entry in `given_stubs` is passed.
    """
    if all(map(_is_blank, function.body)):
        return True
    return given is not None and _substance(function) == _substance(given)


def is_filler(node: ast.AST) -> bool:
    """Say whether a statement does nothing: a docstring, `pass` or `...`."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def is_stub_raise(node: ast.AST) -> bool:
    match node:
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
    return False


def _is_blank(node: ast.AST) -> bool:
    return is_filler(node) or is_stub_raise(node)


def _substance(function: Function) -> list[object]:
    """Flatten a function's body, without its blanks, into a list that can be compared."""
    flat: list[object] = []
    waiting: list[object] = list(function.body)
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif not isinstance(value, ast.AST):
            flat.append(value)
        elif not _is_blank(value):
            flat.append(type(value))
            waiting += (child for _, child in ast.iter_fields(value))
    return flat


def misplaced_answers(file: Outline, function: str) -> list[str]:
    """List the dotted names of written functions that were plainly meant to be this one."""
    owner, _, name = function.rpartition(".")
    meant = []
    for other, (*_, node) in file.functions.items():
        if other == function or _loosely(node.name) != _loosely(name) or is_stub(node):
            continue
        parent = other.rpartition(".")[0]
        takes_self = [argument.arg for argument in node.args.args[:1]] == ["self"]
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
