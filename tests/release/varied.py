"""An assignment with a package, two parts that each have a `fit`, data and a written part."""

from tests.helpers import write

FILES = {
    "course.toml": 'source = "."\n',
    "data/heights.txt": "1\n2\n6\n",
    "solutions/questions.toml": """\
[scaling]
title = "Scaling"
questions = [
    { id = "scaling_fit", points = 2, function = "fit" },
    { id = "why_scale", points = 1, manual = true },
]

[models]
title = "Models"
needs = ["scaling"]
questions = [
    { id = "models_fit", points = 3, function = "Mean.fit" },
    { id = "predict", points = 4, function = "mean.Mean.predict" },
]

[essay]
title = "Essay"
questions = [{ id = "why_mean", points = 5, manual = true }]
""",
    "solutions/scaling.py": """\
import math


def fit(values):
    ### BEGIN SOLUTION
    return math.fabs(max(values) - min(values))
    ### END SOLUTION
""",
    "solutions/scaling.md": """\
## `why_scale`

Why scale?

### BEGIN SOLUTION
So that no feature drowns out the others.
### END SOLUTION
""",
    "solutions/essay.md": """\
## `why_mean`

Why the mean?

### BEGIN SOLUTION
No other constant has a smaller squared error,
as setting the derivative to zero shows.
### END SOLUTION
""",
    "solutions/models/__init__.py": "from .mean import Mean\n",
    "solutions/models/base.py": "class Model:\n    def fit(self, values):\n        return self\n",
    "solutions/models/mean.py": '''\
from fractions import Fraction
from statistics import fmean, median

from .base import Model


class Mean(Model):
    def fit(self, values):
        """Keeps the mean as `self.centre`.

        >>> Mean().fit([Fraction(1), 2]).centre
        1.5
        """
        ### BEGIN SOLUTION
        self.centre = fmean(map(Fraction, values))
        return self
        ### END SOLUTION

    def predict(
        self,
        count,
    ):
        ### BEGIN SOLUTION
        return [self.centre for _ in range(count)]
        ### END SOLUTION

    def robust(self, values):
        return median(values)
''',
    "grading/test_all.py": """\
from pathlib import Path

import pytest
import scaling
from models import Mean

HEIGHTS = Path(__file__).resolve().parents[1] / "data" / "heights.txt"


@pytest.mark.scaling_fit
@pytest.mark.parametrize("top", [2, 3, 4, 5, 6])
def test_scaling(top):
    assert scaling.fit([1, top]) == top - 1


@pytest.mark.models_fit
@pytest.mark.parametrize("more", [3, 7, 11, 15, 19])
def test_fit(more):
    values = [*map(int, HEIGHTS.read_text().split()), more]
    assert Mean().fit(values).centre == (9 + more) / 4


@pytest.mark.predict
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_predict(count):
    assert Mean().fit([2, 4]).predict(count) == [3] * count
""",
}


def write_varied(folder):
    return write(folder, FILES)
