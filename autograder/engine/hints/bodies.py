"""The faults that one function shows by itself, or beside the reference's, which is `model`."""

import ast
from collections.abc import Iterator

from autograder.engine.hints.errors import Fault
from autograder.source import Function, is_filler, is_stub, is_stub_raise, own_nodes

STOPS = "`raise NotImplementedError()` stops the function here, {}. Delete that line."
MAY_GIVE_NONE = {None, "None", "Optional", "Any", "NoReturn", "Never"}  # in a return annotation


def early_end(function: Function) -> Fault | None:
    """A stub's `raise`, or a placeholder `return`, that stops the answer from finishing."""
    body = [each for each in function.body if not is_filler(each)]
    for index, statement in enumerate(body):
        may_end = is_stub_raise(statement) or _holds(statement, ast.Return)
        if not may_end or isinstance(statement, Function):
            continue
        code_below = not all(map(is_stub_raise, body[index + 1 :]))
        match statement:
            case ast.Raise() if code_below:
                return Fault(
                    "never-runs", statement.lineno, STOPS.format("so your code below it never runs")
                )
            case ast.Raise() if not _holds(function, ast.Return):
                return Fault(
                    "never-runs", statement.lineno, STOPS.format("before it returns anything")
                )
            case ast.Return(ast.Constant() | None) if code_below and index == 0:
                text = "This `return` ends the function, so your code below it never runs."
                return Fault("never-runs", statement.lineno, text)
        break  # the answer may be complete here, whatever follows
    return None


def idle_statements(function: Function) -> Iterator[Fault]:
    for node in own_nodes(function):
        match node:
            case ast.Expr(ast.Compare(ops=[ast.Eq()])) if node is not function.body[-1]:
                yield Fault(
                    "no-effect", node.lineno, "`==` compares, and changes nothing. `=` assigns."
                )
            case ast.For(body=[_, *_, ast.Return() as last]):
                if not _holds(node, ast.Continue, ast.Break):
                    text = "This `return` is indented inside the loop, so only one pass runs."
                    yield Fault("return-in-loop", last.lineno, text)


def wrong_arguments(function: Function, model: Function | None) -> Iterator[Fault]:
    if model is None or model.decorator_list or function.args.vararg or model.args.vararg:
        return
    own, given = positional_arguments(function), positional_arguments(model)
    takes_too_few = len(own) < len(given) - len(model.args.defaults)
    needs_too_many = len(own) - len(function.args.defaults) > len(given)
    if takes_too_few or needs_too_many:
        text = f"`{function.name}` must keep its arguments: ({', '.join(given)})."
        yield Fault("arguments", function.lineno, text)


def no_return(function: Function, model: Function | None) -> Iterator[Fault]:
    wanted = returns_a_value(model) if model and not is_stub(model) else _promises_a_value(function)
    if not wanted or returns_a_value(function):
        return
    match function.body[-1]:
        case ast.Raise() | ast.While(ast.Constant()):  # it may never get to its end
            return
    for node in reversed(list(own_nodes(function))):
        match node:
            case ast.Call(ast.Name("print")):
                text = "prints, but returns nothing. Use `return` for the answer."
                yield Fault("no-return", node.lineno, f"`{function.name}` {text}")
                return
    text = f"`{function.name}` has no `return` with a value, so it gives None."
    yield Fault("no-return", function.body[-1].lineno, text)


def positional_arguments(function: Function) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args)]


def returns_a_value(function: Function) -> bool:
    for node in own_nodes(function):
        match node:
            case ast.Return(None | ast.Constant(None)):
                pass
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                return True
    return False


def _promises_a_value(function: Function) -> bool:
    for node in ast.walk(function.returns or ast.Constant(None)):
        match node:
            case ast.Constant(word) | ast.Name(word) | ast.Attribute(_, word):
                if word in MAY_GIVE_NONE:
                    return False
    return True


def _holds(node: ast.AST, *kinds: type) -> bool:
    """Whether it is or holds a node of one of these kinds, outside any inner function."""
    return any(isinstance(each, kinds) for each in (node, *own_nodes(node)))
