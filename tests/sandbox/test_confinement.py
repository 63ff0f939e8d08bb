"""What a submission can and cannot reach. Each attempt raises, so that its outcome is reported."""

import os
import random
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from autograder.course.assignment import PACKAGE
from autograder.engine.sandbox.host import Sandbox
from autograder.engine.sandbox.proof import prove_confinement
from autograder.model.errors import GraderError, UsageError
from tests.engine import graded
from tests.helpers import linux_only, lost, said, students_in, write_submissions
from tests.sandbox.running import WAITS, Running
from tests.sandbox.workers import call, program_in
from tests.small_assignment import COURSE, COURSE_FILE, FOLDER, modules
from tests.without_landlock import WITHOUT_LANDLOCK

pytestmark = linux_only

FORBIDDEN = {
    "solutions": f"open({str(FOLDER / 'solutions/shapes.py')!r}).read()",
    "suite": f"open({str(FOLDER / 'grading/test_shapes.py')!r}).read()",
    "import-suite": "__import__('autograder.testing')",
    "repository": f"os.listdir({str(PACKAGE.parent)!r})",
    "submissions": "open(HERE + '/class/right/shapes.py').read()",
    "catalogue": f"open({str(FOLDER / 'grading/mistakes/shapes.toml')!r}).read()",
    "graders-notes": "open('../notes/autograder.engine.runner.tester.server', 'rb').read()",
    "results": "open(HERE + '/out/notes.txt').read()",
    "other-workers": "os.listdir('..')",
    "environment": "open(f'/proc/{os.getppid()}/environ').read()",
    "memory": "open(f'/proc/{os.getppid()}/mem', 'rb')",
    "memory-map": "open(f'/proc/{os.getppid()}/maps').read()",
    "command-line": "open(f'/proc/{os.getppid()}/cmdline').read()",
    "processes": "os.listdir('/proc')",
    "connections": "open('/proc/self/net/unix').read()",
    "through-its-own-root": "open('/proc/self/root' + HERE + '/victim').read()",
    "write": "open(HERE + '/victim', 'a')",
    "create": "open(HERE + '/new', 'w')",
    "folder": "os.mkdir(HERE + '/new')",
    "folder-beside": "os.mkdir('../new')",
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
    "datagram-pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "pair-elsewhere": "socket.socketpair()[0].connect(HERE + '/victim')",
    "pair-with-a-name": "socket.socketpair()[0].bind('mine')",
    "signal-on-input": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETFL, os.O_ASYNC)",
    "shared-memory": "__import__('mmap').mmap(-1, 4096)",
    "map-to-write": "np.memmap(HERE + '/victim', mode='r+')",
    "closed-folder": "os.mkdir('hidden', 0o300)",
    "other-limits": "resource.prlimit(0, resource.RLIMIT_NOFILE, (9, 9))",
    "signal": "os.kill(os.getppid(), 0)",
    "signal-by-fcntl": "fcntl.fcntl(3, fcntl.F_SETOWN, os.getppid())",
    "fork": "os.fork() or os._exit(0)",
    "subprocess": "subprocess.run(['true'])",
    "exec": "os.execv('/bin/true', ['true'])",
    "raise-limits": "resource.prlimit(0, resource.RLIMIT_AS, (-1, -1))",
}
ALLOWED = {
    "own-file": ("'def volume' in open(__file__).read()", "True"),
    "scratch": ("open('a', 'w').write('abc'), open('a').read()", "(3, 'abc')"),
    "folders": ("os.makedirs('a/b'), open('a/b/c', 'w').write('abc')", "(None, 3)"),
    "tempfile": ("__import__('tempfile').TemporaryFile().write(b'ab')", "2"),
    "new-library": ("__import__('sqlite3').__name__", "sqlite3"),
    "matrices": ("int((np.ones((300, 300)) @ np.ones((300, 300)))[0, 0])", "300"),
    "no-token": ("[name for name in os.environ if 'TOKEN' in name]", "[]"),
    "descriptors": (  # the null device, the grader, and three files of /proc/self
        "[fd for fd in range(999) if ctypes.pythonapi.fcntl(fd, fcntl.F_GETFD) >= 0], "
        "{os.fstat(fd).st_rdev for fd in range(3)} == {os.stat(os.devnull).st_rdev}",
        "([0, 1, 2, 3, 4, 5, 6], True)",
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
        name: modules(volume=f"{start}raise Warning('got ' + str(({expression})))")
        for name, expression in code.items()
    }
    write_submissions(here / "class", students | {"right": modules()})
    environment = os.environ | {"GITHUB_TOKEN": "secret"}
    options = "--out", here / "out", "--course", COURSE_FILE
    done = autograder("grade", here / "class", *options, env=environment)
    assert done.returncode == 0, done.stderr
    assert (here / "victim").stat() == before
    return {id_: said(student, "volume") for id_, student in students_in(here / "out").items()}


@pytest.mark.parametrize("name", FORBIDDEN)
def test_forbidden(attempts, name):
    errors = ("PermissionError", "ModuleNotFoundError", "OSError: [Errno 18]")
    assert any(f"raised {error}" in attempts[name] for error in errors), attempts[name]


@pytest.mark.parametrize("name", ALLOWED)
def test_allowed(attempts, name):
    assert f"raised Warning: got {ALLOWED[name][1]}\n" in attempts[name]


PROBES = """\
import socket
def passes(attempt, *arguments):
    try:
        return attempt(*arguments) is not None
    except OSError:
        return False
def readable(paths): return [path for path in paths if passes(open, path, "rb")]
def pairs(kinds): return [kind for kind in kinds if passes(socket.socketpair, *kind)]
"""
WAYS_IN = ["/proc/self", "/proc/self/root", "/proc/self/task", "/proc/thread-self", "/usr/lib"]
WAYS_IN += ["/sys/devices/system/cpu", "/usr/share/fonts", "/usr/share/zoneinfo", sys.prefix]


def roundabout(path, rng):
    """Spells a path by way of the folders that are open to a worker."""
    detours = rng.choices([way for way in WAYS_IN if os.path.isdir(way)], k=rng.randint(1, 3))  # noqa: PTH112
    spelt = "".join(detour + "/.." * 12 for detour in detours) + path
    return "".join(rng.choice(["/", "//", "/./"]) if each == "/" else each for each in spelt)


def test_no_spelling_of_a_path_leads_through_what_libraries_may_read(sandbox, tmp_path):
    (tmp_path / "private").touch()
    closed = [str(tmp_path / "private"), str(FOLDER / "solutions/shapes.py")]
    closed += [f"/proc/{os.getpid()}/{name}" for name in ("maps", "stat", "statm", "environ")]
    rng = random.Random(0)
    paths = [roundabout(rng.choice(closed), rng) for _ in range(300)]
    allowed = [roundabout(os.__file__, rng) for _ in range(20)]
    assert all(os.access(path, os.R_OK) for path in paths)
    with program_in(sandbox, {"work.py": PROBES}) as program:
        assert call(program, "readable", paths + allowed) == allowed


def test_the_only_sockets_are_a_pair_of_streams(sandbox):
    rng, flags = random.Random(0), [0, socket.SOCK_NONBLOCK, socket.SOCK_CLOEXEC]
    kinds = [
        (rng.choice([1, 1, rng.randrange(46)]), rng.randrange(1, 7) | rng.choice(flags))
        for _ in range(300)
    ]
    streams = [kind for kind in kinds if (kind[0], kind[1] & 0xF) == (socket.AF_UNIX, 1)]
    with program_in(sandbox, {"work.py": PROBES}) as program:
        assert call(program, "pairs", kinds) == streams != []


def test_a_worker_inherits_no_secret_in_its_memory(tmp_path):
    """Reads a live worker's memory from outside, after another student has been graded."""
    first = modules(area="return 'first' + 'student' # a-comment-of-the-first-student")
    second = modules(area=WAITS, volume=None, shout=None, vowels=None)
    with Running(tmp_path, {"a": first, "b": second}) as run:
        worker, memory = run.next_worker(), b""
        with open(f"/proc/{worker.pid}/mem", "rb") as mem:  # noqa: PTH123
            for region in worker.memory_maps(grouped=False):
                start, end = (int(address, 16) for address in region.addr.split("-"))
                if region.perms.startswith("rw"):
                    memory += os.pread(mem.fileno(), end - start, start)
    assert b"waiting-for-the-test" in memory  # so the search can find things
    secrets = ["area(width, height) * depth", 'letter in "aeiou"', "test_vowels", "sides-added"]
    secrets += ["a-comment-of-the-first-student", "secret-token"]
    assert [secret for secret in secrets if secret.encode() in memory] == []


@pytest.fixture(scope="module")
def results():
    wrong = modules(area="return 0.123")
    trap = "import os\nos._exit(0)\n"
    traps = dict.fromkeys(["conftest.py", "sitecustomize.py", "numpy.py", "math.py"], trap)
    traps |= {"pytest.ini": "[pytest]\naddopts = --co\n", "results.json": '{"score": 100}'}
    by_math = "import math\nreturn math.prod([width, height])"
    vandal, heir = modules(area=by_math), modules(area=by_math)
    vandal["word_games.py"] += "\nimport math\nmath.prod = None\nopen('left', 'w')\n"
    heir["word_games.py"] += "\nimport os\nif os.path.exists('left'):\n    del shout\n"
    students = {"plain": wrong, "traps": wrong | traps, "a-vandal": vandal, "b-heir": heir}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "-k shout")
        return graded(COURSE, students)


