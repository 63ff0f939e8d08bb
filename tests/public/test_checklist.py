"""The public tests of other assignments, run as a student would run them."""

import re
import runpy
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from autograder.course.settings import read_course
from autograder.model.errors import UsageError
from autograder.release.build import build
from autograder.release.public_tests import SUPPORT
from tests.helpers import write

# Neither NumPy nor the grader is there to import.
PYTEST = (
    "import sys; sys.modules.update(numpy=None, autograder=None, msgspec=None); "
    "import pytest; sys.exit(pytest.main())"
)
STACK = '''\
from fractions import Fraction


class Stack:
    def __init__(self):
        self.items = []

    def pop(self):
        """
        >>> stack = Stack()
        >>> stack.items += [0.1 + 0.2]
        >>> stack.pop()
        0.30000000000000004
        >>> stack.pop()
        Traceback (most recent call last):
        LookupError: empty
        """
        ### BEGIN SOLUTION
        if not self.items:
            raise LookupError("empty")
        return self.items.pop()
        ### END SOLUTION


def greet(name):
    """
    >>> greet("Ada")
    Hello, Ada
    """
    ### BEGIN SOLUTION
    print(f"Hello, {name}")
    ### END SOLUTION


def letters(word):
    """
    >>> letters("ab") == {"a", "b"}
    True
    >>> letters(None)  # doctest: +SKIP
    """
    ### BEGIN SOLUTION
    return set(word.lower())
    ### END SOLUTION


def third(number):
    """
    >>> third(1)
    Fraction(1, 3)
    >>> _ * 3 == Fraction(1)
    True
    >>> float(third(1))
    0.33...
    >>> print(third(6))
    2
    >>> [float(third(1)), (1, "a")]
    [0.3333333333333333, (1, 'a')]
    """
    ### BEGIN SOLUTION
    return Fraction(number) / 3
    ### END SOLUTION


def double(number):
    ### BEGIN SOLUTION
    return number + number
    ### END SOLUTION


def halve(number):
    ### BEGIN SOLUTION
    return number / 2
    ### END SOLUTION
'''
ORDINARY = """\
import pytest

from kit.tools import double


@pytest.mark.double
@pytest.mark.parametrize("number", [2, 3])
def test_double(number, two):
    assert double(number) == two * number
"""
PLAIN = {
    "course.toml": 'source = "."\n',
    "solutions/kit/__init__.py": "",
    "solutions/kit/tools.py": STACK,
    "solutions/tests/test_double.py": ORDINARY,
    "solutions/tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n",
    "grading/test_kit.py": "",
}


def run_pytest(folder, *arguments):
    command = [sys.executable, "-B", "-X", "utf8", "-c", PYTEST, *arguments]
    command += ["-p", "no:autograder.testing.plugin"]  # a student's machine has no grader
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", input="")
    listed = re.findall(r"(?m)^([\w.]+)  +(.+)$", done.stdout.partition("= checklist =")[2])
    return done, dict(listed)


def course_in(folder, files):
    return read_course(write(folder / "staff", files) / "course.toml")


@pytest.fixture(scope="module")
def plain_release(tmp_path_factory):
    return build(course_in(tmp_path_factory.mktemp("plain"), PLAIN))


STUBS = ["pop", "greet", "letters", "third", "double", "halve"]


def with_edits(*edits):
    work = STACK
    for old, new in edits:
        assert old in work
        work = work.replace(old, new)
    return {"kit/tools.py": work}


def test_with_no_questions_file_each_stub_is_listed(plain_release, tmp_path):
    done, checklist = run_pytest(write(tmp_path, plain_release))
    assert list(checklist) == STUBS
    assert checklist.pop("halve") == "no public test"
    assert all(re.match(r"not started: .*tools.py, line", said) for said in checklist.values())
    assert done.returncode == 1 and "FAILURES" not in done.stdout


def test_a_docstring_becomes_a_plain_test(plain_release):
    text = plain_release["tests/test_kit_tools.py"].decode()
    assert "@pytest.mark.pop\ndef test_stack_pop_docstring():\n    stack = Stack()\n" in text
    assert "    assert stack.pop() == close(0.30000000000000004)\n" in text
    assert "    with pytest.raises(LookupError):\n        stack.pop()\n" in text
    assert "letters(None)" not in text
    assert b"number + number" not in b"".join(plain_release.values())


