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


def test_the_reference_has_as_long_as_the_question_was_given(tmp_path):
    slow = "def power(n):\n    __import__('time').sleep(0.3)\n    return 3 ** n"
    files = {"solutions/hw.py": changed(SOLUTION, slow), "solutions/questions.toml": QUESTIONS}
    course = course_in(tmp_path, files | {"grading/test_hw.py": TESTS})
    # This takes 2.4 s, which is over the default but within ten times the reference's own time.
    often = "def digits(n): return max(len(str(power(n))) for _ in range(8))"
    results = graded(course, {"sample": {"hw.py": changed(SOLUTION, NO_POWER + often)}})
    assert lost(results["sample"]) == ["power"]


GIVEN = """\
import asyncio, contextlib, dataclasses, enum, functools, io, itertools, random, typing, warnings
from pathlib import Path
def logged(f): return functools.wraps(f)(lambda *arguments: f(*arguments))
def noise_of(f):
    with contextlib.redirect_stdout(io.StringIO()) as o, warnings.catch_warnings(record=True) as w:
        f()
    return o.getvalue(), [str(each.message) for each in w]
class Pair(typing.NamedTuple):
    a: int
class Colour(enum.Enum):
    RED = 1
@dataclasses.dataclass(slots=True)
class Point:
    x: int
"""
# Each earlier function's code, in which ONE is 1 if it is right, and a use of it that then gives 1.
FORMS = {
    "A.make": ("class A:\n @classmethod\n def make(cls): return cls, ONE", "A.make()[1]"),
    "B.get": ("class B:\n @staticmethod\n def get(): return ONE", "B().get()"),
    "C.size": (
        "class C:\n @property\n def size(self): return self.n * ONE\n"
        " @size.setter\n def size(self, n): self.n = n",
        "setattr(c := C(), 'size', 1) or c.size",
    ),
    "D.area": ("class D:\n @functools.cached_property\n def area(self): return ONE", "D().area"),
    "E.Inner.get": ("class E:\n class Inner:\n  def get(self): return ONE", "E.Inner().get()"),
    "F.get": (
        "class F:\n def __init__(self): self.n = ONE\n def get(self): return self.n * ONE",
        "(mine := type('Mine', (F,), {})(), setattr(mine, 'n', 1))[0].get()",
    ),
    "decorated": ("@logged\ndef decorated(): return ONE\nTABLE = [decorated]", "TABLE[0]()"),
    "awaited": ("async def awaited(): return ONE", "asyncio.run(awaited())"),
    "endless": ("def endless(): yield from itertools.count(ONE)", "next(endless())"),
    "calls": ("def calls(f): return f(ONE)", "calls(lambda n: n * decorated())"),
    "duck": ("def duck(thing): return thing.pop() * ONE", "duck(type('Own', (list,), {})([1]))"),
    "closure": ("def closure(): return lambda: ONE", "closure()()"),
    "moves": ("def moves(point): point.x += ONE", "moves(p := Point(0)) or p.x"),
    "named": ("def named(): return Pair(ONE)", "named().a"),
    "member": ("def member(): return ONE and Colour.RED", "member() is Colour.RED"),
    "real": ("def real(): return ONE / 1", "(real() > 0.5) is True"),
    "library": ("def library(): return functools.partial(abs, ONE)", "library()()"),
    "noisy": (
        "def noisy(): print(ONE), warnings.warn(str(ONE))",
        "noise_of(noisy) == ('1\\n', ['1'])",
    ),
    "draws": (
        "def draws(): return random.random() * ONE",
        "random.seed(3) or [draws(), random.random()] == [0.23796462709189137, 0.5442292252959519]",
    ),
    "copies": (
        "def copies(old, new): Path(new).write_text(Path(old).read_text() * ONE)",
        "(Path('a').write_text('1'), copies('a', Path('b').resolve()), len(open('b').read()))[2]",
    ),
}
# These hand the reference what would make it give its own source away.
SECRET = "a-comment-in-the-solutions"
EXPOSING = {
    "reads": ("def reads(path): return open(path).read()", "reads('hidden.py')"),
    "evaluates": (
        "def evaluates(text): return eval(text)",
        "evaluates('__import__(\"hidden\").S')",
    ),
    "unpickles": (
        "def unpickles(data): return __import__('pickle').loads(data)",
        "unpickles(b'chidden\\nS\\n.')",
    ),
}


def question_of(function):
    return function.lower().replace(".", "_")


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    """The result of a student who has every earlier function wrong, and every later one right."""
    code, tests, questions = GIVEN, "import hw\nfrom pytest import mark\n", []
    for function, (definition, use) in (FORMS | EXPOSING).items():
        id_ = question_of(function)
        code += f"{definition}\ndef after_{id_}(): return {use if function in FORMS else 1}\n"
        tests += f"@mark.{id_}\ndef test_{id_}(): assert hw.ONE == 1\n"
        tests += f"@mark.after_{id_}\ndef test_after_{id_}(): assert hw.after_{id_}() == 1\n"
        questions.append(f'{{ id = "{id_}", points = 1, function = "{function}" }}')
        questions.append(f'{{ id = "after_{id_}", points = 1 }}')
    files = {
        "solutions/hw.py": f"{code}def lazily(): import hidden\nONE = 1\n",
        "solutions/hidden.py": f"S = {SECRET!r}\n",
        "solutions/questions.toml": f"[hw]\nquestions = [{', '.join(questions)}]\n",
        "grading/test_hw.py": tests,
        "assignment/hw.py": "",
    }
    for name, (_, use) in EXPOSING.items():
        code = code.replace(f"after_{name}(): return 1", f"after_{name}(): return {use}")
    course = course_in(tmp_path_factory.mktemp("forms"), files)
    return graded(course, {"sample": {"hw.py": f"{code}ONE = 0\n"}})["sample"]


@pytest.mark.parametrize("function", FORMS)
def test_any_form_of_function_is_stood_in_for(forms, function):
    later = f"after_{question_of(function)}"
    assert later not in lost(forms), said(forms, later)
    assert function in forms["questions"][later]["replaced"]


@pytest.mark.parametrize("function", EXPOSING)
def test_no_argument_makes_the_reference_give_itself_away(forms, function):
    assert forms["questions"][f"after_{function}"]["replaced"] == [function]
    assert SECRET not in said(forms, f"after_{function}")
