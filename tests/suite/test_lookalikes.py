"""Wrong code that is not in the catalogue gets a true hint."""

BRANCHES = """
total = 0
for value in set(values):
    k = values == value
    total += sum(weights[k]) * boolean_entropy(sum(weights[k & good]) / sum(weights[k]))
return total / sum(weights)"""
DEFAULT = "if weights is None:\n    weights = {}\ngood = {}"

# The question, the body, the mistake that it is taken for, and words that the hint must have.
CASES = [
    (
        "weighted_error",
        "e = 0\nfor p, y, w in zip(predictions, labels, weights):\n    if p != y: e = +w\nreturn e",
        "one-wrong-example-only",
        "just one of the wrong examples",
    ),
    (
        "weighted_error",
        "return weights[1:] @ (predictions != labels)[1:]",
        "end-example-skipped",
        "first or the last example",
    ),
    ("weighted_vote", "return z @ votes >= 0.5", "fixed-threshold", "a fixed number"),
    ("weighted_vote", "return any(votes)", "false-votes-ignored", "whenever any stump"),
    (
        "best_attribute",
        "return max(columns, key=lambda c: information_gain(c, labels, weights))",
        "position-decides",
        "what you work them out from",
    ),
    (
        "remainder",
        DEFAULT.format("[1] * len(labels)", "labels") + BRANCHES,
        "fails-without-weights",
        "as they use an array",
    ),
    (
        "remainder",
        DEFAULT.format("np.ones(len(labels))", "labels == 'Good'") + BRANCHES,
        "always-zero",
        "Every answer is 0",
    ),
    ("epsilon", "return int(max_wrong >= math.prod(domain_sizes))", "whole-number-division", "0"),
    (
        "hypothesis_space_size",
        "import numpy as np\nreturn np.exp2(math.prod(domain_sizes))",
        "float-overflow",
        "too large for a float",
    ),
    (
        "approximately_correct",
        "total = 0.0\nfor k in range(max_wrong + 1): total += math.comb(n_unseen, k)\nreturn total",
        "inexact-count",
        "close but not exact",
    ),
]


def test_the_hint_in_marking(grade_bodies):
    results = grade_bodies([{question_id: body} for question_id, body, *_ in CASES])
    named = [r["questions"][case[0]]["mistakes"] for case, r in zip(CASES, results, strict=True)]
    assert named == [[name] for _, _, name, _ in CASES]
