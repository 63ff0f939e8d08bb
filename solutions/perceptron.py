"""The perceptron: it predicts the sign of w·x, and learns from its mistakes.

Write `Perceptron.update` and `mistake_bound`; the rest is given.
`python perceptron.py` then trains on the breast cancer data.
"""

import numpy as np


class Perceptron:
    """A linear classifier for the labels -1 and +1. The last weight in `w` is the bias."""

    def __init__(self, epochs: int = 10) -> None:
        self.epochs = epochs
        self.w = np.zeros(0)  # `fit` makes it the right length

    def update(self, x: np.ndarray, y: int) -> bool:
        """Learn from one example, and return whether it was a mistake.

        `x` is an array as long as `self.w`, and already ends in the bias 1. `y` is -1 or +1.

        The example is a mistake unless the activation w·x has the same sign as y. An activation
        of exactly 0 is a mistake for either label. On a mistake, `self.w` changes by the
        lecture's rule, w ← w + y·x, with no learning rate. Otherwise it stays as it is.

        >>> model = Perceptron()
        >>> model.w = np.array([1.0, 0.0, 0.0])
        >>> model.update(np.array([2.0, 3.0, 1.0]), -1)
        True
        >>> model.w
        array([-1., -3., -1.])
        """
        ### BEGIN SOLUTION
        mistake = bool(y * np.dot(self.w, x) <= 0)
        if mistake:
            self.w = self.w + y * np.asarray(x)
        return mistake
        ### END SOLUTION

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Perceptron":
        """Start from w = 0 and go through the examples in order, `epochs` times."""
        if not set(y) <= {-1, 1}:
            raise ValueError("every label must be -1 or +1")
        rows = with_bias(X)
        self.w = np.zeros(rows.shape[1])
        self.mistakes = 0
        for _ in range(self.epochs):
            for x, label in zip(rows, y, strict=True):
                if self.update(x.copy(), int(label)):
                    self.mistakes += 1
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The label of each row of X. A point on the boundary itself gets -1."""
        return np.where(with_bias(X) @ self.w > 0, 1, -1)

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        """The accuracy: the fraction of the rows that get the right label."""
        return float(np.mean(self.predict(X) == y))


def mistake_bound(X: np.ndarray, w_star: np.ndarray) -> float:
    """The most updates that the perceptron can make on these examples: (R·‖w*‖)².

    `X` has one row for each example, and already has its bias column. R is the largest
    Euclidean norm ‖x‖ of a row: its distance from the origin. `w_star` separates the examples
    with y·(w*·x) ≥ 1 for every row; you need not check that.

    >>> round(mistake_bound(np.array([[2.0, 2.0, 1.0], [0.0, -1.0, 1.0]]), np.array([0, 2, 0])), 6)
    36.0
    """
    ### BEGIN SOLUTION
    radius = np.linalg.norm(np.asarray(X, dtype=float), axis=1).max()
    return float((radius * np.linalg.norm(np.asarray(w_star, dtype=float))) ** 2)
    ### END SOLUTION


def with_bias(X: np.ndarray) -> np.ndarray:
    """The bias trick: a copy of X with a constant 1 at the end of each row."""
    return np.column_stack([X, np.ones(len(X))])


def main() -> None:
    from course_data import load_breast_cancer
    from unfinished import naming_unfinished_stubs

    X_train, X_test, y_train, y_test = load_breast_cancer()
    with naming_unfinished_stubs():
        model = Perceptron().fit(X_train, y_train)
        print(f"{model.mistakes} mistakes in {model.epochs} epochs over {len(X_train)} samples")
        print(f"Held-out accuracy: {model.score(X_test, y_test):.3f}")


if __name__ == "__main__":
    main()
