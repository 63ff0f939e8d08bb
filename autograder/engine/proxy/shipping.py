"""A test's own function, packed with what it names, to run beside the student's code."""

import builtins
import dis
import marshal
from collections.abc import Callable, Iterator
from functools import cache
from types import CellType, CodeType, FunctionType
from typing import Any


def function_parts(function: FunctionType) -> list[Any]:
    """Its compiled code, and only those of its file's globals that the code reads."""
    known = function.__globals__
    code, names = _compiled(function.__code__)
    # Tuples, since both sides would watch a list or a dict for changes.
    used = tuple(name for name in names if name in known)
    values = tuple(known[name] for name in used)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    return [code, used, values, cells, function.__defaults__, function.__kwdefaults__]


def build_function(code: bytes, register: Callable[[Any], object], rest: Callable[[], Any]) -> Any:
    """It is registered before `rest` decodes the other parts, since they may refer to it."""
    compiled = _loaded(code)
    closure = tuple(CellType() for _ in compiled.co_freevars)
    namespace = {"__builtins__": builtins, "__name__": "sandboxed"}
    register(function := FunctionType(compiled, namespace, closure=closure))
    used, values, cells, function.__defaults__, function.__kwdefaults__ = rest()
    namespace.update(zip(used, values, strict=True))
    for cell, content in zip(closure, cells, strict=True):
        cell.cell_contents = content
    return function


_loaded = cache(marshal.loads)


@cache
def _compiled(code: CodeType) -> tuple[bytes, list[str]]:
    # Version 2 has no back-references, so the same code is always the same bytes.
    return marshal.dumps(code, 2), sorted(set(_globals_read(code)))


def _globals_read(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)
