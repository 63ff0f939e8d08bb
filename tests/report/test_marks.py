"""The marks file, and what its rows do to the scores."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.gradebook import marks
from autograder.gradebook.marks_file import read_marks
from autograder.model.errors import UsageError
from autograder.model.results import HandMark, PartOutline, QuestionResult, Results, StudentResult
from autograder.report.answers import marks_csv
from autograder.report.review import flag_hand_marks
from tests.small_assignment import COURSE

HEAD = "id,question,points,change,comment\n"
IDS = ["007", "Ann", "bob", "-x"]


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{name}.csv" for name in "ab"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_marks(paths, COURSE, IDS)

    return read


@pytest.fixture
def run(read):
    """Marks a class, given as each student's mark for `area` and their answer group."""

    def run(rows, earlier=None, teams="", **area):
        students = []
        for id_, (score, group) in area.items():
            questions = {
                "area": QuestionResult(score, 30, "wrong" if group else "right", answer_group=group)
            }
            team = "pair" if id_ in teams else ""
            students.append(StudentResult(id_, "graded", score, questions=questions, group=team))
        results = Results(max_score=30, students=students, parts=[PartOutline("Shapes", ["area"])])
        by_hand = marks.marks_of(earlier) if rows is None else read(HEAD + rows)
        marks.check_ids(by_hand, [*area], results, earlier)
        marks.apply_marks(by_hand, results, earlier)
        if earlier:
            flag_hand_marks(results, earlier)
        return results

    return run


def scores(results):
    return [student.score for student in results.students]


def flags(results):
    return {student.id: " ".join(student.flags) for student in results.students if student.flags}


CLEAN = HEAD + '007,area,12.5,,"Très bien, merci"\nAnn,volume,,-2,\n-x,area,,+3,\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        "Marks for homework 1\n\n" + CLEAN + ",,,,\nbob,area,,,\nnobody,nothing,-,,\n",
        CLEAN + "Ann,volume,,-2,\n",
        "Comments;Change; Points ;Question;ID;TA\n;3;;area;'-x;Jo\n"
        'Très bien, merci;;12,5;AREA;"=""007""";Jo\n;−2;;volume;ann;Jo\n',
    ],
)
def test_a_file_is_read_however_it_was_saved(read, content):
    assert [*read(content).rows.values()] == [
        HandMark("-x", "area", change=3),
        HandMark("007", "area", 12.5, comment="Très bien, merci"),
        HandMark("Ann", "volume", change=-2),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bob,aera,1,,", "is it area?"),
        ("bob,,1,,", "is not a question"),
        ("bob,area,31,,", "from 0 to 30"),
        ("bob,area,+3,,", "belongs under change"),
        ("bob,area,-1,,", "belongs under change"),
        ("bob,area,nan,,", "from 0 to 30"),
        ("bob,area,3/30,,", "from 0 to 30"),
        ("bob,area,,-31,", "from -30 to +30"),
        ("bob,area,1,1,", "only one"),
        (",area,1,,", "is not an id"),
        ("7,area,1,,", "neither a student nor an answer group"),
        ("g,volume,1,,", "nor an answer group of volume"),
    ],
)
def test_a_bad_row_stops_the_run_with_its_line(run, row, message):
    with pytest.raises(UsageError, match=rf"line 3\b.*{re.escape(message)}"):
        run(f"Ann,area,1,,\n{row}\n", Ann=(0, "g"), bob=(0, "g"))


@pytest.mark.parametrize(
    "head", ["id,question,piont s,comment", "id,question,points,coment", "id,points"]
)
def test_a_column_is_not_passed_over_in_silence(read, head):
    with pytest.raises(UsageError, match="column"):
        read(f"{head}\n")


def test_a_students_row_beats_their_groups(run):
    rows = "g,area,,5,Close\na,area,0,,Copied\nb,area,,,See me\n"
    results = run(rows, a=(6, "g"), b=(6, "g"), c=(10, "g"), d=(6, "h"))
    assert scores(results) == [0, 11, 15, 6] and not flags(results)
    assert [student.raw_score for student in results.students] == [6, 6, 10, 6]
    comments = [student.questions["area"].comment for student in results.students]
    assert comments == ["Copied", "Close\n\nSee me", "Close", ""]


def test_partners_share_a_mark_unless_they_have_their_own(run):
    rows = "a,area,20,,\nc,area,1,,\ng,area,9,,\n"
    assert scores(run(rows, teams="abc", **dict.fromkeys("abcd", (0, "g")))) == [20, 20, 1, 9]


def test_a_comment_to_one_partner_keeps_the_mark_that_the_other_was_given(run):
    results = run("a,area,,,See me\nb,area,20,,\n", teams="abc", **dict.fromkeys("abc", (0, "g")))
    assert scores(results) == [20, 20, 20]
    assert [s.questions["area"].comment for s in results.students[:2]] == ["See me", ""]


def test_a_change_stops_at_the_ends_and_is_flagged(run):
    results = run("g,area,,25,\nh,area,,-9,\n", a=(6, "g"), b=(6, "h"))
    assert (
        scores(results) == [30, 0] and "31 of 30" in flags(results)["a"] and "b" in flags(results)
    )


