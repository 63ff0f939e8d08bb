"""A mark depends on the submission alone: not on --jobs, a classmate or an unrelated question."""

import pytest

from tests.engine import graded, limited
from tests.helpers import linux_only, lost
from tests.marking.stats import FULL, RIGHT, busy, ending, modules

pytestmark = linux_only

LOOP = "while True: pass"
SETUP = "def setup():\n    global ONE\n    exec({!r}, {{}})\n    ONE = 1\nsetup()"
FACTORIALS = """\
def factorials(n):
    found = [1]
    for k in range(1, n):
        found.append(found[-1] * k)
    return found
factorials = factorials(1000)
"""
CHATTY = "print(self.total, value)\n"
# Loses a mark wherever a classmate's import has reached its process.
BYSTANDER = f"import sys\nassert 'matplotlib' not in sys.modules\n{RIGHT['mean']}"
MANY_LINES = "".join(f"def helper_{n}(x):\n    return x + {n}\n" for n in range(25_000))

RIGHT_WORK = {
    "setup": ending(SETUP.format(busy(0.03)), mean="return ONE * sum(values) / len(values)"),
    "longer-than-a-call": ending(
        SETUP.format(busy(0.4)), mean="return ONE * sum(values) / len(values)"
    ),
    "factorials": ending(FACTORIALS, mean="return factorials[1] * sum(values) / len(values)"),
    "a-plots": ending("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()"),
    "b-bystander": modules(mean=BYSTANDER),
    "long": ending(MANY_LINES),
}
# Each has one loop, in the question named, and slow but right code elsewhere.
BESIDE_A_LOOP = {
    "same-name": (
        modules(update=LOOP, merged=busy(0.12) + RIGHT["merged"]),
        ["update", "training"],
    ),
    "calls-what-passed": (
        modules(
            variance="while True: mean([2])",
            spread=None,
            fit_centre=busy(0.12) + RIGHT["fit_centre"],
        ),
        ["variance", "spread"],
    ),
    "slow-afterwards": (
        modules(
            log_odds=LOOP, merged=busy(0.12) + RIGHT["merged"], update=CHATTY + RIGHT["update"]
        ),
        ["log_odds"],
    ),
}
STUDENTS = RIGHT_WORK | {name: files for name, (files, _) in BESIDE_A_LOOP.items()}


@pytest.fixture(scope="module")
def quick(course):
    return limited(course, call_seconds=0.25)


@pytest.fixture(scope="module")
def results(quick):
    return graded(quick, STUDENTS)


@pytest.mark.parametrize("name", RIGHT_WORK)
def test_right_work_runs_as_written(results, name):
    assert (results[name]["score"], results[name]["notes"]) == (FULL, [])
    assert [each for each in results[name]["questions"].values() if each["messages"]] == []


@pytest.mark.parametrize("name", BESIDE_A_LOOP)
def test_a_loop_shortens_no_other_questions_time(results, name):
    assert lost(results[name]) == BESIDE_A_LOOP[name][1]


def test_eight_jobs_and_other_classmates_give_the_same_results(quick, results):
    students = {name: files for name, files in STUDENTS.items() if name not in ("long", "a-plots")}
    assert graded(quick, students, jobs=8).items() <= results.items()
