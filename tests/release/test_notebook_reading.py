"""Notebooks as students hand them in."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.read.notebook import notebook_files
from autograder.records.errors import Refused
from autograder.records.settings import Course
from tests.marks import POINTS

COURSE = Course()
DEF = 'def epsilon(\n    a: int,\n) -> int:\n    """Its docstring."""\n'
STUB = f"{DEF}    # YOUR CODE HERE\n    raise NotImplementedError()"
WORKED = f"{DEF}    return 7"


def notebook(*sources):
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    return json.dumps({"cells": cells}).encode()


def read(*sources):
    return notebook_files("work.ipynb", notebook(*sources), COURSE)


def run(*sources):
    names = {}
    exec(read(*sources).files["notebook_cells.py"], names)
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
    assert names["epsilon"](0) == 7
    assert "other" in names
    assert read(*cells).notes == [
        f"epsilon is defined 4 times. Cell {cells.index(WORKED) + 1} was graded."
    ]


@pytest.mark.parametrize(
    "worked",
    [
        f"{WORKED}\n    raise NotImplementedError()",
        f"{DEF}    if a:\n        raise NotImplementedError\n    return 7",
        f"{DEF}    # raise NotImplementedError()\n# a note\n    return 7",
    ],
)
def test_a_raise_left_in_worked_code_does_not_make_it_a_stub(worked):
    assert run(worked, STUB)["epsilon"](0) == 7


def test_of_two_worked_copies_the_last_is_graded():
    assert run(WORKED, WORKED.replace("7", "8"), STUB)["epsilon"](0) == 8


def test_imports_work_when_moved_or_deleted():
    names = run("def epsilon(a: np.ndarray, b=math.pi):\n    return b", "import math")
    assert names["epsilon"](0) > 3


def test_the_editions_own_lines_are_passed_over_and_the_students_kept():
    edition = "from notebook_tools import check, my_code, plots\nplots.draw_tree(my_code)\n"
    assert run(WORKED, f'{edition}check("epsilon", my_code)  # mine\nx = 2')["x"] == 2


def test_a_written_helper_is_a_file_and_only_parts_with_code_are_present():
    assert set(read("%%writefile helper.py\nx = 1", WORKED).files) == {
        "helper.py",
        "notebook_cells.py",
        "pac.py",
    }


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff\xfe{", b"[]", b'{"worksheets": []}', b'{"x":' + b"[" * 10**5, notebook("x = 1")],
    ids=["empty", "not UTF-8", "a list", "format 3", "deep", "no answers"],
)
def test_what_is_no_answer_to_the_assignment_is_refused(data):
    with pytest.raises(Refused, match=r"work\.ipynb"):
        notebook_files("work.ipynb", data, COURSE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_odd_outputs_and_an_answer_turned_to_markdown_are_read(encoding):
    answer = {"cell_type": "markdown", "metadata": {"nbgrader": {"solution": True}}}
    plot = {"cell_type": "code", "source": "# \ud83d", "outputs": [{"data": float("nan")}]}
    data = json.dumps({"cells": [answer | {"source": WORKED}, plot]}).encode(encoding)
    assert WORKED.encode() in notebook_files("work.ipynb", data, COURSE).files["notebook_cells.py"]


PIECES = st.sampled_from([*"%!?=()\"'#\\\n\t x", '"""', "%%time", "%time ", "def epsilon", STUB])


@given(st.lists(st.lists(PIECES).map("".join)))
def test_any_cells_are_read_or_refused(cells):
    with suppress(Refused):
        assert b"def epsilon" in read(*cells).files["notebook_cells.py"]


def test_a_broken_cell_costs_only_itself_and_is_placed_by_cell(grade, tmp_path):
    cells = [
        'def epsilon(a, b):\n    """Never closed\n    return (1',
        "def hypothesis_weight(error):\n    return np.log((1 - error) / error)",
        'def boolean_entropy(q):\n    """Closed."""\n    return undefined',
    ]
    (tmp_path / "work.ipynb").write_bytes(notebook(*cells))
    (student,) = grade(tmp_path / "work.ipynb", unconfined_too=True).values()
    assert student["score"] == POINTS["hypothesis_weight"]
    assert "cell 3, line 3" in "".join(student["questions"]["boolean_entropy"]["messages"])
