"""Feedback shows what happened in the test, and nothing private."""

import re

import pytest

from autograder.engine.runner.tester.failures import read_failure
from tests.engine import course_in, graded, limited
from tests.helpers import linux_only, lost, said
from tests.marking.editing import changed

pytestmark = linux_only

SOLUTION = """\
import numpy as np
def ordered(values): return [min(values), max(values)]  # PRIVATE
def count(path): return len(open(path).readlines())
def slope(n): return np.full(n, 0.5)
def any_even(): return 86420
def square(x): return x * x
def label(x): return "a"
def box(x): return Box(x)
class Box:
    def __init__(self, x): self.x = x
    def get(self): return self.x
"""
TESTS = """\
import inspect, io, signal, numpy as np, pytest, hw
from unittest import mock
from autograder.testing import sandboxed
@sandboxed
def source_of(module):
    assert module.ordered
    return inspect.getsource(module.ordered)
def test_source(): assert "sorted" not in inspect.getsource(hw.ordered)
def test_source_beside(): assert "sorted" not in source_of(hw)
def test_patched():
    with mock.patch("hw.open", lambda _: io.StringIO("a\\nb\\n"), create=True):
        assert hw.count("nowhere") == 2
def test_array(): np.testing.assert_allclose(hw.slope(900), np.full(900, 0.5))
def test_any(): assert hw.any_even() % 2 == 0
def test_square():
    first, second = hw.square(3), hw.square(4)
    assert first == 9
    assert second == 16
def test_label(): assert hw.label(1) == "a"
@pytest.mark.parametrize("x", [7001, 7002, 7003])
def test_box(x): assert hw.box(x).get() == x
"""
OWN = SOLUTION.replace("  # PRIVATE", "")
SPELL = "seen = []\ndef box(x):\n    seen.append(str(x))\n    if x < 7003: return Box(x)\n"
SPELL += "    name = 'x' + '_'.join(seen)\n"
CHANGES = {
    "sorts": "def ordered(values): return sorted(values)",
    "counts": "def count(path): return 2 * len(open(path).readlines())",
    "steep": "def slope(n): return np.full(n, 2.25)",
    "odd": "def any_even(): return 3",
    "no-even": "def any_even(): return 1 / 0",
    "doubles": "def square(x): return 4 * x",
    "raises": "def square(x): raise ValueError('no')",
    "loops": "def square(x):\n    while True: pass",
    "address": "def label(x): return 'b at 0x2'",
    "prints": "def square(x): print(x * x)",
    "nonsense": "def square(x): print(x + 17)",
    "class-name": SPELL + "    return type(name, (), {'get': lambda _: 1 in iter(int, 1)})()",
    "error-name": SPELL + "    raise type(name, (Exception,), {})(name)",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = {"solutions/hw.py": SOLUTION, "grading/test_hw.py": TESTS}
    course = limited(course_in(tmp_path_factory.mktemp("hw"), files), call_seconds=0.2)
    students = {name: {"hw.py": changed(OWN, code)} for name, code in CHANGES.items()}
    return graded(course, students | {"no-sort": {"hw.py": OWN.replace("ordered", "other")}})


def test_the_solutions_source_is_never_shown(results):
    for name in ("sorts", "no-sort"):
        assert lost(results[name]) == ["test_source", "test_source_beside"]
    assert "PRIVATE" not in repr(results) and "min(values)" not in repr(results)


def test_an_answer_that_the_test_does_not_demand_is_not_called_expected(results):
    assert "assert (3 % 2) == 0" in said(results["odd"], "test_any")
    assert "raised ZeroDivisionError" in said(results["no-even"], "test_any")
    assert "86420" not in repr(results)


def test_a_patch_is_in_force_in_what_is_shown(results):
    assert said(results["counts"], "test_patched").startswith(
        "count('nowhere')\n  returned 4\n  expected 2"
    )


def test_numpys_own_account_gives_the_numbers(results):
    assert "2.25" in said(results["steep"], "test_array")


@pytest.mark.parametrize("name", ["doubles", "raises", "loops"])
def test_the_call_at_fault_is_shown_with_the_value_that_the_test_demands(results, name):
    message = said(results[name], "test_square")
    assert message.startswith("square(3)\n") and "expected 9" in message


def test_a_limit_that_costs_marks_is_flagged_with_its_setting(results):
    (flag,) = results["loops"]["flags"]
    assert "test_square" in flag and "`call_seconds`" in flag


def test_text_that_looks_like_an_address_is_shown_whole(results):
    assert "'b at 0x2'" in said(results["address"], "test_label")


@pytest.mark.parametrize("name", ["class-name", "error-name"])
def test_no_name_carries_other_hidden_inputs(results, name):
    assert lost(results[name]) == ["test_box"]
    assert set(re.findall(r"700\d", repr(results[name]["questions"]))) <= {"7003"}


def test_code_that_gives_no_answer_is_grouped_by_its_text(results):
    names = ("prints", "nonsense")
    one, other = (results[name]["questions"]["test_square"]["answer_group"] for name in names)
    assert one != other and one.rpartition("-")[0] == other.rpartition("-")[0]


def test_an_account_loses_pytests_advice_and_keeps_the_rest_of_its_line():
    text = "assert ([1] == [1]\n  Use -v to get more diff and [1, 2] == [2, 1]\n  x -v y)"
    account = read_failure(AssertionError(text), "nowhere").account
    assert " ".join(account.split()) == "assert ([1] == [1] and [1, 2] == [2, 1] x -v y)"


ACCOUNTS = """\
import inspect, pathlib, unittest, hw
def table(): return [5, "PRIVATE"]
def is_shorter(one, other): return len(one) <= len(other)
def test_table(): assert hw.one() * 3 < table()[0]
def test_method(): assert str(hw.one()).startswith("1")
def test_large():
    large, _ = hw.large(), hw.one()
    assert str(large).endswith("1")
class Tests(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.one = hw.one()
    def test_a(self): assert self.one == 1
    def test_b(self): assert self.one > 0
    def test_c(self): self.assertEqual(self.one, 1, pathlib.Path(__file__))
def test_source(reference):
    assert is_shorter(inspect.getsource(hw.large), inspect.getsource(reference.large))
"""


@pytest.fixture(scope="module")
def accounts(tmp_path_factory):
    one, large = "def one(): return 1\n", "def large(): return 10**20 + 1"
    files = {"solutions/hw.py": f"{one}{large}  # PRIVATE\n", "grading/test_hw.py": ACCOUNTS}
    students = {
        "exits": f"def one(): raise SystemExit(3)\n{large}",
        "two": f"def one(): return 2\n{large}",
        "near": f"{one}{large} + 1 + 0 + 0 + 0",
    }
    course = course_in(tmp_path_factory.mktemp("hw"), files)
    return graded(course, {name: {"hw.py": code} for name, code in students.items()})


def test_an_account_holds_no_solution_no_other_case_and_no_folder(accounts):
    assert lost(accounts["near"]) == ["test_large", "test_source"]
    assert "PRIVATE" not in repr(accounts)
    assert "assert (2 * 3) < 5" in said(accounts["two"], "test_table")
    assert "where False = startswith('1')" in said(accounts["two"], "test_method")
    assert "2 != 1 : grading/test_hw.py" in said(accounts["two"], "test_c")


def test_tests_that_share_a_failed_fixture_each_say_why(accounts):
    assert "raised SystemExit: 3" in said(accounts["exits"], "test_c")


def test_a_large_number_that_is_nearly_right_is_the_one_blamed(accounts):
    assert said(accounts["near"], "test_large").startswith("large()")


def test_a_long_account_is_never_cut_inside_a_number():
    account = read_failure(AssertionError("0.12345 " * 99 + "0.1234567890"), "nowhere").account
    assert account.endswith("0.12345 ...")
