"""What the rules of marking ask of the sandbox: more modules, one budget, and the refusals."""

from types import ModuleType

import pytest

from autograder.course.settings import Limits
from autograder.engine.proxy.trusted_side import TrustedSide
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.libraries import libraries
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin
from autograder.engine.sandbox.watchdog import Budget
from tests.helpers import linux_only
from tests.small_assignment import COURSE

pytestmark = linux_only

CODE = b"""\
import os, socket, subprocess, sys, time

def has(name):
    return name in sys.modules

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def attempt(code):
    try:
        exec(code)
    except OSError:
        pass
"""


@pytest.fixture(scope="module")
def sandbox():
    sandbox = Sandbox(COURSE.assignment, "landlock")
    yield sandbox
    sandbox.close()


def program_in(sandbox, limits=None, files=None, **options):
    files = files or {"work.py": CODE}
    used = libraries(files, ["work"])
    return Program(sandbox, files, ["work"], limits or Limits(), used, **options)


def call(program, name, *arguments):
    program.begin(Begin())
    program.allow(program.limits)
    side = TrustedSide(program.call, is_suite=lambda _: False)
    return side.ask("method", ModuleType("work"), name, *arguments)


def test_more_modules_reach_only_the_workers_that_ask(sandbox):
    branch = sandbox.branch()
    hidden = "autograder.formats.table"  # which a worker could not read for itself
    assert branch.with_modules([hidden]) is branch.with_modules([hidden])
    with program_in(branch.with_modules([hidden])) as more, program_in(branch) as plain:
        assert call(more, "has", hidden)
        assert not call(plain, "has", hidden)


def test_a_function_of_the_graders_runs_without_the_proxy(sandbox):
    with program_in(sandbox.with_modules(["base64"])) as program:
        program.open()
        assert program.run("base64", "b16encode", b"\xff") == b"FF"


def test_short_calls_in_several_programs_draw_on_one_budget(sandbox):
    budget, calls = Budget(0.1), 0
    with pytest.raises(Stopped, match="student"):
        for _ in range(4):
            with program_in(sandbox, budget=budget) as program:
                for _ in range(10):
                    call(program, "spin", 0.004)
                    calls += 1
    assert 5 < calls <= 26


@pytest.mark.parametrize(
    ("code", "refused"),
    [
        ("subprocess.run(['true'])", ["start a process"]),
        ("socket.socket()", ["open a network connection"]),
        (f"open({__file__!r})", [f"read {__file__}"]),
        ("open('../beside', 'x')", ["write ../beside"]),
        ("open('mine', 'w'); import wave; open('/no/such/file')", []),
    ],
    ids=["process", "network", "read", "write", "nothing"],
)
def test_a_refusal_is_known_even_if_it_is_caught(sandbox, code, refused):
    with program_in(sandbox) as program:
        call(program, "attempt", code)
        assert program.refused == refused
        call(program, "has", "os")
        assert program.refused == []
