"""Markers wherever nbgrader takes them: around a part of a body, a variable or a whole helper."""

import ast
import json
import re
from itertools import combinations

import pytest

from autograder import samples
from autograder.course.settings import read_course
from autograder.course.solution_markers import BEGIN, END
from autograder.model.errors import UsageError
from autograder.platforms.nbgrader.edition import Notebook, write_course
from autograder.release.answers import read_solutions
from autograder.release.build import build
from autograder.release.stubs import formatted, stub
from autograder.source import is_untouched
from tests.helpers import said, write
from tests.public.test_checklist import run_pytest

LAYERS = '''\
import math

SCALE = 2

### BEGIN SOLUTION
scores = {k: abs(k - 3) for k in range(9)}
best_k = min(scores, key=scores.get)
### END SOLUTION

rate = None
# BEGIN SOLUTION
rate = 0.125
# END SOLUTION (any rate below 1 will do)


def forward(x, w):
    """Return the output and the cache.

    >>> forward(2, 3)
    (6, (2, 3))
    """
    out = None
    ### BEGIN SOLUTION
    out = math.prod([x, w])
    ### END SOLUTION
    cache = (x, w)
    return out, cache


def train(steps):
    total = 0
    for step in range(steps):
### BEGIN SOLUTION
        total += step * step + 1
### END SOLUTION
    # Now scale it.
    ### BEGIN SOLUTION
    total = total * SCALE - steps
    ### END SOLUTION
    return total


class Model:
    ### BEGIN SOLUTION
    depth = 4
    ### END SOLUTION
'''
RELEASED = '''\
SCALE = 2

# YOUR CODE HERE
best_k = None

rate = None
# YOUR CODE HERE


def forward(x, w):
    """Return the output and the cache.

    >>> forward(2, 3)
    (6, (2, 3))
    """
    out = None
    # YOUR CODE HERE
    raise NotImplementedError()
    cache = (x, w)
    return out, cache


def train(steps):
    total = 0
    for step in range(steps):
        # YOUR CODE HERE
        raise NotImplementedError()
    # Now scale it.
    # YOUR CODE HERE
    raise NotImplementedError()
    return total


class Model:
    # YOUR CODE HERE
    depth = None
'''
FILES = {
    "course.toml": 'source = "."\n',
    "solutions/layers.py": LAYERS,
    "solutions/questions.toml": """\
[layers]
questions = [
    { id = "best_k", points = 1 },
    { id = "rate", points = 2 },
    { id = "forward", points = 4 },
    { id = "train", points = 8 },
    { id = "depth", points = 16, function = "Model.depth" },
]
""",
    "solutions/tests/test_layers.py": """\
import pytest
from layers import best_k


@pytest.mark.best_k
def test_best_k_is_in_range():
    assert best_k in range(9)
""",
    "grading/test_layers.py": """\
import layers
import pytest


@pytest.mark.best_k
def test_best_k():
    assert layers.best_k == 3


@pytest.mark.rate
def test_rate():
    assert 0 < layers.rate < 1


@pytest.mark.forward
@pytest.mark.parametrize("x", [1, 3, 4, 5, 6])
def test_forward(x):
    assert layers.forward(x, 7) == (7 * x, (x, 7))


@pytest.mark.train
@pytest.mark.parametrize(("steps", "total"), [(1, 1), (2, 4), (3, 13)])
def test_train(steps, total):
    assert layers.train(steps) == total


@pytest.mark.depth
def test_depth():
    assert layers.Model.depth == 4
""",
    "grading/mistakes/layers.toml": """\
[[forward]]
name = "added"
hint = "The input and the weight are added."
code = ["return x + w, (x, w)"]

[[best_k]]
name = "worst"
hint = "This is the worst k."
code = ["best_k = 8"]
""",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory, autograder):
    folder = write(tmp_path_factory.mktemp("hw"), FILES)
    done = autograder("release", "--course", folder)
    assert done.returncode == 0, done.stderr
    return read_course(folder / "course.toml")


def test_the_given_lines_stay_around_each_blank(course):
    released = course.assignment.released
    assert (released / "layers.py").read_text() == RELEASED
    assert "## layers\n" in (released / "README.md").read_text()


def test_the_checklist_names_the_blank_and_knows_the_mistake(course, tmp_path):
    folder = write(tmp_path, build(course))
    _, checklist = run_pytest(folder)
    assert checklist == dict.fromkeys(["rate", "train", "depth"], "no public test") | {
        "best_k": "wrong",
        "forward": "not started: layers.py, line 18 still raises NotImplementedError",
    }
    work = LAYERS.replace("math.prod([x, w])", "w + x")
    done, checklist = run_pytest(write(folder, {"layers.py": work}))
    assert (checklist["best_k"], checklist["forward"]) == ("done", "wrong")
    assert "are added" in done.stdout


def test_samples_and_the_catalogue_work(course, grade):
    work = {
        "right": samples.modules(course=course),
        "blank": samples.modules({q.id: None for q in course.questions}, course=course),
        "some": samples.modules({"train": None, "best_k": "best_k = 8"}, course=course),
        "added": {"layers.py": LAYERS.replace("math.prod([x, w])", "w + x")},
    }
    assert work["blank"]["layers.py"] == RELEASED
    students = grade(work, "--course", course.assignment.root, unconfined_too=True)
    scores = {name: student["score"] for name, student in students.items()}
    assert scores == {"right": 31, "blank": 0, "some": 22, "added": 27}
    assert "are added" in said(students["added"], "forward")


