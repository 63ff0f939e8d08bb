import re

import pytest
import yaml

from autograder.samples import modules
from tests.helpers import commit, git
from tests.marks import FULL, full_less
from tests.workflows.rehearsal import SECRETS, WORKFLOW, Rehearsal, needs_linux

pytestmark = needs_linux
SHOUTS = 'print("::error::x"); raise ValueError("\\n::error::x ##[error]x")'
PARTLY = full_less("entropy")
NEVER_UNPACKED = {".github/workflows/x.yml": "on: push", ".gitattributes": "* export-ignore"}


def test_what_was_collected_is_graded_until_an_extension_or_a_refresh(tmp_path):
    partly = modules({"entropy": SHOUTS})
    course = Rehearsal(tmp_path, {"a": modules() | NEVER_UNPACKED, "b": partly, "c": partly})
    course.roster += f"gone,{tmp_path / '##[error]x'},\n"
    commit(course.staff, {"roster.csv": course.roster})

    def scores(**inputs):
        assert course.run(**inputs), course.log
        assert not re.search(r"(?m)^\s*::|##\[", course.log)
        return {id_: student["score"] for id_, student in course.students.items()}

    assert scores(shards=2) == {"a": FULL, "b": PARTLY, "c": PARTLY, "gone": None}
    assert course.students["gone"]["status"] == "refused"
    assert course.students["a"]["commit"] == git(course.repository("a"), "rev-parse", "HEAD")
    assert "gone" in course.summary.read_text(encoding="utf-8")
    kept = git(course.staff, "ls-tree", "-r", "--name-only", "collected").split()
    assert all(re.fullmatch(r"collected\.json|\w{40}\.zip", name) for name in kept)

    commit(course.repository("a"), partly, "--amend")
    for id_ in "bc":
        commit(course.repository(id_), modules(), "--amend")
    commit(course.staff, {"roster.csv": course.roster.replace("/b,", "/b,2999-01-01")})
    assert scores() == {"a": FULL, "b": FULL, "c": PARTLY, "gone": None}
    assert scores(refresh="c gone") == {"a": FULL, "b": FULL, "c": FULL, "gone": None}

    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    for secret in SECRETS.values():
        assert not any(secret.encode() in data for data in [*files, course.log.encode()])


@pytest.mark.parametrize("answer", ["false", ""])
def test_it_runs_only_where_github_says_private(tmp_path, answer):
    course = Rehearsal(tmp_path, {"a": modules()})
    assert not course.run(private=answer)
    assert "private" in course.log
    assert not git(course.staff, "branch", "--list", "collected")


def test_the_job_that_runs_students_code_has_no_secret():
    workflow = yaml.safe_load(WORKFLOW.read_bytes())
    job = workflow["jobs"]["grade"]
    assert "env" not in workflow and job["permissions"] == {"contents": "read"}
    assert not re.search(r"secrets\.|github\.token", str(job))
    checkouts = [step for step in job["steps"] if "checkout" in step.get("uses", "")]
    assert [step["with"]["persist-credentials"] for step in checkouts] == [False, False]
