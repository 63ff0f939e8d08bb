"""Names the mechanical faults in a student's file: those that spoil a right idea.

Nothing here runs the student's code. This file and those that it imports ship with the public
tests, so that both give the same diagnoses, and so they need only the standard library.
"""

import ast
import builtins
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple

from .errors import explain_error, missing_import, removed_from_numpy
from .imports import Imports, bound_names, dotted_uses, imported
from .outline import (
    MAIN,
    Function,
    Outline,
    is_filler,
    is_stub,
    is_stub_raise,
    is_untouched,
    misplaced_answers,
    names_read,
    outline,
    own_nodes,
)

__all__ = ["Fault", "explain_error", "find_faults", "forbidden_uses", "is_untouched"]

MOST_FAULTS = 5
ALWAYS_DEFINED = {*vars(builtins), "__file__", "__class__", "__builtins__", "__path__"}
CONFLICT = (
    "Git left the marks of a merge conflict here. Keep the version that you want, and delete "
    "the other one and the lines of <<<<<<<, ======= and >>>>>>>."
)


class Fault(NamedTuple):
    line: int
    text: str  # the cause, in words for a student, without the place


def find_faults(
    source: str, function: str, original: str = "", modules: Collection[str] = ()
) -> list[Fault]:
    """The first few faults of a function, given by its dotted name, or of the file for "".

    Pass both of the other arguments where you can. `original` is the source of the reference
    module. It tells which arguments a function takes, whether it returns anything, and which
    functions are the student's own helpers, whose faults count too. `modules` holds the names of
    the modules and packages beside this one, such as "helpers", which need not be installed.
    """
    if not source.strip():
        return []
    search = _Search(outline(source), outline(original), modules)
    faults = search.in_function(function) if function else search.in_file()
    first: dict[str, Fault] = {}
    for fault in islice(faults, 10 * MOST_FAULTS):
        first.setdefault(fault.text, fault)
    return list(first.values())[:MOST_FAULTS]


def forbidden_uses(source: str, forbidden: list[str]) -> list[Fault]:
    """Each line that uses one of these dotted names, or anything inside one, under any alias."""
    if not forbidden:
        return []
    tree = outline(source).tree
    imports, own = Imports(ast.walk(tree)), bound_names(own_nodes(tree))
    top = Imports(own_nodes(tree))
    # The student's own `def` replaces what was imported above it under the same name.
    for name, (*_, function) in outline(source).functions.items():
        if function.lineno > top.lines.get(name, 0):
            imports.names.pop(name, None)
    faults = set()
    for statement in (part for each in tree.body for part in _methods_apart(each)):
        nodes = list(ast.walk(statement))
        local, inner = bound_names(nodes[1:]), Imports(nodes).names
        for line, name, rest in dotted_uses(nodes):
            if name in inner or (name in imports.names and name not in local):
                origins = inner.get(name) or imports.names[name]
            elif name in own or name in local:
                continue
            elif name in ALWAYS_DEFINED:
                origins = {name, f"builtins.{name}"}
                origins |= {f"{each}.{name}" for each in imports.starred} & set(forbidden)
            else:
                origins = {f"{each}.{name}" for each in imports.starred}
            faults |= {
                Fault(line, f"This uses `{banned}`, which the course does not allow in an answer.")
                for banned in forbidden
                if any(f"{origin}{rest}.".startswith(f"{banned}.") for origin in origins)
            }
    return sorted(faults)


def _methods_apart(statement: ast.stmt) -> list[ast.AST]:
    is_class = isinstance(statement, ast.ClassDef)
    return list(ast.iter_child_nodes(statement)) if is_class else [statement]


