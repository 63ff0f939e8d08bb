"""One bad function costs one question, with a message that names the cause."""

import subprocess
import sys

import pytest

from autograder.samples import modules
from tests.helpers import linux_only, lost, said, students_in, write_submissions
from tests.marks import FULL, full_less

QUICK = "[limits]\ncall_seconds = 0.4\nwall_seconds = 0.4\nquestion_seconds = 1.5\n"

ANYWHERE = {
    "loop": ("while True:\n    pass", "ran out of time"),
    "loop-in-c": ("return sum(range(10**12))", "ran out of time"),
    "loop-that-catches": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "ran out of time",
    ),
    "slow-each-time": (
        "import time\nend = time.process_time() + 0.2\nwhile time.process_time() < end: pass",
        "in all",
    ),
    "sleep": ("import time\ntime.sleep(600)", "slept"),
    "naps": ("import time\nwhile True: time.sleep(0.005)", "slept"),
    "recursion": ("return hypothesis_weight(error)", "RecursionError"),
    "print": ("for _ in range(200): print('x' * 10**6)", "printed over"),
    "print-caught": (
        "for _ in range(200):\n    try: print('x' * 10**6)\n    except BaseException: pass",
        "printed over",
    ),
    "huge-list": ("return [0.5] * 10**6", "too large"),
    "huge-text": ("return 'x' * 10**7", "too large"),
    "endless-iterator": ("import itertools\nreturn itertools.count()", "too large"),
    "cycle": ("a = []\na.append(a)\nreturn a", "too large"),
    "input": ("return float(input())", "input()"),
    "sys-exit": ("import sys\nsys.exit(0)", "sys.exit()"),
    "os-exit": ("import os\nos._exit(0)", "os._exit()"),
    "interrupt": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "segmentation fault"),
    "abort": ("import os\nos.abort()", "abort"),
    "equals-all": (
        "class Any:\n    __eq__ = __le__ = __ge__ = __lt__ = lambda *_: True\nreturn Any()",
        "an object of type Any",
    ),
    "float-equals-all": (
        "class Any(float):\n    __eq__ = __le__ = __ge__ = lambda *_: True\nreturn Any(77)",
        "returned 77.0",
    ),
    "unprintable-error": (
        "class Odd(Exception):\n    def __str__(self): raise self\nraise Odd",
        "raised Odd",
    ),
    "surrogate": ("raise ValueError('\\ud800')", "raised ValueError"),
}
CONFINED = {
    "allocate": ("return len(bytearray(3 * 10**9))", "memory"),
    "allocate-array": ("return np.ones(3 * 10**9 // 8).sum()", "memory"),
    "list-everything": ("import itertools\nlist(itertools.product([0, 1], repeat=24))", "memory"),
    "big-file": ("open('big', 'wb').write(bytes(10**8))", "wrote over"),
    "many-files": ("for i in range(999): open(f'f{i}', 'wb').write(bytes(10**6))", "wrote over"),
    "garbage": ("import os\nos.write(4, b'\\xff' * 99)", "interfered"),
    "half-a-message": ("import os\nos.write(4, b'\\0\\0\\1\\0')\nos.read(3, 1)", "slept"),
    "closes-channel": ("import os, time\nos.close(4)\ntime.sleep(600)", "slept"),
    "kills-itself": ("import os\nos.kill(os.getpid(), 9)", "PermissionError"),
    "threads": (
        "import threading, time\nthreading.stack_size(65536)\nfor _ in range(99):\n"
        "    threading.Thread(target=time.sleep, args=[600]).start()\ntime.sleep(600)",
        "threads",
    ),
}


def a_class(cases):
    bad = {name: modules({"hypothesis_weight": body}) for name, (body, _) in cases.items()}
    return bad | {"right": modules()}


@pytest.fixture(scope="module")
def confined(grade):
    quick = ANYWHERE | CONFINED
    # Filling the memory a tuple at a time can outlast the quick limit, which would be named first.
    slow = {"list-everything": quick.pop("list-everything")}
    unhurried = grade(a_class(slow), course="[limits]\ncall_seconds = 10")
    return unhurried | grade(a_class(quick), course=QUICK)


@pytest.fixture(scope="module")
def without_fork(tmp_path_factory):
    folder = tmp_path_factory.mktemp("no-fork")
    write_submissions(folder / "class", a_class(ANYWHERE))
    (folder / "course.toml").write_text(QUICK)
    program = "import os; vars(os).pop('fork', 0); from autograder.cli import run; run()"
    command = [sys.executable, "-c", program, "grade", "class", "--course", "course.toml"]
    refused = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert refused.returncode == 2 and "--no-sandbox" in refused.stderr
    done = subprocess.run([*command, "--no-sandbox"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "unconfined" in done.stdout, done.stderr
    return students_in(folder / "results")


def assert_costs_one_question(results, name, cause):
    assert results["right"]["score"] == FULL
    assert lost(results[name]) == ["hypothesis_weight"]
    assert results[name]["score"] == full_less("hypothesis_weight")
    assert said(results[name], "hypothesis_weight").startswith(("hypothesis_weight(", "Your code"))
    assert cause in said(results[name], "hypothesis_weight")


@linux_only
@pytest.mark.parametrize("name", ANYWHERE | CONFINED)
def test_in_the_sandbox(confined, name):
    assert_costs_one_question(confined, name, (ANYWHERE | CONFINED)[name][1])


@pytest.mark.parametrize("name", ANYWHERE)
def test_where_there_is_no_fork(without_fork, name):
    assert_costs_one_question(without_fork, name, ANYWHERE[name][1])


@linux_only
def test_slow_but_right_code_keeps_its_marks_beside_a_loop(grade):
    slow = "import math, time\nend = time.process_time() + 0.12\n"
    slow += "while time.process_time() < end: pass\nreturn math.log((1 - error) / error)"
    chatty = (
        "print(self.w, x)\nwrong = y * (self.w @ x) <= 0\nself.w += wrong * y * x\nreturn wrong"
    )
    bodies = {"entropy": "while True: pass", "hypothesis_weight": slow, "update": chatty}
    results = grade({"a": modules(bodies), "b": modules()})
    assert lost(results["a"]) == ["entropy"]


@linux_only
def test_a_busy_machine_changes_no_mark(grade):
    students = {f"s{i}": modules({"entropy": "while True: pass"}) for i in range(3)}
    spin = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(spin) for _ in range(8)]
    try:
        results = grade(students, "--jobs", 3, course=QUICK)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert [lost(student) for student in results.values()] == [["entropy"]] * 3
