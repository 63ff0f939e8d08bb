"""Compiles a file one top-level statement at a time, so that a syntax error costs only its own."""

import __future__

import dis
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

STATEMENT_START = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)")
METHOD_START = re.compile(r"^(?:[ \t]+@.*\n)*[ \t]+def \w+ *\(\s*self\b", re.MULTILINE)
UNFINISHED = re.compile("unterminated|never closed|EOF")
DEFINITION = re.compile(r"^\s*(?:def|class|import|from) |^if +__name__|\bsys\.path", re.MULTILINE)
ACTION = re.compile(r"""(?!['"#])(?:.*\w\(|for |while |raise )""", re.DOTALL)


class Statement(NamedTuple):
    line: int
    text: str
    code: CodeType | None  # for a broken function, one that raises the error
    error: str = ""  # the syntax error, if `line` is where it is


def statements(source: str, filename: str) -> Iterator[Statement]:
    starts = [0, *(match.end() for match in STATEMENT_START.finditer(source)), len(source)]
    first, line, last_class = 0, 1, ""
    while first < len(starts) - 1:
        # A line at the margin may only continue a string or a bracket, so try longer spans.
        for last in range(first + 1, len(starts)):
            text = source[starts[first] : starts[last]]
            code = _compile(text, filename)
            if isinstance(code, CodeType) or not _may_continue(code, text):
                break
        if not isinstance(code, CodeType):
            last = first + 1
            text = source[starts[first] : starts[last]]
        if named := re.match(r"class (\w+)", text):
            last_class = named[1]
        if isinstance(code, CodeType):
            yield Statement(line, text, _moved(code, line - 1))
        else:
            yield from _salvage(text, filename, line, last_class)
        first, line = last, line + text.count("\n")


@cache  # the fork server fills this from the released files, so given code is compiled once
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


def _salvage(text: str, filename: str, line: int, class_name: str) -> Iterator[Statement]:
    """Keeps what is sound in a statement that does not compile: above all, a class's methods."""
    cuts = [match.start() for match in METHOD_START.finditer(text)] if class_name else []
    for start, end in pairwise([0, *cuts, len(text)]):
        piece = text[start:end]
        # Each method becomes a subclass of what there is so far, and so compiles alone.
        header = f"class {class_name}({class_name}):\n" if start else ""
        first = line + text.count("\n", 0, start)
        before = first - 1 - bool(header)
        code = _compile(header + piece, filename)
        if isinstance(code, CodeType):
            yield Statement(first, piece, _moved(code, before))
            continue
        at = before + (code.lineno or 1)
        message = re.sub(r" \(?(detected )?(at|on) line.*", "", code.msg)  # counted from the piece
        if start or piece.startswith("def "):
            name = re.findall(r"def +(\w*)", piece)[0]
            substitute = f"def {name}(*_, **__): raise SyntaxError({message!r})"
            substitute = f"{header} {substitute}" if header else substitute
        elif piece.startswith("class "):
            substitute = f"class {class_name}: pass"
        else:
            substitute = piece.partition("\n")[0]  # an import with stray text under it
        code = _compile(substitute, filename)
        kept = _moved(code, max(at - 1 - bool(header), 0)) if isinstance(code, CodeType) else None
        yield Statement(at, piece, kept, message)


def inner_code(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from inner_code(each)


def side_work(found: list[Statement]) -> list[Statement]:
    """The statements that do something, but set up no variable that a function reads."""
    loose = [(s, s.code) for s in found if s.code and not s.error and not DEFINITION.search(s.text)]
    if not any(ACTION.match(statement.text) for statement, _ in loose):
        return []
    stored = {
        op.argval for _, code in loose for op in dis.get_instructions(code) if "STORE" in op.opname
    }
    functions = [inner for s in found if s.code for inner in inner_code(s.code)]
    needed = stored & {name for f in functions if f.co_name[0] != "<" for name in f.co_names}
    needed -= {function.co_name for function in functions}
    for _, code in reversed(loose):
        if needed.intersection(code.co_names):
            needed |= stored.intersection(code.co_names)
    return [s for s, code in loose if ACTION.match(s.text) and needed.isdisjoint(code.co_names)]


def names_used(files: dict[str, bytes]) -> dict[str, list[str]]:
    """For each function in these files, the names that it mentions."""
    uses: dict[str, list[str]] = {}
    for filename in (name for name in files if name.endswith(".py")):
        source = files[filename].decode("utf-8-sig", "replace")
        for code in filter(None, (each.code for each in statements(source, filename))):
            for function in inner_code(code):
                names = [name for f in (function, *inner_code(function)) for name in f.co_names]
                uses.setdefault(function.co_name, []).extend(names)
    return uses
