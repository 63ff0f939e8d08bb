import pytest

from autograder.testing import close


@pytest.mark.area
@pytest.mark.parametrize("sides", [(3, 4), (7, 1), (2, 2), (1.5, 6), (9, 8)])
def test_area(student, reference, sides):
    assert close(student.area(*sides), reference.area(*sides))


@pytest.mark.volume
@pytest.mark.parametrize("sides", [(3, 4, 5), (7, 1, 2), (6, 3, 1), (1.5, 6, 3), (9, 8, 2)])
def test_volume(student, reference, sides):
    assert close(student.volume(*sides), reference.volume(*sides))
