"""One sample's files: the reference, with other bodies in some of its functions."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from autograder.course.assignment import read_assignment
from autograder.course.questions import Question, read_toml
from autograder.course.settings import Course
from autograder.release.answers import STUB, Answer, Solutions, part_of, read_solutions
from autograder.release.stubs import stub

Bodies = Mapping[str, str | None]  # by the id of one of `stubs()`; None is the untouched stub

IMPORT = re.compile(r"(?m)^(?:import|from) (?!__future__).*\n")
BUNDLED_COURSE = Course()  # with the default settings


def stubs(course: Course = BUNDLED_COURSE) -> list[Question]:
    """The questions that have a stub. A stub that is no question's own stands as a question."""
    found = _stubs(course.assignment.root).values()
    return [question for question, _ in found if question.part in course.modules]


def reference_body(question: Question, course: Course = BUNDLED_COURSE) -> str:
    return _stubs(course.assignment.root)[question.id][1].body


def right_forms(part: str, course: Course = BUNDLED_COURSE) -> dict[str, list[str]]:
    return _read_forms(course.assignment.grading / "right_forms" / f"{part}.toml")


def modules(
    bodies: Bodies | None = None, *, imports_at_top: bool = False, course: Course = BUNDLED_COURSE
) -> dict[str, str]:
    """Each file's text by path, with these function bodies and otherwise the reference's."""
    bodies = bodies or {}
    solutions, known = _solutions(course.assignment.root), _stubs(course.assignment.root)
    if unknown := set(bodies) - set(known):
        raise ValueError(f"no question has a stub called {', '.join(sorted(unknown))}")
    chosen = {known[id_][1]: body for id_, body in bodies.items()}
    paths = [path for path in solutions.modules if part_of(path) in course.modules]
    files = {path: _module(solutions, path, chosen, imports_at_top) for path in paths}
    blank = bool(bodies) and all(bodies.get(each.id, "") is None for each in stubs(course))
    for part, written in solutions.written.items():
        answers = {id_: each.model_answer for id_, each in written.questions.items()}
        if part in course.parts:
            files[f"{part}.md"] = written.filled_with({} if blank else answers)
    return files


def _module(
    solutions: Solutions, path: str, chosen: dict[Answer, str | None], imports_at_top: bool
) -> str:
    bodies = {each: chosen.get(each, each.body) for each in solutions.answers if each.path == path}
    if all(body is None for body in bodies.values()):
        return stub(solutions, path)
    texts = {each: f"{STUB if body is None else body}\n" for each, body in bodies.items()}
    if not (imports_at_top and IMPORT.search(solutions.modules[path])):
        return solutions.with_bodies(path, texts)
    imports = dict.fromkeys(line for body in texts.values() for line in IMPORT.findall(body))
    text = solutions.with_bodies(path, {each: IMPORT.sub("", body) for each, body in texts.items()})
    new = "".join(line for line in imports if f"\n{line}" not in text)
    return IMPORT.sub(lambda first: new + first[0], text, count=1)


@cache
def _solutions(root: Path) -> Solutions:
    return read_solutions(read_assignment(root), marked_only=False)


@cache
def _stubs(root: Path) -> dict[str, tuple[Question, Answer]]:
    solutions, found = _solutions(root), {}
    for question in read_assignment(root).questions:
        if question.function and len(answers := solutions.answers_to(question)) == 1:
            found[question.id] = question, answers[0]
    taken = [answer for _, answer in found.values()]
    for answer in (each for each in solutions.answers if each not in taken):
        question = Question(answer.full_name, 1, answer.function, part=answer.part)
        found[question.id] = question, answer
    return found


@cache
def _read_forms(path: Path) -> dict[str, list[str]]:
    return read_toml(path, dict[str, list[str]]) if path.exists() else {}
