"""A rerun grades only what has changed, and writes the same bytes as a fresh run."""

import shutil
import site

import pytest

from autograder.engine.grader import Grader
from autograder.model.flags import flag
from autograder.model.submission import failed
from tests.helpers import contents, linux_only, students_in, write

pytestmark = linux_only

RIGHT, WRONG = "def double(x): return 2 * x\n", "def double(x): return x + 2\n"
TESTS = """\
import pathlib, hw, helper
AT_IMPORT = int((pathlib.Path(__file__).parents[1] / "at-import.txt").read_text())
def test_at_import(): assert hw.double(AT_IMPORT) == 2 * AT_IMPORT
def test_two(): assert hw.double(helper.NUMBER) == 2 * helper.NUMBER
def test_data(): assert hw.double(n := int(open("data/n.txt").read())) == 2 * n
def test_elsewhere():
    n = int((pathlib.Path(__file__).parents[2] / "elsewhere.txt").read_text())
    assert hw.double(n) == 2 * n
"""
FILES = {
    "hw/course.toml": 'source = "."\n',
    "hw/solutions/hw.py": RIGHT,
    "hw/grading/test_hw.py": TESTS,
    "hw/grading/helper.py": "NUMBER = 3\n",
    "hw/data/n.txt": "3",
    "elsewhere.txt": "3",
    "hw/at-import.txt": "3",
    "class/sample-a/hw.py": RIGHT,
    "class/sample-b/hw.py": WRONG,
    "roster.csv": "id,submitted\nsample-a,2027-03-02 10:00\nsample-b,\nsample-c,\n",
    "marks.csv": "id,question,points\n",
    "libraries/shelf/__init__.py": "VERSION = 1\n",
}
EVERYONE = ["sample-a", "sample-b"]
CHANGES = {
    "nothing": ({}, []),
    "roster": ({"roster.csv": "id,override\nsample-a,1\nsample-b,\n"}, []),
    "marks": ({"marks.csv": "id,question,points\nsample-b,test_two,1\n"}, []),
    "deadline": ({"hw/course.toml": 'source = "."\ndue = 2027-03-01T12:00:00\n'}, []),
    "new work": ({"class/sample-c/hw.py": "def double(x): return 0\n"}, ["sample-c"]),
    "changed work": ({"class/sample-b/hw.py": "def double(x): return x + x\n"}, ["sample-b"]),
    "helper": ({"hw/grading/helper.py": "NUMBER = 2  # where x + 2 is right\n"}, EVERYONE),
    "data": ({"hw/data/n.txt": "2"}, EVERYONE),
    "data in any folder": ({"hw/data/bundled/more.txt": "2"}, EVERYONE),
    "a file elsewhere": ({"elsewhere.txt": "2"}, EVERYONE),
    "a file read at import": ({"hw/at-import.txt": "2"}, EVERYONE),
    "limit": ({"hw/course.toml": 'source = "."\n[limits]\nmemory_mb = 300\n'}, EVERYONE),
    "library": ({"libraries/shelf/__init__.py": "VERSION = 2\n"}, EVERYONE),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def run(autograder, home):
    """Grade the class, and return whose code was run."""
    ran, grade = [], Grader.grade

    def noting(grader, submission):
        ran.append(submission.id)
        return grade(grader, submission)

    def run(*options, out="out", status=0):
        ran.clear()
        options += ("--course", "hw", "--roster", "roster.csv", "--marks", "marks.csv")
        done = autograder("grade", "class", "--jobs", 1, "--out", out, *options, cwd=home)
        assert done.returncode == status, done.stderr
        return list(ran)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grader, "grade", noting)
        patch.setattr(site, "getusersitepackages", lambda: str(home / "libraries"))
        write(home, FILES)
        assert run(out="first") == EVERYONE
        yield run


@pytest.fixture(autouse=True)
def after_a_first_run(home, run):
    for name in ("out", "fresh", "class", "hw/data"):
        shutil.rmtree(home / name, ignore_errors=True)
    write(home, FILES)
    shutil.copytree(home / "first", home / "out")


@pytest.mark.parametrize("change", CHANGES)
def test_a_rerun_runs_what_changed_and_writes_what_a_fresh_run_would(home, run, change):
    files, expected = CHANGES[change]
    write(home, files)
    shutil.copytree(home / "first", home / "fresh")  # both compare themselves with the first run
    assert run() == expected
    assert run("--fresh", out="fresh") == sorted({*EVERYONE, *expected})
    assert contents(home / "out") == contents(home / "fresh")


def test_only_runs_those_students_and_keeps_the_others(home, run):
    assert run("--only", "sample-b") == ["sample-b"]
    assert students_in(home / "out") == students_in(home / "first")
    assert run("--only", "sample-b", out="fresh") == ["sample-b"]
    assert [*students_in(home / "fresh")] == ["sample-b"]


def test_an_interrupted_run_goes_on_and_an_error_is_never_kept(home, run, monkeypatch):
    grade = Grader.grade

    def at_b(outcome):
        return lambda grader, work: outcome(work) if work.id == "sample-b" else grade(grader, work)

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Grader, "grade", at_b(interrupt))
        assert run(out="fresh", status=130) == ["sample-a"]
        patch.setattr(Grader, "grade", at_b(lambda work: failed(work, "on purpose")))
        assert run(out="fresh", status=1) == []
    assert run(out="fresh") == ["sample-b"]
    assert students_in(home / "fresh")["sample-b"]["score"] == 0


def test_a_mark_that_a_busy_machine_may_have_cost_is_not_kept(run, monkeypatch):
    grade = Grader.grade

    def on_a_busy_machine(grader, submission):
        graded = grade(grader, submission)
        graded.result.add_flags(flag("own-time-limit", "test_two"))
        return graded

    with monkeypatch.context() as patch:
        patch.setattr(Grader, "grade", on_a_busy_machine)
        run("--only", "sample-b")
    assert run() == ["sample-b"]


def test_a_damaged_entry_is_graded_again(home, run):
    for path in (home / "out/.cache").iterdir():
        if path.name != "suite":
            path.write_bytes(path.read_bytes()[:20])
    assert run() == EVERYONE
