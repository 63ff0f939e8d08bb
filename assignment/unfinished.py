"""Given code: turns the error from an unfinished stub into one line that names it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager


def unfinished_stub(error: NotImplementedError) -> str:
    """The name of the function that raised this error."""
    return traceback.extract_tb(error.__traceback__)[-1].name


@contextmanager
def naming_unfinished_stubs() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        print(f"`{unfinished_stub(error)}` is not written yet. Write it, then run this again.")
