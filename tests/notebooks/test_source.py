"""Reading source notebooks, and laying a student's cells beside them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.course.settings import read_course
from autograder.engine.notebooks.cells import arranged
from autograder.formats.ipynb import read_cells
from tests.helpers import linux_only, lost, said, write
from tests.notebooks.building import (
    answer,
    by_hand,
    cell,
    check,
    handed_in,
    hidden,
    notebook,
    prose,
    write_course,
)

SOURCE = [
    prose("One"),
    cell("import math", id_="setup", locked=True),
    answer("one", "one = 1  # SOLVED"),
    check("is_one", "assert one\n" + hidden("assert one == 1")),
    prose("Two"),
    by_hand("why", "SOLVED", "markdown"),
    answer("two", "### BEGIN SOLUTION\ntwo = 2  # SOLVED\n### END SOLUTION"),
    check("is_two", "assert two == 2"),
]
CONFIG = "nbgrader_config.py"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"course.toml": 'source = "source/ps1"'}, "could read or fake them"),
        ({"source/ps1/a.ipynb": notebook(SOURCE, "R")}, "is written in R"),
        ({"source/ps1/a.ipynb": "<<<<<<< HEAD"}, "a.ipynb cannot be used"),
        ({"source/ps1/a.ipynb": notebook([prose("Hello")])}, "such as source/ps1"),
        ({"source/ps1/a.ipynb": notebook(SOURCE * 2)}, "two cells with the id setup"),
        ({"source/ps1/a.ipynb": notebook([check("a", "# BEGIN HIDDEN TESTS")])}, "has no END"),
        ({"source/ps1/a.ipynb": notebook([check("a", "### AUTOTEST 1")])}, "generate_assignment"),
        ({"source/ps1/a.ipynb": notebook([check("a", "", points=-1)])}, "has -1 points"),
        ({CONFIG: "c.CourseDirectory.ignore = usual + ['key.py']"}, "as a plain value"),
        ({CONFIG: "if True:\n    c.CourseDirectory.ignore = ['key.py']"}, "at the top level"),
        ({CONFIG: "c.ClearSolutions.code_stub.update(python='')"}, "at the top level"),
        ({"submitted/x/ps2/timestamp.txt": ""}, "nobody in submitted has handed in ps1"),
    ],
)
def test_a_course_that_cannot_be_graded_is_refused_with_the_cause(
    autograder, tmp_path, files, words
):
    write_course(tmp_path, {"a.ipynb": notebook(SOURCE)}, others=files)
    done = autograder("grade", "submitted", "--course", ".", "--no-sandbox", cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize("command", [["release"], ["samples", "class"]])
def test_such_a_course_is_released_by_nbgrader(autograder, tmp_path, command):
    write_course(tmp_path, {"a.ipynb": notebook(SOURCE)})
    done = autograder(*command, "--course", ".", cwd=tmp_path)
    assert done.returncode == 2
    assert "nbgrader" in done.stderr


def test_the_oldest_schema_and_a_file_saved_on_windows_are_read(tmp_path):
    old = cell("assert True\r\n")
    old["metadata"]["nbgrader"] = {"grade": True, "grade_id": "old", "points": "1.5"}
    write_course(tmp_path, {"a.ipynb": b"\xef\xbb\xbf" + notebook([old]).encode()})
    questions = read_course(tmp_path / "course.toml").questions
    assert [(question.id, question.points) for question in questions] == [("old", 1.5)]


@linux_only
def test_the_settings_in_nbgraders_own_file_hold(grade, tmp_path):
    config = """c = get_config()
