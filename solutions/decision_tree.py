"""Decision trees: split on the attribute that tells you most about the label.

Write the five functions at the top, in order; `DecisionTree` is given.
`python decision_tree.py` then works through the slides' lunch table.
"""

import math

import numpy as np


def entropy(probabilities: np.ndarray) -> float:
    """The entropy H(V), in bits, of a variable whose values have these probabilities.

        H(V) = -Σ P(v) log₂ P(v)

    There are one or more probabilities, and they sum to 1. Some may be 0: a value that never
    occurs adds nothing to the entropy.

    >>> entropy(np.array([0.5, 0.25, 0.25]))
    1.5
    """
    ### BEGIN SOLUTION
    return float(sum(-p * math.log2(p) for p in probabilities if p > 0))
    ### END SOLUTION


def boolean_entropy(q: float) -> float:
    """B(q): the entropy, in bits, of a Boolean that is true with probability q, for 0 ≤ q ≤ 1.

    >>> round(boolean_entropy(0.25), 4)
    0.8113
    """
    ### BEGIN SOLUTION
    return entropy(np.array([q, 1 - q]))
    ### END SOLUTION


def remainder(values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The entropy of the labels that is left, on average, after splitting on one attribute.

        Remainder(A) = Σₖ (pₖ + nₖ)/(p + n) · B(pₖ/(pₖ + nₖ))

    For each example, `values` has its value of the attribute (a string or an integer), and
    `labels` its Boolean label. There may be any number of distinct values. Of the p positive
    (True) and n negative examples, pₖ and nₖ have the attribute's k-th value.

    With `weights`, one for each example, those counts become sums of weights. Weights are
    positive and need not sum to 1. If they are left out, all examples weigh the same.

    >>> values, labels = np.array(["a", "a", "b", "b"]), np.array([True, False, True, True])
    >>> remainder(values, labels)
    0.5
    >>> remainder(values, labels, np.array([3.0, 3.0, 1.0, 1.0]))
    0.75
    """
    ### BEGIN SOLUTION
    values, labels = np.asarray(values), np.asarray(labels, dtype=bool)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    total = 0.0
    for value in np.unique(values):
        branch = values == value
        weight = weights[branch].sum()
        total += weight * boolean_entropy(weights[branch & labels].sum() / weight)
    return float(total / weights.sum())
    ### END SOLUTION


def information_gain(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """How many bits of the labels' entropy a split on one attribute removes.

        Gain(A) = B(p/(p + n)) - Remainder(A)

    The arguments are those of `remainder`. With `weights`, every count is a sum of weights.

    >>> values, labels = np.array(["a", "a", "b", "b"]), np.array([True, False, True, True])
    >>> round(information_gain(values, labels), 4)
    0.3113
    """
    ### BEGIN SOLUTION
    labels = np.asarray(labels, dtype=bool)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    before = boolean_entropy(weights[labels].sum() / weights.sum())
    return float(before - remainder(values, labels, weights))
    ### END SOLUTION


def best_attribute(
    columns: dict[str, np.ndarray], labels: np.ndarray, weights: np.ndarray | None = None
) -> str:
    """The name of the attribute with the highest information gain.

    `columns` maps each attribute's name to its values, and has at least one entry. `labels` and
    `weights` are as in `remainder`. If several attributes tie, even at a gain of 0, any one of
    their names is right.

    >>> columns = {"Size": np.array(["S", "L", "S"]), "Shape": np.array(["o", "o", "x"])}
    >>> best_attribute(columns, np.array([True, True, False]))
    'Shape'
    """
    ### BEGIN SOLUTION
    return max(columns, key=lambda name: information_gain(columns[name], labels, weights))
    ### END SOLUTION


class DecisionTree:
    """An ID3 tree for Boolean labels, in which every branch is itself a tree.

    It prints True as Good and False as Bad, like the lunch table.
    """

    def __init__(self) -> None:
        self.majority = True  # the commoner label among the examples that reach this node
        self.attribute = ""
        self.branches: dict[object, DecisionTree] = {}  # none at a leaf

    def fit(self, columns: dict[str, np.ndarray], labels: np.ndarray) -> "DecisionTree":
        """Split until the labels agree, or no attribute tells the examples apart."""
        labels = np.asarray(labels, dtype=bool)
        self.majority = bool(labels.mean() >= 0.5)
        self.attribute, self.branches = "", {}
        useful = {name: np.asarray(v) for name, v in columns.items() if len(set(v)) > 1}
        if len(set(labels)) > 1 and useful:
            copies = {name: values.copy() for name, values in useful.items()}
            self.attribute = best_attribute(copies, labels.copy())
            for value, rows in rows_by_value(useful[self.attribute]).items():
                subset = {name: values[rows] for name, values in useful.items()}
                self.branches[value] = DecisionTree().fit(subset, labels[rows])
        return self

    def predict(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """The label of each example."""
        rows = zip(*columns.values(), strict=True)
        return np.array([self.classify(dict(zip(columns, row, strict=True))) for row in rows])

    def classify(self, example: dict[str, object]) -> bool:
        """The label of one example. A value that a node has never seen gets its majority."""
        if self.branches and example[self.attribute] in self.branches:
            return self.branches[example[self.attribute]].classify(example)
        return self.majority

    def __str__(self) -> str:
        if not self.branches:
            return "Good" if self.majority else "Bad"
        lines = []
        for value, branch in self.branches.items():
            if branch.branches:
                lines.append(f"{self.attribute} = {value}:")
                lines += [f"    {line}" for line in str(branch).splitlines()]
            else:
                lines.append(f"{self.attribute} = {value}: {branch}")
        return "\n".join(lines)


def rows_by_value(values: np.ndarray) -> dict[object, list[int]]:
    """For each value of an attribute, the row numbers of the examples that have it."""
    rows: dict[object, list[int]] = {}
    for row, value in enumerate(np.asarray(values).tolist()):
        rows.setdefault(value, []).append(row)
    return rows


def main() -> None:
    from course_data import load_lunch
    from unfinished import naming_unfinished_stubs

    columns, labels = load_lunch()
    with naming_unfinished_stubs():
        print(f"Entropy of a fair coin: {entropy(np.array([0.5, 0.5])):.6f}")
        print(f"Entropy of Results: B(5/12) = {boolean_entropy(5 / 12):.6f}")
        for name, values in columns.items():
            print(f"Remainder({name}) = {remainder(values.copy(), labels.copy()):.6f}")
        for name, values in columns.items():
            print(f"Gain({name}) = {information_gain(values.copy(), labels.copy()):.6f}")
        print("Some of the slides' figures differ from these: README.md says why.")
        tree = DecisionTree().fit(columns, labels)
        print(f"\n{tree}\n")
        print(f"The tree fits {np.sum(tree.predict(columns) == labels)} of {len(labels)} lunches.")


if __name__ == "__main__":
    main()
