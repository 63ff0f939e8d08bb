"""Each platform's download, and names that a student might choose to upset it."""

from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from autograder.gradebook.lateness import flag_lateness
from autograder.gradebook.match import match
from autograder.intake.entries import Entry
from autograder.model.errors import Refused
from autograder.platforms.sources import read_download
from tests.intake.downloads import under, zipped
from tests.intake.snippets import OTHER, RIGHT, SHOUT, STUB, notebook, sources
from tests.small_assignment import COURSE

WORK = {"shapes.py": RIGHT}
PARIS = replace(COURSE, timezone="Europe/Paris", due="2027-03-01 23:59")
NAMES = {
    "canvas": "sample{id}_{id}_{serial}_{file}",
    "moodle": "Sample {id}_{id}_assignsubmission_file_{file}",
    "blackboard": "Homework_1_{id}_attempt_2027-03-01-10-00-00_{file}",
    "brightspace": "{id}-88310 - Sample {id} - Mar 1, 2027 1000 AM - {file}",
}
PIECES = st.sampled_from(
    [
        *("hw", "_", "_1001", "_50009_", "1001_", "LATE", "anon_", "_question_777_", "_text.html"),
        *("_assignsubmission_file_", "_attempt_2027-01-01-10-00-00", ".txt", ".zip"),
        *("1001-88310 - Sample 1001", " - Jan 1, 2027 100 AM", " - "),
    ]
)


def ids(found):
    assert not found.single
    return [submission.id for submission in found.submissions]


@pytest.mark.parametrize("platform", NAMES)
@pytest.mark.parametrize("roster", [(), ("987", "1001", "1002")])
@given(
    st.lists(st.lists(PIECES, min_size=1, max_size=5).map("".join), min_size=1, max_size=5),
    st.sampled_from([[], ["1001"]]),
)
@example(["hw_1001_assignsubmission_file_hw.zip"], ["1001"])
@example(["hw_attempt_2027-03-01-10-00-00.zip"], ["1001"])
@example(["hw_1001_50009_a.zip"], ["1001"])
@example(["hw_1001_50009_a.zip"], [])
@example(["1001_attempt_2027-03-01-10-00-00_a.zip"], [])
def test_no_name_that_a_student_chooses_changes_whose_work_it_is(platform, roster, files, others):
    name = NAMES[platform].format
    names = [name(id=987, serial=50010 + n, file=file) for n, file in enumerate(files)]
    names += [name(id=id_, serial=50001, file="shapes.py") for id_ in others]
    entries = list(map(Entry, names))
    if platform == "blackboard":
        receipt = NAMES[platform].format(id=987, file="").removesuffix("_") + ".txt"
        entries.append(Entry(receipt, chunks=lambda: [b"Name: Sample One (987)\n"]))
    found, left = read_download(entries, COURSE, roster, lambda entry: False)
    assert not left
    assert {each.id: each.platform for each in found} == dict.fromkeys(["987", *others], platform)


def test_canvas(find):
    found = find(
        {
            "samplea_LATE_4821_90417_shapes-1.py": OTHER,
            "samplea_LATE_4821_90500_shapes.py": RIGHT,
            "sample_7_4822_90418_shapes.py": RIGHT,
            "samplec_late_4823_90419_20270301_shapes.py": RIGHT,
            "sampled_4824_90420_hw.zip": b"corrupt, then replaced",
            "sampled_4824_90421_hw-1.zip": zipped(WORK),
            "samplee_4825_text.html": b"",
            "LATE_anon_Ab3x9_90422_shapes.py": RIGHT,
            "by-email.py": RIGHT,
        }
    )
    assert ids(found) == ["4821", "4822", "4823", "4824", "4825", "Ab3x9", "by-email"]
    assert [each.id for each in found.submissions if each.marked_late] == ["4821", "4823", "Ab3x9"]
    with pytest.raises(Refused, match=r"only text\.html"):
        found.submissions.pop(4).open()
    assert all(each.open().files == WORK and not each.submitted for each in found.submissions)


def test_a_corrupt_resubmission_is_not_passed_over(find):
    [only] = find({"a_1_10_shapes.py": RIGHT, "a_1_11_hw.zip": b""}).submissions
    assert any("hw.zip is a corrupt" in doubt.text for doubt in only.open().doubts)


def test_canvas_says_which_came_last_only_of_one_name(find):
    files = {"a_1_10_hw.ipynb": notebook(RIGHT), "a_1_11_shapes.py": OTHER}
    files |= {"b_2_12_shapes.py": RIGHT, "b_2_13_shapes-1.py": OTHER}
    files |= {"c_3_14_shapes.py": RIGHT, "c_3_15_shapes-1.py": STUB}
    assert [sources(each.open()) for each in find(files).submissions] == [
        ["shapes.py", "hw.ipynb"],
        ["shapes-1.py"],
        ["shapes.py of an earlier upload"],
    ]


