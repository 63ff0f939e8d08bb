import json
import os
import sys
from datetime import UTC, datetime

import pytest

from autograder.read.sources import find_submissions
from autograder.records.errors import Refused, UsageError
from autograder.records.settings import Course
from tests.helpers import write
from tests.read.downloads import PDF, under, zipped
from tests.read.snippets import FULLER, OTHER, RIGHT, STUB, TREE, notebook

WORK = {"pac.py": RIGHT}
CLASS = under("alice", WORK) | under("bob", {"pac.py": OTHER})


def ids(found):
    assert not found.single
    return [submission.id for submission in found.submissions]


@pytest.mark.parametrize(
    "files",
    [
        WORK,
        under("hw1/src", WORK),
        WORK | {"old/pac.py": OTHER, "backup/pac.py": OTHER, "README.md": b""},
        WORK | {"pac_old.py": OTHER, "tree.py": TREE, "plot_1_2_a.png": b"", "plot_1_3_a.png": b""},
        WORK | {"collected.json": b"{}"},
        {"part1/pac.py": RIGHT, "part2/decision_tree.py": TREE},
        {"q1.py": RIGHT, "q2.py": TREE},
        {"alice_pac.py": RIGHT, "alice_decision_tree.py": TREE},
        {"pac_2027_11_15.py": RIGHT},
        {"mine.py": RIGHT},
        {"hw.zip": zipped(WORK)},
    ],
)
def test_one_submission(find, files):
    found = find(files, "alice")
    assert found.single
    [submission] = found.submissions
    assert (submission.id, submission.open().files["pac.py"]) == ("alice", RIGHT)


@pytest.mark.parametrize(
    "files",
    [
        {"hw1/pac.py": RIGHT, "old/pac.py": OTHER},
        {"hw1/pac.py": OTHER, "hw1 (1)/pac.py": RIGHT},
    ],
)
def test_copies_in_folders_are_one_students_only_when_something_says_so(find, read, files):
    assert len(ids(find(files, "class"))) == 2
    assert read(files).files["pac.py"] == RIGHT


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (CLASS, "alice bob"),
        (under("week 3", CLASS) | {"roster.csv": b"", "__MACOSX/x": b""}, "alice bob"),
        ({"download.zip": zipped(under("all", CLASS))}, "alice bob"),
        (CLASS | {"README.md": b"", "grades.xlsx": b"", "notes.txt": b""}, "alice bob"),
        (CLASS | {"carol.pdf": PDF, "dan/a.pdf": PDF, "alice.pdf": PDF}, "alice bob carol dan"),
        (under("alice", WORK), "alice"),
        (under("students/alice/mystuff", WORK) | {"students/bob.pdf": PDF}, "alice bob"),
        (under("alice/mystuff", WORK), "alice"),
        (under("alice", WORK) | {"bob/decision_tree.py": TREE}, "alice bob"),
        (under("alice", WORK) | under("bak", WORK), "alice bak"),
        (under("hw1_01", WORK) | under("hw1_02", WORK), "hw1_01 hw1_02"),
        (under("test1", WORK) | under("test2", WORK), "test1 test2"),
        (under("00123", WORK) | under("123", WORK) | under("j.doe", WORK), "00123 123 j.doe"),
        ({"alice.py": RIGHT, "bob.ipynb": notebook(OTHER)}, "alice bob"),
        ({"alice.py": RIGHT, "bob.ipynb": b"{"}, "alice bob"),
        ({"alice_pac.py": RIGHT, "bob_pac.py": OTHER}, "alice_pac bob_pac"),
        ({"alice.zip": zipped(WORK), "bob.zip": b"", "carol.tar.gz": b""}, "alice bob carol"),
        ({"jose\u0301/pac.py": RIGHT, "bob/pac.py": RIGHT}, "bob josé"),
    ],
)
def test_a_class(find, files, expected):
    assert ids(find(files)) == expected.split()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"README.md": b""}, "holds no submission"),
        ({"hw1_s1_attempt_2027-03-01-10-00-00_pac.py": RIGHT}, "Blackboard"),
        ({"all/40217-88310 - Sample 1 - Mar 9, 2026 1149 AM/pac.py": RIGHT}, "Brightspace"),
        (CLASS | {"pac.py": STUB}, "one student's work or several"),
        ({"alice.py": RIGHT, "bob.py": OTHER, "pac.py": FULLER}, "one student's work or several"),
        ({"alice.py": RIGHT, "bob.py": TREE}, "one student's work or several"),
        ({"a-pac.py": RIGHT, "a-decision_tree.py": TREE, "b-pac.py": OTHER}, "not recognised"),
    ],
)
def test_a_layout_that_cannot_be_used(find, files, reason):
    with pytest.raises(UsageError, match=reason):
        find(files)


@pytest.mark.parametrize(
    ("name", "reason"), [("gone", "gone"), ("a.pdf", "no submission"), ("a.zip", "corrupt")]
)
def test_a_path_that_cannot_be_used(tmp_path, name, reason):
    write(tmp_path, {"a.pdf": PDF, "a.zip": b"PK"})
    with pytest.raises(UsageError, match=reason):
        find_submissions(tmp_path / name, Course())


