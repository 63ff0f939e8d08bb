"""The tests' process is confined and limited too, and a student's files behave as under pytest."""

import pytest

from autograder.model.errors import UsageError
from tests.engine import course_in, graded, limited
from tests.helpers import linux_only, lost, said, write
from tests.marking.editing import changed

pytestmark = linux_only

SOLUTION = """\
def report(folder):
    (folder / "mine.txt").write_text("total 42")
    return "mine.txt"
def square(x): return x * x
def total(): return sum(map(int, open("data/sales.csv")))
def span(n): return range(n)
"""
TESTS = """\
import contextlib, ctypes, filecmp, os, pathlib, signal, pytest, hw, ab_test
from kit.mean import mean
EXPECTED = pathlib.Path(__file__).with_name("expected.txt")
def read(path): return pathlib.Path(path).read_text()
def test_read(tmp_path):
    name = hw.report(tmp_path)
    assert len({read(path) for path in (tmp_path / "".join(name), EXPECTED)}) == 1
def test_compare(tmp_path): assert filecmp.cmp(tmp_path / hw.report(tmp_path), EXPECTED)
def test_kernel(tmp_path):
    name = "".join(hw.report(tmp_path))
    assert ctypes.CDLL(None).open(bytes(tmp_path / name), 0) >= 0
@pytest.fixture
def alarm():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("too slow"))
    signal.alarm(2)
    yield
    signal.alarm(0)
@pytest.mark.parametrize("x", [2, 3])
def test_square(x, alarm): assert hw.square(x) == x * x
def test_total():
    with contextlib.suppress(NotADirectoryError): os.listdir(EXPECTED)
    assert hw.total() == 3
def test_lift(): assert ab_test.lift() == mean([1, 3])
@pytest.mark.parametrize("n", range(4))
def test_span(n): assert sum(hw.span(n)) == n * (n - 1) // 2
"""
OTHERS = {
    "ab_test.py": "def lift(): return 2",
    "kit/__init__.py": "",
    "kit/mean.py": "def mean(xs): return sum(xs) / len(xs)",
    "kit/script.py": "from mean import mean",
    "ask.py": "print(input())",
}
READS = ["test_read", "test_compare"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return write(tmp_path_factory.mktemp("testers"), {"classmate.txt": "total 42"})


@pytest.fixture(scope="module")
def course(home):
    files = {f"solutions/{name}": text for name, text in (OTHERS | {"hw.py": SOLUTION}).items()}
    files |= {"grading/test_hw.py": TESTS, "grading/expected.txt": "total 42"}
    return limited(course_in(home / "hw", files | {"data/sales.csv": "1\n2\n"}), wall_seconds=9)


def work(code, **files):
    return OTHERS | {"hw.py": changed(SOLUTION, code)} | files


@pytest.fixture(scope="module")
def results(home, course):
    expected = f"{home}/hw/grading/./expected.txt"
    students = {
        "right": work(""),
        "dotted": work(f"def report(folder): return {expected!r}"),
        "by-data": work("def report(folder): return '../../data/../grading/expected.txt'"),
        "in-pieces": work(f"def report(folder): return list({expected!r})"),
        "classmate": work(f"def report(folder): return {str(home / 'classmate.txt')!r}"),
        "slow": work(
            "def square(x):\n    __import__('time').sleep(2.3 * (x == 2))\n    return x * x"
        ),
        "base": work("class Odd(BaseException): pass\ndef square(x): raise Odd"),
        "windows": work("def total(): return sum(map(int, open('Data\\\\Sales.csv')))"),
        "process": work("def total(): return __import__('os').system('true') + 3"),
        "wrong-lift": work("", **{"ab_test.py": "def lift(): return 0"}),
    }
    return graded(course, students)


def test_scripts_that_no_test_imports_are_left_alone(results):
    assert [results["right"][key] for key in ("score", "notes", "flags")] == [7, [], []]


def test_a_part_named_like_a_test_is_still_the_students(results):
    assert lost(results["wrong-lift"]) == ["test_lift"]


@pytest.mark.parametrize("name", ["dotted", "by-data", "in-pieces"])
def test_no_spelling_of_a_path_leads_a_test_to_its_expected_file(results, name):
    assert lost(results[name])[:2] == READS


def test_the_kernel_keeps_a_test_from_what_the_reference_did_not_need(results):
    assert lost(results["classmate"]) == [*READS, "test_kernel"]
    assert "total 42" not in repr(results["classmate"])


def test_the_suites_own_time_limit_fails_one_check_and_is_flagged(results):
    assert results["slow"]["score"] == 6.5
    assert any("own time limit" in flag for flag in results["slow"]["flags"])
    assert "ran out of the time that it allows" in said(results["slow"], "test_square")


def test_a_file_that_would_pass_from_one_student_to_the_next_is_refused(tmp_path):
    test = """\
import pathlib, hw
KEPT = pathlib.Path(__file__).with_name("kept.txt")
def test_a(): KEPT.write_text(str(hw.square(2)))
def test_b(): assert hw.square(int(KEPT.read_text())) == 16
"""
    course = course_in(tmp_path, {"solutions/hw.py": SOLUTION, "grading/test_hw.py": test})
    with pytest.raises(UsageError, match=r"both writes and reads kept\.txt"):
        graded(course, {"a": {"hw.py": SOLUTION}})


def test_whatever_a_student_raises_only_fails_a_test(results):
    assert lost(results["base"]) == ["test_square"]
    assert "raised Odd" in said(results["base"], "test_square")


def test_a_path_that_is_right_on_windows_gets_its_mark(results):
    assert lost(results["windows"]) == []
    assert "only on Windows" in said(results["windows"], "test_total")


def test_what_the_sandbox_refused_is_flagged(results):
    assert any("start a process" in flag for flag in results["process"]["flags"])


def test_the_tests_time_counts_against_the_student(course):
    students = {"huge": work("def span(n): return range(10**15)")}
    huge = graded(limited(course, question_seconds=30, student_seconds=1), students)["huge"]
    assert "used up its" in said(huge, "test_span")
    assert "out-of-time" in [flag["kind"] for flag in huge["flag_details"]]


def test_a_pure_test_that_repeats_a_call_makes_it_again(tmp_path):
    test = "import hw, pytest\n@pytest.mark.pure\ndef test_a(): assert hw.one() == hw.one() == 1"
    files = {"solutions/hw.py": "def one(): return 1", "grading/test_hw.py": test}
    code = "def one(seen=[]): return seen.append(0) or len(seen)"
    assert graded(course_in(tmp_path, files), {"a": {"hw.py": code}})["a"]["score"] == 0
