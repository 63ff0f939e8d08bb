"""Writes a class of sample submissions for any assignment.

They are put together from its reference, right forms and known mistakes. None is a student's work.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from random import Random

import msgspec

from autograder.course.assignment import read_assignment
from autograder.course.catalogue import mistakes
from autograder.course.questions import Question, read_toml
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.release.answers import Answer, Solutions, part_of, read_solutions
from autograder.release.folders import read_exactly, write_folder
from autograder.release.stubs import stub

Bodies = Mapping[str, str | None]  # by the id of one of `stubs()`; None is the untouched stub
Samples = Iterator[tuple[str, dict[str, str]]]  # each one's name, and its files

BUNDLED_COURSE = Course()  # with the default settings
MANIFEST = ".samples"
IMPORT = re.compile(r"(?m)^(?:import|from) (?!__future__).*\n")
LIBRARY = re.compile("scipy|pandas|sklearn")
DRAWS = 50  # for one sample, before it may repeat another: a small assignment has few forms
MIXED_IN_DEMO = 8


class Described(msgspec.Struct, forbid_unknown_fields=True):
    """How one sample of the demo class differs from the reference."""

    unfinished: list[str] = []
    unfinished_from: str = ""  # this stub and all those after it
    mistakes: dict[str, str] = {}  # the name of a known mistake, by question
    bodies: dict[str, str] = {}
    appended: dict[str, str] = {}  # text for the end of a file


# The folder


def write_class(
    folder: Path, count: int | None = None, seed: int = 0, course: Course = BUNDLED_COURSE
) -> None:
    """Write `count` samples, or else the demo class."""
    samples = demo_class(course) if count is None else mixed_class(count, seed, course)
    write_submissions(folder, samples, course)


def write_submissions(
    folder: Path, samples: Iterable[tuple[str, dict[str, str]]], course: Course = BUNDLED_COURSE
) -> None:
    """Write each as a clone of assignment/. A rerun removes only what it wrote itself."""
    clone = read_exactly(course.assignment.released)
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists():
        write_folder(folder, {}, remove=(folder / MANIFEST).read_text("utf-8").splitlines())
    with (folder / MANIFEST).open("w", encoding="utf-8", buffering=1) as manifest:
        for sample, texts in samples:
            own = {name: text.encode() for name, text in texts.items()}
            for name, data in (clone | own).items():
                path = folder / sample / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:  # never over a file that someone else wrote
                    print(f"{sample}/{name}", file=manifest)
                    file.write(data)


# Which samples a class has


def mixed_class(count: int, seed: int = 0, course: Course = BUNDLED_COURSE) -> Samples:
    """Yield distinct samples. Every third has mistakes, and every tenth imports a large library."""
    rng = Random(seed)
    seen: set[tuple[str | None, ...]] = set()
    for number in range(1, count + 1):
        for _ in range(DRAWS):
            bodies = _mixture(
                course, rng, with_mistakes=number % 3 == 0, with_library=number % 10 == 0
            )
            if tuple(bodies.values()) not in seen:
                break
        seen.add(tuple(bodies.values()))
        name = f"sample-{number:0{max(3, len(str(count)))}}"
        yield name, modules(bodies, imports_at_top=True, course=course)


def _mixture(course: Course, rng: Random, *, with_mistakes: bool, with_library: bool) -> Bodies:
    questions = stubs(course)
    forms = {q.id: right_forms(q.part, course).get(q.id, []) for q in questions}
    bodies: dict[str, str | None] = {}
    for question in questions:
        light = [body for body in forms[question.id] if not LIBRARY.search(body)]
        bodies[question.id] = rng.choice([reference_body(question, course), *light])
    fallible = [q for q in questions if mistakes(course.assignment, q)] or questions
    count = min(rng.randint(1, 3), len(fallible))
    wrong = rng.sample(fallible, count if with_mistakes else 0)
    for question in wrong:
        bodies[question.id] = None
        if known := mistakes(course.assignment, question):  # the commonest are listed first
            (mistake,) = rng.choices(known, [1 / rank**2 for rank in range(1, len(known) + 1)])
            bodies[question.id] = rng.choice(mistake.code)
    if with_library:
        free = [q.id for q in questions if q not in wrong]
        heavy = [(id_, body) for id_ in free for body in forms[id_] if LIBRARY.search(body)]
        if heavy:
            id_, body = rng.choice(heavy)
            bodies[id_] = body
    return bodies


def demo_class(course: Course = BUNDLED_COURSE) -> Samples:
    """Yield a sample for each thing that a report can show, and a few ordinary ones."""
    path = course.assignment.grading / "samples.toml"
    ids = [question.id for question in stubs(course)]
    described = read_toml(path, dict[str, Described]) if path.exists() else _any_demo(ids)
    for name, sample in described.items():
        try:
            files = modules(_bodies(sample, course), course=course)
        except ValueError as error:
            raise UsageError(f"{path}: [{name}]: {error}") from error
        texts = {file: text + sample.appended.get(file, "") for file, text in files.items()}
        yield f"sample-{name}", texts
    yield from mixed_class(MIXED_IN_DEMO, course=course)


def _any_demo(ids: list[str]) -> dict[str, Described]:
    return {
        "reference": Described(),
        "untouched": Described(unfinished=ids),
        "half-done": Described(unfinished=ids[len(ids) // 2 :]),
        "exception": Described(bodies=dict.fromkeys(ids[-1:], "return undefined_name")),
        "syntax-error": Described(bodies=dict.fromkeys(ids[-1:], "return (1")),
    }


def _bodies(sample: Described, course: Course) -> Bodies:
    questions = {question.id: question for question in course.assignment.questions}
    ids = [id_ for id_, question in questions.items() if question.function]
    unfinished = [*sample.unfinished, *filter(None, [sample.unfinished_from])]
    if sample.unfinished_from in ids:
        later = ids[ids.index(sample.unfinished_from) :]
        unfinished += [question.id for question in stubs(course) if question.id in later]
    bodies: dict[str, str | None] = dict.fromkeys(unfinished)
    for id_, name in sample.mistakes.items():
        known = mistakes(course.assignment, questions[id_]) if id_ in questions else []
        if not (found := [mistake for mistake in known if mistake.name == name]):
            raise ValueError(f"{id_} has no known mistake called {name}")
        bodies[id_] = found[0].code[0]
    return bodies | sample.bodies


# One sample's files


def stubs(course: Course = BUNDLED_COURSE) -> list[Question]:
    """Return the questions that have a stub, and a made-up one for each other stub."""
    found = _stubs(course.assignment.root).values()
    return [question for question, _ in found if question.part in course.modules]


def reference_body(question: Question, course: Course = BUNDLED_COURSE) -> str:
    return _stubs(course.assignment.root)[question.id][1].body


def right_forms(part: str, course: Course = BUNDLED_COURSE) -> dict[str, list[str]]:
    return _read_forms(course.assignment.grading / "right_forms" / f"{part}.toml")


def modules(
    bodies: Bodies | None = None, *, imports_at_top: bool = False, course: Course = BUNDLED_COURSE
) -> dict[str, str]:
    """Return each file's text by path, with these bodies and otherwise the reference's."""
    bodies = bodies or {}
    solutions, known = _solutions(course.assignment.root), _stubs(course.assignment.root)
    if unknown := set(bodies) - set(known):
        raise ValueError(f"no question has a stub called {', '.join(sorted(unknown))}")
    chosen = {known[id_][1]: body for id_, body in bodies.items()}
    paths = [path for path in solutions.modules if part_of(path) in course.modules]
    files = {path: _module(solutions, path, chosen, imports_at_top) for path in paths}
    blank = bool(bodies) and all(bodies.get(q.id, "") is None for q in stubs(course))
    for part, written in solutions.written.items():
        answers = {id_: question.model_answer for id_, question in written.questions.items()}
        if part in course.parts:
            files[f"{part}.md"] = written.filled_with({} if blank else answers)
    return files


def _module(
    solutions: Solutions, path: str, chosen: dict[Answer, str | None], imports_at_top: bool
) -> str:
    bodies = {answer: chosen.get(answer, answer.body) for answer in solutions.answers_in(path)}
    if all(body is None for body in bodies.values()):
        return stub(solutions, path)
    if not (imports_at_top and IMPORT.search(solutions.modules[path])):
        return solutions.with_bodies(path, bodies)
    written = {answer: f"{body}\n" for answer, body in bodies.items() if body is not None}
    imports = dict.fromkeys(line for body in written.values() for line in IMPORT.findall(body))
    bodies |= {answer: IMPORT.sub("", body) for answer, body in written.items()}
    text = solutions.with_bodies(path, bodies)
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
    for answer in (answer for answer in solutions.answers if answer.names and answer not in taken):
        question = Question(answer.full_name, 1, answer.function, part=answer.part)
        found[question.id] = question, answer
    return found


@cache
def _read_forms(path: Path) -> dict[str, list[str]]:
    return read_toml(path, dict[str, list[str]]) if path.exists() else {}
