"""The notebook edition of an assignment that lies elsewhere."""

import json
import shutil

import pytest

from autograder.course.settings import read_course
from autograder.model.errors import UsageError
from autograder.platforms.nbgrader.edition import Notebook, write_course
from autograder.release.answers import read_solutions
from autograder.release.build import build
from tests.helpers import contents
from tests.release.notebooks import cell_of, nbgrader
from tests.release.varied import write_varied

HOMEWORK = '[homework.hw1]\nparts = ["scaling", "models", "essay"]\n'
MINE = "It minimises the squared error."


@pytest.fixture(scope="module")
def course(tmp_path_factory, autograder):
    source, course = write_varied(tmp_path_factory.mktemp("hw")), tmp_path_factory.mktemp("course")
    (source / "course.toml").write_text(f'source = "."\n{HOMEWORK}')
    options = ["--course", source / "course.toml", "--homework", "hw1"]
    done = autograder("release", "--format", "nbgrader", "--to", course, *options)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(source)  # the course folder must stand alone
    # Running the staff's notebook must leave no answer where the next step would hand it out.
    assert "Success!" in nbgrader(course, "validate", "source/hw1/hw1.ipynb").stdout
    nbgrader(course, "generate_assignment", "hw1")
    return course


def test_nothing_handed_out_holds_an_answer(course):
    everything = b"".join(contents(course / "release").values())
    secrets = [b"fmean", b"math.fabs", b"drowns out", b"squared error", b"nbgrader_marks"]
    assert [secret for secret in secrets if secret in everything] == []
    blank = json.loads((course / "release/hw1/hw1.ipynb").read_bytes())
    written = cell_of(blank, "why_mean")
    assert (written["cell_type"], "".join(written["source"])) == ("markdown", "YOUR ANSWER HERE")


def test_autograde_marks_the_code_and_leaves_the_written_answers_to_a_person(course):
    from nbgrader.api import Gradebook  # slow, and every process of a run collects this file

    staff = json.loads((course / "source/hw1/hw1.ipynb").read_bytes())
    work = json.loads((course / "release/hw1/hw1.ipynb").read_bytes())
    cell_of(work, "answer-models_fit")["source"] = cell_of(staff, "answer-models_fit")["source"]
    cell_of(work, "why_mean")["source"] = MINE
    work["cells"].remove(cell_of(work, "why_scale"))
    folder = shutil.copytree(course / "release/hw1", course / "submitted/sample/hw1")
    (folder / "hw1.ipynb").write_text(json.dumps(work))
    nbgrader(course, "autograde", "hw1")

    with Gradebook(f"sqlite:///{course}/gradebook.db") as book:
        submission = book.find_submission("hw1", "sample")
        assert (submission.score, submission.max_score) == (7, 15)
        assert book.find_grade("why_mean", "hw1", "hw1", "sample").needs_manual_grade
    graded = json.loads((course / "autograded/sample/hw1/hw1.ipynb").read_bytes())
    assert "".join(cell_of(graded, "why_mean")["source"]) == MINE
    assert "".join(cell_of(graded, "why_scale")["source"]) == "YOUR ANSWER HERE"


def code_cells(folder, homework=None):
    course = read_course(folder / "course.toml", homework)
    notebook = Notebook(build(course), read_solutions(course.assignment), course)
    return [cell["source"] for cell in notebook.cells() if cell["cell_type"] == "code"]


def test_given_code_runs_before_the_answers_that_need_it(small, edit):
    given = (
        "UNIT = 1\n\n\ndef traced(f):\n    return f\n\n\n@traced\ndef area(width, height, u=UNIT"
    )
    edit(small / "solutions/shapes.py", "def area(width, height", given)
    edit(small / "solutions/shapes.py", "return width *", "return same(width) *")
    with (small / "solutions/shapes.py").open("a") as module:
        module.write("\n\ndef same(x):\n    return x\n")
    cells, names = code_cells(small), {}
    for cell in cells[1 : cells.index('check("area", my_code)')]:
        exec(cell, names)
    assert names["area"](2, 3) == 6
    assert "volume" not in names


@pytest.mark.parametrize("code", ["def area(): pass", "import shapes"])
def test_parts_that_cannot_share_a_namespace_get_a_cell_each(small, edit, code):
    edit(small / "solutions/word_games.py", "def shout(", f"{code}  # noqa\n\n\ndef shout(")
    files = [cell.split()[1] for cell in code_cells(small) if cell.startswith("%%module")]
    assert files == ["shapes.py", "word_games.py"]


def test_a_later_homework_has_cells_for_the_part_that_it_needs(tmp_path):
    term = '[homework.a]\nparts = ["scaling"]\n[homework.b]\nparts = ["models"]\n'
    (write_varied(tmp_path) / "course.toml").write_text(f'source = "."\n{term}')
    text = "\n".join(code_cells(tmp_path, "b"))
    assert "%%module scaling.py" in text
    assert 'mark("predict", "b")' in text
    assert 'mark("scaling_fit"' not in text


def test_another_assignment_cannot_take_over_a_courses_settings(course, small, solutions):
    before, settings = (course / "course.toml").read_bytes(), small / "course.toml"
    with pytest.raises(UsageError, match="also holds hw1"):
        write_course({}, solutions, read_course(settings), settings, course)
    assert (course / "course.toml").read_bytes() == before
