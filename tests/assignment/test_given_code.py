"""The classes and programs that students receive ready-made."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boosting
import decision_tree
from boosting import AdaBoost
from course_data import load_lunch, load_toy
from decision_tree import DecisionTree
from perceptron import Perceptron

tables = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 2), st.booleans()), min_size=1, max_size=12
)
XOR = [("a", 0, False), ("a", 1, True), ("b", 0, True), ("b", 1, False)]


def table(rows):
    letters, numbers, labels = map(np.array, zip(*rows, strict=True))
    return {"letter": letters, "number": numbers}, labels


def test_the_toy_example_takes_four_updates():
    model = Perceptron().fit(*load_toy())
    assert (model.mistakes, model.score(*load_toy())) == (4, 1)


def test_the_perceptron_refuses_labels_of_0_and_1():
    with pytest.raises(ValueError, match="-1 or"):
        Perceptron().fit(np.eye(2), np.array([0, 1]))


@given(tables)
def test_a_tree_gives_each_input_its_commonest_label(rows):
    columns, labels = table(rows)
    predictions = DecisionTree().fit(columns, labels).predict(columns)
    for row, prediction in zip(rows, predictions, strict=True):
        alike = [other[2] for other in rows if other[:2] == row[:2]]
        assert prediction == (alike.count(True) >= alike.count(False))


def test_a_tree_prints_itself():
    tree = DecisionTree().fit(*table([("a", 0, False), ("a", 1, True), *[("b", 1, False)] * 3]))
    assert str(tree) == "letter = a:\n    number = 0: Bad\n    number = 1: Good\nletter = b: Bad"


def test_an_unseen_value_gets_the_majority_where_it_stops():
    new = {"Price": ["Free", "Free"], "Food Type": ["Soup", "Pizza"], "Rush?": ["Hurry", "Hurry"]}
    for model in (DecisionTree(), AdaBoost(rounds=1)):
        assert model.fit(*load_lunch()).predict(new).tolist() == [False, True]


@pytest.mark.parametrize(("rows", "error"), [(XOR[:2], 0), (XOR[:1], 0), (XOR, 0.5)])
def test_a_perfect_or_useless_first_stump_decides_alone(rows, error):
    columns, labels = table(rows)
    model = AdaBoost().fit(columns, labels)
    assert model.errors == [error]
    assert np.mean(model.predict(columns) != labels) == error


def test_boosting_stops_before_a_stump_that_is_worse_than_a_coin(monkeypatch):
    errors = iter([4 / 12, 0.7])
    monkeypatch.setattr(boosting, "weighted_error", lambda *_: next(errors))
    assert AdaBoost().fit(*load_lunch()).errors == [4 / 12]


@given(tables)
def test_boosting_keeps_its_training_error_bound(rows):
    columns, labels = table(rows)
    model = AdaBoost(rounds=8).fit(columns, labels)
    bound = np.prod([2 * np.sqrt(error * (1 - error)) for error in model.errors])
    assert np.mean(model.predict(columns) != labels) <= bound + 1e-9
    assert all(0 < z < np.inf for z in model.z)


def wiping(function):
    """The same function, but it then wipes every array that it was given."""

    def wrapper(*arguments):
        result = function(*arguments)
        for argument in arguments:
            for array in argument.values() if isinstance(argument, dict) else [argument]:
                if isinstance(array, np.ndarray):
                    array[...] = array.dtype.type()
        return result

    return wrapper


def test_a_function_that_changes_its_arguments_spoils_nothing(monkeypatch):
    def results():
        columns, labels = load_lunch()
        tree, ensemble = DecisionTree().fit(columns, labels), AdaBoost().fit(columns, labels)
        weights = Perceptron().fit(*load_toy()).w
        return [
            weights,
            str(tree),
            ensemble.weights,
            ensemble.predict(columns),
            ensemble.z,
            columns,
        ]

    expected = results()
    monkeypatch.setattr(Perceptron, "update", wiping(Perceptron.update))
    monkeypatch.setattr(decision_tree, "best_attribute", wiping(decision_tree.best_attribute))
    for name in ("best_attribute", "weighted_error", "reweight", "weighted_vote"):
        monkeypatch.setattr(boosting, name, wiping(getattr(boosting, name)))
    np.testing.assert_equal(results(), expected)


@pytest.mark.parametrize(
    ("program", "lines"),
    [
        ("perceptron", ["Held-out accuracy: 0.972"]),
        ("decision_tree", ["Gain(Food Type) = 0.250295", "Food Type = Gruel: Bad", "11 of 12"]),
        ("boosting", ["error = 0.333333, z = 0.693147", "Round 2. Food Type: Good for Pizza\n"]),
        ("pac", ["16777216", "at most 2 inputs: 79", "at most 3 inputs: 299", "0.019287"]),
    ],
)
def test_a_program_prints_the_worked_example_from_any_folder(program, lines, solved, python):
    done = python(solved.parent, solved / f"{program}.py")
    assert (done.returncode, done.stderr) == (0, "")
    assert [line for line in lines if line not in done.stdout] == []


@pytest.mark.parametrize(
    ("program", "stub"),
    [
        ("perceptron", "update"),
        ("decision_tree", "entropy"),
        ("boosting", "best_attribute"),
        ("pac", "hypothesis_space_size"),
    ],
)
def test_a_program_names_the_function_to_write(program, stub, released, python):
    done = python(released, f"{program}.py")
    assert done.stdout.startswith(f"`{stub}` is not written yet: ")
    assert done.stderr == ""


def test_no_figure_prints_a_negative_zero(monkeypatch):
    import matplotlib.pyplot as plt

    import plots

    right = decision_tree.boolean_entropy
    monkeypatch.setattr(decision_tree, "boolean_entropy", lambda q: right(q) or -0.0)
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("agg")
    plots.draw_remainder(decision_tree)
    labels = [text.get_text() for text in plt.gca().texts]
    plt.close()
    assert "3/12 × 0.000\n= 0.0000" in labels
