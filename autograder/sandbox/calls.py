"""Makes a call on a module: the student's in the sandbox, or the reference outside it."""

from functools import partial
from types import ModuleType

from autograder.sandbox import plain
from autograder.sandbox.protocol import MAX_ANSWER, Call, Returned


def perform(call: Call, module: ModuleType, drivers: ModuleType) -> Returned:
    args, kwargs = plain.decode(call.arguments)
    if call.driver:
        function = partial(getattr(drivers, call.function), module)
    else:
        function = getattr(module, call.function)
    value = plain.encode(function(*args, **kwargs))
    if len(value) > MAX_ANSWER:
        raise plain.TooLarge
    return Returned(value)
