"""Names the mechanical faults in a student's file: those that spoil a right idea.

Nothing here runs the student's code.
"""

import ast
import builtins
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property, lru_cache
from importlib.util import find_spec
from itertools import islice
from typing import Literal, NamedTuple

from autograder.engine.hints.errors import explain_syntax_error, import_advice, removed_from_numpy
from autograder.engine.hints.names import Names, Use, names_seen_from
from autograder.source import (
    MAIN,
    Function,
    given_stubs,
    imports,
    is_filler,
    is_stub,
    is_stub_raise,
    misplaced_answers,
    names_read,
    outline,
    own_nodes,
)

Kind = Literal[
    "unreadable",
    "never-runs",
    "misplaced",
    "missing",
    "no-return",
    "return-in-loop",
    "no-effect",
    "arguments",
    "undefined-name",
    "wrong-name",
    "not-installed",
]

MOST_FAULTS = 5
ALIKE = 0.8  # how close a name must be to another to be taken for a misspelling of it
CONFLICT = (
    "Git left the marks of a merge conflict here. Keep the version that you want, and delete "
    "the other one and the lines of <<<<<<<, ======= and >>>>>>>."
)
STOPS = "`raise NotImplementedError()` stops the function here, {}. Delete that line."
MAY_GIVE_NONE = {None, "None", "Optional", "Any", "NoReturn", "Never"}  # in a return annotation
MAKE_NAMES = {"exec", "globals", "vars", "setattr", "builtins"}
HANDLES_COMPLEX = re.compile(r"(?i)complex|\.real|\.imag|abs\(|phase|polar|\dj\b")


class Fault(NamedTuple):
    kind: Kind
    line: int
    text: str  # the cause, in words for a student, without the place


def faults_in(
    source: str, function: str, original: str = "", modules: Collection[str] = ()
) -> list[Fault]:
    """List the first few faults of a function, given by its dotted name, or of the file for "".

    `original` is the source of the reference module. It tells which arguments a function takes,
    whether it returns anything, and which functions are the student's own helpers, whose faults
    count too. `modules` names the modules and packages beside this one, which need no installing.
    """
    if not source.strip():
        return []
    search = _Search(source, original, modules)
    faults = search.in_function(function) if function else search.in_file()
    by_text: dict[str, Fault] = {}
    for fault in islice(faults, 10 * MOST_FAULTS):
        by_text.setdefault(fault.text, fault)
    return list(by_text.values())[:MOST_FAULTS]


def forbidden_uses(source: str, forbidden: list[str]) -> list[tuple[int, str]]:
    """List each line that uses one of these dotted names, or anything inside one, by any alias."""
    if not forbidden:
        return []
    names = Names(outline(source).tree.body)
    found = [
        (line, f"This uses `{name}`, which the course does not allow in an answer.")
        for line, name in sorted(set(names.lines_that_use(forbidden)))
    ]
    if not names.is_complete:
        found.append((1, "This file is nested too deeply to check for what the course forbids."))
    return found


