"""The hidden suite's mutation score: python -m benchmarks.mutation

Cosmic Ray's operators mutate each reference solution, and the real command grades all the mutants
as one class. The exit status is 1 if one keeps full marks and is not known to be equivalent.
"""

import sys
from collections.abc import Iterator
from itertools import count

from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from autograder import samples
from benchmarks.grade_bodies import grade_bodies

# The changed line of each mutant that gives the reference's answer on every allowed input.
EQUIVALENT = {
    "return float(sum(-p * math.log2(p) for p in probabilities if p != 0))": (
        "equivalent: no probability is negative"
    ),
    "total += weight * boolean_entropy(weights[branch * labels].sum() / weight)": (
        "equivalent: on Boolean arrays, * is &"
    ),
}


def mutants(body: str) -> Iterator[str]:
    for operator in map(get_operator, operator_names()):
        if operator.arguments():  # these two must be told which variables to change
            continue
        for occurrence in count():
            mutant = mutate_code(body, operator(), occurrence)
            if mutant is None:
                break
            yield mutant


def survivors(cases: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those of the (question id, body) pairs that earn all of the question's marks."""
    marks = grade_bodies(cases)
    return [case for case, m in zip(cases, marks, strict=True) if m["score"] == m["max_score"]]


def main() -> int:
    bodies = {question.id: samples.reference_body(question) for question in samples.stubs()}
    cases = sorted(
        {(question, each) for question, body in bodies.items() for each in mutants(body)}
    )
    alive, unexplained = survivors(cases), 0
    for question, mutant in alive:
        original = bodies[question].splitlines()
        change = "; ".join(line.strip() for line in mutant.splitlines() if line not in original)
        unexplained += change not in EQUIVALENT
        print(f"{question}: {change}\n    {EQUIVALENT.get(change, 'SURVIVED')}")
    killed = len(cases) - len(alive)
    print(f"{len(cases)} mutants: {killed} killed, {len(alive) - unexplained} equivalent")
    print(f"Mutation score: {killed}/{killed + unexplained}")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
