"""The real command, as a TA uses it, in a scratch copy of the repository."""

import json
import subprocess
import sys

import pytest

from autograder.release.folders import read_folder
from tests.helpers import git
from tests.marks import FULL, POINTS

# The example in docs/tas.md, under another name, since a TA may have added that one.
NEW_FUNCTION = '''def inputs_left(domain_sizes: list[int], n_seen: int) -> int:
    """How many possible inputs are left after `n_seen` distinct ones.

    >>> inputs_left([3, 4, 2], 12)
    12
    """
    ### BEGIN SOLUTION
    return math.prod(domain_sizes) - n_seen
    ### END SOLUTION


'''
NEW_PUBLIC_TEST = """

@pytest.mark.inputs_left
def test_inputs_left(try_examples):
    try_examples("inputs_left")
"""
NEW_HIDDEN_TEST = """

@pytest.mark.inputs_left
@pytest.mark.parametrize("sizes", [[5], [2, 5], [3, 3], [2, 2, 2], [4, 7]])
def test_inputs_left(student, reference, sizes):
    assert exactly(student.inputs_left(sizes, 1), reference.inputs_left(sizes, 1))
"""
NEW_MISTAKE = """
[[inputs_left]]
name = "unseen-sizes-added"
hint = "Each value of one attribute can go with each value of every other."
code = ["return sum(domain_sizes) - n_seen"]
"""


def test_a_ta_adds_a_question_releases_it_and_grades_it(checkout, autograder, edit, tmp_path):
    solutions, suite = checkout / "solutions", checkout / "grading"
    edit(solutions / "pac.py", "def main(", f"{NEW_FUNCTION}def main(")
    last = '{ id = "probability_approximately_correct"'
    edit(solutions / "questions.toml", last, '{ id = "inputs_left", points = 4 }, ' + last)
    heading = '{{ heading("epsilon") }}'
    edit(solutions / "README.md.j2", heading, '{{ heading("inputs_left") }}\n\n' + heading)
    example = 'EXAMPLES = {\n    "inputs_left": [(([3, 4, 2], 12), 12)],'
    edit(solutions / "tests" / "examples.py", "EXAMPLES = {", example)
    for path, text in {
        solutions / "tests" / "test_pac.py": NEW_PUBLIC_TEST,
        suite / "test_pac.py": NEW_HIDDEN_TEST,
        suite / "mistakes" / "pac.toml": NEW_MISTAKE,
    }.items():
        path.write_bytes(path.read_bytes() + text.encode())

    done = autograder("release", cwd=checkout)
    assert done.returncode == 0, done.stderr
    work = checkout / "assignment"
    assert "`inputs_left` (4 points)" in (work / "README.md").read_text(encoding="utf-8")

    stub = '12\n    """\n    # YOUR CODE HERE\n    raise NotImplementedError()\n\n\ndef main'
    edit(work / "pac.py", stub, '12\n    """\n    return sum(domain_sizes) - n_seen\n\n\ndef main')
    public = [sys.executable, "-m", "pytest", "-m", "inputs_left"]
    assert b"can go with each" in subprocess.run(public, cwd=work, capture_output=True).stdout
    autograder("grade", work, "--out", tmp_path / "out", "--no-sandbox", cwd=checkout)
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    marked = results["students"][0]["questions"]["inputs_left"]
    assert results["max_score"] == FULL + 4
    assert (marked["score"], marked["mistakes"]) == (0.8, ["unseen-sizes-added"])


def test_check_finds_each_kind_of_difference_and_release_mends_it(checkout, autograder, files):
    work = checkout / "assignment"
    (work / "pac.py").write_text("edited")
    (work / "extra.txt").write_text("added")
    (work / "data" / "lunch.csv").unlink()
    (work / ".pytest_cache").mkdir()
    (work / ".pytest_cache" / "left-by-a-test-run").touch()
    done = autograder("release", "--check", cwd=checkout)
    assert done.returncode == 1
    assert all(name in done.stderr for name in ("pac.py", "extra.txt", "lunch.csv"))
    assert "cache" not in done.stderr
    assert (work / "pac.py").read_text() == "edited"
    assert autograder("release", cwd=checkout).returncode == 0
    assert read_folder(work) == files


@pytest.mark.parametrize(
    ("path", "old", "new", "problem"),
    [
        (
            "solutions/pac.py",
            "float(max_wrong /",
            "float(1 + max_wrong /",
            "solution fails a check of epsilon",
        ),
        (
            "solutions/pac.py",
            "def main(",
            "epsilon = lambda wrong, sizes: wrong / math.prod(sizes)\n\n\ndef main(",
            "for epsilon, the answer gets {0:g} and the stub {0:g}".format(POINTS["epsilon"]),
        ),
    ],
    ids=["the reference loses marks", "the stubs gain some"],
)
def test_wrong_marks_stop_the_release(checkout, autograder, edit, path, old, new, problem):
    before = read_folder(checkout / "assignment")
    edit(checkout / "solutions" / "pac.py", "PAC learning:", "Changed:")
    edit(checkout / path, old, new)
    done = autograder("release", cwd=checkout)
    assert done.returncode == 2
    assert problem in done.stderr
    line = edit(checkout / "solutions" / "pac.py", "def epsilon(", "def epsilon(")
    assert f"solutions/pac.py, line {line}: " in done.stderr
    assert read_folder(checkout / "assignment") == before


def test_publishing_another_course_leaves_assignment_alone(checkout, autograder, tmp_path):
    before = read_folder(checkout / "assignment")
    settings, students = tmp_path / "week.toml", tmp_path / "students"
    settings.write_text('parts = ["perceptron"]')
    done = autograder("release", "--course", settings, "--to", students, cwd=checkout)
    assert done.returncode == 0, done.stderr
    tracked = git(students, "ls-files").split()
    assert "perceptron.py" in tracked
    assert "pac.py" not in tracked
    assert read_folder(checkout / "assignment") == before


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--to", "students"], "inside the staff's repository"),
        (["--to", "solutions/nb", "--format", "nbgrader"], "inside the staff's repository"),
        (["--to", "course.toml"], "not a folder"),
        (["--format", "nbgrader"], "needs --to"),
        (["--check", "--to", "../students"], "takes no --to"),
        (["--course", "boosting.toml"], "boosting needs decision_tree"),
    ],
)
def test_options_that_cannot_be_used(checkout, autograder, arguments, problem):
    (checkout / "boosting.toml").write_text('parts = ["boosting"]')
    done = autograder("release", *arguments, cwd=checkout)
    assert done.returncode == 2
    assert problem in done.stderr
