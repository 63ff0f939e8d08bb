"""One bad function costs one question, with a message that names the cause."""

import shutil
import subprocess
import sys

import pytest

from tests.engine import graded, limited
from tests.helpers import linux_only, lost, said, students_in, write_submissions
from tests.small_assignment import COURSE, FOLDER, modules

QUICK = {"call_seconds": 0.2, "wall_seconds": 0.2, "question_seconds": 0.3}
SMALL = {"scratch_mb": 1, "output_mb": 2}
LOOP = "while True: pass"
# Each file is under the limit, and never stays under one name for long.
RENAMES = """\
import os
for count in range(1, 40):
    with open(f'0-{count}', 'wb') as file:
        file.write(bytes(500_000))
    for turn in range(6):
        for n in range(1, count + 1):
            os.rename(f'{turn % 2}-{n}', f'{1 - turn % 2}-{n}')
for name in os.listdir():
    if name[0] == '0':
        os.remove(name)
return width * height * depth
"""

ANYWHERE = {
    "loop": ("while True:\n    pass", "ran out of time"),
    "loop-in-c": ("return sum(range(10**12))", "ran out of time"),
    "loop-that-catches": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "ran out of time",
    ),
    "slow-each-time": (
        "import time\nend = time.process_time() + 0.08\nwhile time.process_time() < end: pass",
        "in all",
    ),
    "sleep": ("import time\ntime.sleep(600)", "slept"),
    "naps": ("import time\nwhile True: time.sleep(0.005)", "slept"),
    "recursion": ("return volume(width, height, depth)", "RecursionError"),
    "print": ("for _ in range(200): print('x' * 10**6)", "printed over"),
    "print-caught": (
        "for _ in range(200):\n    try: print('x' * 10**6)\n    except BaseException: pass",
        "printed over",
    ),
    "endless-iterator": ("import itertools\nreturn itertools.count()", "returned an"),
    "cycle": ("a = []\na.append(a)\nreturn a", "returned [["),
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
        "expected 60",
    ),
    "unprintable-error": (
        "class Odd(Exception):\n    def __str__(self): raise self\nraise Odd",
        "raised Odd",
    ),
    "surrogate": ("raise ValueError('\\ud800')", "raised ValueError"),
}
CONFINED = {
    "allocate": ("return len(bytearray(3 * 10**9))", "memory"),
    "allocate-array": ("import numpy as np\nreturn np.ones(3 * 10**9 // 8).sum()", "memory"),
    "big-file": ("open('big', 'wb').write(bytes(10**8))", "wrote over"),
    "many-files": ("for i in range(999): open(f'f{i}', 'wb').write(bytes(10**6))", "wrote over"),
    "many-folders": ("import os\nfor i in range(10**6): os.mkdir(f'{width}-{i}')", "wrote over"),
    "renamed-files": (RENAMES, "wrote over"),
    "deleted-file": (
        "import os\nfile = open('f', 'wb', 0)\nos.remove('f')\n"
        "while True: os.pwrite(file.fileno(), bytes(900_000), 0)",
        "wrote over",
    ),
    "garbage": ("import os\nos.write(3, b'\\xff' * 99)", "interfered"),
    "half-a-message": ("import os\nos.write(3, b'\\0\\0\\1\\0\\0')\nos.read(3, 1)", "slept"),
    "closes-channel": ("import os, time\nos.close(3)\ntime.sleep(600)", "slept"),
    "kills-itself": ("import os\nos.kill(os.getpid(), 9)", "PermissionError"),
    "threads": (
        "import threading, time\nthreading.stack_size(65536)\nfor _ in range(99):\n"
        "    threading.Thread(target=time.sleep, args=[600]).start()\ntime.sleep(600)",
        "threads",
    ),
}


