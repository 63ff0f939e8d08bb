"""Finds names that are undefined, not installed, removed from NumPy, or from `cmath` by mistake."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cached_property, lru_cache
from importlib.util import find_spec

from autograder.engine.hints.errors import Fault, import_advice, removed_from_numpy
from autograder.engine.hints.imports import BUILT_IN, Imports, bound_names, dotted_uses, imported
from autograder.source import Function, Outline, names_read, own_nodes

MAKE_NAMES = {"exec", "globals", "vars", "setattr", "builtins"}
HANDLES_COMPLEX = re.compile(r"(?i)complex|\.real|\.imag|abs\(|phase|polar|\dj\b")


class Names:
    """The names of one file. What takes a walk of the whole file is worked out only on a doubt."""

    def __init__(self, file: Outline, original: Outline, modules: Collection[str]) -> None:
        self.file, self.original, self.modules = file, original, modules
        top = list(own_nodes(file.tree))
        self.imports = Imports(top)
        self.assigned = bound_names(each for each in top if not isinstance(each, Function))
        self.defined = {*bound_names(top), *self.imports.names, *file.unread, *BUILT_IN}

    @cached_property
    def declared_global(self) -> set[str]:
        nodes = ast.walk(self.file.tree)
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def attributes(self) -> set[str]:
        """Those that are assigned anywhere, as in `self.w = 0`."""
        nodes = (node for node in ast.walk(self.file.tree) if isinstance(node, ast.Attribute))
        return {node.attr for node in nodes if isinstance(node.ctx, ast.Store)}

    @cached_property
    def optional(self) -> set[str]:
        """The names whose import is allowed to fail."""
        guards = [each for each in self.file.tree.body if isinstance(each, ast.Try | ast.If)]
        return set(Imports(node for each in guards for node in ast.walk(each)).names)

    @property
    def all_are_known(self) -> bool:
        """False if the file can make names that its text does not show."""
        starred = self.imports.starred or "*" in self.file.unread
        return not starred and MAKE_NAMES.isdisjoint(names_read(self.file.tree))

    def is_rebound(self, function: str) -> bool:
        """Whether an assignment or an import may give this dotted name its meaning."""
        owner, _, last = function.rpartition(".")
        return (
            last in (self.attributes if owner else self.assigned) or function in self.imports.names
        )

    def faults_in(self, function: Function) -> Iterator[Fault]:
        everything = list(ast.walk(function))
        local, local_imports = bound_names(everything[1:]), Imports(everything).names
        if function.decorator_list:
            local.add(function.name)  # as in `@size.setter`
        nodes = list(_unguarded(function))
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for _, origin in imported(node):
                    yield from self._not_installed(node.lineno, origin)
        for line, name, rest in dotted_uses(nodes):
            if name in local:
                continue
            origins = local_imports.get(name) or self.imports.names.get(name, set())
            if len(origins) == 1 and name not in self.assigned and name not in self.file.functions:
                (origin,) = origins
                if name not in local_imports and name not in self.optional:
                    yield from self._not_installed(self.imports.lines[name], origin)
                if advice := self._misused(f"{origin}{rest}", function):
                    yield Fault("wrong-name", line, advice)
            elif name not in local_imports and self._is_undefined(name):
                advice = self._suggestion(name, local)
                yield Fault("undefined-name", line, f"`{name}` is not defined. {advice}".strip())

    def _is_undefined(self, name: str) -> bool:
        return name not in self.defined and name not in self.declared_global and self.all_are_known

    def _not_installed(self, line: int, origin: str) -> Iterator[Fault]:
        top = origin.partition(".")[0]  # empty for a relative import
        known = not top or top in self.modules or top in sys.modules
        if not (known or top in _packages_imported(self.original.tree) or find_spec(top)):
            text = f"`{top}` is neither installed nor one of your files, and this answer needs it."
            yield Fault("not-installed", line, text)

    def _misused(self, dotted: str, function: Function) -> str:
        library, member, *_ = f"{dotted}.".split(".")
        if library == "cmath" and self._wants_real(function, member):
            return f"`cmath.{member}` gives a complex number. Use `math.{member}`."
        return removed_from_numpy(member) if library == "numpy" else ""

    def _wants_real(self, function: Function, member: str) -> bool:
        text = "\n".join(self.file.lines[function.lineno - 1 : function.end_lineno])
        returns_float = isinstance(function.returns, ast.Name) and function.returns.id == "float"
        suspect = member in ("log", "log10") or (returns_float and member in ("sqrt", "exp"))
        return suspect and not HANDLES_COMPLEX.search(text)

    def _suggestion(self, name: str, local: set[str]) -> str:
        if "self" in local and name in self.attributes:
            return f"Did you mean `self.{name}`?"
        names = sorted(self.defined | self.declared_global) + sorted(local)
        known = {each.lower(): each for each in names}
        close = get_close_matches(name.lower(), known, 1, 0.8)
        return import_advice(name) or (f"Did you mean `{known[close[0]]}`?" if close else "")


@lru_cache(16)  # a whole class has the same few originals
def _packages_imported(tree: ast.Module) -> set[str]:
    return {origin.partition(".")[0] for node in ast.walk(tree) for _, origin in imported(node)}


def _unguarded(function: Function) -> Iterator[ast.AST]:
    """What a function runs, without annotations or anything whose error it may catch."""
    waiting: list[ast.AST] = [*function.body[::-1], *function.decorator_list]
    while waiting:
        yield (node := waiting.pop())
        if not (isinstance(node, ast.arg) or (isinstance(node, ast.Try) and node.handlers)):
            notes = (getattr(node, "annotation", None), getattr(node, "returns", None))
            waiting += [each for each in ast.iter_child_nodes(node) if each not in notes][::-1]