@pytest.mark.parametrize("shared", [True, False])
def test_nbgrader_clears_every_answer_from_the_edition(course, shared):
    import nbformat
    from nbgrader.preprocessors import ClearSolutions

    notebook = Notebook(build(course), read_solutions(course.assignment), course)
    notebook.shared = shared
    cells = [cell for cell in notebook.cells() if cell["cell_type"] == "code"]
    names = {}
    for cell in (cell for cell in cells if "SOLUTION" in cell["source"] or not cell["metadata"]):
        exec(cell["source"].replace("%%module", "#"), names)
    assert (names["best_k"], names["train"](3), names["forward"](2, 3)[0]) == (3, 13, 6)

    source = nbformat.from_dict({"cells": cells, "metadata": {}})
    text = json.dumps(ClearSolutions().preprocess(source, {})[0])
    secrets = ["scores", "0.125", "math", "step * step", "- steps", "depth = 4"]
    assert [secret for secret in secrets if secret in text] == []
    assert "return out, cache" in text


GUARD = "raise NotImplementedError()  # Delete this when the blanks below are filled in."
# In these, `<` and `>` are the markers, `?` is the prompt and `!` is the guard.
PIECES = {
    "dict": ('P = {\n "a": 1,\n <\n "b": 777,\n >\n}', 'P = {\n "a": 1,\n ?\n}'),
    "call": (
        "def f(x):\n return g(\n  x,\n  <\n  777,\n  >\n  1,\n )",
        "def f(x):\n !\n return g(\n  x,\n  ?\n  1,\n )",
    ),
    "operand": (
        "def f(x):\n return (not\n  <\n  777\n  >\n )",
        "def f(x):\n !\n return (not\n  ?\n  ...\n )",
    ),
    "header": (
        "def f(x):\n <\n while x == 777:\n >\n  x -= 1",
        "def f(x):\n !\n ?\n while ...:\n  x -= 1",
    ),
    "after code": (
        "def f(x):\n x += 777  <\n x *= 777  >\n return x",
        "def f(x):\n ?\n raise NotImplementedError()\n return x",
    ),
    "out of a loop": (
        "def f(x):\n for n in x:\n  <\n  n += 777\n return 777\n >",
        "def f(x):\n for n in x:\n  ?\n  raise NotImplementedError()",
    ),
    "class body": (
        "class P:\n <\n def __init__(self):\n  self.n = 777\n >",
        "class P:\n ?\n pass",
    ),
}


def spelt_out(piece):
    words = {"<": BEGIN, ">": END, "?": "# YOUR CODE HERE", "!": GUARD}
    return piece.translate(str.maketrans(words)) + "\n"


def with_piece(folder, name):
    files = {"course.toml": 'source = "."\n', "grading/test_piece.py": "from piece import P"}
    write(folder, files | {"solutions/piece.py": spelt_out(PIECES[name][0])})
    course = read_course(folder / "course.toml")
    return course, read_solutions(course.assignment)


@pytest.mark.parametrize("name", PIECES)
def test_a_blank_in_any_place_gets_a_stub_that_is_python(name, tmp_path):
    _, solutions = with_piece(tmp_path, name)
    source, released = map(spelt_out, PIECES[name])
    assert stub(solutions, "piece.py") == formatted(released)
    reference = solutions.with_bodies("piece.py", {})
    if source.startswith("def f"):  # the grader calls it "not started"
        assert is_untouched(released, "f", source) and not is_untouched(reference, "f", source)
    assert ast.dump(ast.parse(reference)) == ast.dump(ast.parse(source))


def test_the_nbgrader_edition_refuses_a_blank_inside_a_statement(tmp_path):
    course, solutions = with_piece(tmp_path, "call")
    with pytest.raises(UsageError, match="f has markers inside a statement"):
        write_course({}, solutions, course, tmp_path / "course.toml", tmp_path / "nbgrader")


ANYWHERE = '''\
TABLE = {
    "k01": 1,
    "k02": [k03 for k03 in range(2)],
}
@staticmethod
def k04(
    k05=1,
):
    """The docstring,
    k06."""
    for k07 in range(3):
        if k05 > 8008:
            k09 = max(
                1010,
                key=1111,
            )
        elif 1212:
            continue
        else:
            print(1313)
    return 1414
class K15:
    k16: int = 1
    def k17(self):
        return """
k18
"""
'''


def test_markers_around_any_lines_are_refused_or_hide_them_in_valid_python(tmp_path):
    lines = ANYWHERE.split("\n")
    course, _ = with_piece(tmp_path, "dict")
    accepted = 0
    for first, last in combinations(range(len(lines)), 2):
        marked = [*lines[:first], BEGIN, *lines[first:last], END, *lines[last:]]
        write(tmp_path, {"solutions/piece.py": "\n".join(marked)})
        try:
            solutions = read_solutions(course.assignment)
        except UsageError:
            continue
        accepted += 1
        released = solutions.with_bodies("piece.py", dict.fromkeys(solutions.answers))
        compile(released, "piece.py", "exec")
        hidden = [line for line in lines[first:last] if re.search(r"\d", line)]
        assert not set(hidden) & set(released.split("\n"))
        assert solutions.with_bodies("piece.py", {}) == ANYWHERE
    assert accepted > 40