class _Search:
    def __init__(self, file: Outline, original: Outline, modules: Collection[str]) -> None:
        self.file, self.original, self.modules = file, original, modules
        top = list(own_nodes(file.tree))
        self.imports = Imports(top)
        self.assigned = bound_names(each for each in top if not isinstance(each, Function))
        self.defined = {*bound_names(top), *self.imports.names, *file.unread, *ALWAYS_DEFINED}
        self.attributes = set()  # those that are assigned anywhere, as in `self.w = 0`
        for node in ast.walk(file.tree):
            if isinstance(node, ast.Global):
                self.defined.update(node.names)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.attributes.add(node.attr)
        makes_names = {"exec", "globals", "vars", "setattr", "builtins"} & names_read(file.tree)
        self.names_are_known = not (self.imports.starred or makes_names or "*" in file.unread)

    def in_file(self) -> Iterator[Fault]:
        yield from (Fault(each.start, CONFLICT) for each in self.file.conflicts)
        yield from (self.unreadable(error) for error in self.file.errors.get("", []))
        for name in self.file.functions:
            parent = name.rpartition(".")[0]
            if not parent or (parent in self.file.classes and not parent.startswith(MAIN)):
                yield from self.in_definition(name)
        for name in self.original.functions:
            if all(map(is_stub, self.file.functions.get(name, []))):
                yield from self.misplaced(name)

    def in_function(self, name: str) -> Iterator[Fault]:
        if name in self.file.classes:
            for method in self.file.functions:
                if method.rpartition(".")[0] == name:
                    yield from self.in_definition(method)
        elif name not in self.file.functions:
            yield from list(self.misplaced(name)) or self.missing(name)
        else:
            if is_stub(self.file.functions[name][-1]):
                yield from self.misplaced(name)
            for each in self.with_helpers(name):
                yield from self.in_definition(each)

    def with_helpers(self, name: str) -> list[str]:
        names, seen = [name], {name, *self.original.functions}
        for each in names if self.original.functions else []:
            called = sorted(names_read(self.file.functions[each][-1]) - seen)
            names += [helper for helper in called if helper in self.file.functions]
            seen.update(called)
        return names

    def bound_otherwise(self, name: str) -> bool:
        """Whether an assignment or an import may give the name its meaning."""
        owner, _, last = name.rpartition(".")
        return last in (self.attributes if owner else self.assigned) or name in self.imports.names

    def misplaced(self, name: str) -> Iterator[Fault]:
        owner, _, last = name.rpartition(".")
        if self.bound_otherwise(name):
            return
        for other in misplaced_answers(self.file, name):
            parent, node = other.rpartition(".")[0], self.file.functions[other][-1]
            if other in self.original.functions:
                continue
            if parent.lower() == owner.lower() or node.name != last:
                text = f"This is named `{other}`, and the tests call `{name}`. Spell it exactly so."
            elif not parent:
                text = f"`{last}` is outside the class `{owner}`. Move it in, and indent it."
            else:
                inside = 'the `if __name__ == "__main__":`' if parent == MAIN else f"`{parent}`"
                text = (
                    f"This `def {last}` is indented so that it is inside {inside}, where the "
                    "tests cannot call it."
                )
            yield Fault(node.lineno, text)

    def missing(self, name: str) -> Iterator[Fault]:
        owner = name.rpartition(".")[0]
        inherits = any(
            isinstance(each, ast.ClassDef) and each.name == owner and each.bases
            for each in self.file.tree.body
        )
        elsewhere = self.bound_otherwise(name) or owner in self.imports.names
        if elsewhere or inherits or not self.names_are_known or name in self.original.classes:
            return
        others = [each for each in self.file.functions if each not in self.original.functions]
        others = [each for each in others if each.count(".") == name.count(".")]
        last = name.rpartition(".")[2]
        by_last = {each.rpartition(".")[2]: each for each in others if each.startswith(owner)}
        if close := get_close_matches(last, by_last, 1, 0.8):
            other = by_last[close[0]]
            text = f"The tests call `{name}`, which is missing. Is `{other}` a misspelling of it?"
            yield Fault(self.file.functions[other][-1].lineno, text)
        elif self.file.errors:  # an unclosed string can hide a whole function
            errors = [each for errors in self.file.errors.values() for each in errors]
            yield self.unreadable(min(errors, key=lambda each: each.lineno or 1))
        else:
            yield Fault(1, f"The tests call `{name}`, and this file does not define it.")

    def in_definition(self, name: str) -> Iterator[Fault]:
        *earlier, node = self.file.functions[name]
        last = node.end_lineno or node.lineno
        for conflict in self.file.conflicts[:MOST_FAULTS]:
            if conflict.start <= last and node.lineno < conflict.stop:
                yield Fault(conflict.start, CONFLICT)
                return
        if name in self.file.errors:
            yield self.unreadable(self.file.errors[name][0])
        elif is_stub(node):
            unconditional = not node.col_offset or "." in name
            if unconditional and not node.decorator_list and not all(map(is_stub, earlier)):
                text = f"This unfinished copy of `{node.name}` replaces yours above. Delete it."
                yield Fault(node.lineno, text)
        elif (inner := self.file.functions.get(f"{name}.{node.name}")) and (
            node.name not in names_read(node)
        ):
            text = f"This second `def {node.name}` is inside the first, and is never called."
            yield Fault(inner[0].lineno, f"{text} Keep its body, and delete this line.")
        elif stopped := list(_early_ends(node)):
            yield from stopped
        else:
            model = self.original.functions.get(name, [None])[-1]
            yield from self.bad_names(node)
            yield from _idle_statements(node)
            if not node.decorator_list and not self.bound_otherwise(name):
                yield from _wrong_arguments(node, model)
                yield from _no_return(node, model)

    def unreadable(self, error: SyntaxError) -> Fault:
        number = min(error.lineno or 1, len(self.file.lines))
        line, message = self.file.lines[number - 1], str(error.msg)
        indent = line[: len(line) - len(line.lstrip())]
        if odd := re.match(r"invalid (?:non-printable )?character.*U\+(\w+)", message):
            character = chr(int(odd[1], 16))
            shown = f" {character}" * character.isprintable()
            name = unicodedata.name(character, "a control character").lower()
            text = (
                f"The character{shown} ({name}) is not Python. It comes from pasting out of a "
                "document or a web page: retype it on your keyboard."
            )
        elif isinstance(error, TabError) or (
            isinstance(error, IndentationError) and "\t" in indent
        ):
            text = "The indentation here mixes tabs and spaces. Indent every line with spaces."
        elif message == "'return' outside function":
            text = "This `return` is not indented enough, so it is outside its function."
        elif isinstance(error, IndentationError):
            text = f"The indentation here does not fit the lines above: {_placeless(message)}."
        elif line.lstrip().startswith((">>>", "```", "%", "!")):
            text = "This line belongs to a prompt, a notebook or a web page, and is not Python."
        else:
            text = f"Python cannot read this line: {_placeless(message).rstrip('.')}."
        return Fault(number, text)

    def bad_names(self, function: Function) -> Iterator[Fault]:
        """Names that are undefined, not installed, removed from NumPy, or from `cmath`."""
        everything = list(ast.walk(function))
        local, inner = bound_names(everything[1:]), Imports(everything).names
        if function.decorator_list:
            local.add(function.name)  # as in `@size.setter`
        nodes = list(_unguarded(function))
        for node in nodes:
            for _, origin in imported(node):
                yield from self.not_installed(getattr(node, "lineno", 1), origin)
        for line, name, rest in dotted_uses(nodes):
            if name in local:
                continue
            origins = inner.get(name) or self.imports.names.get(name, set())
            if len(origins) == 1 and name not in self.assigned and name not in self.file.functions:
                (origin,) = origins
                library, member, *_ = f"{origin}{rest}.".split(".")
                if name not in inner and name not in self.optional:
                    yield from self.not_installed(self.imports.lines[name], origin)
                if library == "numpy" and (advice := removed_from_numpy(member)):
                    yield Fault(line, advice)
                if library == "cmath" and self.wants_real(function, member):
                    text = f"`cmath.{member}` gives a complex number. Use `math.{member}`."
                    yield Fault(line, text)
            elif self.names_are_known and name not in self.defined and name not in inner:
                yield Fault(
                    line, f"`{name}` is not defined. {self.suggestion(name, local)}".strip()
                )

    @cached_property
    def optional(self) -> set[str]:
        """The names whose import is allowed to fail."""
        tries = [each for each in self.file.tree.body if isinstance(each, ast.Try | ast.If)]
        return set(Imports(node for each in tries for node in ast.walk(each)).names)

    def not_installed(self, line: int, origin: str) -> Iterator[Fault]:
        top = origin.partition(".")[0]
        known = not top or top in self.modules or top in sys.modules
        given = any(top == each.partition(".")[0] for each in self.given_imports)
        if not (known or given or find_spec(top)):
            text = f"`{top}` is neither installed nor one of your files, and this answer needs it."
            yield Fault(line, text)

    @cached_property
    def given_imports(self) -> set[str]:
        return {origin for node in ast.walk(self.original.tree) for _, origin in imported(node)}

    def wants_real(self, function: Function, member: str) -> bool:
        text = "\n".join(self.file.lines[function.lineno - 1 : function.end_lineno])
        real = isinstance(function.returns, ast.Name) and function.returns.id == "float"
        knowing = re.search(r"(?i)complex|\.real|\.imag|abs\(|phase|polar|\dj\b", text)
        return member in ("log", "log10", *("sqrt", "exp") * real) and not knowing

    def suggestion(self, name: str, local: set[str]) -> str:
        if "self" in local and name in self.attributes:
            return f"Did you mean `self.{name}`?"
        known = {each.lower(): each for each in sorted(self.defined) + sorted(local)}
        close = get_close_matches(name.lower(), known, 1, 0.8)
        return missing_import(name) or (f"Did you mean `{known[close[0]]}`?" if close else "")


