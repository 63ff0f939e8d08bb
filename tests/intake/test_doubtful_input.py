"""Input that could be read two ways must never be read wrongly in silence."""

import json

import pytest

from tests.helpers import linux_only, write_submissions
from tests.intake.snippets import notebook
from tests.small_assignment import COURSE_FILE, SOURCE, modules

pytestmark = linux_only

RIGHT, WRONG = modules(), modules(area="return 0.123")
SMALL = "--course", COURSE_FILE


def scores(results):
    return {name: student["score"] for name, student in results.items()}


@pytest.mark.parametrize("names", [("old", "new"), ("test", "final"), ("hw1", "v2")])
def test_students_named_like_copies_are_not_merged(grade, names):
    results = grade(dict(zip(names, [RIGHT, WRONG], strict=True)), *SMALL)
    assert scores(results) == dict(zip(names, [100, 70], strict=True))


def test_the_roster_settles_who_is_a_student(grade, tmp_path):
    (tmp_path / "roster.csv").write_text("id\ntest\nold\n")
    halves = {
        "test": {"shapes.py": WRONG["shapes.py"]},
        "old": {"word_games.py": RIGHT["word_games.py"]},
    }
    results = grade(halves, "--roster", tmp_path / "roster.csv", *SMALL)
    assert scores(results) == {"test": 20, "old": 50}


def test_final_is_later_than_new(grade):
    copies = {f"final/{name}": text for name, text in RIGHT.items()}
    copies |= {f"new/{name}": text for name, text in WRONG.items()}
    assert scores(grade({"a": RIGHT, "b": copies}, *SMALL)) == {"a": 100, "b": 100}


def test_a_folder_taken_for_an_environment_is_named(autograder, tmp_path):
    write_submissions(tmp_path / "class", dict.fromkeys(["a", "b", "venv"], RIGHT))
    assert "nobody's work: venv" in autograder("grade", "class", *SMALL, cwd=tmp_path).stdout


def test_settings_in_the_current_folder_are_neither_ignored_nor_trusted(autograder, tmp_path):
    settings = f'{SOURCE}parts = ["shapes"]'
    write_submissions(tmp_path, {"one": RIGHT | {"course.toml": settings}})
    done = autograder("grade", ".", cwd=tmp_path / "one")
    assert "Shapes" not in done.stdout and "50 / 50" not in done.stdout
    assert "--course" not in done.stderr
    (tmp_path / "course.toml").write_text(settings)
    done = autograder("grade", "one", cwd=tmp_path)
    assert done.returncode == 2 and "--course" in done.stderr
    done = autograder("grade", "one", "--course", "course.toml", cwd=tmp_path)
    assert "Shapes" in done.stdout and "Score: 50 / 50\n" in done.stdout


def test_a_moodle_draft_is_flagged(autograder, tmp_path):
    write_submissions(tmp_path / "class", {"Sample A_7_assignsubmission_file": RIGHT})
    (tmp_path / "sheet.csv").write_text(
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 7,Sample A,Draft (not submitted),,100,-\n"
    )
    done = autograder("grade", "class", "--roster", "sheet.csv", *SMALL, cwd=tmp_path)
    assert "Drafts (1): 7" in done.stdout


def test_merging_keeps_the_bytes_of_a_zero(autograder, tmp_path):
    write_submissions(tmp_path / "class", {"a": {"shapes.py": modules(volume=None)["shapes.py"]}})
    for options in (["--out", "whole"], ["--shard", "1/1", "--out", "shard"]):
        autograder("grade", "class", *options, *SMALL, cwd=tmp_path)
    autograder("merge", "shard", "--out", "merged", cwd=tmp_path)
    whole, merged = (
        (tmp_path / each / "results.json").read_bytes() for each in ("whole", "merged")
    )
    assert whole == merged
    assert json.loads(whole)["students"][0]["score"] == 30


def test_a_notebook_gets_the_marks_of_the_same_modules(grade):
    """`vowels` relies on the unwritten `shout`, and neither is in the notebook's first part."""
    files = modules(shout=None, vowels='return sum(letter in "AEIOU" for letter in shout(word))')
    work = {"modules": files, "notebook": {"hw.ipynb": notebook(*files.values())}}
    assert scores(grade(work, *SMALL)) == {"modules": 90, "notebook": 90}
