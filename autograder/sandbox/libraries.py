"""Finds which libraries some files import, so that they can be imported ahead of their code."""

import re
import sys
from functools import lru_cache
from typing import NamedTuple

# What a fork server may import, so that each student need not. The list is fixed because a fork
# server is not confined: it must never import a name that a student chose.
STANDARD = ["fractions", "statistics", "csv", "dataclasses", "heapq", "encodings.utf_8_sig"]
SCIPY = ["scipy", "scipy.special", "scipy.linalg", "scipy.sparse"]
SKLEARN = "metrics datasets linear_model tree model_selection preprocessing"
EVERYTHING = ["pandas", *SCIPY, "scipy.stats", "scipy.optimize"]
EVERYTHING += [f"sklearn.{name}" for name in SKLEARN.split()]
# Each name brings a whole set, so that a class needs few different fork servers.
PRELOADED = {
    "numpy": ["numpy", "numpy.random", "numpy.ma", "numpy.typing"],
    "pandas": ["pandas"],
    "scipy": SCIPY,
    "scipy.stats": EVERYTHING,
    "sklearn": EVERYTHING,
    "matplotlib": ["matplotlib.pyplot"],
}

IMPORT = re.compile(rb"import(?:__\(|_module\(|[ \t])[ \t(\"']*([\w., ]*)")
FROM = re.compile(rb"\bfrom +\.*([\w.]*) +$")


class Libraries(NamedTuple):
    preloaded: list[str]
    others: list[str]  # but not the standard library, which is quick
    helpers: list[str]  # the files' own modules


def libraries(files: dict[str, bytes], modules: list[str]) -> Libraries:
    """Reads the modules and the helpers that they import as text. A slip costs only time."""
    unread: dict[str, list[str]] = {}
    for path in files:
        if path.endswith(".py"):
            unread.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    own, imported, waiting = set(unread), set(), list(modules)
    while waiting:
        for path in unread.pop(waiting.pop(), []):
            found = _imports(files[path])
            waiting += [name.split(".")[0] for name in found]
            imported.update(found)
    packages = {name.split(".")[0] for name in imported}
    brought = [each for name, each in PRELOADED.items() if name in (imported | packages) - own]
    if brought:
        brought.insert(0, PRELOADED["numpy"])
    if EVERYTHING in brought:
        brought.insert(1, EVERYTHING)  # the same order, whatever else is named
    preloaded = list(dict.fromkeys(name for each in brought for name in each))
    foreign = packages - own - sys.stdlib_module_names - PRELOADED.keys()
    others = sorted(name for name in imported if name.split(".")[0] in foreign)
    return Libraries(preloaded, others, sorted((packages & own) - set(modules)))


@lru_cache(16)
def _imports(source: bytes) -> list[str]:
    found = []
    for match in IMPORT.finditer(source):
        before = source[max(match.start() - 200, 0) : match.start()].rpartition(b"\n")[2]
        if b"#" in before:
            continue
        names = [word for name in match[1].split(b",") for word in name.split()[:1]]
        if not (package := FROM.search(before)):
            found += names
        elif package[1]:  # any of these names may be a module too
            found += [package[1], *(package[1] + b"." + name for name in names)]
    return [name.decode() for name in found]
