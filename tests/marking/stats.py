"""An assignment with what the rules of marking need: functions that build on each other, classes,
two parts with a `Model.fit`, and known mistakes. Each question is worth 10 points."""

import re
import textwrap

from tests.small_assignment import STUB

OUTLINES = {
    "measures.py": """\
import numpy as np


def mean(values):
    <mean>


def variance(values):
    <variance>


def spread(values):
    <spread>


def log_odds(chance):
    <log_odds>


def merged(first, second):
    <merged>
""",
    "centring.py": """\
from measures import mean


class Model:
    def __init__(self):
        self.centre, self.total = 0.0, 0

    def fit(self, values):
        <fit_centre>

    def predict(self, value):
        <predict_centre>

    def update(self, value):
        <update>

    def train(self, values):
        for value in values:
            self.update(value)
        return self.total
""",
    "stumps.py": """\
class Node:
    def __init__(self, value, low=None, high=None):
        self.value, self.low, self.high = value, low, high


class Model:
    def fit(self, values):
        <fit_stump>

    def predict(self, value):
        <predict_stump>
""",
}
RIGHT = {
    "mean": "return sum(values) / len(values)",
    "variance": "m = mean(values)\nreturn sum((v - m) ** 2 for v in values) / len(values)",
    "spread": "return float(np.sqrt(variance(values)))",
    "log_odds": "return float(np.log(chance / (1 - chance)))",
    "merged": "both = dict(first)\nboth.update(second)\nreturn both",
    "fit_centre": "self.centre = mean(values)\nreturn self",
    "predict_centre": "return value - self.centre",
    "update": "self.total += value",
    "fit_stump": "low, high = min(values), max(values)\n"
    "self.root = Node((low + high) / 2, Node(low), Node(high))\nreturn self",
    "predict_stump": "assert isinstance(self.root, Node)\n"
    "return (self.root.low if value < self.root.value else self.root.high).value",
}
QUESTIONS = """\
[measures]
title = "Measures"
questions = [
    { id = "mean", points = 10 },
    { id = "variance", points = 10 },
    { id = "spread", points = 10 },
    { id = "log_odds", points = 10 },
    { id = "merged", points = 10 },
]

[centring]
title = "Centring"
needs = ["measures"]
questions = [
    { id = "fit_centre", function = "Model.fit", points = 10 },
    { id = "predict_centre", function = "Model.predict", points = 10 },
    { id = "update", function = "Model.update", points = 10 },
    { id = "training", uses = "Model.update", points = 10 },
]

[stumps]
title = "Stumps"
questions = [
    { id = "fit_stump", function = "Model.fit", points = 10 },
    { id = "predict_stump", function = "Model.predict", points = 10 },
]
"""
SUITE = """\
import pytest

from autograder.testing import close

samples = pytest.mark.parametrize("values", [[1, 2], [2, 3, 6], [1.5, 4, 9], [7, 1, 3, 8, 2, 2]])
pure, mark = pytest.mark.pure, pytest.mark


@pure
@mark.mean
@samples
def test_mean(student, reference, values):
    given = list(values)
    assert close(student.mean(given), reference.mean(values))
    assert given == values


@pure
@mark.variance
@samples
def test_variance(student, reference, values):
    assert close(student.variance(list(values)), reference.variance(values))


@pure
@mark.spread
@samples
def test_spread(student, reference, values):
    assert close(student.spread(list(values)), reference.spread(values))


@pure
@mark.log_odds
@mark.parametrize("chance", [0.25, 0.125, 0.875, 0.625])
def test_log_odds(student, reference, chance):
    assert close(student.log_odds(chance), reference.log_odds(chance))


@mark.merged
@mark.weight(3)
def test_merged_has_the_keys_of_both(student):
    assert student.merged({"a": 1}, {"b": 2}) == {"a": 1, "b": 2}


@mark.merged
def test_merged_changes_neither(student):
    first = {"a": 1}
    student.merged(first, {"b": 2})
    assert first == {"a": 1}


@mark.fit_centre
@samples
def test_fit_centre(student, values):
    assert close(student.Model().fit(list(values)).centre, sum(values) / len(values))


@mark.predict_centre
@samples
def test_predict_centre(student, values):
    model = student.Model()
    model.fit(list(values))
    assert close(model.predict(20), 20 - sum(values) / len(values))


@mark.update
def test_update(student):
    model = student.Model()
    model.update(3)
    assert model.total == 3


@mark.training
def test_training(student):
    assert student.Model().train([1, 2, 4]) == 7


@mark.fit_stump
@samples
def test_fit_stump(student, values):
    root = student.Model().fit(list(values)).root
    assert isinstance(root, student.Node)
    assert (root.low.value, root.high.value) == (min(values), max(values))


@mark.predict_stump
@samples
def test_predict_stump(student, values):
    model = student.Model().fit(list(values))
    assert (model.predict(0), model.predict(20)) == (min(values), max(values))
"""
MISTAKES = """\
[[mean]]
name = "not-divided"
hint = "This is the total. How many values share it?"
code = ["return sum(values)"]

[[variance]]
name = "rounded"
hint = "Return every digit."
habit = true
code = ["return round(float(np.var(values)), 1)"]

[[log_odds]]
name = "rounded"
hint = "Return every digit."
habit = true
code = ["return round(float(np.log(chance / (1 - chance))), 1)"]

[[log_odds]]
name = "base-two"
hint = "Which base?"
credit = 0.6
code = ["return float(np.log2(chance / (1 - chance)))"]
"""


def modules(**bodies):
    """Each module's text by file name: right, but for these questions' bodies. None is the stub."""

    def fill(found):
        return textwrap.indent((RIGHT | bodies)[found[2]] or STUB, found[1])

    assert bodies.keys() <= RIGHT.keys()
    return {name: re.sub(r"( +)<(\w+)>", fill, text) for name, text in OUTLINES.items()}


def edited(name, change, **bodies):
    files = modules(**bodies)
    changed = change(files[name])
    assert changed != files[name]
    return files | {name: changed}


def ending(code, **bodies):
    """With this code at the end of measures.py."""
    return edited("measures.py", lambda text: f"{text}\n{code}\n", **bodies)


def busy(seconds):
    """Code that takes this much processor time."""
    return (
        f"import time\nend = time.process_time() + {seconds}\n"
        "while time.process_time() < end: pass\n"
    )


FULL = 110
FILES = {f"solutions/{name}": text for name, text in modules().items()} | {
    "solutions/questions.toml": QUESTIONS,
    "grading/test_stats.py": SUITE,
    "grading/mistakes/measures.toml": MISTAKES,
}
