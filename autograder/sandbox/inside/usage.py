"""Works out from compiled code which statements and functions depend on which."""

import dis
import re
from collections.abc import Iterable, Iterator
from types import CodeType

from autograder.sandbox.inside.statements import Statement, statements

DEFINITION = re.compile(r"^\s*(?:def|class|import|from) |^if +__name__|\bsys\.path", re.MULTILINE)
ACTION = re.compile(r"""(?!['"#])(?:.*\w\(|for |while |raise )""", re.DOTALL)
LOOP = re.compile(r"^\s*(?:for|while) ", re.MULTILINE)


def side_work(found: list[Statement], *, strict: bool) -> dict[Statement, bool]:
    """The statements that do something, but set up no variable that a function reads.

    Each comes with whether it is safe to leave out: a plain constant may serve another file.
    `strict` adds those that do set one up, but by a loop or by the student's own functions.
    """
    loose = [(s, s.code) for s in found if s.code and not s.error and not DEFINITION.search(s.text)]
    if not any(ACTION.match(statement.text) for statement, _ in loose):
        return {}
    definitions = [s.code for s in found if s.code and s.text.startswith(("def ", "class ", "@"))]
    defined = _names(definitions, "STORE_NAME")
    stored = _names((code for _, code in loose), "STORE_NAME") - defined
    lambdas = [code for _, code in loose if any(c.co_name == "<lambda>" for c in _within(code))]
    readers = [c for top in definitions + lambdas for c in _within(top) if stored & {*c.co_names}]
    needed = stored & _names(readers, "LOAD_GLOBAL", "LOAD_NAME")
    for _, code in reversed(loose):
        if needed.intersection(code.co_names):
            needed |= stored.intersection(code.co_names)
    spare = {}
    for statement, code in loose:
        names = {name for each in _within(code) for name in each.co_names}
        risky = bool(LOOP.search(statement.text) or names & defined)
        if ACTION.match(statement.text) and ((strict and risky) or needed.isdisjoint(names)):
            spare[statement] = risky or not _names([code], "STORE_NAME")
    return spare


def names_used(files: dict[str, bytes]) -> dict[str, list[str]]:
    """For each function in these files, the names that it mentions."""
    uses: dict[str, list[str]] = {}
    for filename in (name for name in files if name.endswith(".py")):
        source = files[filename].decode("utf-8-sig", "replace")
        for code in filter(None, (each.code for each in statements(source, filename))):
            for function in list(_within(code))[1:]:
                names = [name for each in _within(function) for name in each.co_names]
                uses.setdefault(function.co_name, []).extend(names)
    return uses


def _within(code: CodeType) -> Iterator[CodeType]:
    """The code itself, then every function inside it."""
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _within(each)


def _names(codes: Iterable[CodeType], *operations: str) -> set[str]:
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname in operations}
