"""A TA's hour through the real command: mark by hand, settle a dispute, regrade and merge."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from autograder.cli import main
from autograder.course.assignment import read_assignment
from autograder.gradebook.shards import describe_shard
from autograder.report.folder import digest, locked
from tests.helpers import HAS_SANDBOX, contents, students_in, write, write_submissions
from tests.intake.snippets import notebook
from tests.report.reading import csv_records, marking_data, page, text_of
from tests.small_assignment import FOLDER, SOURCE, modules

COURSE = 'source = "hw"\ndue = 2027-03-01T23:59:00\n'
ESSAY = "### `why`: Areas\n\nWhy multiply?\n\n"
QUESTION = '[essay]\ntitle = "Essay"\nquestions = [{ id = "why", points = 10, manual = true }]\n'
ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework (55),submitted,override,group
    Points Possible,,,,,110,,,
Sample One,1,,,A,,2027-03-01 12:00,,
Sample Late,2,,,A,,2027-03-02 12:00,,
Sample Three,3,,,A,,2027-03-01 12:00,,P
Sample Partner,4,,,A,,,,P
Sample Copy,5,,,A,,2027-03-01 12:00,50,
Sample Missing,6,,,A,,,,
"""
CLASS = {
    "1": modules(shout="return word.lower()") | {"essay.md": ESSAY + "Rows of squares."},
    "2": modules(shout="quiet = word.lower()\nreturn quiet") | {"essay.md": ESSAY + "No idea."},
    "3": modules(vowels="return 1 / 0") | {"essay.md": ESSAY + "YOUR ANSWER HERE"},
}
CLASS["5"] = CLASS["1"]
SANDBOX = [] if HAS_SANDBOX else ["--no-sandbox"]


def grade_in(autograder, home, *arguments, status=0):
    options = ["--course", "course.toml", "--roster", "roster.csv", "--jobs", "1", *SANDBOX]
    done = autograder("grade", "class", *options, *arguments, cwd=home)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def runs(autograder, tmp_path_factory):
    """A class that was graded into first/, and then with hand marks into results/."""
    home = tmp_path_factory.mktemp("course")
    shutil.copytree(FOLDER, home / "hw")
    questions = (FOLDER / "solutions/questions.toml").read_text() + QUESTION
    essay = ESSAY + "### BEGIN SOLUTION\nThe model answer.\n### END SOLUTION\n"
    write(home / "hw/solutions", {"questions.toml": questions, "essay.md": essay})
    write(home, {"course.toml": COURSE, "roster.csv": ROSTER})
    write_submissions(home / "class", CLASS)
    first = grade_in(autograder, home)
    shutil.copytree(home / "results", home / "first")
    group = students_in(home / "first")["1"]["questions"]["shout"]["answer_group"]
    rows = f"{group},shout,4,,Capitals!\n1,why,9,,Good\n2,why,0,,\n4,vowels,,5,\n"
    write(home, {"marks.csv": "id,question,points,change,comment\n" + rows})
    second = grade_in(autograder, home, "--marks", "marks.csv")
    return SimpleNamespace(home=home, group=group, first=first, second=second)


@pytest.fixture
def home(runs, tmp_path):
    return shutil.copytree(runs.home, tmp_path / "home")


@pytest.fixture
def grade(autograder, home):
    return lambda *arguments, **options: grade_in(autograder, home, *arguments, **options)


def uploaded(out):
    return {row["ID"]: row["Homework (55)"] for row in csv_records(out / "canvas.csv") if row["ID"]}


def test_an_unmarked_answer_keeps_a_student_out_of_the_upload(runs):
    out = runs.home / "first"
    assert uploaded(out) == {"3": "60", "4": "60", "5": "50"}
    assert "2 answers to mark" in runs.first
    assert "Being marked" in text_of(out / "feedback/1.html")
    assert not (out / "changes.csv").exists()


