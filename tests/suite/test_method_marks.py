"""Rules 3 and 4: a slip keeps more than nonsense does, and one habit is charged once."""

import pytest

from tests.helpers import said
from tests.marks import FULL, POINTS

STEP = "if y * (self.w @ x) > 0:\n    return False\nself.w = self.w + {} * y * x\nreturn True"
NATS = "return -sum(p * np.log(p) for p in {} if p > 0)"
GAIN = "boolean_entropy(sum(weights[labels]) / sum(weights)) - remainder(values, labels, weights)"
CLASS = {
    "nats": {"entropy": NATS.format("probabilities")},
    "padded": {"entropy": "return -probabilities @ np.log2(probabilities + 3e-5)"},
    "no entropy": {"entropy": "return 1 - max(probabilities)"},
    "rate": {"update": STEP.format(0.37)},
    "no test": {"update": "self.w = self.w + y * x\nreturn True"},
    "no default": {"information_gain": f"return {GAIN}"},
    "no gain": {"information_gain": "return labels.mean()"},
    "nats twice": {
        "entropy": NATS.format("probabilities"),
        "boolean_entropy": NATS.format("(q, 1 - q)"),
    },
    "rounding": {
        "boolean_entropy": "return round(entropy(np.array([q, 1 - q])), 4)",
        "hypothesis_weight": "return round(math.log(1 / error - 1), 1)",
        "epsilon": "return round(max_wrong / math.prod(domain_sizes), 5)",
    },
    "nats and zero": {"entropy": "return -probabilities @ np.log(probabilities)"},
    "caret": {"mistake_bound": "return (X[0] @ X[0]) ^ 2"},
    "no caret": {"mistake_bound": "return len(X) + None"},
}


@pytest.fixture(scope="module")
def results(grade_bodies):
    return dict(zip(CLASS, grade_bodies(list(CLASS.values())), strict=True))


@pytest.mark.parametrize(
    ("question", "slip", "nonsense"),
    [
        ("entropy", "nats", "no entropy"),
        ("entropy", "padded", "no entropy"),
        ("update", "rate", "no test"),
        ("information_gain", "no default", "no gain"),
    ],
)
def test_a_slip_keeps_half_and_more_than_nonsense(results, question, slip, nonsense):
    kept, least = (results[name]["questions"][question]["score"] for name in (slip, nonsense))
    assert POINTS[question] > kept >= POINTS[question] / 2 > least


def test_a_habit_is_charged_once(results):
    assert results["nats twice"]["score"] == results["nats"]["score"]
    assert results["rounding"]["score"] == FULL - POINTS["boolean_entropy"] / 5
    assert "boolean_entropy" in said(results["rounding"], "epsilon")


def test_two_mistakes_are_both_named(results):
    named = results["nats and zero"]["questions"]["entropy"]["mistakes"]
    assert named == ["natural-log", "log-of-zero"]


def test_accuracy_points_to_update(results):
    assert "runs your `update`, so start with" in said(results["no test"], "accuracy")


def test_a_caret_is_blamed_only_where_there_is_one(results):
    assert "exclusive or" in said(results["caret"], "mistake_bound")
    assert "exclusive or" not in said(results["no caret"], "mistake_bound")
