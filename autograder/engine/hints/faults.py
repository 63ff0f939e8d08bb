"""Names the mechanical faults in a student's file: those that spoil a right idea.

Nothing here runs the student's code. This file and those that it imports ship with the public
tests, so that both give the same diagnoses, and so they need only the standard library.
"""

import ast
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import islice

from autograder.engine.hints.bodies import early_end, idle_statements, no_return, wrong_arguments
from autograder.engine.hints.errors import Fault, explain_syntax_error
from autograder.engine.hints.forbidden import lines_that_use
from autograder.engine.hints.names import Names
from autograder.source import (
    MAIN,
    Outline,
    is_stub,
    misplaced_answers,
    names_read,
    outline,
)

__all__ = ["Fault", "faults_in", "find_faults", "forbidden_uses"]

MOST_FAULTS = 5
CONFLICT = (
    "Git left the marks of a merge conflict here. Keep the version that you want, and delete "
    "the other one and the lines of <<<<<<<, ======= and >>>>>>>."
)


def faults_in(
    source: str, function: str, original: str = "", modules: Collection[str] = ()
) -> list[Fault]:
    """The first few faults of a function, given by its dotted name, or of the file for "".

    `original` is the source of the reference module. It tells which arguments a function takes,
    whether it returns anything, and which functions are the student's own helpers, whose faults
    count too. `modules` names the modules and packages beside this one, which need no installing.
    """
    if not source.strip():
        return []
    search = _Search(outline(source), outline(original), modules)
    faults = search.in_function(function) if function else search.in_file()
    first: dict[str, Fault] = {}
    for fault in islice(faults, 10 * MOST_FAULTS):
        first.setdefault(fault.text, fault)
    return list(first.values())[:MOST_FAULTS]


def find_faults(
    source: str, function: str, original: str = "", modules: Collection[str] = ()
) -> list[tuple[int, str]]:
    return [(each.line, each.text) for each in faults_in(source, function, original, modules)]


def forbidden_uses(source: str, forbidden: list[str]) -> list[tuple[int, str]]:
    """Each line that uses one of these dotted names, or anything inside one, under any alias."""
    found = set(lines_that_use(outline(source), forbidden)) if forbidden else set()
    return [
        (line, f"This uses `{name}`, which the course does not allow in an answer.")
        for line, name in sorted(found)
    ]


class _Search:
    def __init__(self, file: Outline, original: Outline, modules: Collection[str]) -> None:
        self.file, self.original = file, original
        self.names = Names(file, original, modules)

    def in_file(self) -> Iterator[Fault]:
        yield from (Fault("unreadable", each.start, CONFLICT) for each in self.file.conflicts)
        yield from map(self.unreadable, self.file.errors.get("", []))
        for name in self.file.functions:
            owner = name.rpartition(".")[0]
            if not owner or (owner in self.file.classes and not owner.startswith(MAIN)):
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
        """The function, and those that the student added and that it calls, directly or not."""
        if not self.original.functions:  # then nothing tells a helper from another answer
            return [name]
        names, seen = [name], {name, *self.original.functions}
        for each in names:
            called = sorted(names_read(self.file.functions[each][-1]) - seen)
            names += [helper for helper in called if helper in self.file.functions]
            seen.update(called)
        return names

    def in_definition(self, name: str) -> Iterator[Fault]:
        *earlier, node = self.file.functions[name]
        for conflict in self.file.conflicts[:MOST_FAULTS]:
            if conflict.start <= (node.end_lineno or node.lineno) and node.lineno < conflict.stop:
                yield Fault("unreadable", conflict.start, CONFLICT)
                return
        inner_copies = self.file.functions.get(f"{name}.{node.name}")
        if name in self.file.errors:
            yield self.unreadable(self.file.errors[name][0])
        elif is_stub(node):
            # An indented function that is no method lies under an `if` or a `try`.
            always_runs = not node.col_offset or "." in name
            if always_runs and not node.decorator_list and not all(map(is_stub, earlier)):
                text = f"This unfinished copy of `{node.name}` replaces yours above. Delete it."
                yield Fault("never-runs", node.lineno, text)
        elif inner_copies and node.name not in names_read(node):
            text = f"This second `def {node.name}` is inside the first, and is never called."
            yield Fault(
                "never-runs", inner_copies[0].lineno, f"{text} Keep its body, and delete this line."
            )
        elif fault := early_end(node):
            yield fault
        else:
            yield from self.names.faults_in(node)
            yield from idle_statements(node)
            model = self.original.functions.get(name, [None])[-1]
            found = [*wrong_arguments(node, model), *no_return(node, model)]
            # The tests may be calling a wrapper of this function, which could put these right.
            if found and not node.decorator_list and not self.names.is_rebound(name):
                yield from found

    def misplaced(self, name: str) -> Iterator[Fault]:
        """An answer that the tests cannot find, because of its name or its indentation."""
        owner, _, last = name.rpartition(".")
        for other in misplaced_answers(self.file, name):
            if other in self.original.functions or self.names.is_rebound(name):
                continue
            parent, node = other.rpartition(".")[0], self.file.functions[other][-1]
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
            yield Fault("misplaced", node.lineno, text)

    def missing(self, name: str) -> Iterator[Fault]:
        owner, _, last = name.rpartition(".")
        inherits = any(
            isinstance(each, ast.ClassDef) and each.name == owner and each.bases
            for each in self.file.tree.body
        )
        may_exist = inherits or self.names.is_rebound(name) or owner in self.names.imports.names
        if may_exist or not self.names.all_are_known or name in self.original.classes:
            return
        added_beside = {
            each.rpartition(".")[2]: each
            for each in self.file.functions
            if each not in self.original.functions
            and each.startswith(owner)
            and each.count(".") == name.count(".")
        }
        if close := get_close_matches(last, added_beside, 1, 0.8):
            other = added_beside[close[0]]
            text = f"The tests call `{name}`, which is missing. Is `{other}` a misspelling of it?"
            yield Fault("misplaced", self.file.functions[other][-1].lineno, text)
        elif self.file.errors:  # an unclosed string can hide a whole function
            errors = [each for errors in self.file.errors.values() for each in errors]
            yield self.unreadable(min(errors, key=lambda each: each.lineno or 1))
        else:
            yield Fault("missing", 1, f"The tests call `{name}`, and this file does not define it.")

    def unreadable(self, error: SyntaxError) -> Fault:
        number = min(error.lineno or 1, len(self.file.lines))
        return Fault("unreadable", number, explain_syntax_error(error, self.file.lines[number - 1]))
