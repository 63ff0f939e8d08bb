"""A test's own function, packed with what it names, to run beside the student's code."""

import builtins
import dis
import marshal
from collections.abc import Callable, Iterator
from functools import cache
from types import CellType, CodeType, FunctionType
from typing import Any

MARSHAL_VERSION = 2  # it has no back-references, so the same code is always the same bytes

_load_code = cache(marshal.loads)


def function_parts(function: FunctionType) -> list[Any]:
    """Return a function's compiled code, with only those of its file's globals that it reads."""
    namespace = function.__globals__
    code, names_read = _dump_code(function.__code__)
    # Tuples, since both sides would watch a list or a dict for changes.
    names = tuple(name for name in names_read if name in namespace)
    values = tuple(namespace[name] for name in names)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    return [code, names, values, cells, function.__defaults__, function.__kwdefaults__]


def build_function(
    code: bytes, register: Callable[[Any], object], decode_rest: Callable[[], Any]
) -> FunctionType:
    """Build a function from its code, and the other parts that `decode_rest` returns.

    It is registered before those are decoded, since they may refer to it.
    """
    compiled = _load_code(code)
    closure = tuple(CellType() for _ in compiled.co_freevars)
    namespace = {"__builtins__": builtins, "__name__": "sandboxed"}
    function = FunctionType(compiled, namespace, closure=closure)
    register(function)
    names, values, cells, defaults, keyword_defaults = decode_rest()
    namespace.update(zip(names, values, strict=True))
    for cell, content in zip(closure, cells, strict=True):
        cell.cell_contents = content
    function.__defaults__ = defaults
    function.__kwdefaults__ = keyword_defaults
    return function


@cache
def _dump_code(code: CodeType) -> tuple[bytes, list[str]]:
    """Return code as bytes, with the global names that it reads."""
    return marshal.dumps(code, MARSHAL_VERSION), sorted(set(_globals_read(code)))


def _globals_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant)
