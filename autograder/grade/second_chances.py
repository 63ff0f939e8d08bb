"""Tells whether a second chance could change anything, and what it would need."""

import builtins
import re
import sys
from importlib import import_module

from autograder.judge.orders import Error
from autograder.sandbox.libraries import sources_by_module

LONG_STRING = re.compile(rb'(?s)"""(?:.*?)"""')
AT_THE_MARGIN = re.compile(rb"(?m)^[^\s#)\]}@].*")
DEFINITION = re.compile(rb"(?:def|class) +(\w+)")
PREPARATION = re.compile(rb"(?:import|from) |([A-Za-z_]\w*) *[:=]")
ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "sp": "scipy"}
HOMES = ("math", "collections", "itertools", "functools", "fractions", "copy")
NOT_FOR_ANSWERS = {"antigravity", "this", "idlelib", "turtle", "tkinter"}


def may_hold_experiments(files: dict[str, bytes], modules: list[str]) -> bool:
    """False only if each file is imports and constants, and then definitions with new names."""
    sources = sources_by_module(files)
    for source in (files[path] for module in modules for path in sources.get(module, ())):
        above: set[bytes] = set()
        defining = False
        for line in AT_THE_MARGIN.findall(LONG_STRING.sub(b"", source)):
            if found := DEFINITION.match(line):
                defining = True
                if found[1] in above:
                    return True
            elif line.startswith(b"if __name__"):
                continue
            elif defining or not (found := PREPARATION.match(line)):
                return True
            if found[1] and hasattr(builtins, found[1].decode()):
                return True
            above.update([found[1]] if defining else re.findall(rb"\w+", line))
    return False


def forgotten_import(error: Error | None) -> str:
    """The statement that would have prevented this error, if there is an obvious one."""
    found = error and error.kind == "NameError" and re.match(r"name '(\w+)' is not", error.text)
    if not found:
        return ""
    if (name := found[1]) in ALIASES:
        return f"import {ALIASES[name]} as {name}"
    if name in ("numpy", "scipy", "pandas") or name in sys.stdlib_module_names - NOT_FOR_ANSWERS:
        return f"import {name}"
    homes = (home for home in HOMES if len(name) > 2 and hasattr(import_module(home), name))
    return next((f"from {home} import {name}" for home in homes), "")
