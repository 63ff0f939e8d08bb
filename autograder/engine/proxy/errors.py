"""How an exception is taken apart and built again, on either side."""

from contextlib import suppress
from types import MemberDescriptorType
from typing import Any


def error_parts(error: BaseException) -> list[Any]:
    """Never its traceback, which leads to the frames of whoever raised it."""
    arguments = error.args
    if isinstance(error, OSError) and error.filename is not None and len(arguments) == 2:
        arguments = (*arguments, error.filename)
    state: Any = object.__getstate__(error)
    slots = state[1] if type(state) is tuple else {}
    attributes = {name: each for name, each in (vars(error) | slots).items() if name[:2] != "__"}
    return [type(error), arguments, attributes, error.__cause__]


def build_error(kind: Any, arguments: Any, attributes: Any, cause: Any) -> BaseException:
    """Runs only a built-in class's constructor: another's may want different arguments."""
    builtin: Any = next(each for each in kind.__mro__ if _is_builtin_error(each))
    error: BaseException = builtin.__new__(kind, *arguments)
    with suppress(TypeError):
        builtin.__init__(error, *arguments)
    own = BaseException.__dict__["__dict__"].__get__(error)
    own.update({name: value for name, value in attributes.items() if name[:2] != "__"})
    for name in own if type(kind) is type else ():
        if type(slot := getattr(kind, name, None)) is MemberDescriptorType:
            slot.__set__(error, own[name])
    if cause is not None:
        BaseException.__dict__["__cause__"].__set__(error, cause)
    return error


def _is_builtin_error(kind: type) -> bool:
    return type(kind) is type and kind.__module__ == "builtins" and issubclass(kind, BaseException)
