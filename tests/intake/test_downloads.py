"""Whole downloads, from the messy zip to the file that goes back to the platform."""

import csv

import pytest

from tests.helpers import linux_only, said, students_in, write_submissions
from tests.intake.downloads import MESSES, canvas, moodle
from tests.intake.snippets import notebook
from tests.small_assignment import COURSE_FILE, SOURCE, modules

KINDS = [(modules(), 100), (modules(vowels=None), 60), (modules(shout=None), 90)]
CLASS = {f"s{n:02}": KINDS[n % 3] for n in range(len(MESSES))}


@linux_only
@pytest.mark.parametrize(
    ("build", "id_column", "mark_column"),
    [(canvas, "ID", "Homework 1 (5512)"), (moodle, "Identifier", "Grade")],
)
def test_from_messy_zip_to_upload(build, id_column, mark_column, tmp_path, autograder):
    folders = write_submissions(tmp_path / "class", {id_: each[0] for id_, each in CLASS.items()})
    download = build(folders, folders.parent)
    before, out = download.zip.read_bytes(), folders.parent / build.__name__
    run = autograder(
        "grade", download.zip, "--roster", download.roster, "--out", out, "--course", COURSE_FILE
    )
    assert run.returncode == 0, run.stderr
    assert download.zip.read_bytes() == before

    students = students_in(out)
    assert sorted(students) == sorted([*download.graded, *download.refused, *download.missing])
    for id_, words in download.refused.items():
        assert students[id_]["status"] == "refused" and words in students[id_]["reason"]
    assert [students[id_]["status"] for id_ in download.missing] == ["missing"]

    upload = out / f"{build.__name__}.csv"
    with upload.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row[id_column] and row[mark_column]]
    uploaded = {row[id_column].split()[-1]: float(row[mark_column]) for row in rows}
    assert uploaded == {id_: CLASS[name][1] for id_, name in download.graded.items()}


def test_notebooks_and_copies_in_the_real_engine(grade):
    wrong, right = modules(area="return 1", shout=None), modules()
    broken = notebook(
        'def shout(word):\n    """Never closed\n    return (1',
        "def area(width, height):\n    return width * height",
        'def volume(a, b, c):\n    """Closed."""\n    return undefined',
    )
    work = {
        "broken": {"hw.ipynb": broken},
        "copies": wrong | {"Copy of hw.ipynb": notebook(*right.values())},
        "unread": wrong | {"final.7z": b"7z\xbc\xaf"},
    }
    students = grade(work, course=SOURCE, unconfined_too=True)
    assert students["broken"]["score"] == 30
    assert "cell 3, line 3" in said(students["broken"], "volume")
    assert students["copies"]["score"] == 100
    assert any("final.7z" in flag for flag in students["unread"]["flags"])