def test_marks_survive_a_run_without_the_file(run):
    first = run("g,area,20,,\n", a=(6, "g"))
    second = run(None, first, a=(6, "g"))
    assert second.students == first.students and "were kept" in second.warnings[0]
    assert scores(run("", second, a=(6, "g"))) == [6]


def test_a_mark_survives_new_tests_and_is_flagged(run):
    rows = "g,area,20,,\nc,area,25,,\n"
    results = run(rows, a=(6, "g"), b=(6, "g"), c=(6, "h"))
    results = run(rows, results, a=(6, "g2"), b=(30, ""), c=(12, "i"))
    assert scores(results) == [20, 30, 25]
    assert (
        "now in the answer group g2" in flags(results)["a"] and "now right" in flags(results)["b"]
    )
    assert "went from 6 to 12 and the answer group went from h to i" in flags(results)["c"]
    results = run(rows, results, a=(6, "g2"), b=(30, ""), c=(12, "i"))
    assert scores(results) == [20, 30, 25] and [*flags(results)] == ["a"]
    results = run(rows.replace("g,", "g2,"), results, a=(6, "g2"), b=(30, ""), c=(12, "i"))
    assert scores(results) == [20, 30, 25] and not flags(results)


def test_a_group_from_the_last_report_is_known_though_the_tests_changed(run):
    results = run("g,area,20,,\n", run("", a=(6, "g")), a=(6, "g2"))
    assert scores(results) == [20] and "a" in flags(results)


def test_a_newcomer_to_a_marked_group_is_flagged(run):
    first = run("g,area,20,,\n", a=(6, "g"), b=(0, "h"))
    results = run("g,area,20,,\n", first, a=(6, "g"), b=(6, "g"), c=(6, "g"))
    assert scores(results) == [20] * 3 and [*flags(results)] == ["b", "c"]


def test_two_markers_files_are_joined(read):
    joined = read(HEAD + "Ann,area,1,,\nbob,area,2,,\n", HEAD + "ann,area,1,,Why?\n007,area,3,,\n")
    assert [(mark.id, mark.points, mark.comment) for mark in joined.rows.values()] == [
        ("007", 3, ""),
        ("Ann", 1, "Why?"),
        ("bob", 2, ""),
    ]


@pytest.mark.parametrize("row", ["ann,area,2,,Good", "Ann,area,,1,Good", "Ann,area,1,,Bad"])
def test_every_disagreement_is_refused_with_both_places(read, row):
    first = HEAD + "Ann,area,1,,Good\nbob,area,5,,\n"
    with pytest.raises(UsageError) as refusal:
        read(first, f"{HEAD}bob,area,6,,\n{row}\n")
    _, about_bob, about_ann = str(refusal.value).split("\n")
    assert re.search(r"'bob' .* 5 \(.*a.csv, line 3\) and 6 \(.*b.csv, line 2\)", about_bob)
    assert re.search(r"'Ann' .*a.csv, line 2.*b.csv, line 3", about_ann)
    with pytest.raises(UsageError, match=r"line 2.*line 4"):
        read(f"{first}{row}\n")


@given(st.lists(st.sampled_from([*'=+-@;,"\n0/é', "1", " x", "'1", "true"])).map("".join))
def test_a_comment_is_read_as_it_was_written(tmp_path_factory, text):
    mark = HandMark("007", "area", change=-0.5, comment="" if text.strip() == "-" else text.strip())
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(marks_csv([mark]))
    (found,) = read_marks([path], COURSE, IDS).rows.values()
    assert found == mark or re.search(r"[=+@-]'", text)  # which reads as a quoted operator


def test_a_quoted_operator_keeps_its_quote(read):
    (mark,) = read(HEAD + "Ann,area,1,,'-' should be '+'\n").rows.values()
    assert mark.comment == "'-' should be '+'"


@pytest.mark.parametrize("rows", ["a,area,20,,Private\n", "a,area,,,Private\ng,area,20,,\n"])
def test_a_comment_is_not_shown_to_a_partner(run, rows):
    results = run(rows, teams="ab", a=(0, "g"), b=(0, "g"))
    assert scores(results) == [20, 20]
    assert [s.questions["area"].comment for s in results.students] == ["Private", ""]


def test_a_split_group_keeps_its_mark_and_the_longer_id_wins(run):
    rows = "area-1a,area,20,,\n"
    split = {"a": (6, "area-1a-x"), "b": (6, "area-1a-y"), "c": (6, "area-1ab")}
    before = run(rows, a=(6, "area-1a"), b=(6, "area-1a"), c=(6, "area-1ab"))
    for earlier in (None, before):
        results = run(rows, earlier, **split)
        assert scores(results) == [20, 20, 6] and not flags(results)
    assert scores(run(rows + "area-1a-y,area,9,,\n", **split)) == [20, 9, 6]
    with pytest.raises(UsageError, match="neither a student"):
        run("area,area,9,,\n", **split)
