"""Which samples a class has: a random mixture, or the demo class of grading/samples.toml."""

import re
from collections.abc import Iterator
from random import Random

import msgspec

from autograder.course.catalogue import mistakes
from autograder.course.questions import read_toml
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.samples.work import (
    BUNDLED_COURSE,
    Bodies,
    modules,
    reference_body,
    right_forms,
    stubs,
)

Samples = Iterator[tuple[str, dict[str, str]]]  # each one's name, and its files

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


def mixed_class(count: int, seed: int = 0, course: Course = BUNDLED_COURSE) -> Samples:
    """Distinct submissions. Every third has mistakes, and every tenth imports a large library."""
    rng = Random(seed)
    seen: set[tuple[str | None, ...]] = set()
    for number in range(1, count + 1):
        for _ in range(DRAWS):
            bodies = _mixture(course, rng, number % 3 == 0, with_library=number % 10 == 0)
            if tuple(bodies.values()) not in seen:
                break
        seen.add(tuple(bodies.values()))
        name = f"sample-{number:0{max(3, len(str(count)))}}"
        yield name, modules(bodies, imports_at_top=True, course=course)


def _mixture(course: Course, rng: Random, with_mistakes: bool, with_library: bool) -> Bodies:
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
    """One submission for each thing that a report can show, and a few ordinary ones."""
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
        if not (found := [each for each in known if each.name == name]):
            raise ValueError(f"{id_} has no known mistake called {name}")
        bodies[id_] = found[0].code[0]
    return bodies | sample.bodies
