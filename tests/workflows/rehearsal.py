"""Runs the grade workflow's own `run:` steps on this machine, against local git repositories.

GitHub's side is stood in for: the actions, `gh`, and `pip`, since the grader is installed already.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from autograder.course.assignment import BUNDLED
from tests.helpers import commit, git, students_in, write
from tests.term.canvas_server import TOKEN

WORKFLOW = Path(__file__).parents[2] / ".github/workflows/grade.yml"
SECRETS = {
    "github.token": "workflow-token-5151",
    "secrets.COLLECT_TOKEN": "collect-token-7272",
    "secrets.CANVAS_TOKEN": TOKEN,
}
PROGRAMS = {
    "pip": '[ "$*" = "install ." ]',
    "gh": '[ -n "$GH_TOKEN" ] && if [ "$4" = .visibility ]; then echo "$REHEARSAL_VISIBILITY"; fi',
    "python": f'exec "{sys.executable}" "$@"',
    "autograder": f'exec "{sys.executable}" -m autograder "$@"',
}
needs_linux = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("bash"), reason="the runner is Linux, with bash"
)


def marks_through_workflow(submissions, folder, shards=2):
    """Each student's record in results.json, for `submissions` of {id: {path: text}}."""
    rehearsal = Rehearsal(folder, submissions)
    assert rehearsal.run(shards=shards), rehearsal.log
    return rehearsal.students


class Rehearsal:
    def __init__(self, folder, submissions, settings=None):
        self.folder, self.staff = folder, folder / "github/course/staff"
        self.roster = "id,repo,due\n"
        for id_, files in submissions.items():
            commit(self.repository(id_), files)
            self.roster += f"{id_},{self.repository(id_).as_uri()},\n"
        settings = settings or (BUNDLED / "course.toml").read_bytes()
        commit(self.staff, {"roster.csv": self.roster, "course.toml": settings})
        for name, script in PROGRAMS.items():
            (write(folder / "bin", {name: f"#!/bin/sh\n{script}\n"}) / name).chmod(0o755)

    def repository(self, id_):
        return self.folder / "github/students" / id_

    @property
    def students(self):
        return students_in(self.artifacts / "results")

    def run(self, shards="", visibility="private", **inputs):
        """One run of the workflow, each job on a fresh runner. Returns whether it passed."""
        jobs = yaml.safe_load(WORKFLOW.read_bytes())["jobs"]
        self.artifacts = Path(tempfile.mkdtemp(dir=self.folder))
        self.summary, self.log, self.visibility = self.artifacts / "summary", "", visibility
        context = SECRETS | {"vars.GRADE_SHARDS": shards, "1": 1}
        context |= {f"inputs.{name}": value for name, value in inputs.items()}
        if not self._job(jobs["collect"], context):
            return False
        for name, value in jobs["collect"]["outputs"].items():
            context[f"needs.collect.outputs.{name}"] = _expand(value, context)
        expression = re.search(r"fromJSON\((.+)\)", jobs["grade"]["strategy"]["matrix"]["shard"])
        matrix = json.loads(context[expression[1]])
        context["strategy.job-total"] = len(matrix)
        passed = [self._job(jobs["grade"], context | {"matrix.shard": k}) for k in matrix]
        return self._job(jobs["merge"], context) and all(passed)

    def _job(self, job, context):
        workspace, passed = Path(tempfile.mkdtemp(dir=self.folder)), True
        for step in job["steps"]:
            if not passed and "!cancelled()" not in step.get("if", ""):
                continue
            given = step.get("with", {}) | step.get("env", {})
            given = {key: _expand(value, context) for key, value in given.items()}
            if "uses" in step:
                self._action(step["uses"].partition("@")[0], given, workspace)
            else:
                passed &= self._script(step, given, workspace, context)
        return passed

    def _script(self, step, variables, workspace, context):
        output = write(self.folder, {"output": ""}) / "output"
        variables |= {
            "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": os.environ["PYTHONPATH"],  # in place of `pip install .`
            "HOME": str(self.folder),
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": (self.folder / "github").as_uri(),
            "GITHUB_REPOSITORY": "course/staff",
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "REHEARSAL_VISIBILITY": self.visibility,
            "no_proxy": "*",
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=workspace, env=variables, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        for line in output.read_text(encoding="utf-8").splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode == 0

    def _action(self, name, given, workspace):
        path = workspace / given.get("path", "")
        if name == "actions/checkout":
            git(workspace, "clone", "--quiet", self.staff, path)
            git(path, "checkout", "--quiet", given.get("ref", "HEAD"))
        elif name == "actions/upload-artifact":
            if path.exists():
                ignore = None if "include-hidden-files" in given else shutil.ignore_patterns(".*")
                shutil.copytree(path, self.artifacts / given["name"], ignore=ignore)
        elif name == "actions/download-artifact":
            assert given["merge-multiple"] == "True"
            for artifact in self.artifacts.glob(given["pattern"]):
                shutil.copytree(artifact, path, dirs_exist_ok=True)
        else:
            assert name == "actions/setup-python"


def _expand(value, context):
    def first_set(match):
        """An input or a variable may be unset. Any other unknown name is a slip."""
        names = match[1].split(" || ")
        found = (
            context.get(n) if n.startswith(("inputs.", "vars.")) else context[n] for n in names
        )
        return str(next(filter(None, found), ""))

    return re.sub(r"\$\{\{ (.+?) \}\}", first_set, str(value))
