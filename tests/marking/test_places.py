from autograder.engine.marking.sources import Sources
from tests.small_assignment import COURSE


def test_a_place_is_named_as_the_student_knows_it():
    files = {"notebook_cells.py": b"import math\n# %% cell 3\nx = 1\n", "shapes.py": b"x = 1\n"}
    name = Sources(COURSE, files).name
    assert name("notebook_cells.py", 1) == "The notebook"
    assert name("notebook_cells.py", 3) == "Notebook cell 3, line 1"
    assert name("shapes.py", 1) == "shapes.py, line 1"
