"""The engine knows no assignment. The direction of its imports is checked by import-linter."""

import re

import pytest

from autograder.course.assignment import PACKAGE

# Listed here, since a question that the staff add may have an ordinary word for its name.
NAMES = {
    *("perceptron", "decision_tree", "boosting", "pac", "short_answers", "mistake_bound"),
    *("entropy", "boolean_entropy", "remainder", "information_gain", "best_attribute"),
    *("weighted_error", "hypothesis_weight", "reweight", "weighted_vote", "epsilon"),
    *("hypothesis_space_size", "consistent_hypotheses", "approximately_correct"),
    "probability_approximately_correct",
}
FOLDERS = sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_engine_names_no_part_and_no_stub(folder):
    paths = (PACKAGE / folder).rglob("*.py")
    source = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    assert set(re.findall(r"\w+", source.lower())) & NAMES == set()
