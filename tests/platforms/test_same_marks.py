"""The workflow and an installed package give the marks that the command gives."""

import json
import shutil
import subprocess
import sys
from email import message_from_bytes
from zipfile import ZipFile

import pytest

from autograder.course.paths import ROOT
from tests.helpers import linux_only, said, write_submissions
from tests.workflows.rehearsal import marks_through_workflow

pytestmark = linux_only


def by_question(students):
    return {
        student["id"]: {name: each["score"] for name, each in student["questions"].items()}
        for student in students
    }


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_through_the_workflow(five, marks, tmp_path):
    assert by_question(marks_through_workflow(five, tmp_path).values()) == marks


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the project as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=Sample", "-c", "user.email=sample@example.org"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--message", "Copy")
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_elsewhere(route, source, five, marks, thief, tmp_path):
    uv = [sys.executable, "-m", "uv"]
    package = f"git+{source.as_uri()}"
    if route == "wheel":
        run(*uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
        with ZipFile(package) as wheel:
            (name,) = (each for each in wheel.namelist() if each.endswith("/METADATA"))
            metadata = message_from_bytes(wheel.read(name))
        assert "Private :: Do Not Upload" in metadata.get_all("Classifier")
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    run(*uv, "pip", "install", "--python", tmp_path / "venv", package, cwd=tmp_path)
    (solutions,) = tmp_path.glob("venv/lib/*/site-packages/autograder/bundled/solutions")
    write_submissions(tmp_path / "class", five | {"thief": thief(solutions)})

    run(tmp_path / "venv/bin/autograder", "grade", "class", cwd=tmp_path)
    students = json.loads((tmp_path / "results/results.json").read_bytes())["students"]
    assert by_question(students) == marks
    assert "PermissionError" in said(students[-1], "epsilon")
