"""The catalogue as the public tests know it: what each mistake gives on the public examples.

Only values ship, because a mistake's code is nearly the answer.
"""

import json
import runpy
from typing import Any

from autograder.records.assignment import Assignment
from autograder.records.catalogue import mistakes, reference, reference_with
from autograder.records.paths import SOLUTIONS
from autograder.records.questions import Question
from autograder.records.settings import Course


def generated_files(course: Course) -> dict[str, bytes]:
    examples = runpy.run_path(str(SOLUTIONS / "tests" / "examples.py"))
    blocks = []
    for question in course.questions:
        if hints := _hints(course.assignment, question, examples):
            lines = ",\n".join(f"  {json.dumps(hint, ensure_ascii=False)}" for hint in hints)
            blocks.append(f"{json.dumps(question.id)}: [\n{lines}\n]")
    return {"tests/hints.json": ("{\n" + ",\n".join(blocks) + "\n}\n").encode()}


def _hints(
    assignment: Assignment, question: Question, examples: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each body that the examples can tell from the reference and from every other mistake."""
    observe, same = examples["observe"], examples["same"]
    absolute = examples["absolute_tolerance"](question.id)
    seen = [
        (
            mistake,
            _rounded(observe(question.id, reference_with(assignment, question, body)), absolute),
        )
        for mistake in mistakes(assignment, question)
        for body in mistake.code
    ]
    right = seen and observe(question.id, reference(assignment, question.part))
    hints: list[dict[str, Any]] = []
    for mistake, observed in seen:
        hint = {"name": mistake.name, "hint": mistake.hint, "observed": observed}
        rivals = [right, *(values for other, values in seen if other.name != mistake.name)]
        if hint not in hints and not any(same(observed, rival, absolute) for rival in rivals):
            hints.append(hint)
    return hints


def _rounded(value: Any, absolute: float) -> Any:
    """Without the last digits, which differ between machines."""
    if isinstance(value, list):
        return [_rounded(each, absolute) for each in value]
    if isinstance(value, dict):
        return {key: _rounded(each, absolute) for key, each in value.items()}
    if isinstance(value, float) and abs(value) < 2**53:  # a larger one is a count
        kept = round(value, 8) if absolute else value
        return float(f"{kept:.10g}") + 0.0  # adding 0 drops the sign of -0.0
    return value