def test_the_template_lists_what_awaits_a_person(runs):
    rows = csv_records(runs.home / "first/marks-template.csv")
    assert [(row["id"], row["answer"]) for row in rows[:2]] == [
        ("1", "Rows of squares."),
        ("2", "No idea."),
    ]
    assert [(row["question"], row["students"]) for row in rows[-2:]] == [
        ("shout", "3"),
        ("vowels", "2"),
    ]
    assert not any(row["points"] or row["change"] or row["comment"] for row in rows)


def test_the_next_template_keeps_every_decision(runs, grade, home):
    rows = csv_records(runs.home / "results/marks-template.csv")
    assert {(row["id"], row["points"], row["change"], row["comment"]) for row in rows} == {
        ("1", "9", "", "Good"),
        ("2", "0", "", ""),
        ("5", "", "", ""),
        ("4", "", "5", ""),
        (runs.group, "4", "", "Capitals!"),
    }
    shutil.copy(home / "results/marks-template.csv", home / "second.csv")
    assert "No mark has changed" in grade("--marks", "second.csv")


def test_the_marking_page_has_a_groups_code_and_the_answers(runs):
    questions = marking_data(runs.home / "first")
    (group,) = questions["shout"]["items"]
    assert (group["ids"], group["members"]) == ([runs.group], ["1", "2", "5"])
    assert len(group["html"].select("figure")) == 2 and "quiet = word.lower()" in group["html"].text
    answers = [(item["ids"], item["html"].text) for item in questions["why"]["items"]]
    assert answers == [(["1", "5"], "Rows of squares."), (["2"], "No idea.")]
    assert "The model answer." in questions["why"]["model_answer"]


def test_hand_marks_come_before_lateness_and_leave_the_raw_score(runs):
    students = students_in(runs.home / "results")
    assert uploaded(runs.home / "results") == {
        "1": "103",
        "2": "83",
        "3": "65",
        "4": "65",
        "5": "50",
    }
    assert [students[id_]["raw_score"] for id_ in "123"] == [90, 90, 60]
    text = text_of(runs.home / "results/feedback/2.html")
    assert "Capitals!" in text and "takes 11 from 94" in text and "The model answer" not in text
    assert "5: 50 in place of 90 and an unmarked answer" in runs.second


def test_a_rerun_says_what_changed(runs):
    rows = [
        [*row.values()][2:]
        for row in csv_records(runs.home / "results/changes.csv")
        if row["id"] == "3"
    ]
    assert rows == [
        ["vowels", "0", "5", "5", "hand mark"],
        ["(total)", "60", "65", "5", "hand mark"],
    ]
    assert "3: 60 -> 65 (+5); vowels 0 -> 5 (+5)" in runs.second


def test_the_failing_line_is_marked(runs):
    feedback = page((runs.home / "results/feedback/3.html").read_bytes())
    assert [line.text.strip() for line in feedback.select("article mark")] == ["return 1 / 0"]


def test_a_notebooks_code_is_shown_too(grade, home):
    cells = modules(shout="return 'quiet'")
    shutil.rmtree(home / "class/1")
    write(home / "class/1", {"hw.ipynb": notebook(cells["shapes.py"], cells["word_games.py"])})
    grade("--only", "1")
    figures = page((home / "results/feedback/1.html").read_bytes()).select("article figure")
    assert [(f.figcaption.text, "'quiet'" in f.text) for f in figures] == [
        ("Notebook cell 2", True)
    ]


def test_work_holds_what_was_graded(runs):
    work = contents(runs.home / "results/work/2")
    assert work["word_games.py"] == CLASS["2"]["word_games.py"].encode()
    assert work["answers/why.md"].strip() == b"No idea."
    students = students_in(runs.home / "results")
    assert [id_ for id_, s in students.items() if "same files" in str(s["flags"])] == ["1", "5"]


