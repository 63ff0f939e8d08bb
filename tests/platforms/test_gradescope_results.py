"""What the Gradescope edition shows and when, and that it ends in time."""

import json
import time

import pytest

from autograder.cli import gradescope
from autograder.engine.grader import Grader
from tests.helpers import linux_only, write

pytestmark = linux_only

CODE = "def one(): return 1\ndef two(): return 2\ndef three(): return 3\n"
TESTS = """\
import hw
from pytest import mark
from autograder.testing import metric
from gradescope_utils.autograder_utils.decorators import leaderboard, visibility
@mark.one
@visibility("visible")
def test_one(): assert hw.one() == 1
@mark.one
@visibility("visible")
@leaderboard("loss", "asc")
def test_loss(**given): given["set_leaderboard_value"](hw.one() / 4)
@mark.two
@mark.visibility("visible")
def test_it_runs(): metric("twice", hw.two())
@mark.two
def test_two(): assert hw.two() == 2
@mark.three
def test_three(): assert hw.three() == 3
"""
QUESTIONS = ", ".join(f'{{ id = "{id_}", points = 1 }}' for id_ in ("one", "two", "three"))


@pytest.fixture
def submit(tmp_path, monkeypatch):
    files = {"course.toml": "source = '.'", "homework.txt": "", "solutions/hw.py": CODE}
    files["solutions/questions.toml"] = f"[hw]\nquestions = [{QUESTIONS}]"
    write(tmp_path / "source", files | {"grading/test_hw.py": TESTS})
    monkeypatch.chdir(write(tmp_path, {"results/results.json": ""}))
    # A user of its own for each worker takes root, and is tried with the bundle's own scripts.
    monkeypatch.setattr(
        gradescope, "Grader", lambda course, _, private: Grader(course, "landlock", private)
    )

    def run(code):
        write(tmp_path, {"submission/hw.py": code})
        assert gradescope.main() == 0
        return json.loads((tmp_path / "results/results.json").read_bytes())

    return run


def test_chosen_tests_are_visible_and_metrics_make_a_leaderboard(submit):
    results = submit(CODE.replace("return 2", "return 5"))
    visible = {test["name"]: test for test in results["tests"] if test["visibility"] == "visible"}
    assert [*visible] == ["Your files", "one", "two: it runs"]
    assert (visible["one"]["score"], visible["two: it runs"]["status"]) == (1, "passed")
    assert results["leaderboard"] == [
        {"name": "loss", "value": 0.25, "order": "asc"},
        {"name": "twice", "value": 5, "order": "desc"},
    ]


def test_what_was_earned_is_written_before_gradescope_would_end_the_run(submit, monkeypatch):
    load = Grader.load

    def nearly_out_of_time(grader):
        load(grader)
        assert grader.deadline < time.monotonic() + 600
        grader.deadline = time.monotonic() + 1.5

    monkeypatch.setattr(Grader, "load", nearly_out_of_time)
    results = submit(CODE.replace("return 3", "__import__('time').sleep(60)"))
    assert results["score"] == 2
    assert "had used up" in results["tests"][-1]["output"]
