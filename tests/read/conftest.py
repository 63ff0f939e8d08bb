import pytest

from autograder.read.sources import find_submissions
from autograder.records.settings import Course
from tests.helpers import write
from tests.read.downloads import zipped


@pytest.fixture(params=["folder", "zip"])
def find(request, tmp_path):
    """Lists these files, given once as a folder and once as a zip: both must agree."""

    def run(files, name="submissions", course=None):
        if request.param == "zip":
            path = write(tmp_path, {f"{name}.zip": zipped(files)}) / f"{name}.zip"
        else:
            path = write(tmp_path / name, files)
        return find_submissions(path, course or Course())

    return run


@pytest.fixture
def read(find):
    """Opens these files as one student of a class."""

    def run(files):
        others = {"bob/pac.py": "def epsilon(): pass", "carol/pac.py": "def epsilon(): pass"}
        found = find({f"alice/{name}": data for name, data in files.items()} | others)
        assert [each.id for each in found.submissions] == ["alice", "bob", "carol"]
        return found.submissions[0].open()

    return run
