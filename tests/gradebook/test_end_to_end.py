"""From a platform's download and gradebook to the files that go back, through the command."""

import csv
import zipfile

import pytest

from tests.gradebook.rosters import BLACKBOARD, BRIGHTSPACE
from tests.helpers import linux_only, students_in, write
from tests.small_assignment import SOURCE, modules

pytestmark = linux_only

WORKSHEET = """\
Identifier,Full name,Group,Grade,Maximum Grade,Last modified (submission),Last modified (grade),\
slip_days,override,comment
Participant 11,Sample One,Team A,,100,"Tuesday, 2 March 2027, 9:00 AM",-,1,,For Sample One alone
Participant 12,Sample Two,Team A,,100,"Tuesday, 2 March 2027, 9:00 AM",-,,,
Participant 13,Sample Three,Team B,,100,"Monday, 1 March 2027, 9:00 AM",-,,,
Participant 14,Sample Four,Team C,,100,-,-,,50,
"""


@pytest.fixture
def graded(autograder, tmp_path):
    def run(roster, *prefixes):
        files = {
            f"download/{prefix}{name}": text
            for prefix in prefixes
            for name, text in modules().items()
        }
        course = f"{SOURCE}due = 2027-03-01T23:59:00\ngrace_minutes = 10\n"
        write(tmp_path, files | {"roster.csv": roster, "course.toml": course})
        options = ["--roster", "roster.csv", "--course", "course.toml"]
        done = autograder("grade", "download", *options, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return tmp_path / "results"

    return run


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_moodle_groups(graded):
    out = graded(WORKSHEET, "Team A_13_assignsubmission_file/", "Team B_7_assignsubmission_file/")
    assert [row["Grade"] for row in rows(out / "moodle.csv")] == ["100", "90", "100", "50"]
    grades = rows(out / "grades.csv")[:2]
    assert [(r["slip_days_used"], r["group"]) for r in grades] == [("1", "Team A"), ("0", "Team A")]
    assert (out / "work/12/shapes.py").exists()
    with zipfile.ZipFile(out / "moodle-feedback.zip") as archive:
        pages = {name.partition("_assign")[0]: archive.read(name) for name in archive.namelist()}
    assert pages.keys() == {"Team A_13", "Team B_7"}
    assert b"Sample One" in (out / "feedback/11.html").read_bytes()
    assert b"Sample" not in pages["Team A_13"] and b"slip day" not in pages["Team A_13"]


def test_blackboard(graded):
    out = graded(
        BLACKBOARD,
        "Homework 1_zoe_s_attempt_2027-03-02-00-05-00_",
        "Homework 1_two_attempt_2027-03-02-00-15-00_",
    )
    assert [[*row.values()] for row in rows(out / "blackboard.csv")] == [
        ["two", "18"],
        ["zoe_s", "20"],
    ]


def test_brightspace(graded):
    out = graded(
        BRIGHTSPACE,
        "41-88310 - Zoë Sample - Mar 1, 2027 1149 PM/",
        "42-88310 - Two Sample - Mar 2, 2027 915 AM/",
    )
    assert students_in(out).keys() == {"zoe", "two"}
    assert [[*row.values()] for row in rows(out / "brightspace.csv")] == [
        ["#two", "#0078", "18", "#"],
        ["#zoe", "#0077", "20", "#"],
    ]
