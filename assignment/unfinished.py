"""Given code: turns the error from an unfinished stub into one line that names it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def naming_unfinished_stubs() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        stub = traceback.extract_tb(error.__traceback__)[-1]
        print(
            f"`{stub.name}` is not written yet: it reaches the `raise NotImplementedError()` on "
            f"line {stub.lineno}. Put your code in place of that line, then run this again."
        )
