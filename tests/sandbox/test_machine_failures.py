"""A failure of the grader or the machine is never a student's lost mark."""

import re
import signal
import subprocess
import sys

import pytest

from tests.engine import graded
from tests.helpers import contents, linux_only, students_in, write_submissions
from tests.sandbox.running import WAITS, Running, is_alive, until
from tests.small_assignment import COURSE, COURSE_FILE, modules
from tests.without_landlock import WITHOUT_AFFINITY

pytestmark = linux_only

WAITING, RIGHT = modules(area=WAITS), modules()
FAILED, FULL = ("error", None), ("graded", 100)
SIGNALS = ["SIGHUP", "SIGINT", "SIGKILL", "SIGTERM"]  # by name: Windows lacks some


@pytest.fixture(scope="module")
def earlier(autograder, tmp_path_factory):
    folder = write_submissions(
        tmp_path_factory.mktemp("earlier"), {"class/a": RIGHT, "class/b": RIGHT}
    )
    assert autograder("grade", "class", "--course", COURSE_FILE, cwd=folder).returncode == 0
    return contents(folder / "results")


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_leaves_earlier_results_and_nothing_else(earlier, tmp_path, how):
    write_submissions(tmp_path, {"results": earlier})
    with Running(tmp_path, {"a": WAITING, "b": RIGHT}, jobs=2) as run:
        run.next_worker()
        family = run.family()
        run.command.send_signal(signal.Signals[how])
        assert run.command.wait(60) != 0
    until(lambda: not any(map(is_alive, family)))
    assert list((tmp_path / "tmp").iterdir()) == []
    assert contents(tmp_path / "results") == earlier


def test_a_signal_to_a_worker(tmp_path):
    with Running(tmp_path, dict.fromkeys(SIGNALS, WAITING) | {"spared": RIGHT}) as run:
        for how in SIGNALS:
            run.next_worker().send_signal(signal.Signals[how])
        assert run.outcome() == (1, dict.fromkeys(SIGNALS, FAILED) | {"spared": FULL})


def test_a_signal_to_a_judge(tmp_path):
    with Running(tmp_path, dict.fromkeys(SIGNALS, WAITING) | {"spared": RIGHT}) as run:
        for how in SIGNALS:
            worker = run.next_worker()
            (judge,) = (
                each for each in run.family("engine.runner") if each.info["cwd"] == worker.cwd()
            )
            judge.send_signal(signal.Signals[how])
            run.let_go(worker)
        assert run.outcome() == (1, dict.fromkeys(SIGNALS, FAILED) | {"spared": FULL})


def test_a_killed_grader_process(tmp_path):
    with Running(tmp_path, {"a": WAITING, "b": WAITING, "c": RIGHT}, jobs=2) as run:
        run.next_worker(), run.next_worker()
        graders = [each for each in run.family() if each.info["cmdline"] == run.command.cmdline()]
        assert len(graders) == 2
        for each in graders:
            each.kill()
        assert run.outcome() == (1, {"a": FAILED, "b": FAILED, "c": FULL})


def test_a_write_to_a_full_device():
    writes = modules(area="open('/dev/full', 'wb', 0).write(b'x')\nreturn width * height")
    results = graded(COURSE, {"a": writes, "b": RIGHT}, confinement="none")
    assert [(each["status"], each["score"]) for each in results.values()] == [FAILED, FULL]
    assert "the disk is full" in results["a"]["reason"]


def test_a_full_disk(tmp_path):
    """The temporary folder is a disk of 2 MB, which only this command can see."""
    mount = 'mount -t tmpfs -o size=2m small "$0" && TMPDIR="$0" exec "$@"'
    (tmp_path / "tmp").mkdir()
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path / "tmp"]
    if subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    writes = "open('cache', 'wb').write(bytes(4 * 10**6))"
    right = "return width * height"
    students = {
        "a-writes": modules(area=f"{writes}\n{right}"),
        "b-catches": modules(area=f"try: {writes}\nexcept OSError: return None\n{right}"),
        "c-writes-on-import": modules(area=f"assert SAVED\n{right}\n"),
        "d-writes-nothing": RIGHT,
    }
    students["c-writes-on-import"]["shapes.py"] += f"\nSAVED = {writes}\n"
    write_submissions(tmp_path / "class", students)
    command = [sys.executable, "-m", "autograder", "grade", "class", "--jobs", "1"]
    done = subprocess.run([*on_small_disk, *command, "--course", COURSE_FILE], cwd=tmp_path)
    results = list(students_in(tmp_path / "results").values())
    assert [(each["status"], each["score"]) for each in results] == [FAILED] * 3 + [FULL]
    assert all(re.search("disk is full|No space left", each["reason"]) for each in results[:3])
    assert done.returncode == 1


def test_it_grades_where_a_process_may_not_choose_its_cores(tmp_path):
    write_submissions(tmp_path, {"class/a": RIGHT, "class/b": RIGHT})
    command = [*WITHOUT_AFFINITY, sys.executable, "-m", "autograder", "grade", "class"]
    subprocess.run([*command, "--course", COURSE_FILE], cwd=tmp_path, check=True)
    assert [each["score"] for each in students_in(tmp_path / "results").values()] == [100, 100]
