"""What an assignment expects to find in a submission."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from autograder import source
from autograder.course.settings import Course
from autograder.course.written import WrittenPart, read_written
from autograder.intake.entries import NOT_WORK, Entry
from autograder.intake.limits import MAX_FILE, MB
from autograder.intake.names import mentions, part_named

ASSIGNMENT = re.compile(r"\n([A-Za-z]\w*+)[ \t]*+(?::[^=\n]*+)?=")  # of a variable, at the margin
MAX_STUB = 20_000  # characters; a longer definition is not worth parsing to find out


class Module(NamedTuple):
    """A part that has code."""

    part: str
    # Each top-level name, with the functions to write in it: {"Model": ["Model.fit"], "f": ["f"]}
    names: dict[str, list[str]]
    package: frozenset[str]  # the paths in the reference's package; empty for a plain module
    distinct: bool  # if not, other parts have all the same names
    solution: str  # the reference's code, with its markers
    only_variables: bool  # its names are those of variables, since it defines nothing else

    @property
    def file(self) -> str:
        return f"{self.part}/" if self.package else f"{self.part}.py"

    def names_in(self, code: str | bytes) -> set[str]:
        """Return those of the part's names that the code defines."""
        defined = _variables(code) if self.only_variables else source.top_level_names(code)
        return defined & self.names.keys()

    def count_written(self, code: str | bytes) -> dict[source.Definition, int]:
        """Count the functions that are written in each definition of one of the part's names."""
        lines = source.as_text(code).split("\n")
        found = [
            definition
            for definition in source.definitions(code)
            if definition.name in self.names and not definition.indent
        ]
        counts = {}
        for definition in found[-20 * len(self.names) :]:
            text = "\n".join(lines[definition.first - 1 : definition.last])
            functions = self.names[definition.name]
            counts[definition] = sum(self._is_written(text, function) for function in functions)
        return counts

    def most_written(self, code: str | bytes) -> Counter[str]:
        """Count the written functions by name. Of two definitions of a name, the fuller counts."""
        most = Counter[str]()
        for definition, count in self.count_written(code).items():
            most[definition.name] = max(most[definition.name], count)
        return most

    def _is_written(self, text: str, function: str) -> bool:
        given = source.given_stubs(self.solution).get(function)
        # Most answers have a `return` that their stub lacked, and that spares parsing them.
        has_no_given_lines = given is None or source.is_stub(given)
        returns = text.startswith("def") and " return " in source.bare_code(text)
        if len(text) > MAX_STUB or (returns and has_no_given_lines):
            return True
        return not source.is_untouched(text, function, self.solution)


class Expected(NamedTuple):
    course: Course
    modules: dict[str, Module]
    written: dict[str, WrittenPart]
    shipped: frozenset[str]  # the paths of what students receive
    without_work: list[bytes]  # what those files hold, but for any that has a stub
    supplied: dict[str, Path]  # the given modules and data/, which the engine has copies of
    imports: str  # the plain `import` lines of the modules that students receive

    @property
    def parts(self) -> list[str]:
        """List all of the assignment's parts, graded now or not."""
        return list(self.course.assignment.parts)

    @property
    def room_beside(self) -> float:
        """Return how many bytes may come along with a student's code."""
        return self.course.limits.files_mb * MB

    def part_of(self, entry: Entry) -> str:
        """Return the part whose module this file is named as, or ""."""
        return part_named(entry.stem, self.modules) if entry.suffix == ".py" else ""

    def holds_code(self, text: str | bytes) -> bool:
        """Say whether the text defines any of the assignment's functions or classes."""
        modules = (module for module in self.modules.values() if not module.only_variables)
        return any(module.names_in(text) for module in modules)

    def is_test(self, entry: Entry) -> bool:
        """Say whether a file is named as pytest's are, and not after a part such as `ab_test`."""
        if not _is_test_name(entry.stem) or entry.suffix != ".py":
            return False
        return not any(_is_test_name(part) and mentions(entry.stem, part) for part in self.modules)


