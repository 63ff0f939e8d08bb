"""The public examples. Each line is the arguments of one call, then its right answer.

They go from small to large, and you can add your own. The hidden tests use other inputs.
"""

from contextlib import suppress

import numpy as np
from numpy import array

T, F = True, False

# The slides' lunch table, x1 to x12.
PRICE = array(["High", "Low", "Medium"])[[0, 1, 2, 2, 0, 0, 1, 1, 0, 0, 2, 1]]
FOOD = array(["Sushi", "Pizza", "Hamburger", "Gruel"])[[0, 1, 2, 1, 3, 2, 3, 0, 1, 2, 2, 3]]
RUSH = array(["Hurry", "Relax"])[[0, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1]]
GOOD = array([T, T, T, T, F, T, F, F, F, F, F, F])

# Two attributes that each tell something about the labels, and one that tells nothing.
SIZE, SHAPE, SAME = array(["S", "S", "L", "L"]), array(["o", "x", "x", "x"]), array([7, 7, 7, 7])


def above_the_threshold(accuracy, settings):
    """a held-out accuracy above {accuracy_threshold}"""
    return accuracy > settings["accuracy_threshold"]


EXAMPLES = {
    # The arguments are w before the call, x and y.
    "update": [
        ((array([1.0, 0, 0]), array([2.0, 3, 1]), -1), {"returns": T, "w": [-1, -3, -1]}),
        ((array([1.0, -2, 0]), array([2.0, 3, 1]), +1), {"returns": T, "w": [3, 1, 1]}),
        ((array([1.0, 0, 0]), array([2.0, 3, 1]), +1), {"returns": F, "w": [1, 0, 0]}),
        ((array([1.0, -2, 0]), array([2.0, 3, 1]), -1), {"returns": F, "w": [1, -2, 0]}),
        ((array([0.0, 0, 0]), array([2.0, 3, 1]), +1), {"returns": T, "w": [2, 3, 1]}),
        ((array([0.0, 0, 0]), array([2.0, 3, 1]), -1), {"returns": T, "w": [-2, -3, -1]}),
        ((array([1.0, -2]), array([2.0, 1]), +1), {"returns": T, "w": [3, -1]}),
        ((array([1.0, -2]), array([2.25, 1]), +1), {"returns": F, "w": [1, -2]}),
        ((array([1.0, -2]), array([1.5, 1]), +1), {"returns": T, "w": [2.5, -1]}),
        ((array([-1.0, 2]), array([2.25, 1]), -1), {"returns": F, "w": [-1, 2]}),
        ((array([0.5, 0]), array([0.5, 1]), +1), {"returns": F, "w": [0.5, 0]}),
        ((array([4.0, 0]), array([2.0, 1]), -1), {"returns": T, "w": [2, -1]}),
        ((array([0.0005, 0]), array([1.0, 1]), +1), {"returns": F, "w": [0.0005, 0]}),
    ],
    "mistake_bound": [
        ((array([[2.0, 2, 1], [0, -1, 1]]), array([0.0, 2, 0])), 36.0),
        ((array([[1.0, 1], [-3, 1], [2, 1]]), array([2.25, -1])), 60.625),
        ((array([[3.0, 1]]), array([0.5, 0])), 2.5),
        ((array([[0.5, 0, 1], [-1, 2.5, 1]]), array([3.0, -1, 0.5])), 84.5625),
    ],
    "entropy": [
        ((array([0.5, 0.5]),), 1.0),
        ((array([0.5, 0.25, 0.25]),), 1.5),
        ((array([1.0]),), 0.0),
        ((array([0.0, 1.0]),), 0.0),
        ((array([0.5, 0.0, 0.5]),), 1.0),
        ((array([0.25, 0.75, 0.0]),), 0.811278124),
        ((array([5 / 12, 7 / 12]),), 0.979868757),
        ((np.full(10, 0.1),), 3.321928095),  # as floats, ten tenths do not sum to exactly 1
    ],
    "boolean_entropy": [
        ((0.5,), 1.0),
        ((0.25,), 0.811278124),
        ((0.0,), 0.0),
        ((1.0,), 0.0),
        ((0.9,), 0.468995594),
        ((5 / 12,), 0.979868757),
    ],
    "remainder": [
        ((SIZE, array([T, F, T, T])), 0.5),
        ((SHAPE, array([T, F, T, T])), 0.688721876),
        ((SIZE, array([T, F, T, T]), array([3.0, 3, 1, 1])), 0.75),
        ((SIZE, array([T, F, F, F]), array([1.0, 3, 2, 2])), 0.405639062),
        ((array([1, 2, 2, 3, 3]), array([F, T, F, T, F])), 0.8),
        ((SAME, array([T, F, T, T])), 0.811278124),
        ((SIZE, array([T, T, T, T])), 0.0),
        ((SIZE, array([F, F, F, F])), 0.0),
        ((array(["S"]), array([F])), 0.0),
        ((SIZE, array([T, F, T, T]), array([0.03, 0.03, 0.01, 0.01])), 0.75),
        ((PRICE, GOOD), 0.904563),
        ((FOOD, GOOD), 0.729574),
    ],
    "information_gain": [
        ((SIZE, array([T, T, F, F])), 1.0),
        ((SIZE, array([T, F, T, T])), 0.311278124),
        ((SHAPE, array([T, F, T, T])), 0.122556249),
        ((SAME, array([T, F, T, T])), 0.0),
        ((SIZE, array([T, F, T, T]), array([3.0, 3, 1, 1])), 0.204434003),
        ((SIZE, array([T, T, T, T])), 0.0),
        ((SIZE, array([F, F, F, F])), 0.0),
        ((array([1, 2, 2, 3, 3]), array([F, T, F, T, F])), 0.170950594),
        ((PRICE, GOOD), 0.075306),
        ((RUSH, GOOD), 0.000590),
        ((FOOD, GOOD), 0.250295),
    ],
    # A set means that any one of its names is right.
    "best_attribute": [
        (({"Size": SIZE, "Shape": SHAPE}, array([T, T, F, F])), "Size"),
        (({"Size": SIZE, "Shape": SHAPE}, array([T, F, F, F])), "Shape"),
        (({"Size": SIZE, "Same": SAME}, array([T, F, T, F])), {"Size", "Same"}),
        (({"Size": SIZE, "Shape": SHAPE}, array([T, F, T, T])), "Size"),
        (({"Size": SIZE, "Shape": SHAPE}, array([T, F, T, T]), array([9.0, 9, 1, 1])), "Shape"),
        (({"Size": SIZE, "Same": SAME, "Shape": SHAPE}, array([T, T, F, F])), "Size"),
        (({"Shape": SHAPE}, array([T, T, F, F])), "Shape"),
        (({"Size": SIZE, "Shape": SHAPE}, array([F, F, F, F])), {"Size", "Shape"}),
        (({"Price": PRICE, "Food Type": FOOD, "Rush?": RUSH}, GOOD), "Food Type"),
    ],
    "weighted_error": [
        ((array([T, T, F]), array([T, F, F]), array([0.5, 0.125, 0.375])), 0.125),
        ((array([T, F]), array([T, F]), array([0.25, 0.75])), 0.0),
        ((array([F, T, T, F]), array([T, F, T, F]), array([0.1, 0.2, 0.3, 0.4])), 0.3),
        ((array([F, T]), array([T, F]), array([0.25, 0.75])), 1.0),
        ((array([T]), array([F]), array([1.0])), 1.0),
        ((array([T, T, T]), array([T, F, T]), np.full(3, 1 / 3)), 0.333333333),
        (
            (
                array([T, F, T, F, F, T]),
                array([F, T, T, F, T, F]),
                array([1, 2, 4, 8, 16, 33]) / 64,
            ),
            0.8125,
        ),
    ],
    "hypothesis_weight": [
        ((0.2,), 1.386294361),
        ((0.5,), 0.0),
        ((0.75,), -1.098612289),
        ((4 / 12,), 0.693147181),
        ((0.0005,), 7.600402335),
    ],
    "reweight": [
        ((array([0.2, 0.2, 0.6]), array([F, T, T]), 0.2), [0.5, 0.125, 0.375]),
        ((array([0.1, 0.3, 0.6]), array([F, F, T]), 0.4), [0.125, 0.375, 0.5]),
        ((array([0.05, 0.75, 0.2]), array([T, F, T]), 0.75), [0.1, 0.5, 0.4]),
        ((array([0.5, 0.3, 0.2]), array([F, T, T]), 0.5), [0.5, 0.3, 0.2]),
        ((array([0.25, 0.25, 0.5]), array([F, T, T]), 0.25), [0.5, 0.166666667, 0.333333333]),
        (
            (np.full(12, 1 / 12), array([T, T, T, T, T, T, T, F, F, F, F, T]), 4 / 12),
            [0.0625] * 7 + [0.125] * 4 + [0.0625],
        ),
    ],
    "weighted_vote": [
        ((array([T]), array([0.25])), T),
        ((array([F]), array([0.25])), F),
        ((array([T, T, F]), array([0.5, 0.25, 1.0])), F),
        ((array([F, F, T]), array([0.5, 0.25, 1.0])), T),
        ((array([F, T]), array([0.5, 0.5])), T),
        ((array([T, F, F]), array([3.0, 2.0, 2.0])), F),
        ((array([F, T, T]), array([3.0, 2.0, 2.0])), T),
        ((array([T, F, F]), array([2.0, 1.5, 0.5])), T),
        ((array([T, T, F, F]), array([0.125, 0.25, 0.0625, 0.125])), T),
        ((array([F, T, F, T, T]), array([4.0, 5.0, 3.5, 1.0, 0.5])), F),
    ],
    "hypothesis_space_size": [
        (([3],), 8),
        (([2, 3],), 64),
        (([1, 4],), 16),
        (([3, 6],), 262144),
        (([3, 4, 2],), 16777216),
        (([7, 10],), 1180591620717411303424),
        (([5, 5, 6, 7],), 2**1050),
        (([50, 100],), 2**5000),
    ],
    "epsilon": [
        ((1, [2, 5]), 0.1),
        ((0, [3]), 0.0),
        ((4, [1, 4]), 1.0),
        ((3, [3, 4, 2]), 0.125),
        ((2, [3, 3]), 0.222222222),
    ],
    "consistent_hypotheses": [
        (([2, 3], 1), 32),
        (([2, 3], 0), 64),
        (([2, 3], 6), 1),
        (([3, 6], 1), 131072),
        (([3, 4, 2], 12), 4096),
        (([7, 10], 3), 147573952589676412928),
        (([5, 5, 6, 7], 10), 2**1040),
    ],
    "approximately_correct": [
        ((3, 1), 4),
        ((3, 0), 1),
        ((4, 4), 16),
        ((0, 0), 1),
        ((12, 2), 79),
        ((12, 3), 299),
        ((20, 10), 616666),
        ((70, 69), 1180591620717411303423),
        ((300, 2), 45151),
    ],
    "probability_approximately_correct": [
        ((3, 1), 0.5),
        ((3, 0), 0.125),
        ((4, 4), 1.0),
        ((0, 0), 1.0),
        ((12, 2), 0.019287109375),
        ((12, 3), 0.072998046875),
        ((20, 10), 0.588098526),
        ((70, 1), 6.013933925505532e-20),
        ((300, 2), 45151 / 2**300),
    ],
    # The argument is the number of epochs.
    "accuracy": [((10,), above_the_threshold)],
}


