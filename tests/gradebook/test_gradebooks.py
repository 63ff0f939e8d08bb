"""From submissions and a roster to the files that go back, through the real command."""

import csv
import io
import os
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import HAS_SANDBOX, NO_SANDBOX_REASON, contents, linux_only, students_in, write
from tests.small_assignment import SOURCE, modules

PLAIN = """\
id,name,submitted,due,override,comment
1,Sample On Time,2027-03-01 23:59,,,
2,Sample Late,2027-03-03 00:00,,,
3,Sample Extended,2027-03-03 00:00,2027-03-04,,Agreed by email
4,Sample Overridden,2027-03-09 00:00,,0,
6,Sample Missing,,,,
7,Sample On Paper,,,7.5,
"""
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (11),Homework 1 (5512),Current Score
    Points Possible,,,,,5.00,25.00,(read only)
"Sample, Zoë",1,0071,one,A,4.00,,80
=Sample,2,0072,two,A,3.00,11.00,60
"Sample, Excused",3,0073,three,A,3.00,EX,60
"Sample, Missing",6,0076,six,A,3.00,19.00,60
"""
MOODLE = """\
Identifier,Full name,Grade,Maximum grade,Last modified (submission),Last modified (grade),\
Feedback comments
Participant 1,Sample_One,,20.00,"Monday, 1 March 2027, 11:59 PM",-,Keep this
Participant 2,Sample Zoë,,20.00,"Tuesday, 2 March 2027, 12:00 AM",-,
Participant 6,Sample Missing,9.00,20.00,-,"Friday, 5 March 2027, 9:00 AM",Keep this too
"""
COURSE = (
    SOURCE + 'parts = ["shapes"]\ndue = 2027-03-01T23:59:00\ncanvas_assignment = "Homework 1"\n'
)
FULL, TWO_DAYS_LATE, NO_VOLUME = 50, 40, 30
SHOUT = "raise ValueError('\\x1b[2J\\n::error::x ##[error]')"


def csv_rows(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("course")
    for id_ in "12345":
        text = modules(**{"volume": SHOUT} if id_ == "5" else {})["shapes.py"]
        write(home / "class" / id_, {"shapes.py": text})
    texts = {"plain.csv": PLAIN, "canvas.csv": CANVAS, "moodle.csv": MOODLE, "course.toml": COURSE}
    return write(home, texts | {"moved.toml": COURSE.replace("03-01", "03-05")})


@pytest.fixture(scope="module")
def grade_at_home(autograder, home):
    def run(*arguments, status=0):
        if not HAS_SANDBOX and "--no-sandbox" not in arguments:
            pytest.skip(NO_SANDBOX_REASON)
        done = autograder("grade", "--course", "course.toml", *arguments, cwd=home)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_lateness_overrides_and_a_regrade(grade_at_home, home):
    output = grade_at_home("class", "--roster", "plain.csv")
    marks = {
        id_: (s["status"], s["raw_score"], s["score"])
        for id_, s in students_in(home / "results").items()
    }
    assert marks == {
        "1": ("graded", FULL, FULL),
        "2": ("graded", FULL, TWO_DAYS_LATE),
        "3": ("graded", FULL, FULL),
        "4": ("graded", FULL, 0),
        "5": ("graded", NO_VOLUME, NO_VOLUME),
        "6": ("missing", None, None),
        "7": ("missing", None, 7.5),
    }
    assert "6: No submission was found" in output
    scores = [row[3] for row in csv_rows(home / "results/grades.csv")]
    graded = [f"{score:g}" for score in (FULL, TWO_DAYS_LATE, FULL, 0, NO_VOLUME)]
    assert scores == ["score", *graded, "", "7.5"]
    assert "2 days late" in (home / "results/feedback/2.html").read_text("utf-8")
    assert "Agreed by email" in (home / "results/feedback/3.html").read_text("utf-8")

    grade_at_home("class", "--roster", "plain.csv", "--course", "moved.toml")
    regraded = students_in(home / "results")
    assert (regraded["2"]["score"], regraded["4"]["score"]) == (FULL, 0)
    assert regraded["3"]["due"].startswith("2027-03-05")
    assert (home / "plain.csv").read_text("utf-8") == PLAIN


def test_one_submission_prints_a_table_and_writes_nothing(grade_at_home, home):
    before = contents(home)
    output = grade_at_home("class/5", "--no-sandbox")
    assert f"Score: {NO_VOLUME:g} / {FULL:g}" in output
    assert "ValueError" in output and "unconfined" in output
    assert "\x1b" not in output and "##[" not in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())
    assert contents(home) == before


def test_back_to_canvas(grade_at_home, home, tmp_path):
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as archive:
        for id_, late in [("1", ""), ("2", "_LATE"), ("3", "")]:
            archive.write(home / "class/1/shapes.py", f"sample{late}_{id_}_90{id_}_shapes.py")
    grade_at_home(tmp_path / "submissions.zip", "--roster", "canvas.csv", "--out", tmp_path / "out")
    assert csv_rows(tmp_path / "out/canvas.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (5512)"],
        ["    Points Possible", "", "", "", "", "25.00"],
        ["Sample, Zoë", "1", "0071", "one", "A", "25"],
        ["'=Sample", "2", "0072", "two", "A", "25"],
    ]
    late, replaced, _identical = students_in(tmp_path / "out")["2"]["flags"]
    assert "LATE" in late and "11.00" in replaced


@pytest.fixture(scope="module")
def shards(grade_at_home, home):
    grade_at_home("class", "--roster", "moodle.csv", "--out", "shards/whole")
    return home / "shards"


def test_back_to_moodle(shards):
    assert csv_rows(shards / "whole/moodle.csv") == [
        ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"],
        ["Participant 1", "Sample_One", "20", "20.00", "-"],
        ["Participant 2", "Sample Zoë", "18", "20.00", "-"],
        ["Participant 6", "Sample Missing", "", "20.00", "Friday, 5 March 2027, 9:00 AM"],
    ]
    with zipfile.ZipFile(shards / "whole/moodle-feedback.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"{name}_{id_}_assignsubmission_file_/feedback.html": page.read_bytes()
            for id_, name in [(1, "Sample One"), (2, "Sample Zoë")]
            for page in [shards / f"whole/feedback/{id_}.html"]
        }


@linux_only
def test_a_terminal_gets_a_progress_bar(home, tmp_path):
    termios = pytest.importorskip("termios")
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    command = [sys.executable, "-m", "autograder", "grade", "class", "--out", tmp_path]
    command += ["--course", "course.toml"]
    subprocess.run(command, cwd=home, stdout=device, stderr=device, check=True)
    assert b"Grading" in os.read(screen, 4096)
    os.close(screen)
    os.close(device)


@pytest.mark.parametrize(
    "text",
    [
        "Student,ID,Section,HW (5)\nSample,1,A,\n",
        "Student,ID,Section,HW (5)\nPoints Possible,,,0.00\nSample,1,A,\n",
        "Username,Last Name,HW Points Grade,End-of-Line Indicator\n#s1,Sample,,#\n",
    ],
)
def test_a_gradebook_with_no_maximum_says_that_nothing_is_scaled(roster_of, text):
    assert "not scaled: they are out of 100" in " ".join(roster_of(text).warnings)
