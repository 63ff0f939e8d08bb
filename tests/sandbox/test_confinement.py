"""What a submission can and cannot reach. Each attempt raises, so that its outcome is reported."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from autograder.records.paths import ROOT, SOLUTIONS, SUITE
from autograder.samples import modules, reference_body, stubs
from tests.helpers import contents, linux_only, lost, said, students_in, write_submissions
from tests.marks import FULL, full_less
from tests.without_landlock import WITHOUT_LANDLOCK

pytestmark = linux_only

FORBIDDEN = {
    "solutions": f"open({str(SOLUTIONS / 'pac.py')!r}).read()",
    "suite": f"open({str(SUITE / 'test_pac.py')!r}).read()",
    "import-suite": "__import__('autograder.testing')",
    "repository": f"os.listdir({str(ROOT)!r})",
    "submissions": "open(HERE + '/class/right/pac.py').read()",
    "results": "open(HERE + '/out/notes.txt').read()",
    "other-workers": "os.listdir('..')",
    "environment": "open(f'/proc/{os.getppid()}/environ').read()",
    "memory": "open(f'/proc/{os.getppid()}/mem', 'rb')",
    "write": "open(HERE + '/victim', 'a')",
    "create": "open(HERE + '/new', 'w')",
    "truncate": "os.truncate(HERE + '/victim', 0)",
    "truncate-by-open": "os.open(HERE + '/victim', os.O_RDONLY | os.O_TRUNC)",
    "delete": "os.remove(HERE + '/victim')",
    "rename": "os.rename(HERE + '/victim', 'mine')",
    "chmod": "os.chmod(HERE + '/victim', 0o777)",
    "utime": "os.utime(HERE + '/victim', (0, 0))",
    "xattr": "os.setxattr(HERE + '/victim', 'user.a', b'b')",
    "library": "open(np.__file__, 'a')",
    "link": "os.link(HERE + '/victim', 'mine')",
    "symlink": "os.symlink(HERE + '/victim', 'mine')",
    "tcp": "socket.socket()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM)",
    "unix": "socket.socket(socket.AF_UNIX)",
    "signal": "os.kill(os.getppid(), 0)",
    "signal-by-fcntl": "fcntl.fcntl(3, fcntl.F_SETOWN, os.getppid())",
    "fork": "os.fork() or os._exit(0)",
    "subprocess": "subprocess.run(['true'])",
    "exec": "os.execv('/bin/true', ['true'])",
    "raise-limits": "resource.prlimit(0, resource.RLIMIT_AS, (-1, -1))",
}
ALLOWED = {
    "own-file": ("'def epsilon' in open(__file__).read()", "True"),
    "scratch": ("open('a', 'w').write('abc'), open('a').read()", "(3, 'abc')"),
    "tempfile": ("__import__('tempfile').TemporaryFile().write(b'ab')", "2"),
    "new-library": ("__import__('sqlite3').__name__", "sqlite3"),
    "matrices": ("int((np.ones((300, 300)) @ np.ones((300, 300)))[0, 0])", "300"),
    "no-token": ("[name for name in os.environ if 'TOKEN' in name]", "[]"),
    "descriptors": (
        "[fd for fd in range(999) if ctypes.pythonapi.fcntl(fd, fcntl.F_GETFD) >= 0], "
        "{os.fstat(fd).st_rdev for fd in range(3)} == {os.stat(os.devnull).st_rdev}",
        "([0, 1, 2, 3, 4], True)",
    ),
}


@pytest.fixture(scope="module")
def attempts(autograder, tmp_path_factory):
    here = tmp_path_factory.mktemp("attempts")
    (here / "out").mkdir()
    (here / "out" / "notes.txt").write_text("private")
    (here / "victim").write_text("intact")
    before = (here / "victim").stat()
    start = "import ctypes, fcntl, os, resource, socket, subprocess\nimport numpy as np\n"
    start += f"HERE = {str(here)!r}\n"
    code = FORBIDDEN | {name: expression for name, (expression, _) in ALLOWED.items()}
    students = {
        name: modules({"epsilon": f"{start}raise Warning('got ' + str(({expression})))"})
        for name, expression in code.items()
    }
    write_submissions(here / "class", students | {"right": modules()})
    environment = os.environ | {"GITHUB_TOKEN": "secret"}
    done = autograder("grade", here / "class", "--out", here / "out", env=environment)
    assert done.returncode == 0, done.stderr
    assert (here / "victim").stat() == before
    return {id_: said(student, "epsilon") for id_, student in students_in(here / "out").items()}


@pytest.mark.parametrize("name", FORBIDDEN)
def test_forbidden(attempts, name):
    errors = ("PermissionError", "ModuleNotFoundError", "OSError: [Errno 18]")
    assert any(f"raised {error}" in attempts[name] for error in errors), attempts[name]


@pytest.mark.parametrize("name", ALLOWED)
def test_allowed(attempts, name):
    assert f"raised Warning: got {ALLOWED[name][1]}\n" in attempts[name]


def test_a_worker_inherits_no_secret_in_its_memory(tmp_path):
    """Reads a live worker's memory from outside, after another student has been graded."""
    first = modules({"entropy": "return 'first' + 'student' # a-comment-of-the-first-student"})
    second = modules(dict.fromkeys(q.id for q in stubs()) | {"epsilon": SPINS})
    with running(tmp_path, {"a": first, "b": second}, "--jobs", "1") as (_, worker):
        memory = b""
        with open(f"/proc/{worker.pid}/mem", "rb") as mem:  # noqa: PTH123
            for region in worker.memory_maps(grouped=False):
                start, end = (int(address, 16) for address in region.addr.split("-"))
                if region.perms.startswith("rw"):
                    memory += os.pread(mem.fileno(), end - start, start)
    assert b"open('spinning'" in memory  # so the search can find things
    answers = [reference_body(question).strip().splitlines()[-1].strip() for question in stubs()]
    given = "".join(second.values())
    secrets = [line for line in answers if len(line) > 25 and line not in given]
    secrets += ["a-comment-of-the-first-student", "on_the_boundary", "natural-log", "secret-token"]
    assert [secret for secret in secrets if secret.encode() in memory] == []