def test_a_canvas_download_whose_zips_were_unpacked(find):
    files = under("a_1_10_hw", WORK) | under("b_2_11_hw", WORK) | {"b_2_11_hw.zip": zipped(WORK)}
    found = find(files)
    assert ids(found) == ["1", "2"]
    assert all(each.open().files == WORK for each in found.submissions)


def test_folders_that_only_look_like_canvass(find):
    names = ["jones_2027_3_hw", "smith_2027_3_hw"]
    assert ids(find({f"{name}/shapes.py": RIGHT for name in names})) == names


def test_a_canvas_quiz(find):
    names = ["one_sample1001_question_777_5001_a.py", "sample_21002_question_777_5002_a.py"]
    assert ids(find(dict.fromkeys(names, RIGHT), ids={"1001", "1002"})) == ["1001", "1002"]
    assert ids(find({names[0]: RIGHT}, "other")) == ["1001"]


@pytest.mark.parametrize("roster", [(), ("4821", "4830", "4831")])
def test_canvas_groups_have_a_members_id(find, roster):
    files = {"team_1_4821_90417_shapes.py": RIGHT, "team_2_LATE_4830_90418_2_shapes.py": RIGHT}
    found = find(files, ids=roster).submissions
    assert [(each.id, each.name) for each in found] == [("4821", "team_1"), ("4830", "team_2")]


def test_moodle_groups(find):
    names = ["Team A_12_assignsubmission_file", "Default group_assignsubmission_file"]
    found = find({f"{name}/shapes.py": RIGHT for name in names}).submissions
    assert [(each.id, each.name, each.group) for each in found] == [
        ("12", "Team A", ""),
        ("Default group", "Default group", "Default group"),
    ]


def test_blackboard(find):
    first, last = "HW_1_s_one_attempt_2027-03-01-10-00-00", "HW_1_s_one_attempt_2027-03-02-09-30-00"
    files = {
        f"{first}.txt": "Name: Sample É (s_one)\r\nAssignment: HW_1\r\n",
        f"{first}_shapes.py": OTHER,
        f"{first}_word_games.py": SHOUT,
        f"{last}_shapes.py": RIGHT,
        "HW_1_s_two_attempt_2027-03-01-11-00-00_hw.zip": zipped(WORK),
    }
    one, two = find(files, course=PARIS).submissions
    assert (one.id, one.name, two.id) == ("s_one", "Sample É", "s_two")
    assert one.submitted == datetime(2027, 3, 2, 8, 30, tzinfo=UTC)
    assert one.open().files.items() >= (WORK | {"word_games.py": SHOUT}).items()
    assert (two.open().files, two.open().flags) == (WORK, [])
    flag_lateness(pairings := match([one, two], None), PARIS)
    assert pairings[0].flags[0].kind == "late-attempt" and not pairings[1].flags


@pytest.mark.parametrize("word", ["attempt", "尝试", "Versuch", "lần thử"])
@pytest.mark.parametrize("late", [{}, {"_report.pdf": b"%PDF"}, {"_shapes.py": RIGHT}])
def test_a_late_blackboard_attempt_that_adds_no_work_makes_nothing_late(find, word, late):
    first, last = (f"hw_1_987_{word}_2027-03-0{day}-10-00-00" for day in (1, 4))
    files = {f"{start}.txt": "Name: Sample (987)\n" for start in (first, last)}
    files |= {f"{first}_shapes.py": RIGHT} | {last + end: data for end, data in late.items()}
    [only] = find(files, course=PARIS).submissions
    assert (only.id, only.platform, only.submitted.day) == ("987", "blackboard", 1)


def test_a_students_own_dated_files_are_not_a_blackboard_download(find):
    logs = {f"{name}_2027-03-01-10-00-00.txt": "loss 0.1" for name in ("run_a_log", "run_b_log")}
    assert find(WORK | logs, "alice").single


