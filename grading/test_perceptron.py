from contextlib import suppress
from functools import cache, partial
from random import Random

import numpy as np
import pytest

from autograder.testing import (
    all_close,
    checks,
    close,
    exactly,
    next_call,
    plain,
    remark,
    sandboxed,
    within,
)
from course_data import load_breast_cancer
from inputs import floats, such_that

EPOCHS = 10
FEW_ROWS = 120
SMALL = [-9, -8, -7, -6, -5, -4, -3, -2, 2, 3, 4, 5, 6, 7, 8, 9]

# How far an example is on its label's side: the range of y·(w·x).
RIGHT, JUST_RIGHT, ON_THE_BOUNDARY = (2, 9), (1, 1), (0, 0)
WRONG, JUST_WRONG, TOO_WRONG_FOR_ONE_STEP = (-9, -2), (-2, -1), (-99, -83)


def example(label, margins, size=2, w_over=1, x_over=1):
    """Whole numbers, so that the activation is exact, unless w or x is then divided."""

    def draw(rng):
        w, x = (floats(*rng.choices(SMALL, k=size - 1)) for _ in range(2))
        bias = label * rng.randint(*margins) - w @ x
        return np.append(w, bias / x_over) / w_over, np.append(x / x_over, 1), label

    return draw


def untrained(label):
    return lambda rng: (floats(0, 0, 0), floats(*rng.choices(SMALL, k=2), 1), label)


def bias_decides(draw):
    """Without the bias, the activation would have the other sign."""
    return such_that(draw, lambda w, x, _: (w @ x) * (w[:-1] @ x[:-1]) < 0)


def features_decide(draw):
    """With the bias twice, the activation would have the other sign."""
    return such_that(draw, lambda w, x, _: (w @ x) * (w @ x + w[-1]) < 0)


def model_with(perceptron, w):
    model = perceptron.Perceptron.__new__(perceptron.Perceptron)
    # An answer may use whatever the given code sets, and an edit to that code must cost nothing.
    with suppress(Exception):
        model.__init__()
    with suppress(Exception):
        model.fit(np.zeros((0, len(w) - 1)), np.zeros(0, dtype=int))
    model.w = w
    return model


@sandboxed
def update(perceptron, w, x, y):
    """With w = {w}, update({x}, {y})"""
    model = model_with(perceptron, w.copy())
    return {"result": model.update(x.copy(), y), "w": model.w}


@sandboxed
def train(perceptron, X, y, epochs):
    """Training with your update for {epochs} epochs"""
    model = model_with(perceptron, np.zeros(X.shape[1]))
    labels = y.tolist()
    for _ in range(epochs):
        next_call()
        for row, label in zip(X.copy(), labels, strict=True):
            model.update(row, label)
    return model.w


@cache
def update_of(reference):
    return partial(update, reference)


@pytest.mark.update
@pytest.mark.pure
@checks(
    {
        "the weights after a mistake": [
            example(-1, WRONG),
            example(1, TOO_WRONG_FOR_ONE_STEP),
            bias_decides(example(1, WRONG, 3, x_over=2)),
            example(-1, WRONG, 4, w_over=10, x_over=10),
        ],
        "the weights change only on a mistake": [
            bias_decides(example(1, RIGHT)),
            features_decide(example(-1, RIGHT)),
            example(1, JUST_WRONG),
            example(1, RIGHT, 4, x_over=2),
        ],
        "the weights when the activation is exactly 0": [
            untrained(1),
            untrained(-1),
            example(1, ON_THE_BOUNDARY),
            example(-1, ON_THE_BOUNDARY, 4),
        ],
        "narrow margins and many features": [
            example(1, JUST_RIGHT, w_over=2),
            example(1, RIGHT, w_over=10_000),
            example(-1, RIGHT, w_over=10_000),
            example(-1, WRONG, w_over=10_000),
            example(1, WRONG, 12, x_over=10),
        ],
    }
)
def test_update(student, reference, course, cases):
    for arguments, expected in cases.answered_by(update_of(reference), course.seed):
        assert all_close(part(update(student, *arguments), "w"), expected["w"])


@pytest.mark.update
@pytest.mark.pure
@checks(
    {
        "the returned value": [
            example(-1, JUST_WRONG),
            example(1, RIGHT),
            example(-1, JUST_RIGHT),
            example(1, TOO_WRONG_FOR_ONE_STEP),
            untrained(1),
            example(-1, ON_THE_BOUNDARY),
            example(1, JUST_RIGHT, w_over=4),
        ]
    }
)
def test_update_returns(student, reference, course, cases):
    for arguments, expected in cases.answered_by(update_of(reference), course.seed):
        assert exactly(part(update(student, *arguments), "result"), expected["result"])


