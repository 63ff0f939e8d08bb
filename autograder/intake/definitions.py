"""Finds top-level definitions in text that need not compile, and tells which are still stubs."""

import re
from collections.abc import Iterator
from itertools import islice

from autograder.source import is_untouched

NAME = re.compile(r"\n(?:def|class|async def)[ \t]+(\w+)")
# A top-level definition goes on until a line starts at the margin.
DEFINITION = re.compile(r"(?m)^(?:def|class|async def)[ \t]+(\w+).*+(?:\n(?:[ \t#)].*+|$))*+")
RETURN = re.compile(r"\n[ \t]++return\b")
MAX_STUB = 20_000  # characters; a longer definition is not worth parsing to find out

# Each top-level name, with the functions to be written in it: {"Model": ["Model.fit"], "f": ["f"]}
Names = dict[str, list[str]]


def defined_in(text: str) -> set[str]:
    return set(NAME.findall("\n" + text))


def imported_in(code: bytes) -> set[bytes]:
    """Each word that follows `from` or `import`."""
    return set(re.findall(rb"(?:from|import) (\w+)", code))


def definitions(text: str, names: Names) -> Iterator[re.Match[str]]:
    """The definitions of these names. A file that has hundreds of them gives only the first."""
    found = (each for each in DEFINITION.finditer(text) if each[1] in names)
    return islice(found, 10 * len(names))


def count_stubs(definition: re.Match[str], names: Names) -> int:
    """How many of the functions that this definition should hold are not yet written."""
    text = definition[0]
    # Most answers have a `return` after their last string, and that spares parsing them.
    last_quote = max(text.rfind('"'), text.rfind("'"))
    if len(text) > MAX_STUB or (text.startswith("def") and RETURN.search(text, last_quote + 1)):
        return 0
    return sum(is_untouched(text, function) for function in names[definition[1]])


def count_written(text: str, names: Names) -> int:
    """How many of the functions are written. Of two definitions of a name, the fuller counts."""
    written: dict[str, int] = {}
    for found in definitions(text, names):
        name = found[1]
        written[name] = max(written.get(name, 0), len(names[name]) - count_stubs(found, names))
    return sum(written.values())
