"""Finds which libraries some files import, so that they can be imported ahead of their code."""

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

# What a fork server may import, so that each student need not. The list is fixed because a fork
# server is not confined: it must never import a name that a student chose.
STANDARD = ["fractions", "statistics", "csv", "dataclasses", "heapq", "encodings.utf_8_sig"]
SKLEARN = "metrics datasets linear_model tree model_selection preprocessing"


class Library(NamedTuple):
    modules: list[str]
    needs: tuple[str, ...] = ("numpy",)


# In the order of import. Each has a fork server, which comes from that of the libraries before it.
PRELOADED = {
    "numpy": Library(["numpy", "numpy.random", "numpy.ma", "numpy.typing"], ()),
    "scipy": Library(["scipy", "scipy.special", "scipy.linalg", "scipy.sparse"]),
    "scipy.stats": Library(["scipy.stats", "scipy.optimize"], ("numpy", "scipy")),
    "pandas": Library(["pandas"]),
    "sklearn": Library(
        [f"sklearn.{name}" for name in SKLEARN.split()], ("numpy", "scipy", "scipy.stats", "pandas")
    ),
    "matplotlib": Library(["matplotlib.pyplot"]),
}

IMPORT = re.compile(rb"import(?:__\(|_module\(|[ \t])[ \t(\"']*([\w., ]*)")
FROM = re.compile(rb"\bfrom +\.*([\w.]*) +$")


class Libraries(NamedTuple):
    preloaded: list[str]  # keys of PRELOADED
    others: list[str]  # but not the standard library, which is quick
    helpers: list[str]  # the files' own modules


def libraries(files: dict[str, bytes], modules: list[str]) -> Libraries:
    """Reads the modules and the helpers that they import as text. A slip costs only time."""
    unread = sources_by_module(files)
    own, imported, waiting = set(unread), set(), list(modules)
    while waiting:
        for path in unread.pop(waiting.pop(), []):
            found = _imports(files[path])
            waiting += [name.split(".")[0] for name in found]
            imported.update(found)
    packages = {name.split(".")[0] for name in imported}
    named = PRELOADED.keys() & (imported | packages) - own
    needed = named.union(*(PRELOADED[name].needs for name in named))
    preloaded = [name for name in PRELOADED if name in needed]
    foreign = packages - own - sys.stdlib_module_names - PRELOADED.keys()
    others = sorted(name for name in imported if name.split(".")[0] in foreign)
    return Libraries(preloaded, others, sorted((packages & own) - set(modules)))


def sources_by_module(files: Iterable[str]) -> dict[str, list[str]]:
    """The Python files of each module or package at the top."""
    found: dict[str, list[str]] = {}
    for path in files:
        if path.endswith(".py"):
            found.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    return found


def modules_of(preloaded: Iterable[str]) -> list[str]:
    return [module for name in preloaded for module in PRELOADED[name].modules]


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