def part(reply, key):
    """`update` runs beside the student's code, so even the shape of its reply is in doubt."""
    return reply.get(key) if isinstance(reply, dict) else None


@cache
def disguised_data(seed):
    """The pinned split, rotated at random.

    A rotation keeps every dot product, so training makes the same mistakes and reaches the same
    accuracy. But no public number is left in a row, and weights trained beforehand do not fit.
    """
    X_train, X_test, y_train, y_test = load_breast_cancer()
    rng, features = Random(seed), range(X_train.shape[1])
    malignant = y_train @ X_train  # the direction that any good weights lean towards
    while True:
        rotation = np.linalg.qr([[rng.gauss() for _ in features] for _ in features])[0]
        if abs(malignant @ rotation @ malignant) < 0.02 * (malignant @ malignant):
            break
    train, test = (  # rounded, because the last digits differ between machines
        np.column_stack([(X @ rotation).round(8), np.ones(len(X))]) for X in (X_train, X_test)
    )
    return train, test, y_train, y_test


def predictions(w, X):
    w = plain(w)
    usable = isinstance(w, list) and len(w) == X.shape[1]
    usable = usable and all(within(weight, 0, 1e300) for weight in w)
    assert usable, "did not leave one finite weight in self.w for each entry of x"
    return np.where(X @ floats(*w) > 0, 1, -1)


@pytest.mark.accuracy
@pytest.mark.pure
def test_accuracy_on_the_breast_cancer_data(student, course):
    X_train, X_test, y_train, y_test = disguised_data(course.seed)
    w = train(student, X_train, y_train, EPOCHS)
    accuracy = np.mean(predictions(w, X_test) == y_test)
    needed = course.accuracy_threshold
    assert accuracy > needed, f"gave a held-out accuracy of {accuracy:.3f}, not above {needed}"

    # The two kinds of tumour can be told apart with no labels at all, but not named.
    w = train(student, X_train[:FEW_ROWS], -y_train[:FEW_ROWS], 1)
    swapped = predictions(w, X_test) == -y_test
    learnt = (swapped[y_test == 1].mean() + swapped[y_test == -1].mean()) / 2
    assert learnt > 0.6, "did not learn from y: with the two labels swapped, it does not follow"
    remark(f"held-out accuracy {accuracy:.3f}")


def separable(rows, size, low=1, bias=True, over=1):
    """X and w_star, with entries from `low` to 9 before they are divided by `over`."""

    def draw(rng):
        X = floats(*([rng.randint(low, 9) for _ in range(size - 1)] for _ in range(rows)))
        w = floats(*rng.choices(SMALL, k=size - 1), rng.choice(SMALL) if bias else 0)
        return np.column_stack([X / over, np.ones(rows)]), w

    return such_that(draw, lambda X, w: np.abs(X @ w).min() > 1.01)


def longest_in_row(row, draw):
    return such_that(draw, lambda X, _: np.sum((X**2).sum(axis=1) >= X[row] @ X[row]) == 1)


@pytest.mark.mistake_bound
@pytest.mark.pure
@checks(
    {
        "a single example": [
            separable(1, 2, low=2, bias=False),
            separable(1, 3, bias=False),
            separable(1, 3, over=10),
        ],
        "the longest example in any position": [
            longest_in_row(0, separable(2, 2, bias=False)),
            longest_in_row(1, separable(2, 2, bias=False)),
            longest_in_row(1, separable(3, 3, bias=False)),
            separable(4, 3, over=8),
        ],
        "negative coordinates": [
            such_that(separable(2, 2, low=-9, bias=False), lambda X, _: -X.min() > X.max()),
            such_that(separable(3, 3, low=-9, over=10), lambda X, _: -X.min() > X[:, :-1].max()),
        ],
        "a bias weight in w_star": [separable(2, 2), separable(2, 5, low=-9, over=8)],
        "many examples and features": [
            separable(3, 4, low=0),
            separable(5, 8, low=-9, over=10),
            separable(20, 3, low=-9, over=4),
        ],
    }
)
def test_mistake_bound(student, reference, course, cases):
    for arguments, expected in cases.answered_by(reference.mistake_bound, course.seed):
        assert close(student.mistake_bound(*arguments), expected)
