"""What an assignment expects to find in a submission, and whether a text holds it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from autograder.records.outline import is_untouched
from autograder.records.settings import Course
from autograder.records.written import WrittenPart, read_written

NAME = re.compile(r"\n(?:def|class|async def)[ \t]+(\w+)")
VARIABLE = re.compile(r"\n([A-Za-z]\w*+)[ \t]*+(?::[^=\n]*+)?=")
# A top-level definition goes on until a line starts at the margin.
DEFINITION = re.compile(r"(?m)^(?:def|class|async def)[ \t]+(\w+).*+(?:\n(?:[ \t#)].*+|$))*+")
MAX_STUB = 20_000  # characters; a longer definition is not worth parsing to find out


@dataclass(frozen=True)
class Module:
    """A part that has code."""

    names: dict[str, list[str]]  # its top-level names, each with the dotted names to be written
    package: frozenset[str]  # the paths in the reference's package; empty for a plain module
    distinct: bool = True  # if not, other parts have all the same names


@dataclass(frozen=True)
class Expected:
    parts: tuple[str, ...]  # all of the assignment's, graded now or not
    modules: dict[str, Module]
    written: dict[str, WrittenPart]
    shipped: frozenset[str]  # the paths of what students receive
    imports: str  # the plain `import` lines of the modules that they receive

    @property
    def names(self) -> dict[str, list[str]]:
        return {name: each for part in self.modules.values() for name, each in part.names.items()}

    @property
    def files(self) -> list[str]:
        """What a student is asked to hand in."""
        code = [f"{name}/" if each.package else f"{name}.py" for name, each in self.modules.items()]
        return code + [f"{name}.md" for name in self.written]


_known: dict[object, Expected] = {}


def expected(course: Course) -> Expected:
    """It is worked out once in each process, since it takes reading the reference."""
    key = (course.assignment.root, *course.parts, *(q.function for q in course.questions))
    if key not in _known:
        _known[key] = _expected(course)
    return _known[key]


def _expected(course: Course) -> Expected:
    assignment, released = course.assignment, course.assignment.released
    sources = {part: assignment.source_of(part) for part in assignment.parts}
    names = {part: _names(course, part, files) for part, files in sources.items()}
    uses = Counter(name for each in names.values() for name in each)
    modules = {}
    for part in (part for part in course.modules if sources[part]):
        # A name that two parts have, such as `fit`, does not say which part a file is.
        own = {name: each for name, each in names[part].items() if uses[name] == 1}
        package = (path.partition("/")[2] for path in sources[part] if "/" in path)
        modules[part] = Module(own or names[part], frozenset(package), distinct=bool(own))
    written = {part: read_written(assignment, part) for part in course.parts}
    given = (released / f"{part}.py" for part in modules)
    text = "".join(path.read_text(encoding="utf-8") for path in given if path.exists())
    return Expected(
        tuple(assignment.parts),
        modules,
        {part: each for part, each in written.items() if each.questions},
        frozenset(path.relative_to(released).as_posix() for path in released.rglob("*")),
        "".join(sorted(set(re.findall(r"(?m)^import .*\n", text)))),
    )


def _names(course: Course, part: str, files: dict[str, bytes]) -> dict[str, list[str]]:
    """The stubs that questions.toml names, or else what the reference defines at its top."""
    code = b"\n".join(data for path, data in files.items() if path.endswith(".py"))
    text = "\n" + code.decode("utf-8-sig", "replace")
    defined = [name for name in NAME.findall(text) if name != "main" and name[0] != "_"]
    stubs: dict[str, list[str]] = {}
    for question in course.assignment.parts[part].questions:
        if (top := question.function.partition(".")[0]) in defined:
            stubs.setdefault(top, []).append(question.function)
    return stubs or {name: [name] for name in defined or VARIABLE.findall(text)}


def defined_in(text: str) -> set[str]:
    return set(NAME.findall("\n" + text))


def definitions(text: str, names: dict[str, list[str]]) -> Iterator[re.Match[str]]:
    """The definitions of these names. A file that has hundreds of them gives only the first."""
    found = (each for each in DEFINITION.finditer(text) if each[1] in names)
    return islice(found, 10 * len(names))


def stubs_in(definition: re.Match[str], names: dict[str, list[str]]) -> int:
    """How many of the functions that this definition should hold are not yet written."""
    text = definition[0]
    if len(text) > MAX_STUB:
        return 0
    return sum(is_untouched(text, function) for function in names[definition[1]])


def count_written(text: str, names: dict[str, list[str]]) -> int:
    """How many of the functions are written in this text."""
    fewest: dict[str, int] = {}
    for found in definitions(text, names):
        count = stubs_in(found, names)
        fewest[found[1]] = min(count, fewest.get(found[1], count))
    return sum(len(names[name]) - stubs for name, stubs in fewest.items())
