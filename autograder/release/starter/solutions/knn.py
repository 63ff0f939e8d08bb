"""Label a point like the nearest of the examples."""

import math


def distance(a: list[float], b: list[float]) -> float:
    """The Euclidean distance between two points, which have equally many coordinates.

    >>> distance([0, 0], [3, 4])
    5.0
    """
    ### BEGIN SOLUTION
    return math.sqrt(sum((x - y) ** 2 for x, y in zip(a, b, strict=True)))
    ### END SOLUTION


def nearest_label(points: list[list[float]], labels: list[str], query: list[float]) -> str:
    """The label of the point that is nearest to `query`. In a tie, the first such point wins.

    >>> nearest_label([[0, 0], [5, 5]], ["red", "blue"], [4, 4])
    'blue'
    """
    ### BEGIN SOLUTION
    distances = [distance(point, query) for point in points]
    return labels[distances.index(min(distances))]
    ### END SOLUTION
