"""What the rules of marking ask of a program in the sandbox, and how it loads a student's files."""

import os
import signal
import time

import psutil
import pytest

from autograder.course.settings import Limits
from autograder.engine.sandbox import channel
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.watchdog import Budget
from autograder.model.errors import GraderError
from tests.helpers import linux_only
from tests.sandbox.running import is_alive, until
from tests.sandbox.workers import call, program_in

pytestmark = linux_only

CODE = """\
import os, select, socket, subprocess, sys, time

def has(name):
    return name in sys.modules

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def run(code):
    exec(code)

def attempt(code):
    try:
        exec(code)
    except OSError:
        pass
"""
WORK = {"work.py": CODE}


def test_more_modules_reach_only_the_workers_that_ask(sandbox):
    branch = sandbox.branch()
    hidden = "autograder.formats.table"  # which a worker could not read for itself
    assert branch.with_modules([hidden]) is branch.with_modules([hidden])
    with program_in(branch.with_modules([hidden]), WORK) as more, program_in(branch, WORK) as plain:
        assert call(more, "has", hidden)
        assert not call(plain, "has", hidden)


def test_a_function_of_the_graders_runs_without_the_proxy(sandbox):
    with program_in(sandbox.with_modules(["base64"]), WORK) as program:
        program.open()
        assert program.run("base64", "b16encode", b"\xff") == b"FF"


@pytest.mark.parametrize("short_call", ["spin(0.004)", "time.sleep(0.004)"])
def test_short_calls_in_several_programs_draw_on_one_budget(sandbox, short_call):
    budget, calls = Budget(0.1), 0
    with pytest.raises(Stopped, match="student"):
        for _ in range(4):
            with program_in(sandbox, WORK, budget=budget) as program:
                for _ in range(10):
                    call(program, "run", short_call)
                    calls += 1
    assert 5 < calls <= 26


def test_a_sleep_counts_in_full_when_the_grader_waits_for_a_core(sandbox, monkeypatch):
    check = channel.Watch.check

    def late_check(*arguments):
        time.sleep(0.05)
        return check(*arguments)

    monkeypatch.setattr(channel.Watch, "check", late_check)
    with program_in(sandbox, WORK, Limits(wall_seconds=0.4)) as program:
        call(program, "run", "select.select([], [], [], 0.1)")
        with pytest.raises(Stopped, match="sleep"):
            call(program, "run", "select.select([], [], [], 1)")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("spin(0.05); held = b'x' * 40 * 2**20; spin(9)", "call"),
        ("held = b'x' * 300 * 2**20", "memory"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, 2 * r.getrlimit(r.RLIMIT_AS)[1:])\n"
         "time.sleep(0.2); held = b'x' * 300 * 2**20; time.sleep(9)", "memory"),
    ],
    ids=["holds-a-little", "holds-too-much", "lifts-its-own-limit"],
)  # fmt: skip
def test_the_cause_of_a_stop_is_the_true_one(sandbox, code, cause):
    limits = Limits(call_seconds=0.3 if cause == "call" else 9)
    with program_in(sandbox, WORK, limits) as program, pytest.raises(Stopped, match=cause):
        call(program, "run", code)


@pytest.mark.parametrize(
    ("code", "refused"),
    [
        ("subprocess.run(['true'])", ["start a process"]),
        ("import multiprocessing; multiprocessing.Pool(2)", ["start a process"]),
        ("socket.socket()", ["open a network connection"]),
        (f"open({__file__!r})", [f"read {__file__}"]),
        ("open('../beside', 'x')", ["write ../beside"]),
        ("open('mine', 'w'); import wave; open('/no/such/file')", []),
    ],
    ids=["process", "pool", "network", "read", "write", "nothing"],
)
def test_a_refusal_is_known_even_if_it_is_caught(sandbox, code, refused):
    with program_in(sandbox, WORK) as program:
        call(program, "attempt", code)
        assert program.refused == refused
        call(program, "has", "os")
        assert program.refused == []


@pytest.mark.parametrize("generations", [1, 2, 3], ids=["branch", "importer", "first"])
def test_a_fork_server_that_dies_is_started_again(sandbox, generations):
    with program_in(sandbox.branch().with_modules(["wave"]), WORK) as program:
        worker = psutil.Process(program.open().process.pid)
        server = worker.parents()[generations - 1]
        assert server in psutil.Process().children(recursive=True)
        os.kill(server.pid, signal.SIGKILL)
        until(lambda: not is_alive(worker))
        with pytest.raises(GraderError, match="fork server"):  # which is no student's lost mark
            call(program, "has", "wave")
        assert call(program, "has", "wave")


OWN = "def width(xs):\n    return max(xs) - min(xs)\n"
EXPERIMENT = "import random\nprint(random.randint(1, 6))\n"


@pytest.mark.parametrize(
    ("files", "body"),
    [
        ({"statistics.py": OWN}, "from statistics import width\nsix = width([1, 7])"),
        ({"csv.py": OWN}, "from csv import *\nsix = width([1, 7])"),
        ({"csv/__init__.py": "", "csv/a.py": OWN}, "import csv.a\nsix = csv.a.width([0, 6])"),
        ({"a.py": "from queue import six", "queue.py": "six = 6"}, "from a import six"),
        ({"random.py": EXPERIMENT}, "import random\nsix = random.choice([6])"),
        ({"fractions.py": "while True: pass"}, "import statistics\nsix = statistics.mean([6])"),
        ({"time.py": "while True: pass"}, "import time\nsix = time.gmtime(6).tm_sec"),
    ],
    ids=["own", "star", "package", "by-a-helper", "stray", "not-imported", "built-in"],
)  # fmt: skip
def test_a_students_module_may_have_the_name_of_a_loaded_one(sandbox, files, body):
    work = f"{body}\ndef answer():\n    return six\n"
    with program_in(sandbox, files | {"work.py": work}) as program:
        assert call(program, "answer") == 6
        assert not (program.loaded.errors or program.stuck)


@pytest.mark.parametrize(("heading", "shared"), [("# %% cell 1\n", True), ("", False)])
def test_a_notebook_is_one_module_under_each_of_its_names(sandbox, heading, shared):
    text = f"{heading}def shared():\n    import work, other\n    return work is other\n"
    with program_in(sandbox, {"work.py": text, "other.py": text}) as program:
        assert call(program, "shared") is shared
