"""Works out what the names in a student's file stand for, with pyflakes."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pyflakes import checker

from autograder.source import Function, is_main_block, is_within

LONGEST_NAME = 200


class Import(NamedTuple):
    origin: str  # the dotted name of what is imported: "numpy" for `import numpy as np`
    statement: ast.stmt


class Meaning(NamedTuple):
    """What a name stands for in one scope."""

    imports: list[Import]
    is_assigned: bool = False
    is_built_in: bool = False


class Use(NamedTuple):
    """One use of a name, such as `np.linalg.norm`."""

    line: int
    name: str  # "np"
    attributes: str  # ".linalg.norm"
    imports: list[Import]  # each import that the name may stand for
    is_assigned: bool  # the file also gives it a value of its own
    is_built_in: bool

    @property
    def is_undefined(self) -> bool:
        return not (self.imports or self.is_assigned or self.is_built_in)


class Names:
    """The names in some statements. None is resolved until it is asked about."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.statements = statements

    @cached_property
    def _resolver(self) -> "_Resolver":
        return _Resolver(ast.Module(self.statements, []))

    @property
    def is_complete(self) -> bool:
        """Say whether every name could be resolved. Very deep nesting prevents that."""
        return self._resolver.is_complete

    @property
    def top_level(self) -> dict[str, Meaning]:
        return self._resolver.top_level

    @property
    def starred(self) -> set[str]:
        """Return the modules that are imported with `*`."""
        return self._resolver.starred

    def uses(self, nodes: Iterable[ast.AST]) -> Iterator[Use]:
        """Yield the uses of names among some nodes, which must come after their parents."""
        attributes: dict[ast.AST, str] = {}
        for node in nodes:
            if isinstance(node, ast.Attribute):
                dotted = f".{node.attr}{attributes.pop(node, '')}"
                attributes[node.value] = dotted[:LONGEST_NAME]
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                meaning = self._resolver.meanings.get(node)
                if meaning is not None:
                    yield Use(node.lineno, node.id, attributes.pop(node, ""), *meaning)

    def lines_that_use(self, forbidden: list[str]) -> Iterator[tuple[int, str]]:
        """Yield the line and name of each use of a dotted name, or of anything inside one."""
        for use in self.uses(ast.walk(ast.Module(self.statements, []))):
            origins = {imported.origin for imported in use.imports}
            starred = {f"{module}.{use.name}" for module in self.starred}
            if use.is_undefined:
                origins = starred
            elif use.is_built_in:  # `from sklearn import *` does not make `len` a part of sklearn
                origins = {use.name, f"builtins.{use.name}"} | (starred & set(forbidden))
            for name in forbidden:
                if any(is_within(origin + use.attributes, name) for origin in origins):
                    yield use.line, name


def names_seen_from(tree: ast.Module, line: int) -> Names:
    """Return the names as the code on one line sees them, when the tests import its file.

    The other definitions are emptied first, which makes pyflakes several times quicker.
    """
    statements = []
    for node in tree.body:
        is_elsewhere = not node.lineno <= line <= (node.end_lineno or node.lineno)
        if isinstance(node, Function | ast.ClassDef) and is_elsewhere:
            statements += ast.parse(f"class {node.name}: pass").body
        elif not is_main_block(node):
            statements.append(node)
    return Names(statements)


class _Resolver(checker.Checker):  # type: ignore[misc]
    """Records what each name means as pyflakes walks the scopes, which it does when it is made."""

    def __init__(self, tree: ast.Module) -> None:
        self.meanings: dict[ast.AST, Meaning] = {}
        self.starred: set[str] = set()
        self.top_level: dict[str, Meaning] = {}
        self._scopes: dict[int, dict[str, Meaning]] = defaultdict(dict)  # by the scope's id
        try:
            super().__init__(tree)
            self.is_complete = True
        except RecursionError:
            self.is_complete = False

    def _names_of(self, scope: Any) -> dict[str, Meaning]:
        is_top = isinstance(scope, checker.ModuleScope)
        return self.top_level if is_top else self._scopes[id(scope)]

    def addBinding(self, node: Any, value: Any) -> None:
        super().addBinding(node, value)
        if isinstance(value, checker.Builtin):
            return
        names = self._names_of(self.scope)
        # An import under `try` and its fallback can each be the one in force, so both are kept.
        imports, is_assigned, _ = names.get(value.name, Meaning([]))
        if isinstance(value, checker.StarImportation):
            self.starred.add(value.fullName)
        elif isinstance(value, checker.Importation):
            is_submodule = isinstance(value, checker.SubmoduleImportation)
            imported = Import(value.name if is_submodule else value.fullName, node)
            names[value.name] = Meaning([*imports, imported], is_assigned)
        elif isinstance(value, checker.Definition):  # a `def` replaces what was imported above it
            names[value.name] = Meaning([], is_assigned=True)
        else:
            names[value.name] = Meaning(imports, is_assigned=True)

    def handleNodeLoad(self, node: Any, parent: Any) -> None:
        super().handleNodeLoad(node, parent)
        if isinstance(node, ast.Name):
            self.meanings[node] = self._look_up(node.id)

    def _look_up(self, name: str) -> Meaning:
        for scope in reversed(self.scopeStack):
            is_visible = scope is self.scope or not isinstance(scope, checker.ClassScope)
            if is_visible and name in scope:
                if isinstance(scope[name], checker.Builtin):
                    return Meaning([], is_built_in=True)
                return self._names_of(scope).get(name, Meaning([], is_assigned=True))
        return Meaning([], is_built_in=name == "__class__")
