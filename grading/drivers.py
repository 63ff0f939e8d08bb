"""Code that runs beside the student's, inside the sandbox, so it must hold nothing secret.

A driver takes the student's module, then plain data. Its docstring is how the feedback shows the
call, with the arguments filled in.
"""

from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def next_call() -> None:
    """Starts the time limit for one call afresh. The sandbox supplies the body."""


def update(perceptron: ModuleType, w: Floats, x: Floats, y: int) -> dict[str, Any]:
    """With w = {w}, update({x}, {y})"""
    model = _model(perceptron, w)
    return {"result": model.update(x, y), "w": model.w}


def train(perceptron: ModuleType, X: Floats, y: NDArray[np.int64], epochs: int) -> Any:
    """Training with your update for {epochs} epochs"""
    model = _model(perceptron, np.zeros(X.shape[1]))
    labels = y.tolist()
    for _ in range(epochs):
        next_call()
        for row, label in zip(X.copy(), labels, strict=True):
            model.update(row, label)
    return model.w


def _model(perceptron: ModuleType, w: Floats) -> Any:
    model = perceptron.Perceptron.__new__(perceptron.Perceptron)
    # An answer may use whatever the given code sets, and an edit to that code must cost nothing.
    with suppress(Exception):
        model.__init__()
    with suppress(Exception):
        model.fit(np.zeros((0, len(w) - 1)), np.zeros(0, dtype=int))
    model.w = w
    return model
