"""`autograder new`, and samples for any assignment."""

import re
import shlex

import pytest

from autograder import samples
from autograder.cli import main
from autograder.course.settings import read_course
from autograder.model.errors import UsageError
from tests.helpers import HAS_SANDBOX, contents, students_in, write
from tests.release.varied import write_varied


def test_a_new_assignment_does_all_that_the_command_suggests(autograder, tmp_path):
    done = autograder("new", "my hw", cwd=tmp_path)
    suggested = [shlex.split(each) for each in re.findall(r"(?m)^    autograder (.*)", done.stdout)]
    assert [each[0] for each in suggested] == ["samples", "grade", "release"]
    suggested[1] += [] if HAS_SANDBOX else ["--no-sandbox"]
    for arguments in suggested:
        done = autograder(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    students = students_in(tmp_path / "results")
    names = ["sample-reference", "sample-half-done", "sample-untouched"]
    assert [students[name]["score"] for name in names] == [10, 4, 0]
    assert b"YOUR CODE HERE" in (tmp_path / "my hw/assignment/knn.py").read_bytes()


def test_new_overwrites_nothing(tmp_path, capsys):
    write(tmp_path, {"solutions/mine.py": "x = 1"})
    assert main(["new", str(tmp_path)]) == 2
    assert "already there" in capsys.readouterr().err
    assert list(contents(tmp_path)) == ["solutions/mine.py"]


def test_samples_of_a_package_and_of_written_answers(tmp_path):
    course = read_course(write_varied(tmp_path) / "course.toml")
    demo = dict(samples.demo_class(course))
    assert "squared error" in demo["sample-reference"]["essay.md"]
    assert "YOUR ANSWER HERE" in demo["sample-untouched"]["essay.md"]
    files = samples.modules({"models_fit": "return 7"}, course=course)
    assert "        return 7\n\n    def predict" in files["models/mean.py"]
    assert files["scaling.py"] == demo["sample-reference"]["scaling.py"]


def test_samples_need_neither_markers_nor_a_catalogue(tmp_path):
    solution = "def twice(x):\n    return 2 * x\n"
    write(tmp_path, {"course.toml": 'source = "."', "solutions/m.py": solution, "grading/x": ""})
    drawn = samples.mixed_class(30, course=read_course(tmp_path / "course.toml"))
    assert [files["m.py"] == solution for _, files in drawn] == [True, True, False] * 10


@pytest.mark.parametrize("line", ['mistakes.area = "typo"', 'unfinished_from = "typo"', "typo = 1"])
def test_a_fault_in_the_demo_class_is_named(small, line):
    write(small, {"grading/samples.toml": f"[one]\n{line}"})
    with pytest.raises(UsageError, match=r"samples\.toml.*typo"):
        list(samples.demo_class(read_course(small / "course.toml")))


def test_a_folder_stands_for_its_course_file_and_commands_say_where_they_wrote(small, capsys):
    assert main(["samples", str(small.parent / "class"), "1", "--course", str(small)]) == 0
    assert str(small.parent / "class") in capsys.readouterr().out
    assert list((small.parent / "class").glob("*/shapes.py"))
    assert main(["release", "--course", str(small)]) == 0
    assert f"{small / 'assignment'} is up to date" in capsys.readouterr().out


def test_the_count_of_samples_may_follow_an_option(small, tmp_path):
    arguments = [tmp_path / "class", "--course", small / "course.toml", 3]
    assert main(["samples", *map(str, arguments)]) == 0
    assert len(list(tmp_path.glob("class/sample-*"))) == 3