@pytest.mark.parametrize("separator", ["/", " - "])
def test_brightspace(find, separator):
    files = {
        "40217-88310 - Sample One - Feb 28, 2027 1149 PM{}shapes.py": OTHER,
        "40217-88310 - Sample One - Mar 1, 2027 905 AM{}shapes.py": RIGHT,
        "40218-88310 - s2 - Sample Two-Three - March 1, 2027 1205 AM{}shapes.py": RIGHT,
        "40219-88310 - s3 Sample Four - 1 March 2027 2359{}shapes.py": RIGHT,
        "40220-88310 - Sample Five - 1 mars 2027 1005{}shapes.py": RIGHT,
        "40221-88310 - Sample Six-Seven 100001- Mar 1, 2027 905 PM{}shapes.py": RIGHT,
        "40222-88310 - Sample Eight -Mar 1, 2027 906 PM{}shapes.py": RIGHT,
        "40223-88310 - Sample Nine - 01-Mar-2027 2107{}shapes.py": RIGHT,
        "index.html": b"<html>",
    }
    files = {name.format(separator): data for name, data in files.items()}
    found = find(files, course=PARIS, ids={"s3"})
    assert [
        (s.id, s.name, s.submitted and f"{s.submitted:%d %H:%M}") for s in found.submissions
    ] == [
        ("40217", "Sample One", "01 09:05"),
        ("40218", "Sample Two-Three", "01 00:05"),
        ("40220", "Sample Five", None),
        ("40221", "Sample Six-Seven 100001", "01 21:05"),
        ("40222", "Sample Eight", "01 21:06"),
        ("40223", "Sample Nine", "01 21:07"),
        ("s3", "Sample Four", "01 23:59"),
    ]
    assert all(each.open().files == WORK for each in found.submissions)


@pytest.mark.parametrize("separator", ["_/", "/", "_"])
def test_moodle(find, separator):
    found = find(
        {
            f"Sample É_731_assignsubmission_file{separator}shapes.py": RIGHT,
            f"Sample É_731_assignsubmission_onlinetext{separator}onlinetext.html": b"",
            f"Sample É_732_assignsubmission_file{separator}hw_1_2_a.zip": zipped(WORK),
        }
    )
    assert ids(found) == ["731", "732"]
    assert all(
        each.name == "Sample É" and each.open().files["shapes.py"] == RIGHT
        for each in found.submissions
    )


def test_two_people_under_one_number_are_not_merged(find):
    [both] = find({f"{n}_7_assignsubmission_file/shapes.py": RIGHT for n in "AB"}).submissions
    with pytest.raises(Refused, match="both A and B"):
        both.open()


def submitted(student, stamp, assignment="ps1", code=RIGHT):
    return under(f"{student}/{assignment}", {"hw.ipynb": notebook(code), "timestamp.txt": stamp})


@pytest.mark.parametrize("name", ["submitted", "copied"])
def test_nbgrader_times(find, name):
    files = submitted("alice", "2027-03-01 10:00:00.500000 UTC")
    files |= submitted("alice", "2027-05-01 10:00:00.000000 UTC", "ps2", b"x = 1")
    files |= submitted("bob", "2027-03-01 11:00:00.000000 CET")
    files |= submitted("carol", "2027-03-01 10:00:00\n") | submitted("dan", "soon")
    found = find(files, name, PARIS)
    *timed, dan = found.submissions
    assert [each.submitted for each in timed] == [datetime(2027, 3, 1, 10, tzinfo=UTC)] * 3
    assert all("shapes.py" in each.open().files for each in timed)
    assert not dan.submitted and "'soon'" in dan.flags[0].text


@pytest.mark.parametrize(
    ("stamp", "hour"),
    [("America/New_York", 15), ("EST", 15), ("Etc/GMT-2", 8), ("+0200", 8), ("Mars/Base", None)],
)
def test_nbgraders_zones_are_read_and_a_time_that_is_not_needed_refuses_nobody(find, stamp, hour):
    [alice] = find(submitted("alice", f"2027-03-01 10:00:00.1 {stamp}"), "submitted").submissions
    assert alice.submitted == (hour and datetime(2027, 3, 1, hour, tzinfo=UTC))
    assert alice.open().flags == []


def test_a_student_of_nbgrader_with_this_assignment_twice_is_reported(find):
    files = submitted("alice", "") | submitted("alice", "", "ps2")
    with pytest.raises(Refused, match="Both ps1 and ps2"):
        find(files, "submitted").submissions[0].open()


def test_a_whole_nbgrader_course(find):
    files = under("submitted", submitted("alice", "2027-03-01 10:00:00.0 UTC"))
    assert ids(find(files | {"source/ps1/hw.ipynb": notebook(RIGHT)})) == ["alice"]


def test_a_students_own_timestamp_sets_no_time(find):
    found = find(
        under("alice", WORK) | under("bob", WORK) | submitted("carol", "2020-01-01 10:00:00.0 UTC")
    )
    assert [each.submitted for each in found.submissions] == [None] * 3