def run_update(module, w, x, y):
    """With self.w = {w}, update({x}, {y})"""
    model = new_model(module, w)
    return {"returns": model.update(x, y), "w": model.w}


def run_accuracy(module, epochs):
    """{epochs} epochs of your update on the breast cancer data"""
    from course_data import load_breast_cancer

    X_train, X_test, y_train, y_test = load_breast_cancer()
    model = new_model(module, np.zeros(X_train.shape[1] + 1))
    for _ in range(epochs):
        for x, y in zip(X_train, y_train.tolist(), strict=True):
            model.update(np.append(x, 1), y)
    return np.mean(np.sign([np.append(x, 1) @ model.w for x in X_test]) == y_test)


def new_model(module, w):
    """As the grader makes it: with whatever the given code sets, so that only `update` counts."""
    model = module.Perceptron.__new__(module.Perceptron)
    with suppress(Exception):
        model.__init__()
    with suppress(Exception):
        model.fit(np.zeros((0, len(w) - 1)), np.zeros(0, dtype=int))
    model.w = w
    return model


# For a question that is more than one call. The docstring is how a failure shows the call.
RUNNERS = {"update": run_update, "accuracy": run_accuracy}

# A PAC probability can be tiny, so it is held to the relative tolerance alone.
RELATIVE = {"probability_approximately_correct"}

# Code that lists the hypotheses is stopped on a small example, before a large one fills the memory.
MEGABYTES = dict.fromkeys(
    ["hypothesis_space_size", "consistent_hypotheses", "approximately_correct", *RELATIVE], 10
)