_cache: dict[object, Expected] = {}


def expected_of(course: Course) -> Expected:
    """Work out what a course expects, once in each process, since it reads the reference."""
    functions = (question.function for question in course.questions)
    key = (course.assignment.root, course.limits.files_mb, *course.parts, *functions)
    if key not in _cache:
        _cache[key] = _work_out(course)
    return _cache[key]


def _work_out(course: Course) -> Expected:
    assignment, released = course.assignment, course.assignment.released
    every_module = _modules(course)
    modules = {part: every_module[part] for part in course.modules if part in every_module}
    in_markdown = [] if assignment.nbgrader else course.parts
    written = {part: read_written(assignment, part) for part in in_markdown}
    shipped = {path.relative_to(released).as_posix(): path for path in released.rglob("*")}
    given = (path for path in assignment.solutions.glob("*.py") if path.stem not in every_module)
    supplied = {path.name: path for path in given}
    for path in filter(Path.is_file, assignment.data.rglob("*")):
        supplied[path.relative_to(assignment.root).as_posix()] = path
    stubs = [shipped[f"{part}.py"].read_bytes() for part in modules if f"{part}.py" in shipped]
    return Expected(
        course,
        modules,
        {part: found for part, found in written.items() if found.questions},
        frozenset(shipped),
        _without_work(shipped, course, every_module),
        supplied,
        _import_lines(stubs),
    )


def _modules(course: Course) -> dict[str, Module]:
    """Describe each of the assignment's parts that has code."""
    modules = {}
    for part in course.assignment.parts:
        if files := course.assignment.source_of(part):
            modules[part] = _module(course, part, files)
    # A name that two parts have, such as `fit`, does not say which part a file is.
    uses = Counter(name for module in modules.values() for name in module.names)
    for part, module in modules.items():
        own = {name: functions for name, functions in module.names.items() if uses[name] == 1}
        modules[part] = module._replace(names=own or module.names, distinct=bool(own))
    return modules


def _module(course: Course, part: str, files: dict[str, bytes]) -> Module:
    """Name a part by the stubs in questions.toml, or else by what its reference defines."""
    code = "\n".join(source.as_text(data) for path, data in files.items() if path.endswith(".py"))
    defined = {name for name in source.top_level_names(code) if name != "main" and name[0] != "_"}
    stubs: dict[str, list[str]] = {}
    for question in course.assignment.parts[part].questions:
        top = question.function.partition(".")[0]
        if top in defined:
            stubs.setdefault(top, []).append(question.function)
    return Module(
        part,
        names=stubs or {name: [name] for name in sorted(defined or _variables(code))},
        package=frozenset(path.partition("/")[2] for path in files if "/" in path),
        distinct=True,
        solution=code,
        only_variables=not defined,
    )


def _without_work(
    shipped: dict[str, Path], course: Course, modules: dict[str, Module]
) -> list[bytes]:
    """Read the shipped files that have no stub. They are most of a clone, and need no search."""
    names = "|".join(name for module in modules.values() for name in module.names)
    stub = re.compile(rf"(?:def|class) (?:{names})\b".encode())  # in a notebook's JSON too
    searched = (
        path
        for name, path in shipped.items()
        if name.split("/")[0].partition(".")[0] not in course.assignment.parts
        and path.suffix not in NOT_WORK
        and path.is_file()
        and 0 < path.stat().st_size <= MAX_FILE
    )
    return [data for data in map(Path.read_bytes, searched) if not stub.search(data)]


def _import_lines(modules: list[bytes]) -> str:
    lines = (line for module in modules for line in source.logical_lines(module))
    found = {line.code for line in lines if line.code.startswith("import ") and not line.indent}
    return "".join(f"{code.rstrip()}\n" for code in sorted(found))


def _variables(code: str | bytes) -> set[str]:
    return set(ASSIGNMENT.findall("\n" + source.bare_code(code)))


def _is_test_name(stem: str) -> bool:
    return stem.lower().startswith(("test_", "conftest")) or stem.lower().endswith("_test")
