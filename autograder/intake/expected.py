"""What an assignment expects to find in a submission."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from autograder.course.settings import Course
from autograder.course.written import WrittenPart, read_written
from autograder.intake.definitions import NAME, Names
from autograder.intake.entries import Entry
from autograder.intake.kinds import NOT_WORK
from autograder.intake.limits import MAX_FILE
from autograder.intake.names import part_named

VARIABLE = re.compile(r"\n([A-Za-z]\w*+)[ \t]*+(?::[^=\n]*+)?=")


class Module(NamedTuple):
    """A part that has code."""

    part: str
    names: Names
    package: frozenset[str]  # the paths in the reference's package; empty for a plain module
    distinct: bool  # if not, other parts have all the same names

    @property
    def file(self) -> str:
        return f"{self.part}/" if self.package else f"{self.part}.py"


class Expected(NamedTuple):
    parts: tuple[str, ...]  # all of the assignment's, graded now or not
    modules: dict[str, Module]
    written: dict[str, WrittenPart]
    shipped: frozenset[str]  # the paths of what students receive
    without_work: list[bytes]  # what those files hold, but for any that has a stub
    imports: str  # the plain `import` lines of the modules that they receive

    @property
    def names(self) -> Names:
        return {name: each for part in self.modules.values() for name, each in part.names.items()}

    def part_of(self, entry: Entry) -> str:
        """The part whose module this file is named as, or ""."""
        return part_named(entry.stem, self.modules) if entry.suffix == ".py" else ""


_cache: dict[object, Expected] = {}


def expected_of(course: Course) -> Expected:
    """It is worked out once in each process, since it takes reading the reference."""
    key = (course.assignment.root, *course.parts, *(q.function for q in course.questions))
    if key not in _cache:
        _cache[key] = _work_out(course)
    return _cache[key]


def _work_out(course: Course) -> Expected:
    assignment, released = course.assignment, course.assignment.released
    sources = {part: assignment.source_of(part) for part in assignment.parts}
    names = {part: _names(course, part, files) for part, files in sources.items()}
    uses = Counter(name for each in names.values() for name in each)
    modules = {}
    for part in (part for part in course.modules if sources[part]):
        # A name that two parts have, such as `fit`, does not say which part a file is.
        own = {name: each for name, each in names[part].items() if uses[name] == 1}
        package = (path.partition("/")[2] for path in sources[part] if "/" in path)
        modules[part] = Module(part, own or names[part], frozenset(package), distinct=bool(own))
    in_markdown = [] if assignment.nbgrader else course.parts
    written = {part: read_written(assignment, part) for part in in_markdown}
    given = (released / f"{part}.py" for part in modules)
    text = "".join(path.read_text(encoding="utf-8") for path in given if path.exists())
    shipped = {path.relative_to(released).as_posix(): path for path in released.rglob("*")}
    return Expected(
        tuple(assignment.parts),
        modules,
        {part: each for part, each in written.items() if each.questions},
        frozenset(shipped),
        _without_work(shipped, assignment.parts, uses),
        "".join(sorted(set(re.findall(r"(?m)^import .*\n", text)))),
    )


def _without_work(
    shipped: dict[str, Path], parts: Container[str], names: Iterable[str]
) -> list[bytes]:
    """Most of a clone is the files that came with it, which need not be searched for work."""
    stub = re.compile("|".join(rf"(?:def|class) {name}\b" for name in names).encode())
    searched = (
        path
        for name, path in shipped.items()
        if name.split("/")[0].partition(".")[0] not in parts
        and path.suffix not in NOT_WORK
        and path.is_file()
        and 0 < path.stat().st_size <= MAX_FILE
    )
    return [data for data in map(Path.read_bytes, searched) if not stub.search(data)]


def _names(course: Course, part: str, files: dict[str, bytes]) -> Names:
    """The stubs that questions.toml names, or else what the reference defines at its top."""
    code = b"\n".join(data for path, data in files.items() if path.endswith(".py"))
    text = "\n" + code.decode("utf-8-sig", "replace")
    defined = [name for name in NAME.findall(text) if name != "main" and name[0] != "_"]
    stubs: Names = {}
    for question in course.assignment.parts[part].questions:
        if (top := question.function.partition(".")[0]) in defined:
            stubs.setdefault(top, []).append(question.function)
    return stubs or {name: [name] for name in defined or VARIABLE.findall(text)}
