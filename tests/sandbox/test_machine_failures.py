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

pytestmark = linux_only

WAITING, RIGHT = modules(area=WAITS), modules()
FAILED, FULL = ("error", None), ("graded", 100)
SIGNALS = ["SIGHUP", "SIGINT", "SIGKILL", "SIGTERM"]  # by name: Windows lacks some


def results_in(folder):
    """Leaves out the cache, which a run adds to as it goes."""
    files = contents(folder / "results")
    return {path: data for path, data in files.items() if not path.startswith(".cache/")}


@pytest.fixture(scope="module")
def earlier(autograder, tmp_path_factory):
    folder = write_submissions(
        tmp_path_factory.mktemp("earlier"), {"class/a": RIGHT, "class/b": RIGHT}
    )
    assert autograder("grade", "class", "--course", COURSE_FILE, cwd=folder).returncode == 0
    return results_in(folder)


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
    assert results_in(tmp_path) == earlier


def test_a_signal_to_a_worker(tmp_path):
    """The student is graded again, once."""
    students = dict.fromkeys([*SIGNALS, "twice"], WAITING)
    with Running(tmp_path, students) as run:
        for how in SIGNALS:
            run.next_worker().send_signal(signal.Signals[how])
            run.let_go(run.next_worker())
        run.next_worker().kill()
        run.next_worker().kill()
        assert run.outcome() == (1, dict.fromkeys(SIGNALS, FULL) | {"twice": FAILED})


def test_a_signal_to_the_tests_process(tmp_path):
    with Running(tmp_path, dict.fromkeys(SIGNALS, WAITING)) as run:
        for how in SIGNALS:
            worker = run.next_worker()
            testers = run.family("engine.runner")
            (tester,) = (process for process in testers if process.info["cwd"] == worker.cwd())
            tester.send_signal(signal.Signals[how])
            run.let_go(worker)
            run.let_go(run.next_worker())
        assert run.outcome() == (0, dict.fromkeys(SIGNALS, FULL))


@pytest.mark.parametrize("jobs", [1, 2])
def test_killed_fork_servers_cost_nobody_a_mark(tmp_path, jobs):
    with Running(tmp_path, {"a": WAITING, "b": RIGHT, "c": RIGHT}, jobs=jobs) as run:
        worker = run.next_worker()
        forked = run.family("serve_forks")
        servers = [process for process in forked if process.ppid() == run.command.pid]
        assert len(servers) == 2
        for server in servers:
            server.kill()
        until(lambda: not is_alive(worker))
        run.let_go(run.next_worker())
        assert run.outcome() == (0, dict.fromkeys("abc", FULL))
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_killed_grader_process(tmp_path):
    with Running(tmp_path, {"a": WAITING, "b": WAITING, "c": RIGHT}, jobs=2) as run:
        run.next_worker(), run.next_worker()
        graders = [each for each in run.family() if each.info["cmdline"] == run.command.cmdline()]
        assert len(graders) == 2
        for each in graders:
            each.kill()
        assert run.outcome() == (1, {"a": FAILED, "b": FAILED, "c": FULL})


def test_a_student_cannot_claim_that_the_disk_is_full():
    result = graded(COURSE, {"a": modules(area="raise OSError(28, 'No space left')")})["a"]
    assert (result["status"], result["questions"]["area"]["score"]) == ("graded", 0)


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
