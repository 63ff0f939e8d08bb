"""How an exception is taken apart and built again, on either side."""

import builtins
from contextlib import suppress
from types import MemberDescriptorType
from typing import Any

# What Python keeps in a built-in exception besides its `args`. `AttributeError.obj` is left out,
# since it would turn a plain reply into one with a handle.
FIELDS: dict[type[BaseException], tuple[str, ...]] = {
    NameError: ("name",),
    AttributeError: ("name",),
    ImportError: ("name", "path"),
    OSError: ("errno", "strerror", "filename", "filename2"),
}
# pytest and Python rely on these as they handle a failure, so no student's attribute replaces one.
RESERVED = frozenset(dir(BaseExceptionGroup)) - {"message"}
UNICODE_ERRORS = (UnicodeDecodeError, UnicodeEncodeError, UnicodeTranslateError)


def error_parts(error: BaseException) -> list[Any]:
    """Return an exception's class, arguments, attributes and cause.

    The traceback is left out, since it leads to the frames of whoever raised it.
    """
    attributes = dict(_member(BaseException, "__dict__").__get__(error))
    for name, slot in _slots(type(error)).items():
        with suppress(AttributeError):  # the slot is empty
            if (value := slot.__get__(error)) is not None or slot.__objclass__ not in FIELDS:
                attributes[name] = value
    public = {name: value for name, value in attributes.items() if _may_cross(name)}
    arguments = _member(BaseException, "args").__get__(error)
    cause = _member(BaseException, "__cause__").__get__(error)
    return [type(error), arguments, public, cause]


def build_error(kind: Any, arguments: Any, attributes: Any, cause: Any) -> BaseException:
    """Build an exception from what `error_parts` returned."""
    error = new_error(kind, arguments)
    fill_error(error, attributes, cause)
    return error


def new_error(kind: Any, arguments: Any) -> BaseException:
    """Make an exception with a built-in constructor, since its own may take other arguments."""
    builtin: Any = next(base for base in kind.__mro__ if is_builtin_error(base))
    error: BaseException = builtin.__new__(kind, *arguments)
    with suppress(TypeError):
        builtin.__init__(error, *arguments)
    for base in UNICODE_ERRORS:
        # Python's `str(error)` reads the memory at a negative position without a check.
        if issubclass(kind, base) and _member(base, "start").__get__(error) < 0:
            _member(base, "start").__set__(error, 0)
    return error


def fill_error(error: BaseException, attributes: Any, cause: Any) -> None:
    """Give a new exception its attributes and its cause, either of which may refer to it."""
    slots = _slots(type(error))
    own = _member(BaseException, "__dict__").__get__(error)
    for name in filter(_may_cross, attributes):
        if name in slots:
            slots[name].__set__(error, attributes[name])
        else:
            own[name] = attributes[name]
    if cause is not None:
        _member(BaseException, "__cause__").__set__(error, cause)


def _slots(kind: type) -> dict[str, Any]:
    """Find the attributes that an exception keeps outside its `__dict__`, with their slots."""
    slots = {}
    for base in reversed(kind.__mro__):
        members = _member(type, "__dict__").__get__(base)
        for name in FIELDS.get(base, ()) if is_builtin_error(base) else members:
            if type(members[name]) is MemberDescriptorType:
                slots[name] = members[name]
    return slots


def _member(builtin: type, name: str) -> Any:
    """Return a built-in class's own descriptor, which goes past whatever a subclass overrides."""
    return vars(builtin)[name]


def _may_cross(name: object) -> bool:
    return type(name) is str and not name.startswith("__") and name not in RESERVED


def is_builtin_error(kind: type) -> bool:
    return issubclass(kind, BaseException) and vars(builtins).get(kind.__name__) is kind