class _Search:
    """Looks for faults in one file."""

    def __init__(self, source: str, original: str, modules: Collection[str]) -> None:
        self.original_source, self.modules = original, modules
        self.file, self.original = outline(source), outline(original)

    @cached_property
    def names(self) -> Names:
        """Return the names at the file's top level."""
        return names_seen_from(self.file.tree, line=0)

    def in_file(self) -> Iterator[Fault]:
        for conflict in self.file.conflicts:
            yield Fault("unreadable", conflict.start, CONFLICT)
        yield from map(self._unreadable, self.file.errors.get("", []))
        for name in self.file.functions:
            owner = name.rpartition(".")[0]
            if not owner or (owner in self.file.classes and not owner.startswith(MAIN)):
                yield from self._in_definition(name)
        for name in self.original.functions:
            if self._are_stubs(name, self.file.functions.get(name, [])):
                yield from self._misplaced(name)

    def in_function(self, name: str) -> Iterator[Fault]:
        if name in self.file.classes:
            for method in self.file.functions:
                if method.rpartition(".")[0] == name:
                    yield from self._in_definition(method)
        elif name not in self.file.functions:
            yield from list(self._misplaced(name)) or self._missing(name)
        else:
            if self._are_stubs(name, self.file.functions[name][-1:]):
                yield from self._misplaced(name)
            for function in self._with_helpers(name):
                yield from self._in_definition(function)

    def _are_stubs(self, name: str, copies: list[Function]) -> bool:
        given = given_stubs(self.original_source).get(name)
        return all(is_stub(copy, given) for copy in copies)

    def _with_helpers(self, name: str) -> list[str]:
        """List a function, and those that the student added and that it calls, directly or not."""
        if not self.original.functions:  # then nothing tells a helper from another answer
            return [name]
        functions, seen = [name], {name, *self.original.functions}
        for function in functions:
            called = sorted(names_read(self.file.functions[function][-1]) - seen)
            functions += [helper for helper in called if helper in self.file.functions]
            seen.update(called)
        return functions

    def _in_definition(self, name: str) -> Iterator[Fault]:
        node = self.file.functions[name][-1]
        if fault := self._why_it_never_runs(name):
            yield fault
            return
        if self._are_stubs(name, [node]):
            return
        yield from self._wrong_names(node)
        yield from _idle_statements(node)
        model = self.original.functions.get(name, [None])[-1]
        found = [*_wrong_arguments(node, model), *_no_return(node, model)]
        # The tests may be calling a wrapper of this function, which could put these right.
        if found and not node.decorator_list and not self._is_rebound(name):
            yield from found

    # Answers that never run

    def _why_it_never_runs(self, name: str) -> Fault | None:
        *earlier, node = self.file.functions[name]
        for conflict in self.file.conflicts[:MOST_FAULTS]:
            if conflict.start <= (node.end_lineno or node.lineno) and node.lineno < conflict.stop:
                return Fault("unreadable", conflict.start, CONFLICT)
        if name in self.file.errors:
            return self._unreadable(self.file.errors[name][0])
        if self._are_stubs(name, [node]):
            # An indented function that is no method lies under an `if` or a `try`.
            always_runs = not node.col_offset or "." in name
            if always_runs and not node.decorator_list and not self._are_stubs(name, earlier):
                text = f"This unfinished copy of `{node.name}` replaces yours above. Delete it."
                return Fault("never-runs", node.lineno, text)
            return None
        inner_copies = self.file.functions.get(f"{name}.{node.name}")
        if inner_copies and node.name not in names_read(node):
            text = (
                f"This second `def {node.name}` is inside the first, and is never called. "
                "Keep its body, and delete this line."
            )
            return Fault("never-runs", inner_copies[0].lineno, text)
        return _early_end(node)

    def _misplaced(self, name: str) -> Iterator[Fault]:
        """Find an answer that the tests cannot, because of its name or its indentation."""
        owner, _, last = name.rpartition(".")
        for other in misplaced_answers(self.file, name):
            if other in self.original.functions or self._is_rebound(name):
                continue
            parent = other.rpartition(".")[0]
            node = self.file.functions[other][-1]
            if parent.lower() == owner.lower() or node.name != last:
                text = f"This is named `{other}`, but the tests call `{name}`. Spell it that way."
            elif not parent:
                text = f"`{last}` is outside the class `{owner}`. Move it in, and indent it."
            else:
                inside = 'the `if __name__ == "__main__":`' if parent == MAIN else f"`{parent}`"
                text = (
                    f"This `def {last}` is indented so that it is inside {inside}, where the "
                    "tests cannot call it."
                )
            yield Fault("misplaced", node.lineno, text)

    def _missing(self, name: str) -> Iterator[Fault]:
        if self._may_exist(name):
            return
        owner, _, last = name.rpartition(".")
        added_beside = {
            other.rpartition(".")[2]: other
            for other in self.file.functions
            if other not in self.original.functions
            and other.startswith(owner)
            and other.count(".") == name.count(".")
        }
        if close := get_close_matches(last, added_beside, n=1, cutoff=ALIKE):
            other = added_beside[close[0]]
            text = f"The tests call `{name}`, which is missing. Is `{other}` a misspelling of it?"
            yield Fault("misplaced", self.file.functions[other][-1].lineno, text)
        elif self.file.errors:  # an unclosed string can hide a whole function
            errors = [error for errors in self.file.errors.values() for error in errors]
            yield self._unreadable(min(errors, key=lambda error: error.lineno or 1))
        else:
            yield Fault("missing", 1, f"The tests call `{name}`, but this file does not define it.")

    def _may_exist(self, name: str) -> bool:
        """Say whether a function with no `def` here could still be inherited, imported or made."""
        owner = name.rpartition(".")[0]
        inherits = any(
            isinstance(node, ast.ClassDef) and node.name == owner and node.bases
            for node in self.file.tree.body
        )
        owner_is_imported = owner in self.names.top_level and self.names.top_level[owner].imports
        if inherits or owner_is_imported or name in self.original.classes:
            return True
        return self._is_rebound(name) or not self._shows_all_names

    def _is_rebound(self, function: str) -> bool:
        """Say whether an assignment or an import may give this dotted name its meaning."""
        owner, _, last = function.rpartition(".")
        if owner:
            return last in self._assigned_attributes
        meaning = self.names.top_level.get(function)
        return bool(meaning and meaning.imports) or last in _assigned(own_nodes(self.file.tree))

    def _unreadable(self, error: SyntaxError) -> Fault:
        number = min(error.lineno or 1, len(self.file.lines))
        return Fault("unreadable", number, explain_syntax_error(error, self.file.lines[number - 1]))

    # Wrong names

    @cached_property
    def _assigned_attributes(self) -> set[str]:
        """Return the attributes that are assigned anywhere, as in `self.w = 0`."""
        nodes = (node for node in ast.walk(self.file.tree) if isinstance(node, ast.Attribute))
        return {node.attr for node in nodes if isinstance(node.ctx, ast.Store)}

    @cached_property
    def _shows_all_names(self) -> bool:
        """Say whether the file can make no name that its text does not show."""
        is_starred = self.names.starred or "*" in self.file.unread
        makes_names = MAKE_NAMES & names_read(self.file.tree)
        return self.names.is_complete and not is_starred and not makes_names

    def _wrong_names(self, function: Function) -> Iterator[Fault]:
        nodes = list(_unguarded(function))
        for node in nodes:
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        yield from self._not_installed(node.lineno, alias.name)
                case ast.ImportFrom(str(module), level=0):
                    yield from self._not_installed(node.lineno, module)
        for use in names_seen_from(self.file.tree, function.lineno).uses(nodes):
            if use.is_undefined:
                yield from self._undefined(use, function)
            elif len(use.imports) == 1 and not use.is_assigned:
                ((origin, statement),) = use.imports
                if statement in self.file.tree.body:  # under `try` or `if`, it may be optional
                    yield from self._not_installed(statement.lineno, origin)
                if advice := self._misused(origin + use.attributes, function):
                    yield Fault("wrong-name", use.line, advice)

    def _undefined(self, use: Use, function: Function) -> Iterator[Fault]:
        nodes = list(ast.walk(function))
        local = _assigned(nodes) | {node.arg for node in nodes if isinstance(node, ast.arg)}
        # A variable that is assigned further down may have a value from a loop's earlier pass.
        if use.name in local or use.name in self.file.unread or not self._shows_all_names:
            return
        if self._is_declared_global(use.name):
            return
        if "self" in local and use.name in self._assigned_attributes:
            advice = f"Did you mean `self.{use.name}`?"
        else:
            advice = import_advice(use.name, has_attribute=bool(use.attributes))
        if not advice:
            known = [*dir(builtins), *sorted(self.names.top_level), *sorted(local)]
            by_lower_case = {name.lower(): name for name in known if name != use.name}
            close = get_close_matches(use.name.lower(), by_lower_case, n=1, cutoff=ALIKE)
            advice = f"Did you mean `{by_lower_case[close[0]]}`?" if close else ""
        yield Fault("undefined-name", use.line, f"`{use.name}` is not defined. {advice}".strip())

    def _is_declared_global(self, name: str) -> bool:
        nodes = ast.walk(self.file.tree)
        return any(isinstance(node, ast.Global) and name in node.names for node in nodes)

    def _not_installed(self, line: int, origin: str) -> Iterator[Fault]:
        package = origin.partition(".")[0]  # empty for a relative import
        if not package or package in self.modules or package in sys.modules:
            return
        if package not in _packages_imported(self.original_source) and not find_spec(package):
            text = f"`{package}` is neither installed nor among your files, and is needed here."
            yield Fault("not-installed", line, text)

    def _misused(self, dotted: str, function: Function) -> str:
        """Say what is wrong with a name from a library, or return ""."""
        library, member, *_ = f"{dotted}.".split(".")
        if library == "cmath" and self._wants_real_number(function, member):
            return f"`cmath.{member}` gives a complex number. Use `math.{member}`."
        return removed_from_numpy(member) if library == "numpy" else ""

    def _wants_real_number(self, function: Function, member: str) -> bool:
        text = "\n".join(self.file.lines[function.lineno - 1 : function.end_lineno])
        returns_float = isinstance(function.returns, ast.Name) and function.returns.id == "float"
        is_suspect = member in ("log", "log10") or (returns_float and member in ("sqrt", "exp"))
        return is_suspect and not HANDLES_COMPLEX.search(text)


