"""Finds which libraries some files import, so that they can be imported ahead of their code."""

import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from typing import NamedTuple

from autograder.course.assignment import Assignment
from autograder.source import imports

# What a fork server may import, so that each student need not. The list is fixed because a fork
# server is not confined: it must never import a name that a student chose.
STANDARD = ["fractions", "statistics", "csv", "dataclasses", "heapq", "encodings.utf_8_sig"]
TEST_TOOLS = {"autograder", "pytest", "_pytest", "hypothesis", "gradescope_utils"}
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
    "statsmodels": Library(["statsmodels.api"], ("numpy", "scipy", "scipy.stats", "pandas")),
    "torch": Library(["torch", "torch._dynamo"]),  # the first optimiser would import the second
}


class Libraries(NamedTuple):
    preloaded: list[str]  # keys of PRELOADED
    roots: list[str]  # the modules that were asked about, if the files have them
    helpers: list[str]  # the files' other modules that those import


def libraries(files: dict[str, bytes], modules: list[str]) -> Libraries:
    """Return what these modules import, through any helpers of their own. Nothing is run."""
    unread = sources_by_module(files)
    own, imported, waiting = set(unread), set(), list(modules)
    while waiting:
        for path in unread.pop(waiting.pop(), []):
            found = imports(files[path])
            waiting += [name.split(".")[0] for name in found]
            imported.update(found)
    packages = {name.split(".")[0] for name in imported}
    named = PRELOADED.keys() & (imported | packages) - own
    needed = named.union(*(PRELOADED[name].needs for name in named))
    preloaded = [name for name in PRELOADED if name in needed]
    roots = own & set(modules)
    return Libraries(preloaded, sorted(roots), sorted((packages & own) - roots))


def staff_libraries(assignment: Assignment) -> list[str]:
    """Return the installed modules that the solutions or the suite import, but for test tools."""
    paths = [*assignment.solutions.rglob("*.py"), *assignment.grading.rglob("*.py")]
    own = {name for path in paths for name in (path.stem, path.parent.name)}
    released_tests = assignment.solutions / "tests"
    imported = {
        name
        for path in paths
        if released_tests not in path.parents
        for name in imports(path.read_bytes())
    }
    return installed(name for name in imported if name.partition(".")[0] not in own | TEST_TOOLS)


def installed(names: Iterable[str]) -> list[str]:
    """Return those of the dotted names whose package is in site-packages. Nothing is imported."""
    folders = [entry for entry in sys.path if entry.endswith("-packages")]
    return sorted(name for name in names if PathFinder.find_spec(name.partition(".")[0], folders))


def sources_by_module(files: Iterable[str]) -> dict[str, list[str]]:
    """Return the Python files of each module or package at the top."""
    found: dict[str, list[str]] = {}
    for path in files:
        if path.endswith(".py"):
            found.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    return found


def modules_of(preloaded: Iterable[str]) -> list[str]:
    return [module for name in preloaded for module in PRELOADED[name].modules]