def test_right_answers_in_other_forms_are_done(plain_release, tmp_path):
    work = with_edits(
        ("return self.items.pop()", "print(1); return round(self.items.pop(), 9)"),
        ('LookupError("empty")', "IndexError"),
    )
    done, checklist = run_pytest(write(tmp_path, plain_release | work))
    assert checklist == dict.fromkeys(STUBS, "done") | {"halve": "no public test"}
    assert done.returncode == 0


def test_wrong_answers_fail_their_docstrings_and_ordinary_tests(plain_release, tmp_path):
    work = with_edits(
        ('raise LookupError("empty")', "return 0"),
        ('print(f"Hello, {name}")', 'return f"Hello, {name}"'),
        ("set(word.lower())", "list(word)"),
        ("Fraction(number) / 3", "number / 3"),
        ("return number + number", "return 4"),
    )
    _, checklist = run_pytest(write(tmp_path, plain_release | work), "kit")
    assert checklist == dict.fromkeys(STUBS, "wrong") | {"halve": "no public test"}


def test_a_docstring_that_the_reference_fails_stops_the_release(tmp_path):
    files = PLAIN | {"solutions/kit/tools.py": STACK.replace("    Hello, Ada", "    Hi, Ada")}
    with pytest.raises(UsageError, match=r"(?s)fails a public test.*test_greet.*Hi, Ada"):
        build(course_in(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "text", "step"),
    [
        ("examples.py", "EXAMPLES = {}", "as an ordinary test"),
        ("test_more.py", "from checklist.compare import close", "from comparing import close"),
    ],
)
def test_an_older_format_is_refused_with_the_step_to_take(name, text, step, tmp_path):
    with pytest.raises(UsageError, match=f"^solutions/tests/{name}: .*{step}"):
        build(course_in(tmp_path, PLAIN | {f"solutions/tests/{name}": text}))


def test_a_test_with_parameters_and_fixtures_gets_the_hint(tmp_path):
    files = PLAIN | {
        "solutions/questions.toml": '[kit]\nquestions = [{ id = "double", points = 1 }]\n',
        "grading/mistakes/kit.toml": """
[[double]]
name = "square"
hint = "This is the square."
code = ["return number**2"]

[[double]]
name = "crash"
hint = "Any crash would look like this one."
code = ["return numbr"]
""",
    }
    release = build(course_in(tmp_path, files))
    assert b"number**2" not in b"".join(release.values())
    assert b"Any crash" not in b"".join(release.values())
    work = with_edits(("number + number", "number * number"))
    done, checklist = run_pytest(write(tmp_path / "student", release | work), "-m", "double")
    assert checklist == {"double": "wrong"} and "This is the square." in done.stdout


def test_a_written_question_is_listed_as_such(tmp_path):
    files = {
        "course.toml": 'source = "."\n',
        "solutions/questions.toml": "[why]\n"
        'questions = [{ id = "reason", points = 1, manual = true }]\n',
        "solutions/why.md": "# `reason`\n\n### BEGIN SOLUTION\nIt is so.\n### END SOLUTION\n",
        "grading/test_why.py": "",
    }
    done, checklist = run_pytest(write(tmp_path / "student", build(course_in(tmp_path, files))))
    assert checklist == {"reason": "written answer, marked by a person"} and done.returncode == 0


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ((1.0000001, "a"), [1, "a"], True),
        (np.array([[1.0, 2.0]]), [[1, 2]], True),
        (pd.Series([0.5, 0.5]), [0.5, 0.5], True),
        (iter([Fraction(1, 3), Decimal("0.5")]), [0.3333333, 0.5], True),
        ({"k": np.float32(0.1)}, {"k": 0.1}, True),
        (np.array([1.0]), 1.0, False),
        (np.array([]), 1.0, False),
        (float("nan"), 1.0, False),
        (1.00001, 1.0, False),
        ([10**7 + 1], [10**7], False),
        ([1, 2], [1], False),
        ("1", 1.0, False),
        (10**400, 1.0, False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_close(got, expected, same):
    close = runpy.run_path(str(SUPPORT / "comparing.py"))["close"]
    assert (got == close(expected)) is same
