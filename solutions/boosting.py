"""Boosting: many weak stumps, each trained on the mistakes of the last, vote together.

Write the four functions at the top; `Stump` and `AdaBoost` are given, and also need your
decision_tree.py. `python boosting.py` then works through the slides' rounds.
"""

import math

import numpy as np

from decision_tree import best_attribute, rows_by_value

TIE = 1e-9  # the given code treats weights this close as equal: the gap is rounding error


def weighted_error(predictions: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The total weight of the examples whose prediction is wrong.

    For each example there is a Boolean prediction, a Boolean label and a positive weight.
    The weights sum to 1.

    >>> predictions, labels = np.array([True, True, False]), np.array([True, False, False])
    >>> weighted_error(predictions, labels, np.array([0.5, 0.125, 0.375]))
    0.125
    """
    ### BEGIN SOLUTION
    wrong = np.asarray(predictions, dtype=bool) != np.asarray(labels, dtype=bool)
    return float(np.asarray(weights)[wrong].sum())
    ### END SOLUTION


def hypothesis_weight(error: float) -> float:
    """The weight z of a stump's vote, given its weighted error, for 0 < error < 1.

        z = ln((1 - error)/error)

    This is the lecture's form. Many books put a factor ½ in front; we do not.

    >>> round(hypothesis_weight(0.2), 4)
    1.3863
    """
    ### BEGIN SOLUTION
    return math.log((1 - error) / error)
    ### END SOLUTION


def reweight(weights: np.ndarray, correct: np.ndarray, error: float) -> np.ndarray:
    """The examples' weights for the next round.

    `weights` are positive and sum to 1. `correct` has a Boolean for each example: whether the
    stump got it right. `error` is the total weight of the others, and 0 < error < 1.

    The weight of each correct example is multiplied by error/(1 - error). Then all the weights
    are normalised, so that they sum to 1 again. Return them in the same order.

    >>> reweight(np.array([0.2, 0.2, 0.6]), np.array([False, True, True]), 0.2).round(3)
    array([0.5  , 0.125, 0.375])
    """
    ### BEGIN SOLUTION
    scaled = np.asarray(weights, dtype=float) * np.where(correct, float(error / (1 - error)), 1)
    return np.asarray(scaled / scaled.sum())
    ### END SOLUTION


def weighted_vote(votes: np.ndarray, z: np.ndarray) -> bool:
    """The weighted majority: the answer, True or False, with more weight behind it.

    There are one or more stumps. For each, `votes` has its Boolean vote and `z` its positive
    weight. The weights need not sum to 1. An exact tie is True.

    >>> weighted_vote(np.array([True, True, False]), np.array([0.5, 0.25, 1.0]))
    False
    """
    ### BEGIN SOLUTION
    votes, z = np.asarray(votes, dtype=bool), np.asarray(z)
    return bool(z[votes].sum() >= z[~votes].sum())
    ### END SOLUTION


class Stump:
    """A tree with one split, on the attribute with the highest weighted information gain."""

    def fit(
        self, columns: dict[str, np.ndarray], labels: np.ndarray, weights: np.ndarray
    ) -> "Stump":
        """Each value of the attribute gets the weighted majority of its examples' labels."""

        def majority(rows: list[int]) -> bool:
            # One tiny extra vote for Good settles a tie that rounding error has blurred.
            return bool(weighted_vote(np.append(labels[rows], True), np.append(weights[rows], TIE)))

        copies = {name: np.array(values) for name, values in columns.items()}
        self.attribute = best_attribute(copies, labels.copy(), weights.copy())
        branches = rows_by_value(columns[self.attribute])
        self.answers = {value: majority(rows) for value, rows in branches.items()}
        self.default = majority(list(range(len(labels))))  # for a value that it has never seen
        return self

    def predict(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """The label of each example."""
        return np.array([self.answers.get(v, self.default) for v in columns[self.attribute]])

    def __str__(self) -> str:
        good = [str(value) for value, answer in self.answers.items() if answer]
        return f"{self.attribute}: Good for {', '.join(good) or 'nothing'}"


class AdaBoost:
    """Up to `rounds` stumps, which predict by a weighted vote."""

    def __init__(self, rounds: int = 5) -> None:
        if rounds < 1:
            raise ValueError("boosting needs at least one round")
        self.rounds = rounds

    def fit(self, columns: dict[str, np.ndarray], labels: np.ndarray) -> "AdaBoost":
        """Boost, stopping early at a stump that is perfect, or no better than a coin."""
        labels = np.asarray(labels, dtype=bool)
        weights = np.full(len(labels), 1 / len(labels))
        self.stumps: list[Stump] = []
        self.errors: list[float] = []
        self.z: list[float] = []
        self.weights = [weights]  # at the start, then after each round
        for _ in range(self.rounds):
            stump = Stump().fit(columns, labels, weights)
            predictions = stump.predict(columns)
            error = weighted_error(predictions.copy(), labels.copy(), weights.copy())
            correct = predictions == labels
            if correct.all() or error >= 0.5 - TIE:
                if not self.stumps:  # there is nothing to boost, so this stump decides alone
                    self.stumps, self.errors, self.z = [stump], [error], [1.0]
                    self.weights.append(weights)
                break
            self.stumps.append(stump)
            self.errors.append(error)
            self.z.append(hypothesis_weight(error))
            weights = np.array(reweight(weights.copy(), correct, error), dtype=float)
            self.weights.append(weights)
        return self

    def predict(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """The label of each example."""
        ballots = np.column_stack([stump.predict(columns) for stump in self.stumps])
        return np.array([weighted_vote(votes, np.array(self.z)) for votes in ballots], dtype=bool)


def main() -> None:
    from course_data import load_lunch
    from unfinished import naming_unfinished_stubs

    columns, labels = load_lunch()
    with naming_unfinished_stubs():
        model = AdaBoost(rounds=2).fit(columns, labels)
        for i, stump in enumerate(model.stumps):
            print(f"Round {i + 1}. {stump}")
            print(f"    error = {model.errors[i]:.6f}, z = {model.z[i]:.6f}")
            print("    new weights:", *(f"{weight:.4f}" for weight in model.weights[i + 1]))
        print(f"The vote fits {np.sum(model.predict(columns) == labels)} of {len(labels)} lunches.")
        print(
            "Two stumps can do no better than one: where they disagree, the larger z always wins.\n"
            "On so few lunches more do not help either. The walk-through has data where they do."
        )


if __name__ == "__main__":
    main()
