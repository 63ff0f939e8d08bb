"""Given code: turns the error from an unfinished stub into one line that names it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager


def unfinished_stub(error: NotImplementedError) -> str:
    """The name of the function that raised this error."""
    return traceback.extract_tb(error.__traceback__)[-1].name


def leftover_line(error: NotImplementedError) -> str:
    """What to do if that function has other code as well. Empty for an untouched stub."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    code = frame.f_code
    other_lines = {at for _, _, at in code.co_lines()} - {None, code.co_firstlineno, line}
    # Code below the raise can never run, so Python keeps only the names that it uses.
    other_names = len(code.co_names) > 1 or code.co_nlocals > code.co_argcount
    if not other_lines and not other_names:
        return ""
    return (
        f"`{code.co_name}` still reaches `raise NotImplementedError()`, on line {line}. "
        "Remove that line once the function is written."
    )


@contextmanager
def naming_unfinished_stubs() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        unwritten = f"`{unfinished_stub(error)}` is not written yet. Write it, then run this again."
        print(leftover_line(error) or unwritten)
