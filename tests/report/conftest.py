import pytest

from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult


@pytest.fixture(scope="session")
def results_for():
    """Results to hand to the writers: the nth student scores n mod 11 out of 10."""

    def make(ids, message="entropy([0.5, 0.5])\n  returned 0.693147\n  expected 1.0", **fields):
        students = []
        for n, id_ in enumerate(ids):
            score, group = float(n % 11), f"entropy-{n % 11}"
            question = QuestionResult(score, 10.0, "wrong", [message], ["nats"], group)
            students.append(
                StudentResult(
                    id_, "graded", score, score, questions={"entropy": question}, **fields
                )
            )
        parts = [PartOutline("Decision trees", ["entropy"], "trees", {"entropy": "entropy"})]
        hints = {"entropy": {"nats": "Which base?"}}
        return Results(max_score=10.0, students=students, parts=parts, hints=hints)

    return make