@pytest.mark.parametrize("other", ["../evil.py", "/evil.py", "hw/../../evil.py"])
def test_one_zip_with_a_path_that_leaves_it_is_refused(tmp_path, other):
    write(tmp_path, {"alice.zip": zipped({"mystuff/pac.py": RIGHT, other: b""})})
    [submission] = find_submissions(tmp_path / "alice.zip", Course()).submissions
    with pytest.raises(Refused, match="leaves its folder"):
        submission.open()


def test_sections_are_not_merged_into_students(find):
    for section in find(under("monday", CLASS) | under("friday", CLASS)).submissions:
        with pytest.raises(Refused, match="several people"):
            section.open()


def test_two_entries_with_one_id_are_reported(find):
    alice, bob = find(CLASS | {"alice.zip": zipped(WORK)}).submissions
    assert bob.open().files == {"pac.py": OTHER}
    with pytest.raises(Refused, match=r"alice and alice\.zip have the same id"):
        alice.open()


def test_ids_that_differ_by_case_are_both_kept(tmp_path):
    write(tmp_path, {"class.zip": zipped(CLASS | under("Alice", WORK))})
    assert ids(find_submissions(tmp_path / "class.zip", Course())) == ["Alice", "alice", "bob"]


def test_earlier_results_are_not_a_student(find):
    results = {"results.json": b"", "grades.csv": b"", "feedback/a.html": b"", "a.zip": zipped({})}
    found = find(CLASS | under("out", results) | under("bob", results))
    assert (ids(found), found.passed_over) == (["alice", "bob"], ["out"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_an_undecodable_id_is_text(tmp_path):
    write(tmp_path, CLASS | under(os.fsdecode(b"zo\xe9"), WORK))
    found = find_submissions(tmp_path, Course())
    assert json.dumps(ids(found), ensure_ascii=False).encode()
    assert found.submissions[2].open().files == WORK


def test_canvas(find):
    found = find(
        {
            "samplea_LATE_4821_90417_pac-1.py": OTHER,
            "samplea_LATE_4821_90500_pac.py": RIGHT,
            "sample_7_4822_90418_pac.py": RIGHT,
            "samplec_late_4823_90419_20270301_pac.py": RIGHT,
            "sampled_4824_90420_hw.zip": b"corrupt, then replaced",
            "sampled_4824_90421_hw-1.zip": zipped(WORK),
            "samplee_4825_text.html": b"",
            "LATE_anon_Ab3x9_90422_pac.py": RIGHT,
            "by-email.py": RIGHT,
        }
    )
    assert ids(found) == ["4821", "4822", "4823", "4824", "4825", "Ab3x9", "by-email"]
    assert [each.id for each in found.submissions if each.marked_late] == ["4821", "4823", "Ab3x9"]
    with pytest.raises(Refused, match=r"only text\.html"):
        found.submissions.pop(4).open()
    assert all(each.open().files == WORK and not each.submitted for each in found.submissions)


def test_a_corrupt_resubmission_is_not_passed_over(find):
    [only] = find({"a_1_10_pac.py": RIGHT, "a_1_11_hw.zip": b""}).submissions
    with pytest.raises(Refused, match="corrupt"):
        only.open()


@pytest.mark.parametrize("separator", ["_/", "/", "_"])
def test_moodle(find, separator):
    found = find(
        {
            f"Sample É_731_assignsubmission_file{separator}pac.py": RIGHT,
            f"Sample É_731_assignsubmission_onlinetext{separator}onlinetext.html": b"",
            f"Sample É_732_assignsubmission_file{separator}hw_1_2_a.zip": zipped(WORK),
        }
    )
    assert ids(found) == ["731", "732"]
    assert all(each.name == "Sample É" and each.open().files == WORK for each in found.submissions)


def test_two_people_under_one_number_are_not_merged(find):
    [both] = find({f"{n}_7_assignsubmission_file/pac.py": RIGHT for n in "AB"}).submissions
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
    found = find(files, name, Course(timezone="Europe/Paris"))
    *timed, dan = found.submissions
    assert [each.submitted for each in timed] == [datetime(2027, 3, 1, 10, tzinfo=UTC)] * 3
    assert all("pac.py" in each.open().files for each in timed)
    with pytest.raises(Refused, match=r"timestamp\.txt"):
        dan.open()


def test_a_student_of_nbgrader_with_this_assignment_twice_is_reported(find):
    files = submitted("alice", "") | submitted("alice", "", "ps2")
    with pytest.raises(Refused, match="Both ps1 and ps2"):
        find(files, "submitted").submissions[0].open()


def test_a_whole_nbgrader_course(find):
    files = under("submitted", submitted("alice", "2027-03-01 10:00:00.0 UTC"))
    assert ids(find(files | {"source/ps1/hw.ipynb": notebook(RIGHT)})) == ["alice"]


def test_a_students_own_timestamp_sets_no_time(find):
    found = find(CLASS | submitted("carol", "2020-01-01 10:00:00.0 UTC"))
    assert [each.submitted for each in found.submissions] == [None] * 3
