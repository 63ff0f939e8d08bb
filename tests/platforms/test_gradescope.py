"""The bundle's own scripts, run as root in a copy of Gradescope's layout, without Landlock."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest

from autograder.course.settings import read_course
from autograder.platforms.gradescope.bundle import write_bundle
from autograder.samples import modules
from tests.checkout import without_checkout
from tests.helpers import write_submissions
from tests.marks import BUNDLED, FULL, full_less
from tests.release.varied import write_varied
from tests.without_landlock import WITHOUT_LANDLOCK

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="Gradescope runs as root on Linux"
)


def python_for_any_user():
    for name in (sys.executable, "/usr/bin/python3"):
        path = Path(name).resolve()
        if path.exists() and all(parent.stat().st_mode & 1 for parent in path.parents):
            recent = subprocess.run([path, "-c", "import tomllib"], capture_output=True)
            if recent.returncode == 0:
                return str(path)
    pytest.skip("needs a Python 3.11 or later that other users can read")


@pytest.fixture(scope="module")
def image():
    python = python_for_any_user()
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        root = Path(name)
        root.chmod(0o755)
        write_bundle(read_course(), BUNDLED.root / "course.toml", root)
        with ZipFile(root / "autograder.zip") as bundle:
            assert bundle.getinfo("run_autograder").external_attr >> 16 & 0o111
            bundle.extractall(root / "source")  # leaves everything readable by all
        (root / "autograder.zip").unlink()
        shutil.copy(root / "source" / "run_autograder", root)
        (root / "run_autograder").chmod(0o755)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = without_checkout() | {
            "UV_PYTHON": python,
            "PATH": path,
            "UV_COMPILE_BYTECODE": "0",  # here the first run compiles the few files that it needs
        }
        subprocess.run(["bash", root / "source" / "setup.sh"], env=environment, check=True)
        yield root


def submit(image, files, prefix=WITHOUT_LANDLOCK, status=0, measure=False):
    """results.json, and with `measure` the most memory that all the processes held."""
    for name in ("submission", "results"):
        shutil.rmtree(image / name, ignore_errors=True)
        (image / name).mkdir()
    write_submissions(image, {"submission": files})
    (image / "submission_metadata.json").write_text('{"previous_submissions": []}')
    command = [*prefix, str(image / "run_autograder")]
    run, peak = psutil.Popen(command, cwd=image, env=without_checkout()), 0
    while measure and run.poll() is None:
        time.sleep(0.05)
        try:
            family = [run, *run.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        except psutil.Error:
            continue
    assert run.wait() == status
    return json.loads((image / "results" / "results.json").read_bytes()), peak


def scored(results):
    return {test["name"]: test for test in results["tests"] if "score" in test}


@pytest.mark.parametrize("name", ["right", "stubs", "partly", "looping", "thief"])
def test_the_same_marks_withheld_until_published(image, five, marks, thief, name):
    files = thief(image / "source/staff/solutions") if name == "thief" else five[name]
    results, _ = submit(image, files)
    assert {question: test["score"] for question, test in scored(results).items()} == marks[name]
    assert results["score"] == sum(marks[name].values())
    assert {test["visibility"] for test in scored(results).values()} == {"after_published"}
    assert results["output_format"] == results["test_output_format"] == "text"


@pytest.mark.parametrize("prefix", [WITHOUT_LANDLOCK, []], ids=["no Landlock", "Landlock"])
def test_secrets_and_results_are_out_of_reach(image, prefix):
    attempts = {
        "entropy": f"open('{image}/source/staff/grading/test_pac.py')",
        "mistake_bound": f"open('{image}/results/results.json', 'w')",
        "weighted_error": f"open('{image}/submission_metadata.json')",
        "weighted_vote": f"open('{image}/run_autograder', 'a')",
        "epsilon": "import os\nopen(f'/proc/{os.getppid()}/mem')",
        "reweight": "import socket\nsocket.socket()",
    }
    tests = scored(submit(image, modules(attempts), prefix)[0])
    assert [name for name in attempts if "PermissionError" not in tests[name]["output"]] == []


def test_the_greediest_submission_fits_the_default_memory(image):
    files = modules({"mistake_bound": "kept = []\nwhile True: kept.append(b'x' * 10**6)"})
    files["pac.py"] += "\nimport pandas, scipy.stats, sklearn.metrics, matplotlib.pyplot\n"
    results, peak = submit(image, files, measure=True)
    assert results["score"] == full_less("mistake_bound")
    assert 0 < peak < 768 * 10**6


@pytest.mark.parametrize("files", [{}, {"answers.pdf": b"%PDF"}, {"work.zip": b"corrupt"}])
def test_nothing_to_grade_is_said_at_once(image, files):
    results, _ = submit(image, files)
    (receipt,) = results["tests"]
    assert (results["score"], receipt["status"], receipt["visibility"]) == (0, "failed", "visible")


def test_which_copy_scores_more_is_withheld_too(image, five):
    files = five["partly"] | {"second/decision_tree.py": five["right"]["decision_tree.py"]}
    results, _ = submit(image, files)
    said = {"visible": "", "after_published": ""}
    for each in results["tests"]:
        said[each["visibility"]] += each["output"]
    assert results["score"] == FULL and "second/" in said["after_published"]
    assert "several copies" in said["visible"] and "second/" not in said["visible"]


def test_a_failure_of_the_grader_is_not_a_score(image):
    broken = image / "source/staff/grading/test_broken.py"
    broken.write_text("1 / 0")
    try:
        results, _ = submit(image, modules(), status=1)
    finally:
        broken.unlink()
    assert "score" not in results and "not a mark" in results["output"]


@pytest.fixture
def elsewhere(image, autograder, tmp_path):
    """The image, with the bundle of an assignment that lies elsewhere in place of its own."""
    settings = write_varied(tmp_path / "hw") / "course.toml"
    settings.write_text('source = "."\n[homework.a]\nparts = ["essay"]\n[homework.b]\n')
    options = ["--course", settings, "--homework", "b", "--to", tmp_path]
    done = autograder("release", "--format", "gradescope", *options)
    assert "out of 9" in done.stdout, done.stderr
    own = (image / "source").rename(image / "own")
    with ZipFile(tmp_path / "autograder.zip") as bundle:
        assert not [name for name in bundle.namelist() if "perceptron" in name]
        bundle.extractall(image / "source")
    yield read_course(settings, "b")
    shutil.rmtree(image / "source")
    own.rename(image / "source")


@pytest.mark.parametrize("prefix", [WITHOUT_LANDLOCK, []], ids=["no Landlock", "Landlock"])
def test_another_assignments_data_can_be_read_and_its_secrets_cannot(image, elsewhere, prefix):
    body = f"""
for secret in ("staff/solutions/scaling.py", "staff/grading/test_all.py", "course.toml"):
    try:
        return open(f"{image}/source/{{secret}}")
    except PermissionError:
        pass
return max(values) - int(open("{image}/source/staff/data/heights.txt").readline())
"""
    results, _ = submit(image, modules({"scaling_fit": body}, course=elsewhere), prefix)
    assert results["score"] == 9, results
