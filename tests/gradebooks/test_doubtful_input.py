"""Input that could be read two ways must never be read wrongly in silence."""

import json

import pytest

from autograder.samples import modules
from tests.helpers import linux_only, write_submissions
from tests.marks import FULL, POINTS, full_less, part_points

pytestmark = linux_only

RIGHT, WRONG = modules(), modules({"entropy": "return 0.123"})


def scores(results):
    return {name: student["score"] for name, student in results.items()}


@pytest.mark.parametrize("names", [("old", "new"), ("test", "final"), ("hw1", "v2")])
def test_students_named_like_copies_are_not_merged(grade, names):
    results = grade(dict(zip(names, [RIGHT, WRONG], strict=True)))
    assert scores(results) == dict(zip(names, [FULL, full_less("entropy")], strict=True))


def test_the_roster_settles_who_is_a_student(grade, tmp_path):
    (tmp_path / "roster.csv").write_text("id\ntest\nold\n")
    halves = {"test": {"pac.py": RIGHT["pac.py"]}, "old": {"boosting.py": RIGHT["boosting.py"]}}
    expected = {"test": part_points("pac"), "old": part_points("boosting")}
    assert scores(grade(halves, "--roster", tmp_path / "roster.csv")) == expected


def test_final_is_later_than_new(grade):
    copies = {f"final/{name}": text for name, text in RIGHT.items()}
    copies |= {f"new/{name}": text for name, text in WRONG.items()}
    assert scores(grade({"a": RIGHT, "b": copies})) == {"a": FULL, "b": FULL}


def test_a_folder_taken_for_an_environment_is_named(autograder, tmp_path):
    write_submissions(tmp_path / "class", dict.fromkeys(["a", "b", "venv"], RIGHT))
    assert "nobody's work: venv" in autograder("grade", "class", cwd=tmp_path).stdout


def test_settings_in_the_current_folder_are_neither_ignored_nor_trusted(autograder, tmp_path):
    write_submissions(tmp_path, {"one": RIGHT | {"course.toml": 'parts = ["pac"]'}})
    assert f"{FULL:g} / {FULL:g}" in autograder("grade", ".", cwd=tmp_path / "one").stdout
    (tmp_path / "course.toml").write_text('parts = ["pac"]')
    done = autograder("grade", "one", cwd=tmp_path)
    assert done.returncode == 2 and "--course" in done.stderr
    done = autograder("grade", "one", "--course", "course.toml", cwd=tmp_path)
    assert "{0:g} / {0:g}\n".format(part_points("pac")) in done.stdout


def test_a_moodle_draft_is_flagged(autograder, tmp_path):
    write_submissions(tmp_path / "class", {"Sample A_7_assignsubmission_file": RIGHT})
    (tmp_path / "sheet.csv").write_text(
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 7,Sample A,Draft (not submitted),,100,-\n"
    )
    assert "a draft" in autograder("grade", "class", "--roster", "sheet.csv", cwd=tmp_path).stdout


def test_merging_keeps_the_bytes_of_a_zero(autograder, tmp_path):
    write_submissions(tmp_path / "class", {"a": {"pac.py": modules({"epsilon": None})["pac.py"]}})
    for options in (["--out", "whole"], ["--shard", "1/1", "--out", "shard"]):
        autograder("grade", "class", *options, cwd=tmp_path)
    autograder("merge", "shard", "--out", "merged", cwd=tmp_path)
    whole, merged = (
        (tmp_path / each / "results.json").read_bytes() for each in ("whole", "merged")
    )
    assert whole == merged
    assert json.loads(whole)["students"][0]["score"] == part_points("pac") - POINTS["epsilon"]
