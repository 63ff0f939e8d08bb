import json
import re

import pytest
import yaml

from tests.helpers import commit, git
from tests.small_assignment import SOURCE, modules
from tests.term.canvas_server import Canvas
from tests.workflows.rehearsal import SECRETS, WORKFLOW, Rehearsal, needs_linux

pytestmark = needs_linux
SHOUTS = 'print("::error::x"); raise ValueError("\\n::error::x ##[error]x")'
FULL, PARTLY = 100, 90
NEVER_UNPACKED = {".github/workflows/x.yml": "on: push", ".gitattributes": "* export-ignore"}
TERM = "[homework.one]\nparts = ['shapes']\n[homework.two]\nparts = ['word_games']\n"
TERM += "due = 2027-03-01\n"


def scores(course, **inputs):
    assert course.run(**inputs), course.log
    assert not re.search(r"(?m)^\s*::|##\[", course.log)
    return {id_: student["score"] for id_, student in course.students.items()}


def no_secret_is_left(course):
    files = [path.read_bytes() for path in course.folder.rglob("*") if path.is_file()]
    everything = b"".join([*files, course.log.encode()])
    return not any(secret.encode() in everything for secret in SECRETS.values())


def test_what_was_collected_is_graded_until_an_extension_or_a_refresh(tmp_path):
    partly = modules(shout=SHOUTS)
    work = {"a": modules() | NEVER_UNPACKED, "b": partly, "c": partly}
    course = Rehearsal(tmp_path, work, SOURCE)
    course.roster += f"gone,{tmp_path / '##[error]x'},\n"
    commit(course.staff, {"roster.csv": course.roster})

    assert scores(course, shards=2) == {"a": FULL, "b": PARTLY, "c": PARTLY, "gone": None}
    assert course.students["gone"]["status"] == "refused"
    assert course.students["a"]["commit"] == git(course.repository("a"), "rev-parse", "HEAD")
    assert "gone" in course.summary.read_text(encoding="utf-8")
    kept = git(course.staff, "ls-tree", "-r", "--name-only", "collected").split()
    assert all(re.fullmatch(r"collected\.json|\w{40}\.zip", name) for name in kept)

    commit(course.repository("a"), partly, "--amend")
    for id_ in "bc":
        commit(course.repository(id_), modules(), "--amend")
    commit(course.staff, {"roster.csv": course.roster.replace("/b,", "/b,2999-01-01")})
    assert scores(course, refresh="c gone") == {"a": FULL, "b": FULL, "c": FULL, "gone": None}
    assert no_secret_is_left(course)


def test_each_homework_has_its_own_branch_from_git_or_canvas(tmp_path):
    course = Rehearsal(tmp_path, {"7": modules(area="return 0")}, f"{SOURCE}parts = ['shapes']")
    first = scores(course)["7"]
    commit(course.repository("7"), modules())
    marks = {
        "marks-one.csv": "id,question,change\n7,area,2\n",
        "marks-one/second marker.csv": "id,question,change\n7,volume,-1\n",
    }
    commit(course.staff, {"course.toml": SOURCE + TERM} | marks)
    assert not course.run() and "Name one with --homework: one, two" in course.log
    assert scores(course, homework="one") == {"7": first + 1} and first < 49

    results = json.loads((course.artifacts / "results/results.json").read_bytes())
    results["students"][0]["slip_days_used"] = 1
    roster = "id,slip_days\n7,1\n"
    commit(course.staff, {"results-one/results.json": json.dumps(results), "roster.csv": roster})
    canvas = Canvas()
    try:
        canvas.enrol(7, "Ada Sample")
        url = canvas.assign(2, "Homework 2")
        canvas.submit(2, 7, modules(shout=SHOUTS), "2027-03-02T10:00:00Z")
        assert scores(course, homework="two", canvas=url) == {"7": 35}  # with no slip day left
    finally:
        canvas.close()
    branches = git(course.staff, "branch", "--list", "collected*").split()
    assert branches == ["collected", "collected-one", "collected-two"]
    assert no_secret_is_left(course)


@pytest.mark.parametrize("visibility", ["public", "internal", ""])
def test_it_runs_only_where_github_says_private(tmp_path, visibility):
    course = Rehearsal(tmp_path, {"a": modules()}, SOURCE)
    assert not course.run(visibility=visibility)
    assert "private" in course.log
    assert not git(course.staff, "branch", "--list", "collected")


def test_the_job_that_runs_students_code_has_no_secret():
    workflow = yaml.safe_load(WORKFLOW.read_bytes())
    job = workflow["jobs"]["grade"]
    assert "env" not in workflow and job["permissions"] == {"contents": "read"}
    assert not re.search(r"secrets\.|github\.token", str(job))
    checkouts = [step for step in job["steps"] if "checkout" in step.get("uses", "")]
    assert [step["with"]["persist-credentials"] for step in checkouts] == [False, False]