def _placeless(message: str) -> str:
    return re.sub(r" \(detected at line \d+\)| on line \d+", "", message)


def _unguarded(function: Function) -> Iterator[ast.AST]:
    """What a function runs, without annotations or anything whose error it may catch."""
    waiting: list[ast.AST] = [*function.body[::-1], *function.decorator_list]
    while waiting:
        yield (node := waiting.pop())
        if not (isinstance(node, ast.arg) or (isinstance(node, ast.Try) and node.handlers)):
            notes = (getattr(node, "annotation", None), getattr(node, "returns", None))
            waiting += [each for each in ast.iter_child_nodes(node) if each not in notes][::-1]


def _early_ends(function: Function) -> Iterator[Fault]:
    """A stub's `raise`, or a placeholder `return`, that stops the answer from finishing."""
    body = [each for each in function.body if not is_filler(each)]
    for index, statement in enumerate(body):
        below = any(not is_stub_raise(each) for each in body[index + 1 : index + 3])
        if is_stub_raise(statement):
            where = "so your code below it never runs" if below else "before it returns anything"
            text = f"`raise NotImplementedError()` stops the function here, {where}."
            if below or not any(isinstance(each, ast.Return) for each in own_nodes(function)):
                yield Fault(statement.lineno, f"{text} Delete that line.")
            return
        if isinstance(statement, ast.Return):
            if below and not index and isinstance(statement.value, ast.Constant | None):
                text = "This `return` ends the function, so your code below it never runs."
                yield Fault(statement.lineno, text)
            return
        if any(isinstance(each, ast.Return) for each in own_nodes(statement)):
            return  # the answer may be complete above the `raise`


