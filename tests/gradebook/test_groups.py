from io import BytesIO
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.gradebook.match import match
from autograder.gradebook.shards import team_of_student
from autograder.model.errors import UsageError
from autograder.model.results import PartOutline, QuestionResult, Results, StudentResult, Upload
from autograder.platforms.rosters import upload_files
from tests.gradebook.rosters import work

DUE = "2027-03-01 23:59"
PAIR = "id,name,group\na,Sample A,Pair 1\nb,Sample B,pair 1\nc,Sample C,none\nd,Sample D,none\n"
WORKSHEET = """\
Identifier,Full name,Status,Group,Grade,Maximum Grade,Last modified (submission),\
Last modified (grade)
Participant 11,Sample One,Submitted - 9 hours late,Team: A,,100,"Tuesday, 2 March 2027, 9:00 AM",-
Participant 12,Sample Two,Submitted - 9 hours late,Team: A,,100,"Tuesday, 2 March 2027, 9:00 AM",-
Participant 13,Sample Three,Submitted for grading,Sample One fans,,100,"1 March 2027, 9:00 AM",-
Participant 14,Sample Four,No submission,Default group,,100,-,-
"""


@pytest.mark.parametrize("named", ["a", "b", "pair_1"])
def test_one_submission_is_graded_once_and_counts_for_each_member(scored, named):
    run = scored(PAIR, [work(named, 70), work("c", 40)])
    assert run.scores == {"a": 70, "b": 70, "c": 40, "d": None}
    assert (run.graded, run.flags) == (2, {})
    assert [s.group for s in run.results.students] == ["Pair 1", "Pair 1", "", ""]
    assert [s.name for s in run.results.students[:2]] == ["Sample A", "Sample B"]
    assert len(run.students["b"].notes) == 1 and "group pair 1" in run.students["b"].notes[0]


@pytest.mark.parametrize(
    ("first", "second", "score", "flag"),
    [
        (70, 70, 70, ""),
        (0, 70, 70, "a (0), b (70). That of b counts"),
        (70, "refused", 70, "a (70), b (refused). That of a counts"),
        (70, "error", None, "b (error)"),
    ],
)
def test_of_several_hand_ins_the_best_counts(scored, first, second, score, flag):
    run = scored(PAIR, [work("a", first), work("b", second)])
    for id_ in "ab":
        assert run.scores[id_] == score
        assert flag in run.flags[id_] if flag else id_ not in run.flags


def test_the_best_hand_in_is_judged_after_lateness(scored):
    roster = "id,group,submitted\na,1,2027-03-01 10:00\nb,1,2027-03-04 10:00\n"
    assert scored(roster, [work("a", 80), work("b", 100)], due=DUE).scores == {"a": 80, "b": 80}
    assert scored(roster, [work("a", 60), work("b", 100)], due=DUE).scores == {"a": 70, "b": 70}


def test_an_extension_covers_the_group(scored):
    roster = "id,group,submitted,due\na,1,2027-03-03 10:00,\nb,1,,2027-03-03\n"
    run = scored(roster, [work("a")], due=DUE)
    assert run.scores == {"a": 100, "b": 100}
    assert run.flags.keys() == {"a"} and "partner's extension" in run.flags["a"]


def test_slip_days_overrides_and_comments_are_a_members_own(scored):
    roster = "id,group,submitted,slip_days,override,comment\n"
    roster += "a,1,,2,,\nb,1,2027-03-03 10:00,,,\nc,1,,,15,Did not take part\n"
    run = scored(roster, [work("a")], due=DUE)
    assert run.scores == {"a": 100, "b": 80, "c": 15}
    assert [(s.slip_days_used, bool(s.comment)) for s in run.results.students] == [
        (2, False),
        (0, False),
        (0, True),
    ]
    assert "different slip days" in run.flags["b"]


def test_a_column_of_sections_is_refused(scored):
    roster = "id,group\n" + "".join(f"s{n},Tuesday\n" for n in range(13))
    with pytest.raises(UsageError, match=r"'Tuesday' has 13 members.*rename that column"):
        scored(roster, [work("s1")])


