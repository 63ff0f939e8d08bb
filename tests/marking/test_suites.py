"""What a hidden suite may do, which suites are refused, and the same suite under plain pytest."""

import os
import subprocess
import sys

import pytest

from autograder.cli import main
from autograder.engine.run import differences_from_pytest
from tests.engine import course_in, graded, limited
from tests.helpers import contents, linux_only, lost, said, write, write_submissions
from tests.marking.stats import busy
from tests.small_assignment import COURSE_FILE, FOLDER, modules

pytestmark = linux_only

SMALL = {name: data for name, data in contents(FOLDER).items() if "__pycache__" not in name}


def with_test(test):
    return SMALL | {"grading/test_extra.py": f"import pytest\nmark = pytest.mark.area\n{test}\n"}


def encoded(files):
    return {name: text.encode() for name, text in files.items()}


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ("def test_a(student): student.area(1, 2)", "marker of exactly one question"),
        ("@mark\ndef test_a(student): assert student.area(1, 2) == 7", "reference solution"),
        ("@mark\ndef test_a(student, missing): pass", "fixture `missing`. If a plugin has it"),
        ("@mark\n@pytest.mark.weight(0)\ndef test_a(student): pass", "a weight above 0"),
        ("def test_a(:", "SyntaxError"),
    ],
)
def test_a_faulty_suite_gives_no_marks(tmp_path, capsys, test, problem):
    write_submissions(tmp_path, {"hw": with_test(test), "one": modules()})
    status = main(["grade", str(tmp_path / "one"), "--course", str(tmp_path / "hw/course.toml")])
    printed = capsys.readouterr()
    assert (status, printed.out) == (2, "")
    assert problem in printed.err


def test_a_check_may_follow_the_answers_and_one_that_is_skipped_counts_for_nothing(tmp_path):
    tests = (
        "@mark\ndef test_round_trip(student):\n"
        "    assert student.area(student.area(2, 4), 0.5) == pytest.approx(4)\n"
        "@mark\ndef test_later(student): pytest.skip('later')"
    )
    students = {"one": modules(), "two": modules(area="return width / 2")}
    results = graded(course_in(tmp_path, with_test(tests)), students)
    assert results["one"]["score"] == 100
    assert "Failed all 6 checks" in said(results["two"], "area")


def test_assertions_hold_with_python_optimised_and_nbgrader_is_never_imported(autograder, tmp_path):
    write(tmp_path / "one", modules(area="return 0.123"))
    environment = os.environ | {"PYTHONOPTIMIZE": "1", "PYTHONPROFILEIMPORTTIME": "1"}
    options = "--out", "out", "--course", COURSE_FILE
    done = autograder("grade", "one", *options, cwd=tmp_path, env=environment)
    assert "Score: 70 / 100" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in imported and "nbgrader" not in imported


def test_a_limit_left_at_its_default_stretches_for_a_slow_reference(tmp_path):
    def work(seconds):
        return {"slow.py": f"def answer():\n    exec({busy(seconds)!r}, {{}})\n    return 42\n"}

    test = "import slow\ndef test_answer(): assert slow.answer() == 42"
    files = {"solutions/slow.py": work(0.2)["slow.py"], "grading/test_slow.py": test}
    course, students = course_in(tmp_path, files), {"a": work(1.2)}
    assert course.limits.call_seconds == 1
    assert graded(course, students)["a"]["score"] == 1
    stated = graded(limited(course, call_seconds=0.4), students)["a"]
    assert "ran out of time (0.4 s" in said(stated, "test_answer")


def test_large_arrays_are_answers_like_any_other(tmp_path):
    reference = (
        "import numpy as np\ndef large(): return np.arange(5 * 2**20, dtype=float)\n"
        "def deep(): return np.zeros((100000,) + (1,) * 18, bool)\n"
    )
    tests = (
        "import numpy as np, arrays\n"
        "def test_large(): assert np.array_equal(arrays.large(), np.arange(5 * 2**20))\n"
        "def test_deep():\n    found = arrays.deep()\n"
        "    assert found.shape == (100000,) + (1,) * 18 and not found.any()\n"
    )
    files = {"solutions/arrays.py": reference, "grading/test_arrays.py": tests}
    wrong = reference.replace("dtype=float)", "dtype=float)[::-1]").replace("zeros", "ones")
    students = {"right": {"arrays.py": reference}, "wrong": {"arrays.py": wrong}}
    results = graded(course_in(tmp_path, files), students)
    assert (results["right"]["score"], results["wrong"]["score"]) == (2, 0)
    for question in lost(results["wrong"]):
        message = said(results["wrong"], question)
        assert "ran out" not in message and "too large" not in message and len(message) < 2000


def test_differences_from_pytest_names_only_the_verdicts_that_differ(tmp_path):
    """A safety rule: an object that claims to equal everything is not believed."""
    variants = {
        "right": modules(),
        "stubs": modules(area=None, volume=None, shout=None, vowels=None),
        "wrong": modules(area="return width + height"),
        "endless": modules(area="while True: pass"),
        "agreeable": modules(shout="class Any:\n    __eq__ = lambda *_: True\nreturn Any()"),
    }
    course = course_in(tmp_path, SMALL, "[limits]\ncall_seconds = 0.2")
    found = differences_from_pytest(course, {name: encoded(v) for name, v in variants.items()})
    assert len(found) == 5
    for line in found:
        assert line.startswith("agreeable: ") and "test_shout" in line
        assert line.endswith("fails under the grader, but passes under plain pytest")


