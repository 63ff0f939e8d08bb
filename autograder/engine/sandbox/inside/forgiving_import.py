"""Imports a student's file one top-level statement at a time, after it has failed as written.

The students' public tests use this file too, so it imports only the standard library.
"""

import __future__

import ast
import builtins
import os
import re
import traceback
from bisect import bisect_left
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from itertools import pairwise
from types import CodeType, ModuleType
from typing import Any, NamedTuple

STATEMENT_START = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)")
INDENTED_DEF = re.compile(r"^(?:[ \t]+@.*\n)*(?: {1,5}|\t)def ", re.MULTILINE)
UNFINISHED = re.compile("unterminated|never closed|EOF")
MAX_GUESSES = 30


class Remark(NamedTuple):
    """Something that was passed over, and where."""

    file: str
    line: int
    text: str


class ForgivingImporter(MetaPathFinder, Loader):
    """While it is first on `sys.meta_path`, it imports the modules that lie in `folder`.

    A top-level statement that raises, or does not compile, costs only itself. Without
    `experiments`, the names that a function uses also keep the values that they had when it was
    defined, and calls that only change a library's settings are left out.
    """

    def __init__(self, folder: str, experiments: bool = True) -> None:
        self.folder, self.experiments = os.path.join(folder, ""), experiments
        self.errors: list[Remark] = []
        self.left_out: list[Remark] = []

    def may_run(self, filename: str, statement: "Statement") -> bool:
        """Called before each statement, for a subclass that limits their time."""
        return True

    def read(self, path: str) -> str:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        origin = (spec and spec.origin) or ""
        if not (spec and origin.startswith(self.folder) and origin.endswith(".py")):
            return None
        spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path, namespace = str(module.__file__), vars(module)
        filename = path.removeprefix(self.folder).replace(os.sep, "/")
        kept: dict[str, object] = {}
        for statement in statements(self.read(path), path):
            remark = partial(Remark, filename, statement.line)
            if statement.error:
                self.errors.append(remark(f"has a syntax error: {statement.error}."))
            if not statement.code or not self.may_run(filename, statement):
                continue
            if not self.experiments and _only_calls_libraries(statement, namespace):
                self.left_out.append(remark("changes a library's settings, or may do"))
                continue
            try:
                exec(statement.code, namespace)
            except BaseException as error:
                raised = "".join(traceback.format_exception_only(error)).strip()[:300]
                text = f"is outside any function, and was passed over because it raised {raised}"
                self.errors.append(remark(text))
                _import_each(statement, namespace)
            if not self.experiments:
                for name in kept.keys() & statement.code.co_names:
                    if namespace.get(name, vars(builtins).get(name)) is not kept[name]:
                        namespace[name] = kept[name]
                        self.left_out.append(remark(f"gives `{name}` a new meaning"))
                kept |= _names_relied_on(statement, namespace)


def _only_calls_libraries(statement: "Statement", namespace: dict[str, Any]) -> bool:
    """Such as `np.seterr(all="raise")`, but not `sys.path.append(...)` or `setup()`."""
    call = re.match(r"(\w+)\.[\w.]+\(", statement.text)
    is_library = call and isinstance(namespace.get(call[1]), ModuleType)
    return bool(is_library) and not statement.text.startswith("sys.path")


def _import_each(statement: "Statement", namespace: dict[str, Any]) -> None:
    """After `import missing, math` has failed, `math` is still worth having."""
    if statement.text.startswith(("import ", "from ")) and not statement.error:
        for node in ast.parse(statement.text).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in list(node.names):
                    node.names = [alias]
                    with suppress(Exception):
                        exec(ast.unparse(node), namespace)


def _names_relied_on(statement: "Statement", namespace: dict[str, Any]) -> dict[str, object]:
    """A definition's own name and those that it uses, with the values that they have now."""
    if not statement.text.startswith(("def ", "class ", "@")):
        return {}
    names: set[str] = set()
    waiting: list[object] = [statement.code]
    while waiting:
        if isinstance(code := waiting.pop(), CodeType):
            names.update(code.co_names)
            waiting += code.co_consts
    if "NotImplementedError" in names or statement.error:  # a finished copy may follow
        names -= set(re.findall(r"(?m)^(?:def|class) +(\w+)", statement.text))
    names.discard("__doc__")  # every class sets its own, and any loose string sets the module's
    known = ChainMap(namespace, vars(builtins))
    return {name: known[name] for name in names if name in known}


