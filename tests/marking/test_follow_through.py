"""The stand-in starts afresh for each student, and cannot answer the question under test."""

import pytest

from tests.engine import course_in, graded
from tests.helpers import linux_only, lost, said
from tests.marking.editing import changed

pytestmark = linux_only

SOLUTION = """\
known = {}
def power(n): return known.setdefault(n, 3 ** n)
def digits(n): return len(str(power(n)))
def apply(function, x): return function(x)
class Line:
    def __call__(self, x): return 2 * x + 1
class Queue:
    def __init__(self): self.items = []
    def put(self, item): self.items.append(item)
    def get(self): return self.items.pop(0)
def first(items):
    queue = Queue()
    for item in items: queue.put(item)
    return queue.get()
"""
QUESTIONS = """\
[hw]
questions = [
    { id = "power", points = 1 }, { id = "digits", points = 1 }, { id = "apply", points = 1 },
    { id = "line", points = 1, function = "Line.__call__" },
    { id = "queue", points = 1, function = "Queue" }, { id = "first", points = 1 },
]
"""
TESTS = """\
import hw
from pytest import mark
@mark.power
@mark.pure
def test_power(): assert hw.power(2) == 9
@mark.digits
@mark.pure
def test_digits(): assert hw.digits(4) == 2
@mark.apply
def test_apply(): assert hw.apply(abs, -1) == 1
@mark.line
def test_line(): assert hw.Line()(3) == 7
@mark.queue
def test_queue():
    queue = hw.Queue()
    queue.put(1), queue.put(2)
    assert queue.get() == 1
@mark.first
def test_first(): assert hw.first([5, 6]) == 5
"""
NO_POWER = "def power(n): return 0\n"
CHANGES = {
    "a-spoils": NO_POWER + "def digits(n): return len(str(power(float(n))))",
    "b-honest": NO_POWER,
    "borrows": "def apply(function, x): return 0\n"
    "class Line:\n    def __call__(self, x): return apply(self, x)",
    "stack": "class Queue:\n    def __init__(self): self.all = []\n"
    "    def put(self, item): self.all.append(item)\n    def get(self): return self.all.pop()",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = {"solutions/hw.py": SOLUTION, "solutions/questions.toml": QUESTIONS}
    course = course_in(tmp_path_factory.mktemp("hw"), files | {"grading/test_hw.py": TESTS})
    return graded(
        course, {name: {"hw.py": changed(SOLUTION, code)} for name, code in CHANGES.items()}
    )


def test_what_a_classmate_left_in_the_reference_is_gone(results):
    assert lost(results["a-spoils"]) == ["power", "digits"]
    assert lost(results["b-honest"]) == ["power"]


def test_the_function_under_test_is_a_stub_in_the_reference(results):
    assert lost(results["borrows"]) == ["apply", "line"]


def test_a_whole_class_can_be_stood_in_for(results):
    assert lost(results["stack"]) == ["queue"]
    assert "a right Queue in place of yours" in said(results["stack"], "first")
