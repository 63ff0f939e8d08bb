from autograder.engine.marking.code import StudentCode
from autograder.model.flags import Place
from tests.small_assignment import COURSE


def test_a_place_is_named_as_the_student_knows_it():
    files = {"words.py": b"import math\n# %% cell 3\nx = 1\n", "shapes.py": b"x = 1\n"}
    name = StudentCode(COURSE, files).name
    assert name(Place("words.py", 1)) == "The notebook"
    assert name(Place("words.py", 3)) == "Notebook cell 3, line 1"
    assert name(Place("shapes.py", 1)) == "shapes.py, line 1"
