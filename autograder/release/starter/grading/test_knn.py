"""The hidden tests: ordinary pytest. A marker names the question whose points a test shares."""

import knn
import pytest

POINTS = [[0, 0], [4, 0], [0, 6], [-3, -3], [9, 9]]
LABELS = ["a", "b", "c", "d", "e"]


@pytest.mark.distance
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([2], [2], 0),
        ([1], [-6], 7),
        ([1, 1], [6, 13], 13),
        ([0, 0, 0], [1, 2, 2], 3),
        ([0.5, 0], [0, 0.5], 0.5**0.5),
    ],
)
def test_distance(a, b, expected):
    assert knn.distance(a, b) == pytest.approx(expected)


@pytest.mark.nearest_label
@pytest.mark.parametrize(
    ("query", "expected"),
    [([2, 0], "a"), ([3, 1], "b"), ([1, 5], "c"), ([-2, -9], "d"), ([8, 7], "e")],
)
def test_nearest_label(query, expected):
    assert knn.nearest_label(POINTS, LABELS, query) == expected
