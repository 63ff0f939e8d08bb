import re
from itertools import zip_longest

import pytest

from autograder.hints.relations import TEXTS
from autograder.records.catalogue import mistakes
from autograder.samples import stubs
from tests.marks import BUNDLED, POINTS

each_question = pytest.mark.parametrize("question", stubs(), ids=lambda question: question.id)


@each_question
def test_names_and_hints(question):
    names = [mistake.name for mistake in mistakes(BUNDLED, question)]
    assert len(set(names)) == len(names)
    for mistake in mistakes(BUNDLED, question):
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", mistake.name)
        assert not re.search(r"np\.|math\.|\*\*|==|<=|>=|\w\(", mistake.hint), "code in a hint"
        assert mistake.credit == 0 or mistake.credit > 0.5
        assert mistake.relation in ("", *TEXTS)


@each_question
def test_every_body_loses_marks_whatever_the_seed(suite, question):
    for mistake in mistakes(BUNDLED, question):
        for body in mistake.code:
            module = suite.with_body(question.id, body)
            assert all(suite.share(question.id, module, seed) < 1 for seed in (1, 2, 3)), body


def test_the_command_names_every_body_and_takes_marks_off_once(grade_bodies):
    by_part = [
        [
            (q.id, each, body)
            for q in part.questions
            for each in mistakes(BUNDLED, q)
            for body in each.code
        ]
        for part in BUNDLED.parts.values()
    ]
    # Questions in different parts do not call each other, so a submission can try one of each.
    students = [list(filter(None, row)) for row in zip_longest(*by_part)]
    results = grade_bodies([{q: body for q, _, body in made} for made in students])
    faults = []
    for made, result in zip(students, results, strict=True):
        marks = result["questions"]
        named = {
            question: mark["mistakes"]
            for question, mark in marks.items()
            if (mark["score"] < mark["max_score"] or mark["mistakes"]) and question != "accuracy"
        }
        if named != {question: [mistake.name] for question, mistake, _ in made}:
            faults.append(([(q, mistake.name) for q, mistake, _ in made], named))
        for question, mistake, _ in made:
            assert marks[question]["score"] >= round(mistake.credit * POINTS[question], 2) or faults
    assert not faults
