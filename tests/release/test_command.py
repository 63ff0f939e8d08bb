"""The real command, as a TA uses it."""

import pytest

from autograder.cli import main
from autograder.release.folders import read_folder
from tests.helpers import git, students_in, write

NEW_FUNCTION = '''

def perimeter(width, height):
    """The length of a rectangle's border.

    >>> perimeter(2, 5)
    14
    """
    ### BEGIN SOLUTION
    return 2 * (width + height)
    ### END SOLUTION
'''
NEW_HIDDEN_TEST = """

@pytest.mark.perimeter
@pytest.mark.parametrize("sides", [(0, 0), (2, 6), (3, 3), (1, 1), (4, 7)])
def test_perimeter(student, reference, sides):
    assert student.perimeter(*sides) == reference.perimeter(*sides)
"""


@pytest.fixture
def release(autograder, small):
    return lambda *options: autograder("release", "--course", small / "course.toml", *options)


def test_a_new_question_takes_three_files(small, release, autograder, edit, tmp_path):
    edit(small / "solutions/questions.toml", "20 }", '20 }, { id = "perimeter", points = 4 }')
    added = {"solutions/shapes.py": NEW_FUNCTION, "grading/test_shapes.py": NEW_HIDDEN_TEST}
    write(small, {name: (small / name).read_text() + text for name, text in added.items()})
    done = release()
    assert done.returncode == 0, done.stderr
    work = small / "assignment"
    assert "`perimeter` (4 points)" in (work / "README.md").read_text(encoding="utf-8")

    stub = '14\n    """\n    # YOUR CODE HERE\n    raise NotImplementedError()'
    edit(work / "shapes.py", stub, '14\n    """\n    return width + height')
    options = ["--course", small / "course.toml", "--out", tmp_path / "out", "--no-sandbox"]
    autograder("grade", work, *options)
    (student,) = students_in(tmp_path / "out").values()
    assert student["questions"]["perimeter"]["max_score"] == 4
    assert student["score"] == 0.8


def test_check_finds_each_kind_of_difference_and_release_mends_it(small, release):
    work = small / "assignment"
    assert release().returncode == 0
    files = read_folder(work)
    write(work, {"shapes.py": "edited", "extra.txt": "added", ".pytest_cache/left": ""})
    (work / "word_games.py").unlink()
    done = release("--check")
    assert done.returncode == 1
    assert all(name in done.stderr for name in ("shapes.py", "extra.txt", "word_games.py"))
    assert "cache" not in done.stderr
    assert (work / "shapes.py").read_text() == "edited"
    assert release().returncode == 0
    assert read_folder(work) == files


def test_a_folder_of_the_staffs_own_is_not_replaced(small, release):
    write(small / "assignment", {"shapes.py": "mine", "tests/conftest.py": ""})
    assert "no release wrote" in release().stderr
    assert set(read_folder(small / "assignment")) == {"shapes.py", "tests/conftest.py"}


@pytest.mark.parametrize(
    ("path", "old", "new", "problem"),
    [
        ("grading/test_shapes.py", "reference.area(*sides)", "-1", "test_area"),
        (
            "solutions/shapes.py",
            "def volume(",
            "area = lambda a, b: a * b\n\n\ndef volume(",
            "shapes.py, line 4: of 30 points for area, the answer gets 30 and the stub 30",
        ),
        (
            "grading/test_shapes.py",
            "@pytest.mark.area",
            "@pytest.mark.area\ndef test_it_refuses(student):\n"
            "    with pytest.raises(Exception):\n        student.area(None, None)\n\n\n"
            "@pytest.mark.area",
            "the stub's NotImplementedError is one too",
        ),
    ],
    ids=["the reference loses marks", "the stubs gain some", "a stub raises what is expected"],
)
def test_wrong_marks_stop_the_release(small, release, edit, path, old, new, problem):
    edit(small / path, old, new)
    done = release()
    assert done.returncode == 2
    assert problem in done.stderr
    assert not (small / "assignment").exists()


def test_a_test_that_plain_pytest_would_judge_otherwise_stops_the_release(small, release):
    body = "return type('Anything', (), {'__eq__': lambda *_: True})()"
    mistake = f'[[shout]]\nname = "agreeable"\nhint = "No."\ncode = ["{body}"]\n'
    write(small, {"grading/mistakes/word_games.toml": mistake})
    done = release()
    assert done.returncode == 2
    assert "shout, mistake agreeable, body 1: test_word_games.py::test_shout fails" in done.stderr
    assert not (small / "assignment").exists()


def test_publishing_leaves_assignment_alone(small, release, tmp_path):
    (small / "course.toml").write_text('source = "."\nparts = ["shapes"]')
    done = release("--to", tmp_path / "students")
    assert done.returncode == 0, done.stderr
    tracked = git(tmp_path / "students", "ls-files").split()
    assert "shapes.py" in tracked
    assert "word_games.py" not in tracked
    assert not (small / "assignment").exists()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--to", "students"], "inside the staff's repository"),
        (["--to", "solutions/nb", "--format", "nbgrader"], "inside the staff's repository"),
        (["--to", "course.toml"], "not a folder"),
        (["--format", "nbgrader"], "needs --to"),
        (["--check", "--to", "../students"], "takes no --to"),
        (["--homework", "hw1"], "no [homework.hw1]"),
    ],
)
def test_options_that_cannot_be_used(small, monkeypatch, capsys, arguments, problem):
    monkeypatch.chdir(small)
    assert main(["release", "--course", "course.toml", *arguments]) == 2
    assert problem in capsys.readouterr().err


def test_a_symbolic_link_to_itself_is_named(small, release, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    done = release("--to", tmp_path / "loop")
    assert done.returncode == 2 and "loop" in done.stderr


def test_a_release_that_copied_the_engines_files_is_replaced(small, release):
    write(small / "assignment", {"tests/checklist/assignment.json": "{}", "conftest.py": "old"})
    assert release().returncode == 0
    assert not (small / "assignment/tests/checklist").exists()


def test_in_another_assignments_folder_the_bundled_one_is_not_released(small, monkeypatch, capsys):
    monkeypatch.chdir(small)
    assert main(["release", "--to", "../students"]) == 2
    assert "--course" in capsys.readouterr().err