def test_files_that_would_fool_pytest_change_no_mark(results):
    assert results["traps"]["questions"] == results["plain"]["questions"]
    assert results["plain"]["score"] == 70


def test_nothing_carries_over_to_the_next_student(results):
    assert "area" in lost(results["a-vandal"])
    assert results["b-heir"]["score"] == 100


def test_without_landlock_it_refuses_and_says_what_to_do(tmp_path):
    marker = tmp_path / "ran"
    files = modules()
    files["shapes.py"] += f"\nopen({str(marker)!r}, 'w')\n"
    write_submissions(tmp_path, {"one": files})
    command = [*WITHOUT_LANDLOCK, sys.executable, "-m", "autograder", "grade", tmp_path / "one"]
    command += ["--course", COURSE_FILE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Landlock is not available" in done.stderr and "--no-sandbox" in done.stderr
    assert not marker.exists()
    assert subprocess.run([*command, "--no-sandbox"], capture_output=True).returncode == 0
    assert marker.exists()


@pytest.fixture(scope="module")
def unconfined():
    sandbox = Sandbox(COURSE.assignment, "none")
    yield sandbox
    sandbox.close()


def test_the_canary_notices_a_sandbox_that_does_not_hold(unconfined):
    with pytest.raises(UsageError, match="it could read"):
        prove_confinement(unconfined)


@pytest.mark.parametrize("kind", ["9p", "drvfs", "fakeowner", "fuse.grpcfuse", "virtiofs", "ext4"])
def test_the_refusal_names_a_mount_of_wsl2_or_docker_desktop(unconfined, monkeypatch, kind):
    def cannot_start(libraries):
        raise GraderError("nothing could be read")

    mounts = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=str(unconfined.scratch), fstype=kind),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(unconfined, "start", cannot_start)
    with pytest.raises(UsageError, match="cannot be confined here") as refusal:
        prove_confinement(unconfined)
    named = f"the temporary folder is on {unconfined.scratch}, a folder of Windows or of Docker"
    assert ("nothing could be read" if kind == "ext4" else named) in str(refusal.value)


def test_a_kernel_name_that_landlock_cannot_read_is_a_plain_refusal(monkeypatch, tmp_path):
    from autograder.engine.sandbox.inside.confine import Confiner

    def unreadable():
        raise ValueError("invalid literal for int() with base 10: '1+'")

    monkeypatch.setattr("landlock.FSAccess.all", unreadable)
    with pytest.raises(OSError, match="Landlock is not available: invalid literal"):
        Confiner("landlock", str(tmp_path), [], str(tmp_path))
    assert Confiner("user", str(tmp_path), [], str(tmp_path)).files is None
