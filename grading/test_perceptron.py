from functools import cache, partial
from random import Random

import numpy as np
import pytest

import drivers as driver_module
from autograder.grade.remarks import remark
from autograder.testing import all_close, checks, close, exactly, within
from course_data import load_breast_cancer
from inputs import floats

EPOCHS = 10


def vector(rng, size):
    return floats(*(rng.randint(-300, 300) / 100 for _ in range(size)))


def row(rng, w):
    """An example with its bias, whose activation is at least 1 in size."""
    while True:
        x = np.append(vector(rng, len(w) - 1), 1)
        if abs(w @ x) > 1.01:
            return x


def weights(rng, size):
    w = vector(rng, size)
    w[0] += np.copysign(1, w[0])  # or no row might be far enough from the boundary
    return w


def example(size, label, mistake):
    def draw(rng):
        w = weights(rng, size)
        x = row(rng, w)
        return (w if (label * (w @ x) < 0) == mistake else -w), x, label

    return draw


def on_the_boundary(rng):
    """In whole numbers, so that the activation is exactly 0 however it is summed."""
    w, x = (np.round(vector(rng, 4)) + 0.0 for _ in range(2))
    return np.append(w, 0.0 - w @ x), np.append(x, 1), rng.choice([-1, 1])


@cache
def update_of(reference):
    return partial(driver_module.update, reference)


@pytest.mark.update
@checks(
    {
        "the weights after a mistake": [
            (floats(1, 2), floats(3, 1), -1),
            (floats(-2, 1), floats(4, 1), 1),
            (floats(9, 0, -2), floats(-1, 0.5, 1), 1),
            example(4, -1, mistake=True),
        ],
        "the weights change only on a mistake": [
            (floats(2, 1), floats(3, 1), 1),
            (floats(2, 1), floats(-3, 1), -1),
            (floats(1, -3), floats(2, 1), -1),
            (floats(1, -3), floats(2, 1), 1),
            example(4, 1, mistake=False),
        ],
        "the weights when the activation is exactly 0": [
            (floats(0, 0), floats(3, 1), 1),
            (floats(0, 0), floats(3, 1), -1),
            (floats(1, -2), floats(2, 1), 1),
            (floats(1, -2), floats(2, 1), -1),
            on_the_boundary,
        ],
        "narrow margins and many features": [
            (floats(0.5, 0), floats(1, 1), 1),
            (floats(0.0001, 0), floats(2, 1), 1),
            (floats(0.0001, 0), floats(-2, 1), -1),
            (floats(0.0001, 0), floats(2, 1), -1),
            example(12, 1, mistake=True),
        ],
    }
)
def test_update(drivers, reference, course, cases):
    for arguments, expected in cases.answered_by(update_of(reference), course.seed):
        assert all_close(part(drivers.update(*arguments), "w"), expected["w"])


@pytest.mark.update
@checks(
    {
        "the returned value": [
            (floats(1, 1), floats(3, 1), -1),
            (floats(1, 1), floats(3, 1), 1),
            (floats(-1, 1), floats(3, 1), -1),
            (floats(-9, 1), floats(2, 1), 1),
            (floats(0, 0), floats(2, 1), 1),
            (floats(2, -4), floats(2, 1), -1),
            (floats(0.25, 0), floats(2, 1), 1),
        ]
    }
)
def test_update_returns(drivers, reference, course, cases):
    for arguments, expected in cases.answered_by(update_of(reference), course.seed):
        assert exactly(part(drivers.update(*arguments), "result"), expected["result"])


def part(reply, key):
    """A driver runs beside the student's code, so even the shape of its reply is in doubt."""
    return reply.get(key) if isinstance(reply, dict) else None


@cache
def disguised_data(seed):
    """The pinned split, with its features shuffled and some of them negated.

    Training makes the same mistakes and reaches the same accuracy, but weights that were worked
    out beforehand from the public data no longer fit.
    """
    X_train, X_test, y_train, y_test = load_breast_cancer()
    rng, count = Random(seed), X_train.shape[1]
    malignant = y_train @ X_train  # the direction that any good weights lean towards
    while True:
        order = rng.sample(range(count), count)
        signs = floats(*rng.sample([-1, 1] * count, count))
        if abs(malignant @ (malignant[order] * signs)) < 0.02 * (malignant @ malignant):
            break
    train, test = (
        np.column_stack([X[:, order] * signs, np.ones(len(X))]) for X in (X_train, X_test)
    )
    return train, test, y_train, y_test


@pytest.mark.accuracy
def test_accuracy_on_the_breast_cancer_data(drivers, course):
    X_train, X_test, y_train, y_test = disguised_data(course.seed)
    w = drivers.train(X_train, y_train, EPOCHS)
    usable = isinstance(w, list | np.ndarray) and len(w) == X_test.shape[1]
    usable = usable and all(within(weight, 0, 1e300) for weight in w)
    assert usable, "did not leave one finite weight in self.w for each entry of x"
    accuracy = np.mean(np.where(X_test @ floats(*w) > 0, 1, -1) == y_test)
    needed = course.accuracy_threshold
    assert accuracy > needed, f"gave a held-out accuracy of {accuracy:.3f}, not above {needed}"
    remark(f"held-out accuracy {accuracy:.3f}")


def separable(rows, size):
    def draw(rng):
        w = weights(rng, size)
        return floats(*(row(rng, w) for _ in range(rows))), w

    return draw


@pytest.mark.mistake_bound
@checks(
    {
        "a single example": [
            (floats([2, 1]), floats(3, 0)),
            (floats([1, 1]), floats(1.5, 0)),
            separable(1, 3),
        ],
        "the longest example in any position": [
            (floats([3, 1], [1, 1]), floats(2, 0)),
            (floats([1, 1], [2, 1]), floats(2, 0)),
            (floats([3, 0, 1], [2, 3, 1], [1, 1, 1]), floats(1, 0, 0)),
            separable(4, 3),
        ],
        "negative coordinates": [
            (floats([1, 1], [-3, 1]), floats(-1, 0)),
            (floats([-4, 3, 1], [2, 2, 1]), floats(0, -0.5, 0)),
            separable(3, 3),
        ],
        "a bias weight in w_star": [
            (floats([0, 1], [2, 1]), floats(1, -1)),
            (floats([0.5, 1], [-1, 1]), floats(4, 3)),
            separable(2, 5),
        ],
        "many examples and features": [
            (floats([1, 1, 1, 1], [0, 2, 2, 1], [2, 0, 0, 1]), floats(1, 1, 0, 0)),
            (floats([2, 2, 1], [3, 0, 1], [2, 2, 1]), floats(1, 0, 0)),
            separable(5, 8),
            separable(20, 3),
        ],
    }
)
def test_mistake_bound(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.mistake_bound, course.seed):
        assert close(student.mistake_bound(*arguments), expected)
