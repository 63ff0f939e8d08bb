"""A term of two homeworks, played by the commands: once by git, and once through Canvas."""

from datetime import UTC, datetime

import pytest

from autograder.platforms import collection
from tests.helpers import commit, contents, git, linux_only, students_in, write
from tests.small_assignment import SOURCE, modules
from tests.term.canvas_server import TOKEN

pytestmark = linux_only
COURSE = """
[homework.one]
title = "Homework 1"
parts = ["shapes"]
due = 2027-03-01T23:59:00
canvas_assignment = "Homework 1"
[homework.two]
title = "Homework 2"
parts = ["word_games"]
due = 2027-03-15T23:59:00
canvas_assignment = "Homework 2"
"""
ROSTER = """id,repo,group two,slip_days
101,101,Pair,
102,102,Pair,
103,103,,2
"""
SPY = "import os\nraise ValueError(os.environ.get('CANVAS_TOKEN', 'no token'))"
SHAPES, GAMES = ({name: modules()[name]} for name in ("shapes.py", "word_games.py"))
BROKEN_VOLUME = {"shapes.py": modules(volume=SPY)["shapes.py"]}
BROKEN_SHOUT = {"word_games.py": modules(shout="return word")["word_games.py"]}
ONE = {"101": 50, "102": 30, "103": 50}  # 103 is a day late, and has two slip days
TWO = {"101": 40, "102": 40, "103": 45}  # 103 is two days late, and has one left


def march(day):
    return datetime(2027, 3, day, 12, tzinfo=UTC)


@pytest.fixture
def staff(command, tmp_path, monkeypatch):
    write(tmp_path, {"term.toml": SOURCE + COURSE, "roster.csv": ROSTER})

    def run(*arguments):
        status, said = command(*arguments)
        assert status == 0, said
        return said

    def mark(homework, day, *place):
        """Collects, grades and publishes. Returns the scores, and what `publish` said."""
        monkeypatch.setattr(collection, "now", lambda: march(day))
        work, out = f"collected-{homework}", f"results-{homework}"
        which = "--course", "term.toml", "--homework", homework
        which += ("--after", "results-one") if homework == "two" else ()
        run("collect", *place, "--out", work, *which)
        run("grade", work, "--roster", "roster.csv", "--out", out, *which)
        scores = {id_: student["score"] for id_, student in students_in(tmp_path / out).items()}
        return scores, run("publish", out, *place, "--yes")

    run.mark = mark
    return run


def feedback_in(folder):
    return contents(folder / "feedback") | {"": (folder / "results.json").read_bytes()}


def test_a_term_by_git(staff, command, tmp_path):
    place = "--roster", "roster.csv"
    staff("release", "--course", "term.toml", "--homework", "one", "--to", "released")
    for id_, work, day in (("101", SHAPES, 1), ("102", BROKEN_VOLUME, 1), ("103", SHAPES, 2)):
        git(tmp_path, "clone", "released", id_)
        assert not (tmp_path / id_ / "word_games.py").exists()
        commit(tmp_path / id_, work, date=march(day))
    assert staff.mark("one", 3, *place)[0] == ONE
    first = feedback_in(tmp_path / "results-one")

    staff("release", "--course", "term.toml", "--homework", "two", "--to", "released")
    for id_ in ONE:
        git(tmp_path / id_, "pull", "--no-rebase", "--no-edit", date=march(8))
        assert "YOUR CODE HERE" in (tmp_path / id_ / "word_games.py").read_text()
    commit(tmp_path / "102", SHAPES | BROKEN_SHOUT, date=march(15))  # and mends homework 1
    commit(tmp_path / "103", GAMES, date=march(17))
    assert staff.mark("two", 17, *place)[0] == TWO
    assert students_in(tmp_path / "results-two")["103"]["slip_days_used"] == 1
    for id_ in ONE:
        for name, scores in (("one.md", ONE), ("two.md", TWO)):
            assert f"Score: {scores[id_]} / 50" in git(tmp_path / id_, "show", f"feedback:{name}")

    second = "--course", "term.toml", "--homework", "two"
    assert command("collect", *place, "--out", "collected-one", *second).status == 2
    assert command("grade", "collected-one", "--out", "elsewhere", *second).status == 2
    assert command("grade", "collected-two", "--out", "results-one", *second).status == 2
    assert staff.mark("one", 20, *place) == (ONE, "Git: 3 unchanged.\n")
    assert feedback_in(tmp_path / "results-one") == first


def test_a_term_through_canvas(staff, canvas, tmp_path):
    write(tmp_path, {"roster.csv": "id,slip_days\n101,\n102,\n103,2\n"})
    canvas.late_percent_per_day = 25
    place = "--canvas", canvas.assign(1, "Homework 1", due="2027-03-01T23:59:59Z").split("/ass")[0]
    for user, work, day in ((101, SHAPES, 4), (102, BROKEN_VOLUME, 1), (103, SHAPES, 2)):
        canvas.submit(1, user, work, march(day).isoformat())
    canvas.submissions[1][101]["cached_due_date"] = "2027-03-04T23:59:59Z"  # an extension
    assert staff.mark("one", 5, *place)[0] == ONE
    first = feedback_in(tmp_path / "results-one")
    assert b"no token" in canvas.pages(1, 102)[0]

    canvas.assign(2, "Homework 2", due="2027-03-15T23:59:59Z", group_category_id=1)
    canvas.groups[70] = "Pair", [101, 102]
    canvas.submit(2, 102, BROKEN_SHOUT, march(15).isoformat())
    canvas.submit(2, 103, GAMES, march(17).isoformat())
    assert staff.mark("two", 17, *place)[0] == TWO
    assert not any(student["flags"] for student in students_in(tmp_path / "results-two").values())

    assert staff.mark("one", 20, *place) == (ONE, "Canvas: 3 unchanged.\n")
    assert feedback_in(tmp_path / "results-one") == first
    for assignment, name, scores in ((1, "one", ONE), (2, "two", TWO)):
        for id_, score in scores.items():
            page = (tmp_path / f"results-{name}/feedback/{id_}.html").read_bytes()
            assert canvas.score(assignment, int(id_)) == 2 * score
            assert canvas.pages(assignment, int(id_)) == [page]
    assert not any(TOKEN.encode() in data for data in contents(tmp_path).values())