class Statement(NamedTuple):
    line: int
    text: str
    code: CodeType | None  # for a broken function, one that raises the error
    error: str = ""  # the syntax error, if `line` is where it is


def statements(source: str, filename: str) -> Iterator[Statement]:
    """Splits at the margin and lets Python compile each piece, so its verdict is Python's own."""
    starts = [0, *(match.end() for match in STATEMENT_START.finditer(source)), len(source)]
    first, line, last_class = 0, 1, ""
    while first < len(starts) - 1:
        last = _end_of_statement(source, starts, first, filename)
        text = source[starts[first] : starts[last]]
        code = _compile(text, filename)
        if named := re.match(r"class (\w+)", text):
            last_class = named[1]
        if isinstance(code, CodeType):
            yield Statement(line, text, _moved(code, line - 1))
        else:
            yield from _salvage(text, code, filename, line, last_class)
        first, line = last, line + text.count("\n")


def _end_of_statement(source: str, starts: list[int], first: int, filename: str) -> int:
    """A line at the margin may only continue a string or a bracket, so this tries longer spans."""
    for last in range(first + 1, min(first + MAX_GUESSES, len(starts))):
        text = source[starts[first] : starts[last]]
        code = _compile(text, filename)
        if isinstance(code, CodeType):
            return last
        if not _may_continue(code, text):
            return first + 1
    with suppress(SyntaxError, ValueError, RecursionError):  # pasted data: Python knows its end
        rest = source[starts[first] :]
        lines = rest.split("\n")[: ast.parse(rest).body[0].end_lineno]
        return bisect_left(starts, starts[first] + len("\n".join(lines)))
    return first + 1


def _compile(text: str, filename: str) -> CodeType | SyntaxError:
    try:
        code: CodeType = compile(text, filename, "exec", __future__.annotations.compiler_flag, True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:  # a null byte, or deep nesting
        return SyntaxError(str(error))
    return code


def _may_continue(error: SyntaxError, text: str) -> bool:
    at_the_end = (error.lineno or 0) > text.rstrip().count("\n")
    return at_the_end or text.startswith("@") or bool(UNFINISHED.search(error.msg))


def _moved(code: CodeType, lines: int) -> CodeType:
    if not lines:
        return code
    inner = [_moved(each, lines) if type(each) is CodeType else each for each in code.co_consts]
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=tuple(inner))


def _salvage(
    text: str, error: SyntaxError, filename: str, line: int, class_name: str
) -> Iterator[Statement]:
    """Keeps what is sound in a statement that does not compile: above all, a class's methods."""
    cuts = [match.start() for match in INDENTED_DEF.finditer(text)]
    if text.startswith(("def ", "@")) or not class_name:
        # Here an inner `def` is the next function only if its indentation is the error.
        slip = error.lineno if isinstance(error, IndentationError) and error.lineno else 0
        cuts = [cut for cut in cuts if 1 <= slip - text.count("\n", 0, cut) <= 3][-1:]
        class_name = ""
    for start, end in pairwise([0, *cuts, len(text)]):
        piece = text[start:end]
        # Each method becomes a subclass of what there is so far, and so compiles alone.
        header = f"class {class_name}({class_name}):\n" if start and class_name else ""
        first = line + text.count("\n", 0, start)
        before = first - 1 - bool(header)
        code = _compile(header + piece, filename)
        if isinstance(code, CodeType):
            yield Statement(first, piece, _moved(code, before))
            continue
        at = before + (code.lineno or 1)
        message = re.sub(r" \(?(detected )?(at|on) line.*", "", code.msg)  # counted from the piece
        if named := re.match(r"(?:\s*@.*\n)*\s*def +(\w*)", piece):
            substitute = f"def {named[1]}(*_, **__): raise SyntaxError({message!r})"
            substitute = f"{header} {substitute}" if header else substitute
        elif piece.startswith("class "):
            substitute = f"class {class_name}: pass"
        else:
            substitute = piece.partition("\n")[0]  # an import with stray text under it
        code = _compile(substitute, filename)
        kept = _moved(code, max(at - 1 - bool(header), 0)) if isinstance(code, CodeType) else None
        yield Statement(at, piece, kept, message)