# These have the usual time, so that the limit on time is not the one that is named.
LARGE = {
    "list-everything": ("import itertools\nlist(itertools.product([0, 1], repeat=24))", "memory"),
    "huge-list": ("return [0.5] * 10**5", "returned [0.5, 0.5"),
    "huge-text": ("return 'x' * 10**7", "returned 'xxx"),
    "too-large": ("return 'x' * 70 * 2**20", "over 64 MB"),
    "many-axes": ("import numpy as np\nreturn np.zeros((100000,) + (1,) * 18, bool)", "returned"),
}
# Each takes a new interpreter or two, so these are only the stops that work differently there.
NO_FORK = ["loop", "sleep", "print", "os-exit", "segfault"]


def a_class(cases):
    bad = {name: modules(volume=body) for name, (body, _) in cases.items()}
    return bad | {"right": modules()}


@pytest.fixture(scope="module")
def confined():
    unhurried = graded(limited(COURSE, call_seconds=10), a_class(LARGE))
    return unhurried | graded(limited(COURSE, **QUICK, **SMALL), a_class(ANYWHERE | CONFINED))


@pytest.fixture(scope="module")
def without_fork(tmp_path_factory):
    folder = tmp_path_factory.mktemp("no-fork")
    write_submissions(folder / "class", a_class({name: ANYWHERE[name] for name in NO_FORK}))
    limits = "".join(f"{name} = {value}\n" for name, value in (QUICK | SMALL).items())
    # Each tester is a new interpreter here. With pure tests, one can serve many students.
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    for path in folder.glob("grading/test_*.py"):
        path.write_text(f"{path.read_text()}\npytestmark = pytest.mark.pure\n")
    (folder / "course.toml").write_text(f'source = "."\n[limits]\n{limits}')
    program = "import os; vars(os).pop('fork', 0); from autograder.cli import run; run()"
    command = [sys.executable, "-c", program, "grade", "class", "--course", "course.toml"]
    refused = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert refused.returncode == 2 and "--no-sandbox" in refused.stderr
    done = subprocess.run([*command, "--no-sandbox"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "unconfined" in done.stdout, done.stderr
    return students_in(folder / "results")


def assert_costs_one_question(results, name, cause):
    assert results["right"]["score"] == 100
    assert lost(results[name]) == ["volume"], results[name]
    assert results[name]["score"] == 80
    message = said(results[name], "volume")
    assert message.startswith(("volume(", "Your code"))
    assert cause in message and len(message) < 2000


@linux_only
@pytest.mark.parametrize("name", ANYWHERE | CONFINED | LARGE)
def test_in_the_sandbox(confined, name):
    assert_costs_one_question(confined, name, (ANYWHERE | CONFINED | LARGE)[name][1])


@pytest.mark.parametrize("name", NO_FORK)
def test_where_there_is_no_fork(without_fork, name):
    assert_costs_one_question(without_fork, name, ANYWHERE[name][1])


@linux_only
def test_one_student_cannot_take_longer_than_the_cap():
    students = {"endless": modules(area=LOOP, volume=LOOP, shout=LOOP), "next": modules()}
    results = graded(limited(COURSE, call_seconds=0.2, student_seconds=0.3), students)
    assert "ran out of time" in said(results["endless"], "area")
    assert "0.3 s for the whole assignment" in said(results["endless"], "shout")
    assert "out-of-time" in [flag["kind"] for flag in results["endless"]["flag_details"]]
    assert (results["next"]["score"], results["next"]["flags"]) == (100, [])


@linux_only
def test_a_busy_machine_changes_no_mark():
    """Eight loops at once are the load, and each student's right answers must wait for a core."""
    slow = "import time\nend = time.process_time() + 0.02\nwhile time.process_time() < end: pass\n"
    work = modules(volume=LOOP, shout=f"{slow}return word.upper() + '!'")
    students = {f"s{n}": work for n in range(8)}
    results = graded(limited(COURSE, **QUICK | {"wall_seconds": 0.1}), students, jobs=8)
    assert [lost(student) for student in results.values()] == [["volume"]] * 8
