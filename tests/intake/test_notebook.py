"""Notebooks as students hand them in."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.intake.expected import expected_of
from autograder.intake.listing import as_utf8
from autograder.intake.notebook import read_notebook
from autograder.model.errors import Refused
from tests.intake.snippets import markdown, notebook
from tests.small_assignment import COURSE

EXPECTED = expected_of(COURSE)._replace(imports="import numpy as np\n")
DEF = 'def area(\n    a: int,\n) -> int:\n    """Its docstring."""\n'
STUB = f"{DEF}    # YOUR CODE HERE\n    raise NotImplementedError()"
WORKED = f"{DEF}    return 7"


def read(*sources):
    return read_notebook("work.ipynb", notebook(*sources), EXPECTED)


def run(*sources):
    names = {}
    exec(read(*sources).code, names)
    return names


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\nx = 2",
        "!pip install it's (fine\nx = 2",
        "%time x = 2",
        "x = %time 1 + 1",
        "files = !ls\nx = 2",
        "np.log?\n??np.log\nx = 2",
        "if True:\n    !ls\nx = 2",
        "%%time\nx = 2",
        "\n%%capture output\nx = 2",
        "  x = 1\n  x += 1",
        "b = 5\nx = (7\n    %b)",
        "b = 5\nx = 7 \\\n    %b",
        "x = 1 + (1\n    != 2)",
        'x = len("""\n%a""") - 1',
        "# why? (\n%ls\nx = 2  # really?",
        "%ls\r\nx = 2\r\n",
    ],
)
def test_magics_go_and_python_that_looks_like_them_stays(cell):
    assert run(WORKED, cell, "%%bash\nx=3")["x"] == 2


@given(st.permutations([STUB, WORKED, STUB, "import math", f"{STUB}\n\n\ndef other():\n    pass"]))
def test_a_worked_copy_beats_a_stub_wherever_it_stands(cells):
    names = run(*cells)
    assert names["area"](0) == 7
    assert "other" in names


@pytest.mark.parametrize(
    "worked",
    [
        f"{WORKED}\n    raise NotImplementedError()",
        f"{DEF}    if a:\n        raise NotImplementedError\n    return 7",
        f"{DEF}    # raise NotImplementedError()\n# a note\n    return 7",
    ],
)
def test_a_raise_left_in_worked_code_does_not_make_it_a_stub(worked):
    assert run(worked, STUB)["area"](0) == 7


def test_of_two_worked_copies_the_last_is_graded():
    assert run(WORKED, WORKED.replace("7", "8"), STUB)["area"](0) == 8


def test_imports_work_when_moved_or_deleted():
    names = run("def area(a: np.ndarray, b=math.pi):\n    return b", "import math")
    assert names["area"](0) > 3


def test_the_editions_own_lines_are_passed_over_and_the_students_kept():
    edition = "from notebook_tools import check, my_code, plots\nplots.draw_tree(my_code)\n"
    assert run(WORKED, f'{edition}check("area", my_code)  # mine\nx = 2')["x"] == 2


@pytest.mark.parametrize(
    "later", ["from math import pow as area", "area = 3", "def area(): return 1"]
)
def test_a_later_cell_that_rebinds_a_name_stays_as_written(later):
    assert read(WORKED, later).code.endswith(f"{WORKED}\n# %% cell 2\n{later}\n")


def test_files_that_cells_write_are_kept_apart():
    found = read("%%writefile a/b.csv\n1\n", "%%file -a a/b.csv\n2\n", WORKED)
    assert found.written == {"a/b.csv": "1\n2\n"} and "cell 1" not in found.code


@pytest.mark.parametrize("text", [WORKED, f"```python\n{WORKED}\n```", f"# mine\n{WORKED}"])
def test_an_answer_in_a_markdown_cell_runs_unless_a_code_cell_has_one(text):
    assert run(STUB, markdown(text))["area"](0) == 7
    assert "Cell 1 of work.ipynb" in read(markdown(text)).notes[0]
    assert run(WORKED.replace("7", "8"), markdown(text))["area"](0) == 8


def test_code_among_prose_is_not_run_but_is_named():
    found = read(STUB, markdown(f"My answer is\n\n{WORKED}"))
    assert "return 7" not in found.code and "Cell 2" in found.doubts[0].text


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b'{"worksheets": []}',
        b'{"x":' + b"[" * 10**5,
        notebook(*[""] * 10_001),
    ],
    ids=["empty", "not UTF-8", "a list", "format 3", "deep", "long"],
)
def test_what_is_no_notebook_is_refused(data):
    with pytest.raises(Refused, match=r"work\.ipynb"):
        read_notebook("work.ipynb", data, EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_odd_outputs_and_an_answer_turned_to_markdown_are_read(encoding):
    answer = {"cell_type": "markdown", "metadata": {"nbgrader": {"solution": True}}}
    plot = {"cell_type": "code", "source": "# \ud83d", "outputs": [{"data": float("nan")}]}
    data = json.dumps({"cells": [answer | {"source": WORKED}, plot]}).encode(encoding)
    assert WORKED in read_notebook("work.ipynb", as_utf8(data), EXPECTED).code


PIECES = st.sampled_from([*"%!?=()\"'#\\\n\t x", '"""', "%%time", "%time ", "def area", STUB])


@given(st.lists(st.lists(PIECES).map("".join)))
def test_any_cells_are_read_in_the_lines_that_they_had(cells):
    pieces = re.split(r"# %% cell (\d+)\n", read(*cells).code)
    for number, text in zip(pieces[1::2], pieces[2::2], strict=True):
        assert text.count("\n") == cells[int(number) - 1].count("\n") + 1