def test_only_regrades_a_student_and_their_partner_and_loses_nobody(grade, home):
    write(home / "class/3", modules(vowels="return 2"))
    output = grade("--marks", "marks.csv", "--only", "4", "--out", "new")
    assert "because of --only: 4" in output and uploaded(home / "new").keys() == {"3", "4"}

    shutil.copytree(home / "results", home / "whole")
    grade("--marks", "marks.csv", "--out", "whole")
    output = grade("--marks", "marks.csv", "--only", "4")
    assert contents(home / "results") == contents(home / "whole")
    assert {row["id"] for row in csv_records(home / "results/changes.csv")} == {"3", "4"}
    assert "Check the hand mark on vowels" in output and "Score: " in output


def test_merge_gives_exactly_the_unsharded_output(grade, home, monkeypatch, capsys):
    monkeypatch.chdir(home)
    for index in "12":
        grade("--marks", "marks.csv", "--shard", f"{index}/2", "--out", index)
    for folders, message in [
        (["1"], "shard 2/2 is missing"),
        (["1", "2", "1"], "shard 1/2 is repeated"),
        (["1", "results"], "not graded with --shard"),
        (["1", "nowhere"], "not a shard's results"),
    ]:
        assert main(["merge", *folders, "--out", "out"]) == 2
        assert message in capsys.readouterr().err and not (home / "out").exists()
    assert main(["merge", "2", "1", "--out", "first"]) == 0
    assert contents(home / "first") == contents(home / "results")


@pytest.mark.parametrize(
    ("name", "text", "what"),
    [
        ("course.toml", "seed = 4\n", "settings"),
        ("roster.csv", "Sample New,7,,,A,,,,\n", "roster"),
        ("class/8/shapes.py", "", "submissions"),
        ("marks.csv", "1,area,3,,\n", "marks"),
    ],
)
def test_merge_refuses_another_runs_shard(grade, home, first_shard, capsys, name, text, what):
    write(home, {name: ((home / name).read_text() if (home / name).exists() else "") + text})
    grade("--marks", "marks.csv", "--shard", "2/2", "--out", "2")
    assert main(["merge", str(first_shard), str(home / "2"), "--out", str(home / "out")]) == 2
    assert f"different versions of the {what}" in capsys.readouterr().err


