import pickle

import pytest

from autograder.course.settings import read_course
from autograder.platforms.sources import find_submissions
from tests.helpers import write
from tests.intake.downloads import under, zipped
from tests.small_assignment import COURSE


@pytest.fixture(params=["folder", "zip"])
def find(request, tmp_path):
    """Lists these files, given once as a folder and once as a zip: both must agree."""

    def run(files, name="submissions", course=COURSE, ids=()):
        if request.param == "zip":
            path = write(tmp_path, {f"{name}.zip": zipped(files)}) / f"{name}.zip"
        else:
            path = write(tmp_path / name, files)
        return find_submissions(path, course, ids)

    return run


@pytest.fixture
def read(find):
    """Opens these files as one student of a class, as another process would."""

    def run(files, course=COURSE):
        others = {"bob/notes.txt": b"", "carol/notes.txt": b""}
        found = find(under("alice", files) | others, course=course, ids={"alice"})
        assert [each.id for each in found.submissions] == ["alice", "bob", "carol"]
        return pickle.loads(pickle.dumps(found.submissions[0].open))()

    return run


@pytest.fixture
def assignment(tmp_path):
    """Makes an assignment from the files of its solutions/, and gives its course."""

    def make(solutions):
        files = under("solutions", solutions) | {
            "grading/test_it.py": "",
            "course.toml": 'source = "."',
        }
        return read_course(write(tmp_path / "hw", files) / "course.toml")

    return make