def _idle_statements(function: Function) -> Iterator[Fault]:
    for node in own_nodes(function):
        match node:
            case ast.Expr(ast.Compare(ops=[ast.Eq()])) if node is not function.body[-1]:
                yield Fault(node.lineno, "`==` compares, and changes nothing. `=` assigns.")
            case ast.For(body=[_, *_, ast.Return() as last]):
                if not any(isinstance(each, ast.Continue | ast.Break) for each in own_nodes(node)):
                    text = "This `return` is indented inside the loop, so only one pass runs."
                    yield Fault(last.lineno, text)


def _wrong_arguments(function: Function, model: Function | None) -> Iterator[Fault]:
    if model is None or model.decorator_list or function.args.vararg or model.args.vararg:
        return
    own, given = ([*each.args.posonlyargs, *each.args.args] for each in (function, model))
    if len(own) < len(given) - len(model.args.defaults) or (
        len(own) - len(function.args.defaults) > len(given)
    ):
        names = ", ".join(each.arg for each in given)
        yield Fault(function.lineno, f"`{function.name}` must keep its arguments: ({names}).")


def returns_a_value(function: Function) -> bool:
    for node in own_nodes(function):
        match node:
            case ast.Return(None | ast.Constant(None)):
                pass
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                return True
    return False


def _no_return(function: Function, model: Function | None) -> Iterator[Fault]:
    annotation = ast.walk(function.returns or ast.Constant(None))
    words = [vars(each).get(key, "") for each in annotation for key in ("id", "attr", "value")]
    promised = not {None, "None", "Optional", "Any", "NoReturn", "Never"} & set(words)
    wanted = returns_a_value(model) if model and not is_stub(model) else promised
    if not wanted or returns_a_value(function):
        return
    match function.body[-1]:
        case ast.Raise() | ast.While(ast.Constant()):  # it may never get to its end
            return
    for node in reversed(list(own_nodes(function))):
        match node:
            case ast.Call(ast.Name("print")):
                text = (
                    f"`{function.name}` prints, but returns nothing. Use `return` for the answer."
                )
                yield Fault(node.lineno, text)
                return
    text = f"`{function.name}` has no `return` with a value, so it gives None."
    yield Fault(function.body[-1].lineno, text)
