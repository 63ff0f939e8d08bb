"""The notebook edition, through the real nbgrader, with the bundled assignment."""

import copy
import csv
import html
import json
import os
import re
import shutil
import textwrap

import pytest

from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.platforms.nbgrader.edition import write_course
from autograder.release.answers import read_solutions
from autograder.release.folders import read_folder
from autograder.release.nbgrader_marks import SUBMISSION
from tests.marks import BUNDLED, FULL, POINTS, full_less
from tests.release.notebooks import cell_of, nbgrader

STUB = "# YOUR CODE HERE\n{0}raise NotImplementedError()"
LOG_OF_ZERO = "return -sum(p * np.log2(p) for p in probabilities)"
RIGHT = "return -sum(p * np.log2(p) for p in probabilities if p)"
NOISY = "import warnings\nwarnings.warn('on stderr')\nreturn np.log(1 - error) - np.log(error)"


def filled_in(blank, solutions, **bodies):
    notebook = copy.deepcopy(blank)
    for each in solutions.answers:
        name, indent = each.function.rpartition(".")[2], each.indent
        body = bodies.get(name, f"import math\n{each.body.rstrip()}")
        cell = cell_of(notebook, f"answer-{name}")
        answer = textwrap.indent(body, indent).lstrip()
        cell["source"] = "".join(cell["source"]).replace(STUB.format(indent), answer)
    return notebook


def untidy(notebook, blank):
    """Copies, deletes and edits cells, and ends with code that would kill a kernel."""
    cells = notebook["cells"]
    cells += copy.deepcopy([cell_of(blank, "answer-remainder"), cell_of(blank, "reweight")])
    cells.remove(cell_of(notebook, "update"))
    cell_of(notebook, "epsilon")["metadata"] = {}
    cell_of(notebook, "accuracy")["metadata"]["nbgrader"]["grade"] = False
    cell_of(notebook, "entropy").update(source="10", cell_type="raw")
    cells.append(cell_of(blank, "tools") | {"metadata": {}, "source": "import os\nos._exit(0)"})
    return notebook


@pytest.fixture(scope="module")
def solutions():
    return read_solutions(BUNDLED)


@pytest.fixture(scope="module")
def course(tmp_path_factory, solutions):
    course = tmp_path_factory.mktemp("nbgrader")
    files = read_folder(BUNDLED.released)
    write_course(files, solutions, Course(), BUNDLED.root / "course.toml", course)
    nbgrader(course, "generate_assignment", "assignment")
    release = course / "release" / "assignment"
    blank = json.loads((release / "assignment.ipynb").read_bytes())
    partly = filled_in(blank, solutions, entropy=LOG_OF_ZERO, hypothesis_weight=NOISY)
    work = {"right": filled_in(blank, solutions), "stubs": blank, "partly": untidy(partly, blank)}
    for student, notebook in work.items():
        folder = shutil.copytree(release, course / "submitted" / student / "assignment")
        (folder / "assignment.ipynb").write_text(json.dumps(notebook))
    nbgrader(course, "autograde", "assignment")
    return course


def test_the_export_has_this_graders_marks(course, grade):
    nbgrader(course, "export")
    with (course / "grades.csv").open() as export:
        exported = {row["student_id"]: float(row["score"]) for row in csv.DictReader(export)}
    students = grade(course / "submitted", unconfined_too=True)
    assert exported == pytest.approx({name: each["score"] for name, each in students.items()})
    entropy = students["partly"]["questions"]["entropy"]["score"]
    assert 0 < entropy < POINTS["entropy"]
    partly = full_less("entropy") + entropy
    assert exported == pytest.approx({"right": FULL, "stubs": 0, "partly": partly})
    assert students["right"]["notes"] == students["stubs"]["notes"]
    assert not any("cell" in note for note in students["right"]["notes"])


def test_validate_passes_the_answers_and_fails_the_stubs(course):
    every_cell = "--Validator.validate_all=True"
    source = nbgrader(course, "validate", every_cell, "source/assignment/assignment.ipynb").stdout
    assert "Success!" in source
    stubs = nbgrader(course, "validate", "release/assignment/assignment.ipynb").stdout
    assert f"VALIDATION FAILED ON {len(Course().questions)} CELL(S)" in stubs


def test_a_check_sees_the_cell_as_it_was_last_run(course, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    folder = shutil.copytree(course / "release" / "assignment", tmp_path / "mine")
    tools = cell_of(json.loads((folder / "assignment.ipynb").read_bytes()), "tools")["source"]
    sources = ["".join(tools), "import numpy as np"]
    for body in (LOG_OF_ZERO.replace("log2", "log").replace("ties)", "ties if p)"), RIGHT):
        sources += [f"def entropy(probabilities):\n    {body}", 'check("entropy", my_code)']
    sources += ['check("remainder", my_code)']
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    wrong, right, missing = (json.dumps(notebook.cells[n].outputs) for n in (3, 5, 6))
    assert "natural logarithm" in wrong and "AssertionError" in wrong
    assert "entropy  done" in right and "stderr" not in right and "Error" not in right
    assert "Run the cell that defines `remainder`" in missing


def test_the_release_and_the_feedback_hold_no_answer_and_no_hidden_test(course, solutions):
    nbgrader(course, "generate_feedback", "assignment")
    feedback = (course / "feedback/partly/assignment/assignment.html").read_text("utf-8")
    assert re.search(
        rf"(?s)entropy: [\d.]+ of {POINTS['entropy']:g}\n.{{0,300}}entropy\(", feedback
    )
    secrets = ["nbgrader_marks", "HIDDEN TESTS", "SOLUTION", "log2(p)", "import math"]
    secrets += [each.body.splitlines()[-1].strip() for each in solutions.answers]
    handed_out = [course / "release/assignment/assignment.ipynb"]
    handed_out += [course / "feedback/stubs/assignment/assignment.html"]
    for path in handed_out:
        text = re.sub("<[^>]*>", "", path.read_text("utf-8"))
        assert [secret for secret in secrets if secret in html.unescape(text)] == []


def test_a_failure_of_the_grader_stops_autograde(course, tmp_path):
    broken = shutil.copytree(course, tmp_path / "course")
    (broken / "course.toml").write_text("accuracy_threshold = 0.99")
    done = nbgrader(broken, "autograde", "assignment", "--student=right", "--force", check=False)
    assert done.returncode != 0
    assert "the grader failed" in done.stderr
    assert not (broken / "autograded" / "right" / "assignment").exists()
    assert SUBMISSION not in os.environ  # or a later `validate` would grade this student's folder


def test_somebody_elses_course_is_not_overwritten(solutions, tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("c = get_config()")
    with pytest.raises(UsageError, match="is not empty"):
        write_course({}, solutions, Course(), tmp_path / "course.toml", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["nbgrader_config.py"]
