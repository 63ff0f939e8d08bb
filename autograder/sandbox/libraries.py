"""Finds which libraries a submission imports, so that they can be imported ahead of its code."""

import re
from typing import NamedTuple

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


def libraries(files: dict[str, bytes], modules: list[str]) -> Libraries:
    """Reads the modules and the helpers that they import as text. A slip costs only time."""
    helpers: dict[str, list[str]] = {}
    for path in files:
        if path.endswith(".py"):
            helpers.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    own, named, sources = set(helpers), set(), []
    waiting = list(modules)
    while waiting:
        for path in helpers.pop(waiting.pop(), []):
            sources.append(files[path])
            found = _imports(files[path])
            waiting += [name.split(".")[0] for name in found]
            named |= {name for name in found if name.split(".")[0] not in own}
    packages = {name.split(".")[0] for name in named}
    slow = [
        name
        for name in SLOW
        if name.split(".")[0] in packages
        and any(name.split(".")[-1].encode() in source for source in sources)
    ]
    return Libraries([*slow, *sorted(named)], slow)


def _imports(source: bytes) -> list[str]:
    found = []
    for match in IMPORT.finditer(source):
        before = source[max(match.start() - 200, 0) : match.start()].rpartition(b"\n")[2]
        if b"#" in before:
            continue
        if package := FROM.search(before):
            found += [package[1]] if package[1] else []
        else:
            found += [word for name in match[1].split(b",") for word in name.split()[:1]]
    return [name.decode() for name in found]