@lru_cache(maxsize=16)  # a whole class has the same few originals
def _packages_imported(source: str) -> set[str]:
    return {name.partition(".")[0] for name in imports(source)}


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    names = (node for node in nodes if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _unguarded(function: Function) -> Iterator[ast.AST]:
    """Yield what a function runs, without annotations or anything whose error it may catch."""
    waiting: list[ast.AST] = [*reversed(function.body), *function.decorator_list]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, ast.arg) or (isinstance(node, ast.Try) and node.handlers):
            continue
        annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
        children = [child for child in ast.iter_child_nodes(node) if child not in annotations]
        waiting += reversed(children)


# What one function shows by itself, or beside the reference's, which is `model`


def _early_end(function: Function) -> Fault | None:
    """Find a stub's `raise`, or a placeholder `return`, that stops the answer from finishing."""
    body = [statement for statement in function.body if not is_filler(statement)]
    for index, statement in enumerate(body):
        may_end = is_stub_raise(statement) or _holds(statement, ast.Return)
        if not may_end or isinstance(statement, Function):
            continue
        has_code_below = not all(map(is_stub_raise, body[index + 1 :]))
        match statement:
            case ast.Raise() if has_code_below:
                text = STOPS.format("so your code below it never runs")
            case ast.Raise() if not _holds(function, ast.Return):
                text = STOPS.format("before it returns anything")
            case ast.Return(ast.Constant() | None) if has_code_below and index == 0:
                text = "This `return` ends the function, so your code below it never runs."
            case _:
                return None  # the answer may be complete here, whatever follows
        return Fault("never-runs", statement.lineno, text)
    return None


