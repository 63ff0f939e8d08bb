"""Finds where a file uses a dotted name, such as `numpy.linalg.norm`, under any alias."""

import ast
from collections.abc import Iterator

from autograder.engine.hints.imports import BUILT_IN, Imports, bound_names, dotted_uses
from autograder.source import Outline, is_within, own_nodes


def lines_that_use(file: Outline, forbidden: list[str]) -> Iterator[tuple[int, str]]:
    """The line of each use of one of these names, or of anything inside one, and that name."""
    imports, own = Imports(ast.walk(file.tree)), bound_names(own_nodes(file.tree))
    imported_at = Imports(own_nodes(file.tree)).lines
    # The student's own `def` replaces what was imported above it under the same name.
    for name, (*_, function) in file.functions.items():
        if function.lineno > imported_at.get(name, 0):
            imports.names.pop(name, None)
    for statement in _statements_and_methods(file.tree):
        nodes = list(ast.walk(statement))
        local, local_imports = bound_names(nodes[1:]), Imports(nodes).names
        for line, name, rest in dotted_uses(nodes):
            starred = {f"{module}.{name}" for module in imports.starred}
            if name in local_imports:
                origins = local_imports[name]
            elif name in imports.names and name not in local:
                origins = imports.names[name]
            elif name in own or name in local:
                continue
            elif name in BUILT_IN:  # `from sklearn import *` does not make `len` a part of sklearn
                origins = {name, f"builtins.{name}"} | (starred & set(forbidden))
            else:
                origins = starred
            for banned in forbidden:
                if any(is_within(origin + rest, banned) for origin in origins):
                    yield line, banned


def _statements_and_methods(tree: ast.Module) -> Iterator[ast.AST]:
    """Each has local names of its own."""
    for node in tree.body:
        yield from ast.iter_child_nodes(node) if isinstance(node, ast.ClassDef) else [node]