@pytest.mark.parametrize(
    ("student", "summary"),
    [
        (None, "20 passed"),
        (modules(shout="return word"), "5 failed, 15 passed"),
        ({"shapes.py": modules()["shapes.py"]}, "10 failed, 10 passed"),
    ],
    ids=["reference", "wrong", "missing-part"],
)
def test_plain_pytest_runs_the_suite_on_the_reference_or_a_student(tmp_path, student, summary):
    write_submissions(tmp_path, {"hw": SMALL, "one": student or {}})
    command = [sys.executable, "-m", "pytest", "-p", "autograder.testing.plugin", "grading"]
    command += [
        "--strict-markers",
        "--tb=no",
        *(["--unconfined-student", "../one"] if student else []),
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        command, cwd=tmp_path / "hw", env=environment, capture_output=True, text=True
    )
    assert f"= {summary} in" in done.stdout, done.stdout + done.stderr


def test_a_failure_that_no_answer_explains_is_not_left_at_a_right_answer(tmp_path):
    code = "def count(n, tell):\n    for i in range(n):\n        tell(i)\n    return n\n"
    test = (
        "from m import count\ndef test_it_tells():\n"
        "    seen = []\n    count(2, lambda i: seen.append(i))\n    assert seen == [0, 1]\n"
    )
    course = course_in(tmp_path, {"solutions/m.py": code, "grading/test_m.py": test})
    result = graded(course, {"a": {"m.py": code.replace("tell(i)", "tell(i + 1)")}})["a"]
    (question,) = result["questions"].values()
    assert (
        "returned 2\n  and then the test failed: assert [1, 2] == [0, 1]" in question["messages"][0]
    )


UTILS = "def total(values): return sum(values)\n"
STATS = "from utils import total\ndef mean(values): return total(values) / len(values)\n"
WITH_UTILS = {
    "solutions/utils.py": UTILS,
    "solutions/stats.py": STATS,
    "grading/test_stats.py": "import stats\ndef test_mean(): assert stats.mean([1, 3]) == 2",
}


@pytest.mark.parametrize("settings", ["", "parts = ['stats']"])
def test_a_module_that_students_received_finished_is_supplied(tmp_path, settings):
    course = course_in(tmp_path, WITH_UTILS | {"assignment/utils.py": UTILS}, settings)
    edited = {"stats.py": STATS, "utils.py": UTILS.replace("sum", "max")}
    results = graded(course, {"without": {"stats.py": STATS}, "edited": edited})
    assert (results["without"]["score"], results["without"]["flags"]) == (1, [])
    assert results["edited"]["score"] == 1
    assert "marked with the course's utils.py" in said(results["edited"], "test_mean")


@pytest.mark.parametrize("settings", ["", "parts = ['stats']"])
@pytest.mark.parametrize("received", [{}, {"assignment/utils.py": "def total(values): ..."}])
def test_a_solution_is_never_supplied_and_its_absence_is_flagged(tmp_path, settings, received):
    course = course_in(tmp_path, WITH_UTILS | received, settings)
    result = graded(course, {"a": {"stats.py": STATS}})["a"]
    assert result["score"] == 0
    assert any("imports utils, which was not handed in" in flag for flag in result["flags"])


def test_memory_that_a_student_has_freed_does_not_count(tmp_path):
    files = {
        "solutions/hw.py": "def size(): return 200",
        "grading/test_hw.py": "import hw\ndef test_size(): assert hw.size() == 200",
    }
    code = (
        "def size():\n"
        "    pairs = [(bytes(2 << 20), bytes(2000)) for _ in range(100)]\n"
        "    small = [each for _, each in pairs]\n"
        "    del pairs\n"
        "    return len(bytes(200 << 20)) >> 20\n"
    )
    assert graded(course_in(tmp_path, files), {"a": {"hw.py": code}})["a"]["score"] == 1


@pytest.mark.parametrize("message", ["", ", 'is not doubled'"])
def test_an_empty_body_earns_nothing_however_the_failure_is_worded(tmp_path, message):
    files = {
        "solutions/hw.py": "def double(xs): return [2 * x for x in xs]",
        "solutions/questions.toml": "[hw]\ntitle = 'A'\nquestions = [{id = 'double', points = 2}]",
        "grading/test_hw.py": "import hw, pytest\npytestmark = pytest.mark.double\n"
        f"def test_value(): assert hw.double([1]) == [2]{message}\n"
        "def test_unchanged(): hw.double(xs := [1]); assert xs == [1]\n",
    }
    result = graded(course_in(tmp_path, files), {"a": {"hw.py": "def double(xs): pass"}})["a"]
    assert (result["score"], result["questions"]["double"]["state"]) == (0, "not started")
