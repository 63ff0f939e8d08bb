"""Ordinary libraries work in the sandbox as they do outside it, within the default memory."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from autograder.course.settings import Limits
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.libraries import libraries, staff_libraries
from tests.engine import course_in
from tests.helpers import NEEDS_TORCH, linux_only
from tests.sandbox import everyday
from tests.sandbox.workers import call, program_in

pytestmark = [linux_only, pytest.mark.filterwarnings("ignore")]

EXPECTED = {
    "event_loop": ["slept", 1],
    "pools_of_threads": (list(range(32)), [1]),
    "files": ([0, 1, 2], [(7,)], True, ("image/png", None)),
    "tables_and_plots": (b"\x89PNG", "2024-07-01 10:00:00+00:00"),
    "plain_pytest": 0,
    "ipython": 42,
}
AS_OUTSIDE = ["neighbours_and_clusters", "all_cores", "estimator_checks", "scientific"]
# By a name that no reading of the source finds, so the worker must import it for itself.
IMPORTS = "def load(name, size=0):\n    __import__(name)\n    return len(b'x' * size)\n"


@pytest.fixture(scope="module")
def program(sandbox):
    work = {"work.py": Path(everyday.__file__).read_text()}
    with program_in(sandbox, work, Limits(call_seconds=10, import_seconds=60)) as program:
        program.libraries.preloaded.clear()
        yield program


@pytest.mark.parametrize("name", [*EXPECTED, *AS_OUTSIDE])
def test_everyday_use(program, name):
    outside = EXPECTED[name] if name in EXPECTED else getattr(everyday, name)()
    assert call(program, "outcome", name) == repr(outside)
    assert program.refused == []


@pytest.mark.skipif(not find_spec("torch"), reason=NEEDS_TORCH)
def test_a_network_trains_and_is_saved(program):
    assert call(program, "outcome", "network") == "True"
    assert program.refused == []


def test_importing_a_library_takes_none_of_the_students_time_or_memory(sandbox):
    limits = Limits(call_seconds=0.1, question_seconds=0.1, memory_mb=16)
    with program_in(sandbox, {"work.py": IMPORTS}, limits) as program:
        assert call(program, "load", "scipy.linalg", 8 * 2**20) == 8 * 2**20
        with pytest.raises(Stopped, match="memory"):
            call(program, "load", "scipy.fft", 24 * 2**20)


def test_imports_have_a_limit_of_their_own(sandbox):
    program = program_in(sandbox, {"work.py": IMPORTS}, Limits(import_seconds=0.05))
    with program, pytest.raises(Stopped, match="import"):
        call(program, "load", "scipy.stats")


def test_only_names_that_the_staff_chose_are_imported_unconfined(tmp_path):
    files = {
        "solutions/work.py": "import psutil, given\ndef f():\n    return 1\n",
        "solutions/given.py": "from jinja2 import nodes\n",
        "grading/test_work.py": "import pytest, work\ndef test_f():\n    assert work.f() == 1\n",
    }
    assignment = course_in(tmp_path, files).assignment
    assert staff_libraries(assignment) == ["jinja2", "jinja2.nodes", "psutil"]
    used = libraries({"work.py": b"import numpy.f2py.__main__, antigravity"}, ["work"])
    assert used.preloaded == ["numpy"]
