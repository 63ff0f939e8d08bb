"""Everything that a release generates under tests/."""

import json

from autograder.records.settings import Course
from autograder.release.public_hints import generated_files


def files(course: Course) -> dict[str, bytes]:
    fields = ("id", "part", "function", "uses", "points")
    questions = [{k: getattr(q, k) for k in fields} for q in course.questions if not q.manual]
    listed = json.dumps(questions, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
    has_examples = (course.assignment.solutions / "tests" / "examples.py").exists()
    return {"tests/questions.json": listed.encode()} | (
        generated_files(course) if has_examples else {}
    )
