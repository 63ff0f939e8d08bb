"""Given code: loads the course's data as NumPy arrays."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
DATA = HERE / "data" if (HERE / "data").is_dir() else HERE.parent / "data"


def load_breast_cancer(
    standardise: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X_train, X_test, y_train, y_test, in the pinned order. Malignant is +1, benign is -1.

    X has no bias column. Standardising uses the training set's means and deviations.
    """
    samples = read_table("breast_cancer.csv")
    y = np.where(samples.pop("diagnosis") == "malignant", 1, -1)
    X = np.column_stack(list(samples.values())).astype(float)
    split = read_table("breast_cancer_split.csv")
    train, test = (split["row"][split["set"] == name].astype(int) for name in ("train", "test"))
    if standardise:
        X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    return X[train], X[test], y[train], y[test]


def load_lunch() -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The slides' table: the columns Price, Food Type and Rush?, and the labels (Good is True)."""
    columns = read_table("lunch.csv")
    del columns["Index"]
    labels = columns.pop("Results") == "Good"
    return columns, labels


def load_toy() -> tuple[np.ndarray, np.ndarray]:
    """X and y for a few points in the plane, which the perceptron separates in four updates."""
    table = read_table("toy.csv")
    return np.column_stack([table["x1"], table["x2"]]).astype(float), table["y"].astype(int)


def read_table(name: str) -> dict[str, np.ndarray]:
    """A CSV file in data/, as a column of text for each heading."""
    lines = (DATA / name).read_text(encoding="utf-8-sig").splitlines()
    columns = zip(*(line.split(",") for line in lines if line.strip(", ")), strict=True)
    return {heading: np.array(cells) for heading, *cells in columns}
