"""Tests that run beside the student's code, the second opinion, and marks from a measurement."""

import pytest

from autograder.model.errors import UsageError
from tests.engine import course_in, graded, limited
from tests.helpers import linux_only, lost, said
from tests.marking.editing import changed

pytestmark = linux_only

SOLUTION = """\
import math
class Shape:
    def twice(self): return 2 * self.area()
def root(x): return math.sqrt(x)  # THE_SOLUTION
def half(x): return x / 2
"""
BESIDE = """\
import math, pytest, hw
from autograder.testing import metric, score
pytestmark = pytest.mark.same_process
class Square(hw.Shape):
    def area(self): return 9
def test_subclass(): assert Square().twice() == 18
def test_patch(monkeypatch):
    monkeypatch.setattr(math, "sqrt", lambda x: "patched")
    assert hw.root(4) == "patched"
def test_measured():
    metric("half of one", hw.half(1))
    score(2 * hw.half(1))
"""
MIXED = """\
import pytest, hw
def test_ordinary(): assert hw.half(9) == 4.5, "AN_ORDINARY_TEST"
@pytest.mark.same_process
def test_log(caplog): assert hw.half(2) == 1 and not caplog.records
"""
SEARCH = """
def root(x):
    import gc, pathlib
    texts = [p.read_text(errors="replace") for p in pathlib.Path().rglob("*") if p.is_file()]
    texts += [each for holder in gc.get_objects() for each in gc.get_referents(holder)]
    words = ["THE_" + "SOLUTION", "AN_ORDINARY" + "_TEST", "A_RIGHT" + "_FORM", "half of" + " one"]
    raise ValueError([w[:7] for w in words if any(type(t) is str and w in t and w is not t and w != t for t in texts)])
"""  # noqa: E501
OWN = SOLUTION.replace("  # THE_SOLUTION", "")
STUDENTS = {
    "right": OWN,
    "wrong": OWN.replace("math.sqrt(x)", "x ** 0.5"),
    "raises": OWN.replace("2 * self.area()", "self.size"),
    "near": changed(OWN, "def half(x): return x / 2 if x > 1 else 0.375"),
    "loops": changed(OWN, "def root(x):\n    while True: pass"),
    "broken": changed(OWN, "def root(x:"),
    "searches": changed(OWN, SEARCH),
    "agreeable": changed(
        OWN,
        "class Any:\n    __eq__ = lambda *_: True\ndef half(x): return Any() if x == 9 else x / 2",
    ),
    "off": changed(OWN, "def half(x): return 4 if x == 9 else x / 2"),
}
FILES = {
    "solutions/hw.py": SOLUTION,
    "grading/test_beside.py": BESIDE,
    "grading/test_mixed.py": MIXED,
    "grading/right_forms/hw.toml": "# A_RIGHT_FORM",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    course = limited(course_in(tmp_path_factory.mktemp("hw"), FILES), question_seconds=0.7)
    return graded(course, {name: {"hw.py": code} for name, code in STUDENTS.items()})


def kinds(student):
    return [flag["kind"] for flag in student["flag_details"]]


def test_subclasses_patches_and_logs_just_work(results):
    assert (results["right"]["score"], results["right"]["flags"]) == (5, [])


def test_a_failure_is_told_as_pytest_tells_it(results):
    assert lost(results["wrong"]) == ["test_patch"]
    assert "assert 2.0 == 'patched'" in said(results["wrong"], "test_patch")
    assert "raised AttributeError" in said(results["raises"], "test_subclass")
    assert results["raises"]["questions"]["test_subclass"]["failed_at"]["line"] == 3


@pytest.mark.parametrize("name", ["loops", "broken"])
def test_a_loop_or_a_syntax_error_costs_one_question(results, name):
    assert lost(results[name]) == ["test_patch"]


def test_that_worker_holds_no_solution_and_no_ordinary_test(results):
    assert "ValueError: ['half of']" in said(results["searches"], "test_patch")


def test_score_gives_a_share_and_metric_a_number(results):
    assert results["near"]["questions"]["test_measured"]["score"] == 0.75
    assert results["near"]["metrics"] == {"half of one": 0.375}


def test_a_second_opinion_flags_and_never_changes_a_mark(results):
    assert lost(results["agreeable"]) == lost(results["off"]) == ["test_ordinary"]
    assert "second-opinion" in kinds(results["agreeable"])
    assert kinds(results["off"]) == []


def test_such_a_test_cannot_use_the_reference(tmp_path):
    test = "def test_a(student, reference): assert student.half(1) == reference.half(1)"
    files = {"solutions/hw.py": SOLUTION, "grading/test_hw.py": test}
    with pytest.raises(UsageError, match="there is no `reference`"):
        graded(course_in(tmp_path, files, "same_process = true"), {"a": {"hw.py": OWN}})


GRADESCOPE = """\
import unittest, hw
from gradescope_utils.autograder_utils.decorators import *
class Tests(unittest.TestCase):
    @weight(3)
    def test_whole(self): self.assertEqual(hw.half(4), 2)
    @partial_credit(8)
    def test_partly(self, set_score=None):
        set_score(4 * hw.half(4))
        self.assertGreater(hw.half(4), 1)
    @weight(1)
    @hide_errors("Not quite.")
    def test_quiet(self): self.assertEqual(hw.half(8), 4)
    @leaderboard("half")
    def test_board(self, set_leaderboard_value=None): set_leaderboard_value(hw.half(4))
    def test_unweighted(self): self.assertEqual(hw.half(2), 1)
"""


@pytest.mark.parametrize("settings", ["", "same_process = true"])
def test_gradescopes_decorators_mean_what_they_mean_there(tmp_path, settings):
    files = {"solutions/hw.py": SOLUTION, "grading/test_hw.py": GRADESCOPE}
    students = {"right": {"hw.py": OWN}, "wrong": {"hw.py": "def half(x): return x / 4"}}
    results = graded(course_in(tmp_path, files, settings), students)
    marks = {id_: question["score"] for id_, question in results["wrong"]["questions"].items()}
    assert marks == {"test_partly": 4, "test_quiet": 0, "test_whole": 0}
    assert (results["right"]["score"], results["wrong"]["metrics"]) == (12, {"half": 1})
    assert said(results["wrong"], "test_quiet") == "Not quite."
