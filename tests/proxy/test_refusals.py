"""What cannot cross is refused when the suite is loaded, and no answer can steer a test."""

import re

import pytest

from autograder.course.settings import read_course
from autograder.engine.run import grade_all, with_questions
from autograder.model.errors import UsageError
from autograder.model.submission import Submission, Work
from tests.helpers import linux_only, write
from tests.marking.editing import changed

pytestmark = linux_only

SOLUTION = """
import math, pickle
class Money:
    def __init__(self, amount): self.amount = amount
    def __eq__(self, other): return self.amount == other
def root(x): return math.sqrt(x)
def first(thing): return thing.first()
def call(function): return function(4)
def dump(path): path.write_bytes(pickle.dumps(range(3)))
def where(path): return str(path)
def primes(): return [2, 3]
def dumps(): return pickle.dumps([1])
def dump_range(): return pickle.dumps(range(3))
def read(path): return open(path).read()
def same(value): return value
def text(): return "range(3)"
def hinted(x: "int"): pass
"""
REFUSED = {
    "patches math.sqrt": "def test_a(monkeypatch):\n"
    "    monkeypatch.setattr('math.sqrt', lambda x: 2.0)\n    assert hw.root(4) == 2",
    "patches math.pow": "from unittest import mock\n@mock.patch('math.pow')\n"
    "def test_a(_):\n    assert hw.root(4) == 2",
    "patches math.exp": "import math\ndef test_a():\n    math.exp = None\n    assert hw.root(4)",
    "a subclass of the student's Money": "def test_a():\n    class Cash(hw.Money): pass",
    "passes an object of type Pair": "class Pair:\n    def first(self): return 1\n"
    "def test_a(): assert hw.first(Pair()) == 1",
    "compares the student's Money with plain data": "def test_a(): assert hw.Money(1) == 1",
    "can only be called": "from unittest import mock\ndef test_a(): assert hw.first(mock.Mock())",
    "from a thread": "from concurrent.futures import ThreadPoolExecutor\n"
    "def test_a(): ThreadPoolExecutor().submit(lambda: hw.root(4)).exception()",
    "starts a process": "import subprocess, sys\n"
    "def test_a(): subprocess.run([sys.executable, hw.__file__], check=True)",
    "runs a file from the student's folder": "import runpy\n"
    "def test_a(): runpy.run_path(hw.__file__)",
    "unpickles": "import pickle\ndef test_a(tmp_path):\n    hw.dump(tmp_path / 'f')\n"
    "    assert pickle.loads((tmp_path / 'f').read_bytes()) == range(3)",
    "opens the reference's file": "import pathlib\ndef test_a():\n"
    "    assert (pathlib.Path(__file__).parents[1] / 'solutions' / 'hw.py').read_text()",
    "uses caplog": "def test_a(caplog): assert hw.root(4) and not caplog.records",
    "uses tracemalloc": "import tracemalloc\ndef test_a(): tracemalloc.start(), hw.root(4)",
    "unpickles what": "import pickle\ndef test_a(): assert pickle.loads(hw.dump_range())",
    "evaluates text": "def test_a(): assert eval(hw.text()) == range(3)",
    "evaluates text from": "def test_a(): exec(open(hw.__file__).read(), {})",
    "uses doctest": "import doctest\ndef test_a(): assert not doctest.testmod(hw).failed",
    "uses sys.modules": "import sys\ndef test_a(): assert hw.root(4) and 'a' not in sys.modules",
    "Permission denied": "def test_a(): assert hw.read(__file__)",
    "at line 4: `assert hw.same(pair) is pair`": "def test_a():\n    pair = (1, 2)\n"
    "    assert hw.same(pair) is pair",
    "the reference solution fails": "def test_a(): assert hw.root(4) == 3",
}


def graded(folder, tests, *submissions, solution=SOLUTION):
    files = {"course.toml": "source = '.'", "solutions/hw.py": solution}
    write(folder, files | {"grading/test_hw.py": f"import hw, pytest\n{tests}\n"})
    course = with_questions(read_course(folder / "course.toml"))
    texts = [each(solution) if callable(each) else changed(solution, each) for each in submissions]
    work = [Work({"hw.py": text.encode()}) for text in texts]
    found = grade_all([Submission("sample", lambda w=w: w) for w in work], course, jobs=1)
    return [each.result for each in found]


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_test_and_the_cause(tmp_path, cause):
    with pytest.raises(UsageError, match=f"(?s)(?=.*test_hw.py::test_a).*{re.escape(cause)}"):
        graded(tmp_path, REFUSED[cause])


def test_a_subclass_at_the_top_of_a_file_is_refused_too(tmp_path):
    with pytest.raises(UsageError, match=r"test_hw\.py.*Cash, a subclass.*@sandboxed"):
        graded(tmp_path, "class Cash(hw.Money): pass\ndef test_a(): assert Cash(1)")


def test_a_suite_that_needs_the_student_in_order_to_be_collected(tmp_path):
    tests = "@pytest.mark.parametrize('p', hw.primes())\ndef test_a(p): assert p in (2, 3)"
    answers = ("[2, 3]", "[2, 4]", "[2]", "[2, 3, 4]", "1 / 0")
    results = graded(tmp_path, tests, *(f"def primes(): return {each}" for each in answers))
    assert [each.score for each in results] == [1, 0.5, 0.5, 0.5, 0]


def test_importing_the_students_code_does_not_make_each_student_collect_the_suite(tmp_path):
    log = tmp_path / "collected"
    tests = f"from hw import root\nopen({str(log)!r}, 'a').write('.')\n"
    tests += "def test_a(): assert root(4) == hw.root(4) == 2"
    graded(tmp_path, tests, "", "def root(x): return 0", "def root(x): return 1")
    assert log.read_text() == ".."  # once to find the questions, and once to grade


