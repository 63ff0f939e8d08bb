"""Compiles a file one top-level statement at a time, so that a syntax error costs only its own."""

import __future__

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

STATEMENT_START = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)")
INDENTED_DEF = re.compile(r"^(?:[ \t]+@.*\n)*(?: {1,5}|\t)def ", re.MULTILINE)
UNFINISHED = re.compile("unterminated|never closed|EOF")
MAX_GUESSES = 30


class Statement(NamedTuple):
    line: int
    text: str
    code: CodeType | None  # for a broken function, one that raises the error
    error: str = ""  # the syntax error, if `line` is where it is


def statements(source: str, filename: str) -> Iterator[Statement]:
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
