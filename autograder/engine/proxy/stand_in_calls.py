"""A call from the student's code to a right function of the reference, in a worker of its own.

Neither side may hold a handle on the other, so an instance is copied by its attributes, and becomes
an instance of the other side's class of that name. That is how a right `fit` fills in the
student's own model.
"""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from autograder.engine.proxy.errors import build_error, error_parts
from autograder.engine.proxy.sharing import Shared, loaded
from autograder.engine.proxy.student_side import is_plain_class


class StandInCall(Shared):
    """One call, as seen by one side. `modules` are where that side's classes are looked up."""

    def __init__(self, modules: list[ModuleType], is_reference: bool) -> None:
        super().__init__(first_number=int(is_reference))
        self.modules = modules

    def _class_named(self, name: str) -> type | None:
        found = (vars(module).get(name) for module in self.modules)
        own = {module.__name__ for module in self.modules}
        return next((c for c in found if isinstance(c, type) and c.__module__ in own), None)

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, type) and is_plain_class(value):
            return ["@class", value.__module__, value.__qualname__]
        if isinstance(value, BaseException):
            builtin = next(each for each in kind.__mro__ if is_plain_class(each))
            arguments = self.encode(error_parts(value)[1])
            return ["@error", kind.__name__, self.encode(builtin), arguments]
        if isinstance(value, Iterator):
            return self.encode(list(value))
        number = self.remember(value)
        if self._class_named(kind.__name__) and hasattr(value, "__dict__"):
            return ["@instance", number, kind.__name__, self.encode(vars(value))]
        return ["@token", number]

    def decode_other(self, tag: str, *parts: Any) -> Any:
        if tag == "@class":
            kind = loaded(*parts)
            return kind if isinstance(kind, type) and is_plain_class(kind) else object
        if tag == "@error":
            kind = self._class_named(parts[0]) or self.decode(parts[1])
            return build_error(kind, self.decode(parts[2]), {}, None)
        kind = self._class_named(parts[1]) if tag == "@instance" else None
        value: Any = object.__new__(kind or object)
        self.remember(value, parts[0])
        attributes = self.decode(parts[2]) if tag == "@instance" else None
        if kind:
            object.__setattr__(value, "__dict__", attributes)
        return value
