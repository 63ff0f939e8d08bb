"""`[homework.NAME]` tables in course.toml."""

import shutil

import pytest

from autograder.course.settings import read_course, refuse_unread_settings
from autograder.model.errors import UsageError
from tests.small_assignment import FOLDER

QUESTIONS = """
[shapes]
title = "Shapes"
questions = [{ id = "area", points = 30 }]
[word_games]
title = "Word games"
needs = ["shapes"]
questions = [{ id = "shout", points = 10 }]
[extra]
title = "Extra"
optional = true
needs = ["word_games"]
questions = [{ id = "more", points = 5 }]
"""
TERM = """
timezone = "Europe/Paris"
late_percent_per_day = 20
[homework.one]
title = "Homework 1"
parts = ["shapes"]
due = 2027-03-01T23:59:00
[homework.two]
parts = ["word_games"]
late_percent_per_day = 5
[homework.three]
parts = ["extra"]
"""


@pytest.fixture
def course_file(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "hw")
    (tmp_path / "hw/solutions/questions.toml").write_text(QUESTIONS)

    def write(text):
        (tmp_path / "course.toml").write_text(f'source = "hw"\n{text}')
        return tmp_path / "course.toml"

    return write


def test_a_homework_has_its_own_settings_over_the_defaults(course_file):
    one, two = (read_course(course_file(TERM), name) for name in ("one", "two"))
    assert (one.homework, one.title, one.parts) == ("one", "Homework 1", ["shapes"])
    assert (two.homework, two.title, two.parts) == ("two", "two", ["word_games"])
    assert (one.late_percent_per_day, two.late_percent_per_day) == (20, 5)
    assert f"{one.due:%d %H:%M %z}" == "01 23:59 +0100" and two.due is None
    assert [(each.name, one.points_of(each.parts), each.due) for each in one.homeworks] == [
        ("one", 30, one.due),
        ("two", 10, None),
        ("three", 5, None),
    ]


def test_earlier_parts_are_released_and_run_but_earn_no_marks(course_file):
    two, three = (read_course(course_file(TERM), name) for name in ("two", "three"))
    assert two.released_parts == two.modules == ["shapes", "word_games"]
    assert [each.name for each in two.released_homeworks] == ["one", "two"]
    assert (two.max_score, [question.id for question in two.questions]) == (10, ["shout"])
    assert three.modules == ["shapes", "word_games", "extra"]


def test_an_optional_part_is_left_out_unless_named(course_file):
    assert read_course(course_file("")).parts == ["shapes", "word_games"]
    assert read_course(course_file(TERM), whole_term=True).max_score == 45


def test_a_lone_homework_needs_no_name(course_file):
    assert read_course(course_file("[homework.one]\nparts = ['shapes']")).homework == "one"


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (TERM, None, "Name one with --homework: one, two, three"),
        (TERM, "four", "has no .homework.four.. It has one, two, three"),
        ("", "one", "leave out --homework"),
        ("[homework.a]\nparts = ['word_games']", "a", "needs shapes in this or an earlier"),
        ("[homework.a]\nseed = 1", "a", "cannot set `seed`"),
        ("[homework.a]\n[homework.b]\ndue = 'soon'", "a", r"\[homework.b\]: `due`"),
        ("[homework]\ntitle = 'x'", None, "a table with a name"),
        ("[[homework]]\ntitle = 'x'", None, "a table with a name"),
        ("[homework.'../a']", None, "letters, digits"),
        ("canvas_assignment = 7\n[homework.a]\n[homework.b]", "a", "same `canvas_assignment`"),
    ],
)
def test_what_is_refused(course_file, text, name, message):
    with pytest.raises(UsageError, match=message):
        read_course(course_file(text), name)


def test_a_term_in_the_current_folder_is_not_passed_over(course_file, monkeypatch):
    monkeypatch.chdir(course_file(TERM).parent)
    with pytest.raises(UsageError, match="Name the one to use with --course"):
        refuse_unread_settings(None)
