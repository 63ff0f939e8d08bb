"""Classes to time, besides the samples: an untidy one, and one for each small assignment."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from autograder import samples

Students = Iterator[tuple[str, dict[str, str]]]

SECOND = Path(__file__).with_name("second")
GRADIENT = Path(__file__).with_name("gradient")
LOOP = "while True: pass"
SLIPS = [(" + ", " - "), (" - ", " + "), (" * ", " + "), (" / ", " * "), (" > ", " < ")]
SLIPS += [("sum(", "max("), (" == ", " != "), ("return ", "return 1 + "), ("return ", "return -")]


def untidy_class(count: int, seed: int) -> Students:
    """Yield a class in which a third have one to three uncatalogued slips, and 1 in 150 loops."""
    rng, questions = Random(seed), samples.stubs()
    forms = {
        q.id: [samples.reference_body(q), *samples.right_forms(q.part).get(q.id, [])]
        for q in questions
    }
    for number in range(1, count + 1):
        bodies = {
            id_: rng.choice([body for body in each if not samples.LIBRARY.search(body)])
            for id_, each in forms.items()
        }
        for id_ in rng.sample(list(bodies), rng.randint(1, 3) * (number % 3 == 1)):
            bodies[id_] = bodies[id_].replace(
                *rng.choice([s for s in SLIPS if s[0] in bodies[id_]]), 1
            )
        if number % 150 == 0:
            bodies[rng.choice(list(bodies))] = LOOP
        yield f"sample-{number:04}", samples.modules(bodies, imports_at_top=True)


def class_for(assignment: Path, count: int, seed: int) -> Students:
    """Yield a class for an assignment of one module. A third have one or two wrong lines."""
    (module,) = (assignment / "solutions").glob("*.py")
    rng, right = Random(seed), module.read_text(encoding="utf-8")
    changes = re.findall(r"(?m)^ *(\S.*  # or: (.*))$", right)
    for number in range(1, count + 1):
        text = right
        for line, wrong in rng.sample(changes, rng.randint(1, 2) * (number % 3 == 0)):
            text = text.replace(line, wrong)
        yield f"sample-{number:04}", {module.name: f"{text}# Sample {number}\n"}
