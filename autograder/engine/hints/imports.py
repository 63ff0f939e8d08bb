"""What the names in a student's file stand for, as its imports tell it."""

import ast
import builtins
from collections.abc import Iterable, Iterator

BUILT_IN = {*vars(builtins), "__file__", "__class__", "__builtins__", "__path__"}


class Imports:
    def __init__(self, nodes: Iterable[ast.AST]) -> None:
        self.names: dict[str, set[str]] = {}  # such as "np": {"numpy"}
        self.lines: dict[str, int] = {}  # where each name was last imported
        self.starred: set[str] = set()
        for node in nodes:
            for name, origin in imported(node):
                if name == "*":
                    self.starred.add(origin.removesuffix(".*"))
                else:
                    self.names.setdefault(name, set()).add(origin)
                    self.lines[name] = getattr(node, "lineno", 1)


def imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an import statement binds, and the dotted name of what it stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (top, top)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, f"{'.' * node.level}{node.module or ''}.{alias.name}"


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that these nodes bind in any way but an import."""
    names = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case _ if not isinstance(node, ast.alias) and getattr(node, "name", None):
                names.add(vars(node)["name"])  # a def, a class, `except ... as` or a pattern
    return names


def dotted_uses(nodes: Iterable[ast.AST]) -> Iterator[tuple[int, str, str]]:
    """Each use such as `np.linalg.norm`: its line, "np" and ".linalg.norm". Parents come first."""
    rest: dict[ast.AST, str] = {}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            rest[node.value] = f".{node.attr}{rest.pop(node, '')}"[:200]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.lineno, node.id, rest.pop(node, "")
