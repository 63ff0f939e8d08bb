import pytest

from autograder.model.errors import UsageError
from tests.gradebook.rosters import BLACKBOARD, BRIGHTSPACE, upload, work

CANVAS = (
    "Student,ID,SIS Login ID,Section,Notes,HW\nPoints Possible,,,,,10\nA,1,a,S,,N/A\nB,2,b,S,,\n"
)


@pytest.mark.parametrize("choice", ["", "hw"])
def test_canvas_with_a_bare_title_and_a_student_who_is_not_assigned(scored, choice):
    run = scored(CANVAS, [work("1"), work("2")], canvas_assignment=choice)
    assert [row[-1] for row in upload(run)] == ["HW", "10.00", "10"]
    assert run.flags == {"1": "Not assigned in Canvas, so the upload leaves this student alone."}


def test_anonymous_canvas_marks_cannot_be_imported(scored):
    download = [work("x7Kq2", platform="canvas")]
    hidden = CANVAS.replace("S,,\n", "S,,N/A\n")
    assert scored(hidden, [work("1")]).results.upload is None
    for gradebook in (hidden, CANVAS):
        with pytest.raises(UsageError, match="Canvas cannot import"):
            scored(gradebook, download)
    run = scored(None, download)
    assert "Canvas cannot import" in run.warnings and run.scores["x7Kq2"] == 100


def test_blackboard(scored):
    run = scored(BLACKBOARD, [work("zoe_s", 75, platform="blackboard"), work("0078", 50)])
    assert upload(run) == [
        ["Username", "Homework 1 [Total Pts: 20 Score] |5512"],
        ["two", "10"],
        ["zoe_s", "15"],
    ]
    assert run.flags == {"two": "The upload replaces the earlier mark 11.00."}
    assert [s.name for s in run.results.students] == ["Two Sample", "Zoë Sample"]


def test_blackboard_in_another_language_and_not_in_points(roster_of):
    roster = roster_of(
        "Apellidos,Nombre,Usuario,T1 [Puntos totales: 20 Puntos] |5\nOne,Sample,s1,\n"
    )
    assert (roster.students[0].id, roster.students[0].name) == ("s1", "Sample One")
    assert (roster.upload.head[0][0], roster.upload.max_score) == ("Usuario", 20)
    with pytest.raises(UsageError, match="primary display"):
        roster_of(BLACKBOARD.replace(": 20 Score", ": 20 Percentage"))


def from_brightspace(id_, name, mark=100):
    return work(id_, mark, name, platform="brightspace")


@pytest.mark.parametrize("name", ["Zoë Sample", "SAMPLE, Zoe\u0308", "zoe Zoë Sample"])
def test_brightspace_goes_by_name_and_never_by_its_number(scored, name):
    run = scored(BRIGHTSPACE, [from_brightspace("0078", name, 75)])
    column = "Homework 1 Points Grade <Numeric MaxPoints:20 Weight:5>"
    assert upload(run) == [
        ["Username", "OrgDefinedId", column, "End-of-Line Indicator"],
        ["#zoe", "#0077", "15", "#"],
    ]
    assert not run.flags


def test_brightspace_namesakes_are_flagged_until_the_staff_say(scored):
    roster = BRIGHTSPACE.replace("Two", "Zoë") + "#0079,#three,Sample,Three,,#\n"
    other = from_brightspace("43", "Three Sample")
    download = [from_brightspace("41", "Zoë Sample", 75), from_brightspace("42", "Zoë Sample", 50)]
    for handed_in in (download[:1], download):
        run = scored(roster, [*handed_in, other])
        assert (run.scores["zoe"], run.scores["two"], run.scores["41"]) == (None, None, 75)
        assert "Is it zoe or two? Put 41 in the column `alias`" in run.flags["41"]
        assert "41 may be this student's" in run.flags["two"]
    roster = roster.replace("Indicator", "Indicator,alias").replace("11,#", "11,#,42")
    assert scored(roster, download).scores == {"zoe": 75, "two": 50, "three": None}


def test_a_username_in_a_brightspace_download_tells_namesakes_apart(scored):
    run = scored(BRIGHTSPACE.replace("Two", "Zoë"), [from_brightspace("two", "Zoë Sample", 55)])
    assert run.scores == {"zoe": None, "two": 55} and not run.flags


def test_two_brightspace_users_with_one_students_name_are_flagged(scored):
    twins = [from_brightspace(id_, "Two Sample") for id_ in ("41", "42")]
    run = scored(BRIGHTSPACE, [*twins, from_brightspace("43", "Zoë Sample")])
    assert run.scores["two"] is None and run.flags.keys() == {"41", "42", "two"}