def _idle_statements(function: Function) -> Iterator[Fault]:
    for node in own_nodes(function):
        match node:
            case ast.Expr(ast.Compare(ops=[ast.Eq()])) if node is not function.body[-1]:
                text = "`==` compares, and changes nothing. It is `=` that assigns."
                yield Fault("no-effect", node.lineno, text)
            case ast.For(body=[_, *_, ast.Return() as last]):
                if not _holds(node, ast.Continue, ast.Break):
                    text = "This `return` is indented inside the loop, so only one pass runs."
                    yield Fault("return-in-loop", last.lineno, text)


def _wrong_arguments(function: Function, model: Function | None) -> Iterator[Fault]:
    if model is None or model.decorator_list or function.args.vararg or model.args.vararg:
        return
    own, given = _positional_arguments(function), _positional_arguments(model)
    takes_too_few = len(own) < len(given) - len(model.args.defaults)
    needs_too_many = len(own) - len(function.args.defaults) > len(given)
    if takes_too_few or needs_too_many:
        text = f"`{function.name}` must keep its arguments: ({', '.join(given)})."
        yield Fault("arguments", function.lineno, text)


def _no_return(function: Function, model: Function | None) -> Iterator[Fault]:
    if model and not is_stub(model):
        should_return = _returns_a_value(model)
    else:
        should_return = _promises_a_value(function)
    if not should_return or _returns_a_value(function):
        return
    last = function.body[-1]
    if isinstance(last, ast.Raise | ast.While):  # it may never get to its end
        return
    for node in reversed(list(own_nodes(function))):
        match node:
            case ast.Call(ast.Name("print")):
                text = (
                    f"`{function.name}` prints, but returns nothing. Use `return` for the answer."
                )
                yield Fault("no-return", node.lineno, text)
                return
    text = f"`{function.name}` has no `return` with a value, so it can only give None."
    yield Fault("no-return", last.lineno, text)


def _positional_arguments(function: Function) -> list[str]:
    return [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]


def _returns_a_value(function: Function) -> bool:
    for node in own_nodes(function):
        match node:
            case ast.Return(None | ast.Constant(None)):
                pass
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                return True
    return False


def _promises_a_value(function: Function) -> bool:
    """Say whether a function's return annotation rules out None."""
    for node in ast.walk(function.returns or ast.Constant(None)):
        match node:
            case ast.Constant(word) | ast.Name(word) | ast.Attribute(_, word):
                if word in MAY_GIVE_NONE:
                    return False
    return True


def _holds(node: ast.AST, *kinds: type) -> bool:
    """Say whether a node is or holds one of these kinds, outside any inner function."""
    return any(isinstance(inner, kinds) for inner in (node, *own_nodes(node)))
