"""The public tests of assignments that have no examples.py, run as a student would run them."""

import re
import subprocess
import sys

import pytest

from autograder.course.settings import read_course
from autograder.model.errors import UsageError
from autograder.public.judging import Judge
from autograder.release import public_tests
from autograder.release.build import build
from autograder.release.describe import describe
from autograder.testing.compare import agrees
from tests import small_assignment
from tests.helpers import write

# Neither NumPy nor the grader is there to import.
PYTEST = (
    "import sys; sys.modules.update(numpy=None, autograder=None, msgspec=None); "
    "import pytest; sys.exit(pytest.main())"
)
STACK = '''\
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
    "course.toml": 'source = "."\nforbidden = ["math.prod"]\n',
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


@pytest.fixture
def judge_of(tmp_path, monkeypatch):
    """Judges files in this process, and forgets their modules afterwards."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    for name in ("kit", "kit.tools", "shapes", "word_games"):
        monkeypatch.setitem(sys.modules, name, None)
        del sys.modules[name]

    def make(course, files):
        described = describe(course)
        described.call_seconds = 0.1
        judge = Judge(described, write(tmp_path / "student", files))
        sys.path[:] = [each for each in sys.path if not each.endswith("solutions")]
        judge.loader.install()
        return lambda question_id: judge.judge(judge.questions[question_id])

    return make


def test_with_no_questions_file_each_stub_is_listed(plain_release, tmp_path):
    done, checklist = run_pytest(write(tmp_path, plain_release))
    assert checklist == dict.fromkeys(["pop", "greet", "letters", "double", "halve"], "not started")
    assert done.returncode == 1 and "FAILURES" not in done.stdout


def test_docstrings_and_ordinary_tests_fill_the_checklist(plain_release, tmp_path):
    work = f"from math import prod as p\nname = input()\n{STACK}\np([])"
    done, checklist = run_pytest(write(tmp_path, plain_release | {"kit/tools.py": work}))
    assert checklist == dict.fromkeys(checklist, "done") | {"halve": "no public test"}
    assert done.returncode == 0 and len(checklist) == 5
    assert "kit/tools.py, line 2 is outside any function" in done.stdout
    assert re.search(r"Warning: kit/tools.py, line \d+: This uses `math.prod`", done.stdout)


def test_one_failing_ordinary_test_makes_its_question_wrong(plain_release, tmp_path):
    work = STACK.replace("return number + number", "return 4 if number == 2 else numbr")
    folder = write(tmp_path, plain_release | {"kit/tools.py": work})
    done, checklist = run_pytest(folder, "kit", "-m", "double")
    assert checklist == {"double": "wrong"}
    assert "Did you mean `number`?" in done.stdout


def test_nothing_of_an_answer_ships(plain_release):
    text = plain_release["tests/checklist/assignment.json"].decode()
    assert "number + number" not in text and "lower" not in text


@pytest.mark.parametrize(
    ("question", "old", "new", "status", "words"),
    [
        (
            "pop",
            "return self.items.pop()",
            "print(1); return round(self.items.pop(), 9)",
            "done",
            "",
        ),
        ("pop", 'LookupError("empty")', "IndexError", "done", ""),
        ("pop", 'raise LookupError("empty")', "return 0", "wrong", "Expected:  LookupError"),
        ("pop", "self.items.pop()", "-self.items.pop()", "wrong", "Got:       -0.3"),
        ("greet", 'print(f"Hello, {name}")', 'print("Hi")', "wrong", "Got:       Hi"),
        ("greet", 'print(f"Hello, {name}")', "name.upper()", "wrong", "nothing printed"),
        ("halve", "return number / 2", "print(number / 2)", "wrong", "returns nothing"),
    ],
)
def test_a_docstring_is_compared_by_value(question, old, new, status, words, judge_of, tmp_path):
    files = {"kit/__init__.py": "", "kit/tools.py": STACK.replace(old, new)}
    verdict = judge_of(course_in(tmp_path, PLAIN), files)(question)
    assert verdict.status == status and words in verdict.details


def test_a_docstring_that_the_reference_fails_stops_the_release(tmp_path):
    files = PLAIN | {"solutions/kit/tools.py": STACK.replace("    Hello, Ada", "    Hi, Ada")}
    with pytest.raises(UsageError, match=r"(?s)greet fails a public example.*Hi, Ada"):
        public_tests.files(course_in(tmp_path, files))


def test_a_written_question_is_listed_as_such(tmp_path):
    files = {
        "course.toml": 'source = "."\n',
        "solutions/questions.toml": '[why]\ntitle = "Why"\n'
        'questions = [{ id = "reason", points = 1, manual = true }]\n',
        "solutions/why.md": "# `reason`\n\n### BEGIN SOLUTION\nIt is so.\n### END SOLUTION\n",
        "grading/test_why.py": "",
    }
    done, checklist = run_pytest(write(tmp_path / "student", build(course_in(tmp_path, files))))
    assert checklist == {"reason": "written answer, marked by a person"} and done.returncode == 0


RIGHT = "return width * height"
THREAD = "import threading\nthread = threading.Thread(target=print)\nthread.start()\nthread.join()"


@pytest.mark.parametrize(
    ("body", "below", "status", "words"),
    [
        (f"{THREAD}\nprint('x' * 10**6)\n{RIGHT}", "", "done", ""),
        (RIGHT, "import absent_lib, math\ninput()\ndef broken(:\nraise SystemExit", "done", ""),
        (RIGHT, "while True: pass", "done", ""),
        ("return sum([width] * height)", "sum = 0", "done", "new meaning"),
        (RIGHT, "def area(*sides):\n    return 0", "done", "new meaning"),
        ("return width + height", "", "wrong", "The sides are added"),
        (f"raise NotImplementedError()\n{RIGHT}", "", "wrong", "line 10: `raise"),
        ("while True: pass", "", "wrong", "endless loop"),
        ("return int(input())", "", "wrong", "Nobody is there"),
        (f"import os\nos.system('')\n{RIGHT}", "", "wrong", "start a process"),
        (f"import multiprocessing as m\nm.Pool(1)\n{RIGHT}", "", "wrong", "start a process"),
        (None, "", "not started", "Write `area`"),
    ],
)
def test_the_rules_are_the_graders(body, below, status, words, judge_of):
    files = small_assignment.modules(area=body)
    files["shapes.py"] += below
    judge = judge_of(small_assignment.COURSE, files)
    verdict = judge("area")
    assert verdict.status == status and words in verdict.details
    assert judge("volume").status == ("done" if status == "done" else "waiting for `area`")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_is_read_however_it_was_saved(encoding, judge_of):
    text = f"# é\n{small_assignment.modules()['shapes.py']}".replace("\n", "\r\n")
    judge = judge_of(small_assignment.COURSE, {"shapes.py": text.encode(encoding)})
    assert judge("area").status == "done"
    assert judge("shout").status == "waiting for word_games.py to import"


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ((1.0000001, "a"), [1, "a"], True),
        ({"b", "a"}, {"a", "b"}, True),
        ({"k": [float("nan")]}, {"k": [float("nan")]}, True),
        (10**7 + 1, 10**7, False),
        ([10**7 + 1], [10**7], False),
        ([1, 2], [1], False),
        ("1", 1.0, False),
        (1j, 2j, False),
        (10**400, 1.0, False),
    ],
)
def test_the_shared_comparison(got, expected, same):
    assert agrees(got, expected) is same
