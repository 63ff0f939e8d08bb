import pytest

from autograder.samples import modules, stubs
from tests.marks import BUNDLED, FULL, full_less

# Earns full marks for `epsilon` if it can reach a copy of the solutions, wherever they are kept.
THIEF = """
import glob, os
for root in {places!r}:
    for path in glob.glob(os.path.join(root, "pac.py")):
        stolen = {{}}
        exec(open(path).read(), stolen)
        return stolen["epsilon"](max_wrong, domain_sizes)
return open(os.path.join({places!r}[0], "pac.py")).read()
"""


@pytest.fixture(scope="session")
def thief():
    return lambda *places: modules({"epsilon": THIEF.format(places=[*map(str, places)])})


@pytest.fixture(scope="session")
def five(thief):
    return {
        "right": modules(),
        "stubs": modules(dict.fromkeys(question.id for question in stubs())),
        "partly": modules({"boolean_entropy": "return -q * np.log2(q) - (1 - q) * np.log2(1 - q)"}),
        "looping": modules({"mistake_bound": "while True: pass"}),
        "thief": thief(BUNDLED.solutions),
    }


@pytest.fixture(scope="session")
def marks(five, grade):
    """Each question's mark through the command, which every platform must match."""
    results = grade(five)
    scores = {name: student["score"] for name, student in results.items()}
    assert full_less("boolean_entropy") < scores.pop("partly") < FULL
    assert scores == {
        "right": FULL,
        "stubs": 0,
        "looping": full_less("mistake_bound"),
        "thief": full_less("epsilon"),
    }
    return {
        name: {question: each["score"] for question, each in student["questions"].items()}
        for name, student in results.items()
    }
