"""--to DIR: the students' repository."""

import pytest

from autograder.course.settings import read_course
from autograder.model.errors import UsageError
from autograder.release import repository
from autograder.release.answers import read_solutions
from autograder.release.folders import read_folder
from tests.helpers import commit, git

FIRST = {"README.md": b"one\n", "old/[a].txt": b"old\n", "é.py": b"x = 1\n"}
SECOND = {"README.md": b"two\n", "é.py": b"x = 1\n"}


def publish(files, folder, solutions):
    return repository.publish(files, folder, repository.released_before(folder, solutions))


@pytest.fixture
def students(tmp_path, solutions):
    publish(FIRST, tmp_path / "students", solutions)
    return tmp_path / "students"


def test_an_update_removes_only_what_a_release_wrote(students, solutions):
    (students / "LICENSE").write_text("the staff's")
    git(students, "add", "LICENSE")
    git(students, "commit", "-m", "Add a licence")
    (students / "old" / "a.txt").write_text("untracked")
    assert publish(SECOND, students, solutions)
    assert set(read_folder(students)) == {*SECOND, "LICENSE", "old/a.txt"}
    assert git(students, "status", "--porcelain") == "?? old/"
    assert not publish(SECOND, students, solutions)
    assert git(students, "rev-list", "--count", "HEAD") == "3"


def test_clones_of_an_empty_remote_and_with_autocrlf(tmp_path, solutions):
    git(tmp_path, "config", "--global", "core.autocrlf", "true")
    git(tmp_path, "config", "--global", "core.safecrlf", "true")
    git(tmp_path, "init", "--bare", "remote.git")
    for name, release in (("first", FIRST), ("second", SECOND)):
        git(tmp_path, "clone", "remote.git", name)
        assert publish(release, tmp_path / name, solutions)
        assert not publish(release, tmp_path / name, solutions)
        git(tmp_path / name, "push", "origin", "HEAD")
    assert git(tmp_path / "remote.git", "cat-file", "-s", "HEAD:README.md") == "4"
    assert "old" not in git(tmp_path / "remote.git", "ls-tree", "HEAD")


def test_a_folder_or_a_history_of_anything_else_is_refused(tmp_path, students, solutions):
    other = tmp_path / "other"
    other.mkdir()
    (other / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="no release began"):
        publish(FIRST, other, solutions)
    commit(other, {})
    git(students, "fetch", other, "HEAD:refs/heads/staff")
    for folder in (other, students):
        with pytest.raises(UsageError, match="no release began"):
            publish(SECOND, folder, solutions)
    assert read_folder(other) == {"notes.txt": b"mine"}
    assert read_folder(students) == FIRST


@pytest.mark.parametrize(("name", "problem"), [("README.md", "uncommitted"), ("new", "in the way")])
def test_nobodys_work_is_overwritten(students, solutions, name, problem):
    (students / name).write_text("mine")
    with pytest.raises(UsageError, match=problem):
        publish(SECOND | {"new": b""}, students, solutions)
    assert (students / name).read_text() == "mine"


def test_an_answer_in_an_earlier_commit_is_refused(students, solutions):
    (students / "é.py").write_text(solutions.modules["shapes.py"], encoding="utf-8")
    git(students, "commit", "-am", "Try the assignment")
    git(students, "revert", "--no-edit", "HEAD")
    with pytest.raises(UsageError, match=r"commit \w+, .* gives away the answer"):
        publish(SECOND, students, solutions)


TERM = """
[homework.hw1]
parts = ["shapes"]
due = 2027-03-01

[homework.hw2]
parts = ["word_games"]
due = 2027-04-01
"""


@pytest.fixture
def release(small, tmp_path):
    def run(settings, homework=None):
        (small / "course.toml").write_text(f'source = "."\n{settings}')
        course, folder = read_course(small / "course.toml", homework), tmp_path / "term"
        solutions = read_solutions(course.assignment)
        written = repository.released_before(folder, solutions)
        files, notes = repository.updated(course, solutions, folder, written)
        repository.publish(files, folder, written)
        return read_folder(folder), " ".join(notes)

    return run


def test_a_release_with_fewer_parts_keeps_the_others_and_their_tests(release):
    whole, _ = release("")
    fewer, notes = release('parts = ["word_games"]')
    assert [name for name in whole if fewer[name] != whole[name]] == ["README.md"]
    assert "already have shapes" in notes


def test_work_stays_even_when_its_part_has_left_the_assignment(students, solutions):
    work = {"package/module.py": b"", "essay.md": b"YOUR ANSWER HERE"}
    publish(FIRST | work | {"notes.md": b"", "tests/test_old.py": b""}, students, solutions)
    publish({"README.md": b""}, students, solutions)
    assert set(read_folder(students)) == {"README.md", "é.py", *work}


def test_a_homework_adds_to_what_students_have(release, small, edit):
    first, _ = release(TERM, "hw1")
    assert "word_games.py" not in first
    assert b"2027-04-01" not in first["README.md"]

    edit(small / "solutions" / "shapes.py", "of a box", "of a cuboid")
    second, notes = release(TERM, "hw2")
    assert second["shapes.py"] == first["shapes.py"]
    assert "shapes.py differs" in notes
    assert all(each in second["README.md"] for each in (b"2027-03-01", b"2027-04-01", b"`vowels`"))

    mended, _ = release(TERM, "hw1")
    assert [name for name in second if mended[name] != second[name]] == ["shapes.py"]
