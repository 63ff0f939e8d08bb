"""Compiles a student's file, but not the given functions and classes that it holds unchanged.

Those are most of the file, and the fork server has compiled them once for the whole class.
"""

import os
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

BETWEEN_DEFINITIONS = re.compile(rb"(?<=\n\n\n)(?=def |class |if __name__)")

compiled: dict[bytes, CodeType] = {}


def precompile(given: list[bytes]) -> None:
    for piece in given:
        with suppress(SyntaxError):
            compiled[piece] = compile(piece, "", "exec", dont_inherit=True)


class QuickImporter:
    """While it is first on `sys.meta_path`, it imports the modules that lie in `folder`."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = os.path.join(self.folder, name)
        if path or name in sys.builtin_module_names or os.path.isdir(stem):
            return None
        if not os.path.isfile(file := f"{stem}.py"):
            return None
        return spec_from_file_location(name, file, loader=_Loader(name, file))


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        for code in _in_pieces(source := self.get_data(self.path), self.path) or [
            self.source_to_code(source, self.path)
        ]:
            exec(code, vars(module))


def _in_pieces(source: bytes, path: str) -> list[CodeType]:
    """The file as a row of pieces, or nothing unless that is sure to mean the same.

    A cut inside a string or a bracket leaves a piece that does not compile.
    """
    pieces = BETWEEN_DEFINITIONS.split(source)
    if not any(map(compiled.__contains__, pieces)) or re.search(rb"__future__|coding|\r", source):
        return []
    codes, own, line = [], b"", 0
    with suppress(SyntaxError, ValueError):
        for piece in pieces:
            if piece not in compiled:
                own = (own or b"\n" * line) + piece
            else:
                codes += [compile(own, path, "exec", dont_inherit=True)] if own else []
                codes.append(_moved(compiled[piece], path, line))
                own = b""
            line += piece.count(b"\n")
        return codes + ([compile(own, path, "exec", dont_inherit=True)] if own else [])
    return []


def _moved(code: CodeType, path: str, lines: int) -> CodeType:
    inner = (_moved(c, path, lines) if type(c) is CodeType else c for c in code.co_consts)
    first = code.co_firstlineno + lines
    return code.replace(co_filename=path, co_firstlineno=first, co_consts=tuple(inner))