def test_a_canvas_group_download(scored):
    gradebook = "Student,ID,Section,HW (5),group\nSample One,1,A,,T\nSample Two,2,A,,T\n"
    download = [work("2", 70, "team7", platform="canvas")]
    run = scored(gradebook, download)
    assert run.scores == {"1": 70, "2": 70} and not run.flags
    assert all(student.upload_row for student in run.results.students)
    run = scored(gradebook.replace("group", "notes"), download)
    assert run.scores == {"1": None, "2": 70} and "`group` column" in run.warnings
    own = [work("2", 70, "twosample", platform="canvas")]
    assert "group" not in scored(gradebook.replace("group", "notes"), own).warnings


def test_a_moodle_download_with_a_folder_for_each_group(scored):
    """A group's number is not a participant's, even where their names are alike."""
    folders = [("13", 70, "Team A"), ("11", 40, "Sample One fans")]
    run = scored(WORKSHEET, [work(*each, platform="moodle") for each in folders], due=DUE)
    assert run.scores == {"11": 60, "12": 60, "13": 40, "14": None} and not run.flags
    assert run.students["12"].group_folder == "Team A_13"


def test_a_moodle_download_with_a_copy_for_each_member(scored):
    folders = [("11", 70, "Team A-Sample One"), ("12", 70, "Team A-Sample Two")]
    run = scored(WORKSHEET, [work(*each, platform="moodle") for each in folders])
    assert (run.scores["11"], run.scores["12"], run.graded) == (70, 70, 1)
    assert not run.flags and not run.students["12"].group_folder


def test_a_group_that_only_canvas_knows_is_graded_together(scored):
    """Or a hand mark for one member would miss the other."""
    copies = [work(id_, 70, group="Team 7", origin=f"1/submissions/{id_}") for id_ in "ab"]
    shards = [scored("", [*copies, work("c", 50)], (index, 2)) for index in (1, 2)]
    assert [list(each.scores) for each in shards] == [["a", "b"], ["c"]]
    regraded = team_of_student(match([*copies, work("c", 50)], None), "b")
    assert [entry.student.id for entry in regraded] == ["a", "b"]


def test_moodles_page_for_a_group_has_no_one_members_hand_mark():
    def member(id_, points, comment):
        area = QuestionResult(points, 30, "wrong", raw_score=6, marked_as=id_, comment=comment)
        fields = {"group": "A", "group_folder": "A_13", "upload_row": [id_, ""]}
        return StudentResult(id_, "graded", 6, points, questions={"area": area}, **fields)

    def page(*members):
        results = Results(max_score=30, students=[*members], parts=[PartOutline("S", ["area"])])
        results.upload = Upload("moodle", [], 1, None)
        with ZipFile(BytesIO(upload_files(results, {}, {})["moodle-feedback.zip"])) as archive:
            return archive.read("A_13_assignsubmission_file_/feedback.html").decode()

    together = page(member("11", 17.25, "Good"), member("12", 17.25, "Good"))
    assert "<b>17.25</b>" in together and "Good" in together
    apart = page(member("11", 17.25, "You copied this"), member("12", 30, ""))
    assert "17.25" not in apart and "copied" not in apart and "different final scores" in apart


@given(
    st.lists(st.tuples(st.sampled_from(["", *"ABC"]), st.none() | st.integers(0, 3)), max_size=9),
    st.integers(1, 4),
)
def test_shards_give_the_same_results_and_grade_nothing_twice(scored, rows, count):
    roster = "id,group\nz,\n" + "".join(f"s{n},{group}\n" for n, (group, _) in enumerate(rows))
    submissions = [work(f"s{n}", mark) for n, (_, mark) in enumerate(rows) if mark is not None]
    shards = [scored(roster, submissions, (index + 1, count)) for index in range(count)]
    merged = sorted((s for shard in shards for s in shard.results.students), key=lambda s: s.id)
    assert merged == scored(roster, submissions).results.students
    assert sum(shard.graded for shard in shards) == len(submissions)
