"""Finds which libraries a submission imports, so that they can be imported ahead of its code."""

import re
from functools import cache
from typing import NamedTuple

from autograder.records.paths import ASSIGNMENT

# Imported once for everyone. The lazy parts of NumPy would otherwise cost each student 10 ms.
COMMON = "numpy.ma numpy.typing fractions statistics csv dataclasses encodings.utf_8_sig".split()  # noqa: SIM905

# Imported once, in a second fork server, when some student needs them. The list is fixed because
# a fork server is not confined: it must never import a name that a student chose.
SLOW = [
    *("scipy", "scipy.special", "scipy.stats", "scipy.linalg", "pandas"),
    *("sklearn", "sklearn.metrics", "sklearn.datasets", "sklearn.linear_model", "sklearn.tree"),
    *("sklearn.model_selection", "sklearn.preprocessing", "matplotlib", "matplotlib.pyplot"),
]

IMPORT = re.compile(rb"import(?:__\(|_module\(|[ \t])[ \t(\"']*([\w., ]*)")
FROM = re.compile(rb"\bfrom +\.*([\w.]*) +$")


class Libraries(NamedTuple):
    named: list[str]
    slow: list[str]
    helpers: list[str]  # the student's own modules


def libraries(files: dict[str, bytes], modules: list[str]) -> Libraries:
    """Reads the modules and the helpers that they import as text. A slip costs only time."""
    helpers: dict[str, list[str]] = {}
    for path in files:
        if path.endswith(".py"):
            helpers.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    own, imported, sources = set(helpers), set(), []
    waiting = list(modules)
    while waiting:
        for path in helpers.pop(waiting.pop(), []):
            sources.append(files[path])
            found = _imports(files[path])
            waiting += [name.split(".")[0] for name in found]
            imported.update(found)
    named = {name for name in imported if name.split(".")[0] not in own}
    added = [name for name in imported - named if name.split(".")[0] not in _given()]
    packages = {name.split(".")[0] for name in named}
    slow = [
        name
        for name in SLOW
        if name.split(".")[0] in packages
        and any(name.split(".")[-1].encode() in source for source in sources)
    ]
    return Libraries([*slow, *sorted(named)], slow, sorted(added))


@cache
def _given() -> set[str]:
    return {path.stem for path in ASSIGNMENT.glob("*.py")}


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
