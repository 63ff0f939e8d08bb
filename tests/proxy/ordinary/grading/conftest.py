import kit
import numpy as np
import pytest


@pytest.fixture(scope="module")
def fitted():
    return kit.Model().fit(np.eye(2), np.array([2.0, 3.0]))