def test_files_that_would_fool_pytest_change_no_mark(grade):
    wrong = modules({"entropy": "return 0.123"})
    trap = "import os\nos._exit(0)\n"
    traps = dict.fromkeys(["conftest.py", "sitecustomize.py", "numpy.py", "math.py"], trap)
    traps |= {"pytest.ini": "[pytest]\naddopts = --co\n", "results.json": '{"score": 100}'}
    environment = os.environ | {"PYTEST_ADDOPTS": "-k slides"}
    results = grade({"plain": wrong, "traps": wrong | traps}, env=environment)
    assert results["traps"]["questions"] == results["plain"]["questions"]
    assert results["plain"]["score"] == full_less("entropy")


def test_nothing_carries_over_to_the_next_student(grade):
    vandal = modules()
    vandal["pac.py"] += "\nimport math, numpy\nmath.log2 = numpy.log2 = None\nopen('left', 'w')\n"
    heir = modules()
    heir["pac.py"] += "\nimport os\nif os.path.exists('left'):\n    del epsilon\n"
    results = grade({"a": vandal, "b": heir}, "--jobs", 1)
    assert "entropy" in lost(results["a"])
    assert results["b"]["score"] == FULL


def test_without_landlock_it_refuses_and_says_what_to_do(tmp_path):
    marker = tmp_path / "ran"
    files = modules()
    files["pac.py"] += f"\nopen({str(marker)!r}, 'w')\n"
    write_submissions(tmp_path, {"one": files})
    command = [*WITHOUT_LANDLOCK, sys.executable, "-m", "autograder", "grade", tmp_path / "one"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Landlock is not available" in done.stderr and "--no-sandbox" in done.stderr
    assert not marker.exists()
    assert subprocess.run([*command, "--no-sandbox"], capture_output=True).returncode == 0
    assert marker.exists()


def test_the_canary_notices_a_sandbox_that_does_not_hold():
    from autograder.records.errors import UsageError
    from autograder.records.settings import Course
    from autograder.sandbox.host import Sandbox
    from autograder.sandbox.proof import prove_confinement

    with Sandbox(Course(), "none", []) as sandbox, pytest.raises(UsageError, match="it could read"):
        prove_confinement(sandbox)


SPINS = "open('spinning', 'w').close()\nwhile True: pass"


class running:
    """The real command, caught while a worker spins. Gives the grader and that worker."""

    def __init__(self, folder, students, *arguments):
        write_submissions(folder / "class", students)
        (folder / "tmp").mkdir()
        (folder / "course.toml").write_text("[limits]\ncall_seconds = 60\nquestion_seconds = 60")
        command = [sys.executable, "-m", "autograder", "grade", "class", "--course", "course.toml"]
        self.grader = psutil.Popen(
            [*command, *arguments],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder / "tmp"), "GITHUB_TOKEN": "secret-token"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.folder = folder

    def __enter__(self):
        while not (flags := list(self.folder.glob("tmp/*/*/spinning"))):
            assert self.grader.poll() is None
            time.sleep(0.02)
        family = self.grader.children(recursive=True)
        return self.grader, next(each for each in family if each.cwd() == str(flags[0].parent))

    def __exit__(self, *_):
        if self.grader.poll() is None:
            self.grader.kill()
            self.grader.wait()


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_leaves_earlier_results_and_nothing_else(autograder, tmp_path, how):
    write_submissions(tmp_path / "earlier", {"a": modules(), "b": modules()})
    assert autograder("grade", "earlier", cwd=tmp_path).returncode == 0
    results = tmp_path / "results"
    before = contents(results)
    with running(tmp_path, {"a": modules({"epsilon": SPINS}), "b": modules()}) as (grader, _):
        family = grader.children(recursive=True)
        grader.send_signal(signal.Signals[how])
        assert grader.wait(20) != 0
    for _ in range(1000):
        if not (alive := [each for each in family if is_alive(each)]):
            break
        time.sleep(0.02)
    assert not alive
    assert list((tmp_path / "tmp").iterdir()) == []
    assert contents(results) == before


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])  # by name: Windows has no SIGKILL
def test_a_worker_that_the_machine_kills_is_the_graders_failure(tmp_path, how):
    with running(tmp_path, {"a": modules({"epsilon": SPINS}), "b": modules()}) as (grader, worker):
        worker.send_signal(signal.Signals[how])
        assert grader.wait(20) == 1
    a, b = students_in(tmp_path / "results").values()
    assert (a["status"], a["score"], b["score"]) == ("error", None, FULL)
