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
def test_first(): assert hw.half(7) == 3.5
def test_ordinary():
    import oracle
    assert hw.half(9) == oracle.HALF, "AN_ORDINARY_TEST"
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
    "remembers": changed(
        OWN,
        "def half(x, seen=[]):\n    seen.append(x)\n    return 0 if seen[-2:] == [7, 9] else x / 2",
    ),
    "off": changed(OWN, "def half(x): return 4 if x == 9 else x / 2"),
}
FILES = {
    "solutions/hw.py": SOLUTION,
    "grading/test_beside.py": BESIDE,
    "grading/test_mixed.py": MIXED,
    "grading/oracle.py": "HALF = 4.5  # AN_ORDINARY_TEST, in words.txt too",
    "grading/words.txt": "AN_ORDINARY_TEST too",
    "grading/right_forms/hw.toml": "# A_RIGHT_FORM",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    course = limited(course_in(tmp_path_factory.mktemp("hw"), FILES), question_seconds=0.7)
    return graded(course, {name: {"hw.py": code} for name, code in STUDENTS.items()})


def kinds(student):
    return [flag["kind"] for flag in student["flag_details"]]


def test_subclasses_patches_and_logs_just_work(results):
    assert (results["right"]["score"], results["right"]["flags"]) == (6, [])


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


def test_a_test_that_passes_only_alone_is_no_second_opinion(results):
    assert (lost(results["remembers"]), kinds(results["remembers"])) == (["test_ordinary"], [])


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


# An autograder's source folder, copied whole into grading/.
BROUGHT = {
    "solutions/hw.py": SOLUTION,
    "grading/hw.py": "def half(x): raise NotImplementedError",
    "grading/expected.json": "4",
    "grading/conftest.py": "pytest_plugins = ['pytest_timeout']",
    "grading/pytest.ini": "[pytest]\ntimeout = 1.5",
    "grading/utils.py": "EIGHT = 8",
    "grading/tests/cases/one.txt": "0.5",
    "grading/tests/helper.py": "CASES = []\nfor n in (2, 6): CASES.append((n, n // 2))",
    "grading/tests/test_hw.py": """\
import argparse, inspect, json, os, sys, unittest, utils
from pathlib import Path
from gradescope_utils.autograder_utils.decorators import partial_credit
from gradescope_utils.autograder_utils.files import check_submitted_files
from hypothesis import settings
from tests.helper import CASES
sys.path.append(os.path.dirname(os.path.dirname(__file__)))
argparse.ArgumentParser().parse_args()
class Tests(unittest.TestCase):
    def setUp(self):
        import hw
        inspect.stack()
        self.half = hw.half
    def test_files(self):
        self.assertEqual(check_submitted_files(["hw.py", "no.py"]), ["no.py"])
        self.assertTrue(settings().derandomize)
    @partial_credit(1)
    def test_paths(self, set_score=None):
        "PRIVATE"
        got = self.half(utils.EIGHT)  # PRIVATE
        self.assertEqual(got, json.load(open("expected.json")))
        self.assertEqual(Path("tests/cases/one.txt").read_text(), "0.5")
        self.assertEqual((Path(__file__).parent / "cases/one.txt").read_text(), "0.5")
        set_score(1)
        self.assertEqual(self.half(1), 0.5)
    @partial_credit(2)
    def test_cases(self, set_score=None):
        for number, half in CASES:
            with self.subTest(number):
                self.assertEqual(self.half(number), half)
""",
}
WRONG = "def half(x): return 0\n"
BROUGHT_CLASS = {
    "right": {"hw.py": OWN},
    "floors": {"hw.py": "def half(x): return x // 2"},
    "own_tests": {
        "hw.py": OWN,
        "tests/__init__.py": "1 / 0",
        "conftest.py": "1 / 0",
        "test_mine.py": "1 / 0",
    },
    "own_utils": {
        "hw.py": "import utils\ndef half(x): return x / utils.TWO",
        "utils.py": "TWO = 2",
    },
    "experiment": {"hw.py": f"{OWN}def later(): raise NotImplementedError\nlater()"},
    "exits": {"hw.py": f"{OWN}import sys\nsys.exit()"},
    "wrong": {"hw.py": f"{WRONG}print(half(1))"},
    "has_tmp": {"hw.py": f"{OWN}open('tmp', 'w').close()"},
    "slow": {"hw.py": "import time\ndef half(x): return time.sleep(1.8 * (x == 8)) or x / 2"},
    "unreadable": {"hw.py": "def half(x): print 'x'"},
    "hoards": {"hw.py": "def half(x): return bytearray(1 << 31)"},
    "library": {"hw.py": "def half(x): from json import nothing"},
}


@pytest.fixture(scope="module")
def brought(tmp_path_factory):
    course = course_in(tmp_path_factory.mktemp("hw"), BROUGHT, "same_process = true")
    return graded(course, BROUGHT_CLASS)


@pytest.mark.parametrize("name", ["right", "own_tests", "experiment", "exits", "has_tmp"])
def test_a_suite_finds_its_helpers_and_files_as_it_did_at_home(brought, name):
    assert brought[name]["score"] == 3


def test_a_full_score_that_was_set_stands_though_the_test_then_fails(brought):
    assert brought["floors"]["score"] == 3


def test_forgiving_the_student_leaves_the_suites_helpers_whole(brought):
    assert (brought["wrong"]["score"], brought["wrong"]["flags"]) == (0, [])


def test_a_failure_shows_the_tests_lines_and_no_folder(brought):
    assert said(brought["wrong"], "test_paths").split("\n")[1:] == [
        "  ran got = self.half(utils.EIGHT)",
        "      self.assertEqual(got, json.load(open('expected.json')))",
        "  failed: 0 != 4",
    ]
    assert "from 'json' (json/__init__.py)" in said(brought["library"], "test_paths")


def test_a_plugins_time_limit_is_not_called_the_students_error(brought):
    assert "failed: Timeout (>1.5s)" in said(brought["slow"], "test_paths")


def test_one_unreadable_line_is_flagged_once(brought):
    assert kinds(brought["unreadable"]) == ["fault"]


def test_the_staff_hear_of_a_limit_and_of_a_replaced_module(brought):
    assert "stopped" in kinds(brought["hoards"])
    assert "a file called utils.py" in brought["own_utils"]["flags"][0]


def test_across_the_boundary_such_a_suite_is_told_the_way_out(tmp_path):
    test = "import hw\ndef test_a(): assert hw.half(8) == int(open('expected.json').read())"
    files = {"solutions/hw.py": SOLUTION, "grading/expected.json": "4", "grading/test_hw.py": test}
    with pytest.raises(UsageError, match="same_process"):
        graded(course_in(tmp_path, files), {"a": {"hw.py": OWN}})
