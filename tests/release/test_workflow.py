"""The release workflow's own steps, against a bare repository on this machine."""

import os
import shutil
import subprocess

import yaml

from autograder.course.settings import read_course
from autograder.release.build import build
from autograder.release.folders import read_folder, write_folder
from tests.helpers import commit, git
from tests.workflows.rehearsal import WORKFLOW, Rehearsal, needs_linux

pytestmark = needs_linux
JOB = yaml.safe_load(WORKFLOW.with_name("release.yml").read_bytes())["jobs"]["release"]
TOKEN = "release-token-9393"


def rehearse(folder, checkout, visibility):
    """Returns whether the job passed, and its log."""
    git(folder, "init", "--bare", "students.git")
    commit(checkout, {})
    rehearsal = Rehearsal(folder, {})
    (folder / "bin" / "pip").write_text('#!/bin/sh\n[ "$*" = "install --editable .[release]" ]\n')
    rehearsal.staff, rehearsal.visibility = checkout, visibility
    rehearsal.log, rehearsal.summary = "", folder / "summary"
    runner = {"RUNNER_TEMP": folder / "temp"}
    steps = [step | {"env": step.get("env", {}) | runner} for step in JOB["steps"]]
    context = {
        "github.token": "workflow-token-5151",
        "vars.STUDENT_REPOSITORY": (folder / "students.git").as_uri(),
        "secrets.RELEASE_TOKEN": TOKEN,
    }
    return rehearsal._job({"steps": steps}, context), rehearsal.log


def test_it_publishes_and_leaves_the_token_nowhere(tmp_path, checkout, small):
    shutil.move(small, checkout / "hw")
    (checkout / "course.toml").write_text('source = "hw"')
    files = build(read_course(checkout / "course.toml"))
    write_folder(checkout / "hw" / "assignment", files)
    passed, log = rehearse(tmp_path, checkout, "private")
    assert passed, log
    git(tmp_path, "clone", "students.git", "student")
    assert read_folder(tmp_path / "student") == files
    assert TOKEN not in log
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in written if TOKEN.encode() in path.read_bytes()] == []


def test_it_refuses_in_a_repository_that_others_can_read(tmp_path, checkout):
    passed, log = rehearse(tmp_path, checkout, "internal")
    assert not passed
    assert "must be private" in log
    assert git(tmp_path / "students.git", "rev-list", "--all") == ""


def test_git_gets_the_token_from_the_helper():
    """A local repository asks for no password, so this asks for one."""
    helper = JOB["steps"][-1]["env"]["HELPER"]
    done = subprocess.run(
        ["git", "-c", f"credential.helper={helper}", "credential", "fill"],
        input=b"url=https://course.invalid/students\n",
        env=os.environ | {"RELEASE_TOKEN": TOKEN, "GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
    )
    assert f"password={TOKEN}\n".encode() in done.stdout