c.ClearSolutions.code_stub = dict(python="...")
c.CourseDirectory.ignore = ["key.*"]
c.CourseDirectory.ignore.append("second_key.*")
c.CourseDirectory.ignore.extend(["third_key.*"])
c.Autograde.exclude_overwriting = {"ps1": ["own.py"]}
c.IncludeHeaderFooter.header = "source/header.ipynb"
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "harmless"
c.ExecutePreprocessor.timeout = 45
"""
    header = [cell("import os, sys, own, marked", id_="header", locked=True)]
    source = [
        check("no_key", "assert not [name for name in os.listdir() if 'key' in name]"),
        check("own", "assert own.n == 1"),
        check("marked", "assert marked.f() == 1"),
        check("noisy", "print('harmless', file=sys.stderr)"),
        check("unknown_markers", "# SECRET BELOW\nassert own.n == 31415, 31415\n# SECRET ABOVE"),
        by_hand("blank", "1"),
        check("seen", hidden("n = 31415") + "\nassert own.n == 2, n"),
    ]
    marked = "def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION\n"
    files = {"a.ipynb": notebook(source), "key.txt": "", "own.py": "n = 0", "marked.py": marked}
    files |= {"second_key.txt": "", "third_key.txt": ""}
    others = {CONFIG: config, "source/header.ipynb": notebook(header)}
    write_course(tmp_path, files, others=others)
    cells = handed_in(header + source, blank="...", unknown_markers="")
    cells[-1]["source"] = "assert own.n == 2, n"
    work = {"sample": {"a.ipynb": notebook(cells), "own.py": "n = 1"}}
    student = grade(work, "--course", tmp_path)["sample"]
    assert lost(student) == ["marked", "unknown_markers", "blank", "seen"]
    assert said(student, "seen") == "assert own.n == 2, n\n  did not hold."
    assert said(student, "unknown_markers") == "A hidden test failed."
    assert student["questions"]["blank"]["state"] == "not started"
    assert read_course(tmp_path / "course.toml").limits.question_seconds == 45


@linux_only
def test_output_is_not_quoted_once_a_hidden_line_in_a_loop_may_have_run(grade, tmp_path):
    loop = "for n in (0, 1):\n    assert n == 0\n" + hidden("    print(31415)")
    source = [check("looped", loop)]
    write_course(tmp_path, {"a.ipynb": notebook(source)})
    work = {"sample": {"a.ipynb": notebook(handed_in(source))}}
    student = grade(work, "--course", tmp_path)["sample"]
    assert said(student, "looped") == "assert n == 0\n  did not hold."


@linux_only
def test_the_source_notebook_sets_the_limit_and_its_own_failures_are_flagged(grade, tmp_path):
    spin = "import time\nend = time.process_time() + 0.15\nwhile time.process_time() < end: pass"
    source = [
        check("slow", spin),
        cell("import no_such_library"),
        answer("use", "value = no_such_library.value"),
        check("broken", "assert value"),
        answer("share", "share = 1"),
        check("too_much", "share"),
    ]
    write_course(tmp_path, {"a.ipynb": notebook(source)}, "[limits]\nquestion_seconds = 0.05\n")
    work = {
        "sample-as-given": {"a.ipynb": notebook(handed_in(source))},
        "sample-own-way": {
            "a.ipynb": notebook(handed_in(source, use="value = 1", share="share=7"))
        },
    }
    as_given, own_way = grade(work, "--course", tmp_path).values()
    assert (lost(as_given), lost(own_way)) == (["broken"], [])
    assert "No module named 'no_such_library'" in as_given["flags"][0]
    assert [flag["kind"] for flag in as_given["flag_details"]] == ["source-fails"]
    assert [flag["kind"] for flag in own_way["flag_details"]] == ["doubtful-value"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = write_course(tmp_path_factory.mktemp("source"), {"a.ipynb": notebook(SOURCE)})
    return read_course(folder / "course.toml").assignment.nbgrader.notebooks["a"]


RELEASED = handed_in(SOURCE, started=False)
ANY_CELL = st.builds(
    lambda made, changes: made | changes,
    st.sampled_from(RELEASED),
    st.sampled_from([{}, {"metadata": {}}, {"source": "pass"}, {"cell_type": "raw"}]),
)


@given(st.lists(ANY_CELL, max_size=12))
def test_whatever_is_done_to_the_cells_each_test_runs_once_as_written(source, cells):
    steps = arranged(source, read_cells(notebook(cells).encode()))
    assert sorted(step.question for step in steps if step.question) == ["is_one", "is_two", "why"]
    tests = {step.question: step.text for step in steps if step.is_test and step.runs}
    assert tests == {"is_one": SOURCE[3]["source"], "is_two": SOURCE[7]["source"]}
    assert [step.number for step in steps if step.own] == list(range(1, len(cells) + 1))
    assert not any("SOLVED" in step.text for step in steps)


@given(st.sets(st.sampled_from([0, 1, 3, 4, 7])))
def test_deleted_cells_go_back_in_their_order(source, deleted):
    cells = [made for index, made in enumerate(RELEASED) if index not in deleted]
    steps = arranged(source, read_cells(notebook(cells).encode()))
    ids = [step.source.grade_id for step in steps if step.source.grade_id]
    assert ids == ["setup", "one", "is_one", "why", "two", "is_two"]


@linux_only
def test_a_lone_notebook_is_graded_and_a_cell_worth_nothing_needs_no_mark(autograder, tmp_path):
    source = [*SOURCE, by_hand("survey", "", "markdown", points=0), check("free", "1/0", points=0)]
    write_course(tmp_path, {"a.ipynb": notebook(source)})
    cells = handed_in(source, why="YOUR ANSWER HERE", survey="Two hours.")
    write(tmp_path, {"mine.ipynb": notebook(cells)})
    done = autograder("grade", "mine.ipynb", "--course", ".", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (student,) = json.loads((tmp_path / "out/results.json").read_bytes())["students"]
    assert student["score"] == 2
