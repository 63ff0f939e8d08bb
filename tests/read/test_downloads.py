import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograder.read.sources import find_submissions
from autograder.records.settings import Course
from tests.helpers import linux_only, students_in
from tests.marks import FULL
from tests.read.downloads import canvas, moodle


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "class"
    subprocess.run([sys.executable, "-m", "autograder", "samples", path, "20"], check=True)
    return path


@pytest.fixture(scope="module")
def marks(folders, grade):
    return {id_: each["score"] for id_, each in grade(folders).items()}


@pytest.mark.parametrize("build", [canvas, moodle])
def test_threads_read_the_same_files_as_from_plain_folders(build, folders, tmp_path):
    download = build(folders, tmp_path)
    plain = {each.id: each.open().files for each in find_submissions(folders, Course()).submissions}
    found = find_submissions(download.zip, Course()).submissions * 3
    found = [submission for submission in found if submission.id in download.graded]
    with ThreadPoolExecutor(6) as pool:
        files = list(pool.map(lambda submission: submission.open().files, found))
    assert files == [plain[name] for name in download.graded.values()] * 3


@linux_only
@pytest.mark.parametrize(
    ("build", "id_column", "mark_column"),
    [(canvas, "ID", "Homework 1 (5512)"), (moodle, "Identifier", "Grade")],
)
def test_from_messy_zip_to_upload(build, id_column, mark_column, folders, marks, autograder):
    download = build(folders, folders.parent)
    before, out = download.zip.read_bytes(), folders.parent / build.__name__
    run = autograder("grade", download.zip, "--roster", download.roster, "--out", out)
    assert run.returncode == 0, run.stderr
    assert download.zip.read_bytes() == before

    students = students_in(out)
    assert sorted(students) == sorted([*download.graded, *download.refused, *download.missing])
    for id_, words in download.refused.items():
        assert students[id_]["status"] == "refused" and words in students[id_]["reason"]
    assert [students[id_]["status"] for id_ in download.missing] == ["missing"]

    [upload] = [path for path in out.glob("*.csv") if path.name != "grades.csv"]
    with upload.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row[id_column] and row[mark_column]]
    uploaded = {row[id_column].split()[-1]: float(row[mark_column]) for row in rows}
    # Both gradebooks are out of 100, whatever the assignment totals.
    expected = {id_: marks[name] / FULL * 100 for id_, name in download.graded.items()}
    assert uploaded == pytest.approx(expected, abs=0.006)
    assert len(set(expected.values())) > 2