@pytest.fixture(scope="module")
def first_shard(autograder, runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("shard")
    grade_in(autograder, runs.home, "--marks", "marks.csv", "--shard", "1/2", "--out", out)
    return out


def test_an_unknown_group_stops_a_run_and_a_merge_with_its_line(autograder, grade, home):
    write(home, {"marks.csv": "id,question,points\n1,why,3\nshout-0,shout,3\n"})
    before = contents(home / "results")
    assert "line 3" in grade("--marks", "marks.csv", status=2)
    grade("--marks", "marks.csv", "--shard", "1/1", "--out", "1")
    assert "line 3" in autograder("merge", "1", "--out", "results", cwd=home).stderr
    assert contents(home / "results") == before


def test_hand_marks_go_only_when_the_file_drops_them(grade, home):
    before = uploaded(home / "results")
    assert "were kept" in grade() and uploaded(home / "results") == before
    write(home, {"marks.csv": "id,question,points\n1,why,3\n"})
    output = grade("--marks", "marks.csv")
    (copy,) = (home / "results").glob("dropped-marks-*.csv")
    warning = output[output.index("Before you upload") : output.index("To upload")]
    assert all(text in warning for text in ("3 hand marks", copy.name, "why: 2", "vowels: 4"))
    assert copy.name in text_of(home / "results/report.html")
    grade("--marks", "marks.csv", "--marks", copy)
    assert uploaded(home / "results") == before | {"1": "97"} and copy.exists()


def test_the_fingerprint_follows_the_source_but_not_its_line_ends(home):
    seen = []
    for source in (b"x = 1\n", b"x = 1\r\n", b"x = 2\n"):
        write(home / "hw/solutions", {"part.py": source, f"part.{len(seen)}.pyc": source})
        seen.append(describe_shard(1, 2, read_assignment(home / "hw")))
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "class/1/results"], "inside the submissions"),
        (["--out", "class/1"], "inside the submissions"),
        (["--out", "roster.csv"], "cannot write"),
        (["--only", "9"], "nobody in the class"),
        (["--course", "other.toml"], "other parts or another assignment"),
        (["--marks", "results/marks-template.csv"], "use a copy"),
        (["--out", "first"], "another run is writing"),
    ],
)
def test_a_run_that_would_lose_something_is_refused(home, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(home)
    before = contents(write(home, {"other.toml": SOURCE}))
    with locked(home / "first"):
        assert main(["grade", "class", "--course", "course.toml", *arguments]) == 2
    assert message in capsys.readouterr().err and contents(home) == before


def test_results_beside_the_submissions_change_no_rerun(grade, home):
    write(home / "class", {"notes.md": "for the staff"})
    seen = []
    for _ in range(2):
        output = grade("--out", "class/results")
        seen.append((home / "class/results/results.json").read_bytes())
    assert seen[0] == seen[1] and "Passed over as nobody's work: notes.md." in output
    assert "No mark has changed" in output and not csv_records(home / "class/results/changes.csv")


def test_the_last_releases_results_and_marks_open_whole(grade, home):
    """The files in stored/ are what 66a6a2b wrote for this class, before any group was split."""
    stored = contents(Path(__file__).with_name("stored"))
    marks = stored.pop("marks.csv")
    manifest = json.dumps({name: [digest(data)] for name, data in stored.items()})
    write(home / "old", stored | {"autograder-files.json": manifest})
    homework = '[homework.hw1]\nparts = ["shapes", "word_games", "essay"]\n'
    write(home, {"course.toml": COURSE + homework, "marks.csv": marks})
    before = uploaded(home / "old")
    output = grade("--homework", "hw1", "--out", "old")
    assert "No mark has changed" in output and "hand mark on" not in output
    grade("--homework", "hw1", "--marks", "marks.csv", "--out", "new")
    assert uploaded(home / "old") == uploaded(home / "new") == before
    assert students_in(home / "old") == students_in(home / "new")


def test_the_first_releases_shards_merge_and_their_folder_is_regraded(autograder, tmp_path):
    """These records have only the fields that format 1 began with."""
    parts = [
        {"title": "Shapes", "questions": ["area", "volume"]},
        {"title": "Word games", "questions": ["shout", "vowels"]},
    ]
    points = {"area": 30, "volume": 20, "shout": 10, "vowels": 40}
    questions = {id_: {"score": n, "max_score": n, "state": "right"} for id_, n in points.items()}
    for index in (1, 2):
        student = {"id": f"s{index}", "status": "graded", "raw_score": 100, "score": 100}
        shard = {"index": index, "count": 2, "fingerprints": {"settings": "0"}}
        results = {"format": 1, "max_score": 100, "parts": parts, "shard": shard}
        record = json.dumps(results | {"students": [student | {"questions": questions}]})
        write(tmp_path / str(index), {"results.json": record})
    assert autograder("merge", "1", "2", "--out", "merged", cwd=tmp_path).returncode == 0
    record = (tmp_path / "merged/results.json").read_bytes()
    manifest = json.dumps({"results.json": [digest(record)]})
    write(tmp_path / "results", {"results.json": record, "autograder-files.json": manifest})
    write_submissions(tmp_path / "class", {"s1": modules(), "s2": modules(shout="return 1")})
    options = ["--course", FOLDER / "course.toml", *SANDBOX]
    assert "s2: 100 -> 90 (-10)" in autograder("grade", "class", *options, cwd=tmp_path).stdout
    assert students_in(tmp_path / "results")["s1"]["score"] == 100
