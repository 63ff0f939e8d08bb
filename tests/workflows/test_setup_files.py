"""What the workflows, the Dockerfile and .gitignore must agree on."""

import re
import tomllib
from pathlib import Path

import yaml

from tests.helpers import git, write

ROOT = Path(__file__).parents[2]
WORKFLOWS = [*ROOT.glob(".github/workflows/*"), *ROOT.glob("solutions/.github/workflows/*")]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_every_job_runs_on_linux_with_a_time_limit():
    jobs = [job for path in WORKFLOWS for job in yaml.safe_load(text(path))["jobs"].values()]
    assert len(jobs) > 4
    assert all(job["runs-on"].startswith("ubuntu") and job["timeout-minutes"] for job in jobs)


def test_one_python_grades_everywhere():
    setup = "autograder/platforms/gradescope/gradescope_scripts/setup.sh"
    files = [*WORKFLOWS, "Dockerfile", setup]
    found = [re.findall(r"(?i)python\D{1,12}(3\.\d+)", text(name)) for name in files]
    assert all(found) and len({version for each in found for version in each}) == 1


def test_the_image_gets_what_the_package_needs_and_nothing_else():
    wheel = tomllib.loads(text("pyproject.toml"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    rules = text(".dockerignore").splitlines()
    allowed = {rule[1:] for rule in rules if rule.startswith("!")}
    assert "*" in rules
    assert allowed == {*wheel["packages"], *wheel["force-include"], "pyproject.toml"}


def test_git_ignores_work_and_marks_under_the_manuals_names(tmp_path):
    private = ["submissions.zip", "gradebook.csv", "worksheet.csv", "submissions/a", "shard-1/a"]
    private += ["collected/a", "collected-hw1/a", "results/a", "results-hw1/a"]
    for_the_workflow = ["marks-hw1.csv", "roster.csv"]
    files = dict.fromkeys([*private, *for_the_workflow, "data/lunch.csv"], "")
    git(write(tmp_path, files | {".gitignore": text(".gitignore")}), "init")
    seen = git(tmp_path, "ls-files", "--others", "--exclude-standard").split()
    assert seen == [".gitignore", "data/lunch.csv", *for_the_workflow]
