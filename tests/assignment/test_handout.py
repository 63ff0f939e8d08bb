"""What the handout says of the course's own settings."""

from autograder.course.settings import read_course
from autograder.release.answers import read_solutions
from autograder.release.templates import render
from tests.marks import BUNDLED, part_points

TERM = """\
forbidden = ["scipy.stats.entropy", "sklearn"]

[homework.hw1]
title = "First"
parts = ["perceptron"]
due = 2027-03-01T23:59:00

[homework.hw2]
title = "Second"
parts = ["decision_tree", "boosting"]
due = 2027-04-01T23:59:00
late_percent_per_day = 25
grace_minutes = 15
late_days_limit = 2
"""


def handout(tmp_path, settings, homework=None):
    (tmp_path / "course.toml").write_text(settings, encoding="utf-8")
    course = read_course(tmp_path / "course.toml", homework)
    course.parts = course.released_parts
    template = (BUNDLED.solutions / "README.md.j2").read_bytes()
    return render("README.md.j2", template, course, read_solutions(BUNDLED)).decode()


def test_each_released_homework_has_its_own_total_deadline_and_late_policy(tmp_path):
    first, second = handout(tmp_path, TERM, "hw2").partition("## Work")[0].split("**Second**")
    assert f"**{part_points('perceptron'):g}**" in first
    assert "2027-03-01 23:59" in first and "10%" in first and "scores 0" not in first
    assert f"**{part_points('decision_tree') + part_points('boosting'):g}**" in second
    for words in ("2027-04-01 23:59", "25%", "15 minutes", "more than 2 days late scores 0"):
        assert words in second
    assert "Second" not in handout(tmp_path, TERM, "hw1")


def test_what_is_forbidden_is_listed_and_is_nothing_by_default(tmp_path):
    assert "must not use** `scipy.stats.entropy`, `sklearn`" in handout(tmp_path, TERM, "hw1")
    assert "must not use" not in handout(tmp_path, "")


def test_written_answers_alone_need_no_module(tmp_path):
    text = handout(tmp_path, 'parts = ["short_answers"]')
    assert "Open `short_answers.md`" in text
    assert "short_answers.py" not in text and "walkthrough" not in text
