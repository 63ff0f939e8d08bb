"""Rule 2: right is right in any form."""

from itertools import zip_longest

import pytest

from autograder.samples import LIBRARY, modules, right_forms, stubs, write_submissions
from tests.marks import BUNDLED, FULL

FORMS = {q.id: right_forms(q.part).get(q.id, []) for q in stubs()}


def test_every_form_belongs_to_a_question():
    for name, part in BUNDLED.parts.items():
        assert set(right_forms(name)) <= {question.id for question in part.questions}


def test_every_form_earns_full_marks_by_itself(grade_bodies):
    """Full marks must not come from the reference standing in for an earlier function."""
    by_part = [
        [(question.id, body) for question in part.questions for body in FORMS.get(question.id, [])]
        for part in BUNDLED.parts.values()
    ]
    students = [dict(filter(None, row)) for row in zip_longest(*by_part)]
    results = grade_bodies([{}, *students])
    for bodies, result in zip(students, results[1:], strict=True):
        assert result["score"] == FULL, bodies
        assert result["questions"] == results[0]["questions"], bodies


def test_a_helper_module_is_fine(tmp_path, grade):
    files = modules({"entropy": "from bits import term\nreturn sum(map(term, probabilities))"})
    files["bits.py"] = "from math import log2\n\ndef term(p):\n    return p and -p * log2(p)\n"
    write_submissions(tmp_path / "class", [("sample-helper", files), ("sample-plain", modules())])
    assert grade(tmp_path / "class")["sample-helper"]["score"] == FULL


@pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)
def test_no_form_depends_on_a_lucky_seed(suite, question):
    for body in FORMS[question.id]:
        module = suite.with_body(question.id, body)
        for seed in [] if LIBRARY.search(body) else range(1, 6):
            assert all(suite.passes(question.id, module, seed)), (body, seed)
