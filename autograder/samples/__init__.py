"""Writes a class of sample submissions: autograder samples DIR [COUNT]

They are put together from the model-written right forms and mistakes. None is a student's work.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

from autograder.records.assignment import read_assignment
from autograder.records.catalogue import mistakes
from autograder.records.errors import UsageError
from autograder.records.paths import ASSIGNMENT, SOLUTIONS, SUITE
from autograder.records.questions import Question, all_parts, read_toml

Bodies = Mapping[str, str | None]  # by question id; None is the untouched stub

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
REGION = r"(?ms)(^ *def {name}\(.*?)^( *)### BEGIN SOLUTION\n(.*?)^ *### END SOLUTION\n"
IMPORT = re.compile(r"(?m)^(?:import|from) .*\n")
LIBRARY = re.compile("scipy|pandas|sklearn")
CACHES = {"__pycache__", ".pytest_cache", ".ruff_cache", ".venv"}
MANIFEST = ".samples"


def stubs() -> list[Question]:
    return [q for part in all_parts().values() for q in part.questions if q.function]


@cache
def right_forms(part: str) -> dict[str, list[str]]:
    path = SUITE / "right_forms" / f"{part}.toml"
    return read_toml(path, dict[str, list[str]]) if path.exists() else {}


def modules(bodies: Bodies | None = None, *, imports_at_top: bool = False) -> dict[str, str]:
    """Each module's text by file name, with these function bodies and otherwise the reference's."""
    bodies = bodies or {}
    if unknown := set(bodies) - {question.id for question in stubs()}:
        raise ValueError(f"no question has a stub called {', '.join(sorted(unknown))}")
    return {f"{part}.py": _module(part, bodies, imports_at_top) for part in all_parts()}


def reference_body(question: Question) -> str:
    return textwrap.dedent(_region(question, _solution(question.part))[3])


@cache
def _solution(part: str) -> str:
    return (SOLUTIONS / f"{part}.py").read_text(encoding="utf-8-sig")


def _region(question: Question, text: str) -> re.Match[str]:
    found = re.search(REGION.format(name=question.function_name), text)
    if not found:
        raise UsageError(f"solutions/{question.part}.py has no markers in {question.function}")
    return found


def _module(part: str, bodies: Bodies, imports_at_top: bool) -> str:
    questions = [question for question in stubs() if question.part == part]
    released = ASSIGNMENT / f"{part}.py"
    if all(bodies.get(question.id, "") is None for question in questions) and released.exists():
        return released.read_text(encoding="utf-8")
    text, imports = _solution(part), []
    for question in questions:
        region = _region(question, text)
        body = bodies.get(question.id, textwrap.dedent(region[3]))
        body = (STUB if body is None else body).rstrip() + "\n"
        if imports_at_top:
            imports += IMPORT.findall(body)
            body = IMPORT.sub("", body)
        text = text[: region.end(1)] + textwrap.indent(body, region[2]) + text[region.end() :]
    new = "".join(line for line in dict.fromkeys(imports) if f"\n{line}" not in text)
    return IMPORT.sub(lambda first: new + first[0], text, count=1)


def _mixture(rng: Random, with_mistakes: bool, with_library: bool) -> Bodies:
    forms = {q.id: right_forms(q.part).get(q.id, []) for q in stubs()}
    bodies = {
        q.id: rng.choice([reference_body(q), *(b for b in forms[q.id] if not LIBRARY.search(b))])
        for q in stubs()
    }
    wrong = rng.sample(
        [q for q in stubs() if mistakes(read_assignment(), q)], rng.randint(1, 3) * with_mistakes
    )
    for question in wrong:
        known = mistakes(read_assignment(), question)  # the commonest are listed first
        (mistake,) = rng.choices(known, [1 / rank**2 for rank in range(1, len(known) + 1)])
        bodies[question.id] = rng.choice(mistake.code)
    if with_library:
        free = [q.id for q in stubs() if q not in wrong]
        bodies.update([rng.choice([(q, b) for q in free for b in forms[q] if LIBRARY.search(b)])])
    return bodies


def mixed_class(count: int, seed: int = 0) -> Iterator[tuple[str, dict[str, str]]]:
    """Distinct submissions. Every third has mistakes, and every tenth imports a large library."""
    rng = Random(seed)
    seen: set[tuple[str | None, ...]] = set()
    while len(seen) < count:
        number = len(seen) + 1
        bodies = _mixture(rng, with_mistakes=number % 3 == 0, with_library=number % 10 == 0)
        if tuple(bodies.values()) not in seen:
            seen.add(tuple(bodies.values()))
            yield (
                f"sample-{number:0{max(3, len(str(count)))}}",
                modules(bodies, imports_at_top=True),
            )


def demo_class() -> Iterator[tuple[str, dict[str, str]]]:
    """One submission for each thing that a report can show, and a few ordinary ones."""

    def unfinished(first: str) -> Bodies:
        ids = [question.id for question in stubs()]
        return dict.fromkeys(ids[ids.index(first) :])

    def making(**names: str) -> Bodies:
        known = {
            (q.id, each.name): each.code[0]
            for q in stubs()
            for each in mistakes(read_assignment(), q)
        }
        return {question: known[question, name] for question, name in names.items()}

    samples: dict[str, Bodies] = {
        "reference": {},
        "untouched": unfinished("update"),
        "one-part-done": unfinished("entropy"),
        "half-done": unfinished("information_gain"),
        "nearly-done": unfinished("approximately_correct"),
        "skipped-entropy": {"entropy": None},
        "natural-log": making(entropy="natural-log"),
        "textbook-half": making(hypothesis_weight="textbook-half"),
        "never-leaves-zero": making(update="zero-is-not-a-mistake"),
        "slide-figure": making(information_gain="slide-figure"),
        "overflow": making(hypothesis_space_size="overflow", hypothesis_weight="textbook-half"),
        "several-mistakes": making(
            update="no-return-value",
            entropy="natural-log",
            remainder="weights-ignored",
            hypothesis_weight="textbook-half",
            weighted_vote="tie-is-false",
        ),
        "syntax-error": {"weighted_error": "return weights[predictions != labels.sum()"},
        "exception": {"reweight": "return new_weights / new_weights.sum()"},
        "endless-loop": {"epsilon": "inputs = 1\nwhile domain_sizes:\n    inputs += 1"},
    }
    yield from ((f"sample-{name}", modules(bodies)) for name, bodies in samples.items())
    untidy = modules()
    untidy["perceptron.py"] += '\n\nepochs = int(input("How many epochs? "))\n'
    yield "sample-top-level-code", untidy
    yield from mixed_class(8)


def write_class(folder: Path, count: int | None = None, seed: int = 0) -> None:
    """A clone of the assignment for each sample: `count` of them, or else the demo class."""
    write_submissions(folder, demo_class() if count is None else mixed_class(count, seed))


def write_submissions(folder: Path, samples: Iterable[tuple[str, dict[str, str]]]) -> None:
    clone = {
        path.relative_to(ASSIGNMENT).as_posix(): path.read_bytes()
        for path in sorted(ASSIGNMENT.rglob("*"))
        if path.is_file() and not CACHES.intersection(path.relative_to(ASSIGNMENT).parts)
    }
    folder.mkdir(parents=True, exist_ok=True)
    _remove_earlier_samples(folder)
    with (folder / MANIFEST).open("w", encoding="utf-8", buffering=1) as manifest:
        for sample, texts in samples:
            for name, data in {**clone, **{k: text.encode() for k, text in texts.items()}}.items():
                path = folder / sample / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:  # never over a file that someone else wrote
                    print(f"{sample}/{name}", file=manifest)
                    file.write(data)


def _remove_earlier_samples(folder: Path) -> None:
    if not (folder / MANIFEST).exists():
        return
    files = [Path(line) for line in (folder / MANIFEST).read_text(encoding="utf-8").splitlines()]
    for file in files:
        (folder / file).unlink(missing_ok=True)
    for parent in sorted({each for file in files for each in file.parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something else too
            (folder / parent).rmdir()