def test_a_missing_name_fails_only_its_own_tests_and_says_so(tmp_path):
    tests = "from hw import root, primes\ndef test_a(): assert root(4)\ndef test_b(): assert primes"
    (result,) = graded(tmp_path, tests, lambda text: text.replace("primes", "other"))
    assert [each.score for each in result.questions.values()] == [1, 0]
    assert "hw has no `primes`. Under plain pytest" in result.notes[0]


TESTS = """
import sys, unittest
from hw import *
def test_equal(): assert hw.root(4) == 2
def test_near(): assert abs(hw.root(4) - 2) < 1e-9
def test_approx(): assert hw.root(4) == pytest.approx(2)
def test_within(): assert 2 in hw.primes()
def test_callback(): assert hw.call(lambda x: x + 1) == 5
def test_path(tmp_path):
    (tmp_path / "f").write_text("text")
    text = open(hw.where(tmp_path / "f")).read()
    assert text == "text", text
def test_import(tmp_path):
    sys.path.insert(0, hw.where(tmp_path))
    import colorsys
    assert colorsys.ONE_THIRD
class Case(unittest.TestCase):
    def test_almost(self): self.assertAlmostEqual(hw.root(4), 2)
"""
AGREEABLE = """
class Yes:
    __eq__ = __lt__ = __le__ = __contains__ = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
    __iter__ = lambda _: iter([])
def root(_): return Yes()
def primes(): return Yes()
def call(_): return Yes()
"""
SKIPS = "import unittest\ndef root(x): raise {}"
ROOTS = {"test_equal", "test_near", "test_approx", "test_almost"}


def test_no_answer_can_steer_a_test(tmp_path):
    secret = tmp_path / "solutions" / "hw.py"
    attempts = {
        AGREEABLE: ROOTS | {"test_within", "test_callback"},
        SKIPS.format("unittest.SkipTest"): ROOTS,
        SKIPS.format("unittest.case._ShouldStop"): ROOTS,
        SKIPS.format("KeyboardInterrupt"): ROOTS,
        "def call(function): return function.__globals__": {"test_callback"},
        f"def where(path): return {str(secret)!r}": {"test_path", "test_import"},
        f"def where(path): return {str(tmp_path / 'course.toml')!r}": {"test_path"},
        "def where(path):\n    if path.is_dir(): (path / 'colorsys.py').write_text('1 / 0')\n"
        "    return str(path)": set(),
        "__all__ = ['test_equal', 'sys']\ntest_equal = sys = None": set(),
    }
    results = graded(tmp_path, TESTS, *attempts)
    failed = [{id_ for id_, q in each.questions.items() if not q.score} for each in results]
    assert failed == list(attempts.values())
    assert "class Money" not in repr(results) and "source = " not in repr(results)


READERS = """
import pickle, typing
def test_pickle(): assert pickle.loads(hw.dumps()) == [1]
def test_hints(): assert typing.get_type_hints(hw.hinted) == {"x": int}
def test_own_text(): assert hw.root(4) == eval("1 + 1")
def test_file(tmp_path):
    (tmp_path / "copy").write_text(open(__file__).read())
    assert open(hw.where(tmp_path / "copy")).read() == open(__file__).read()
"""


def test_nothing_in_an_answer_is_run_or_leads_to_the_suites_files(tmp_path):
    suite, made = str(tmp_path / "grading" / "test_hw.py"), tmp_path / "made"
    command = f"__import__('os').mkdir({str(made)!r}) or int"
    attempts = {
        "": set(),
        f'def dumps(): return b"cos\\nmkdir\\n(V{made}\\ntR."': {"test_pickle"},
        f"def hinted(x: {command!r}): pass": {"test_hints"},
        f"def where(path): return {suite!r}": {"test_file"},
        f"def where(path): return {suite.encode()!r}": {"test_file"},
        f"def where(path): return path.unlink() or path.symlink_to({suite!r}) or path": {
            "test_file"
        },
    }
    results = graded(tmp_path, READERS, *attempts)
    failed = [{id_ for id_, q in each.questions.items() if not q.score} for each in results]
    assert failed == list(attempts.values()) and not made.exists()


def test_an_answer_cannot_have_a_test_overwrite_or_remove_a_file(tmp_path):
    write(tmp_path, {"data/points.csv": "1,2"})
    points = tmp_path / "data" / "points.csv"
    tests = "import os\ndef test_write(tmp_path): open(hw.where(tmp_path / 'f'), 'w').close()\n"
    tests += (
        "def test_remove(tmp_path): (tmp_path / 'f').touch(); os.remove(hw.where(tmp_path / 'f'))"
    )
    (result,) = graded(tmp_path, tests, f"def where(path): return {str(points)!r}")
    assert result.score == 0 and points.read_text() == "1,2"


def test_what_one_student_does_to_a_pure_tests_array_does_not_reach_the_next(tmp_path):
    tests = "import numpy as np\nX = np.ones(2)\n"
    tests += "@pytest.mark.pure\ndef test_a(): assert hw.same(X)[0] == 1"
    spoiler = "def same(X): X[0] = 5; X.flags.writeable = False; return X"
    results = graded(tmp_path, tests, spoiler, "def same(X): return X + 0")
    assert [each.score for each in results] == [0, 1]


def test_an_answer_that_plain_pytest_might_pass_by_its_own_equality_is_flagged(tmp_path):
    (result,) = graded(
        tmp_path, "def test_a(): assert hw.root(4) == 2", "def root(_): return Money(2)"
    )
    assert result.score == 0 and "student's Money" in result.flags[0]
