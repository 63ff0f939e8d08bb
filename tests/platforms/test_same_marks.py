"""The workflow and an installed package give the marks that the command gives."""

import subprocess
import sys
from email import message_from_bytes
from zipfile import ZipFile

import pytest

from tests.checkout import without_checkout
from tests.helpers import contents, git, linux_only, said, students_in, write_submissions
from tests.workflows.rehearsal import marks_through_workflow

pytestmark = linux_only
UV = [sys.executable, "-m", "uv"]


def by_question(students):
    return {
        student["id"]: {name: each["score"] for name, each in student["questions"].items()}
        for student in students
    }


def run(*command, **options):
    options |= {"capture_output": True, "text": True, "env": without_checkout()}
    done = subprocess.run([*map(str, command)], **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_through_the_workflow(five, marks, tmp_path):
    assert by_question(marks_through_workflow(five, tmp_path).values()) == marks


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Both routes install here, so that the libraries are compiled once."""
    folder = tmp_path_factory.mktemp("venv")
    run(*UV, "venv", "--python", sys.executable, folder)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_elsewhere(route, venv, checkout, five, marks, thief, tmp_path):
    git(checkout, "init")
    git(checkout, "add", "--all")  # not by force: what .gitignore hides must be missed here too
    git(checkout, "commit", "--message", "Copy")
    package = f"git+{checkout.as_uri()}"
    if route == "wheel":
        run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, checkout)
        (package,) = tmp_path.glob("*.whl")
        with ZipFile(package) as wheel:
            (name,) = (each for each in wheel.namelist() if each.endswith("/METADATA"))
            metadata = message_from_bytes(wheel.read(name))
        assert "Private :: Do Not Upload" in metadata.get_all("Classifier")
    run(*UV, "pip", "uninstall", "--python", venv, "ml-assignment-autograder")
    run(*UV, "pip", "install", "--python", venv, package, cwd=tmp_path)
    (solutions,) = venv.glob("lib/*/site-packages/autograder/bundled/solutions")
    write_submissions(tmp_path / "class", five | {"thief": thief(solutions)})

    run(venv / "bin/autograder", "grade", "class", cwd=tmp_path)
    students = students_in(tmp_path / "results")
    assert by_question(students.values()) == marks
    assert "PermissionError" in said(students["thief"], "epsilon")

    command, course = venv / "bin/autograder", ["--course", "hw/course.toml"]
    run(command, "new", "hw", cwd=tmp_path)
    run(command, "release", *course, "--to", "students", cwd=tmp_path)
    write_submissions(tmp_path / "other", {"solved": contents(tmp_path / "hw" / "solutions")})
    (tmp_path / "students").rename(tmp_path / "other" / "untouched")
    run(command, "grade", "other", *course, "--out", "marks", cwd=tmp_path)
    scores = {name: each["score"] for name, each in students_in(tmp_path / "marks").items()}
    assert scores == {"solved": 10, "untouched": 0}
