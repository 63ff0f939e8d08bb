"""Given code: the walk-through's figures. Each takes your module and draws what it does."""

import tomllib
from types import ModuleType
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from course_data import DATA, load_breast_cancer, load_lunch, load_toy
from unfinished import naming_unfinished_stubs

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#007a58", "#666666"
PALE_BLUE, PALE_ORANGE = "#dcecf6", "#fbe5d6"
ARROW = {"arrowstyle": "->", "shrinkB": 5}


@naming_unfinished_stubs()
def draw_updates(perceptron: ModuleType) -> None:
    """The boundary after each update on the toy example."""
    X, y = load_toy()
    model = perceptron.Perceptron()
    model.w = np.zeros(3)
    steps = []
    for row in list(range(len(X))) * 3:
        before = np.array(model.w)
        model.update(np.append(X[row], 1), int(y[row]))
        if not np.array_equal(model.w, before):
            steps.append((row, np.array(model.w)))
    if not steps:
        print("Your `update` never changed w, so there is no boundary. Check it first.")
        return
    figure, panels = plt.subplots(1, 4, figsize=(12, 3.7), sharey=True, layout="constrained")
    grid = np.meshgrid(*[np.linspace(-4, 4, 50)] * 2)
    for number, (axes, (row, w)) in enumerate(zip(panels, steps, strict=False), 1):
        activation = w[0] * grid[0] + w[1] * grid[1] + w[2]
        axes.contourf(*grid, activation, [-1e9, 0, 1e9], colors=[PALE_ORANGE, PALE_BLUE])
        axes.contour(*grid, activation, [0], colors="black", linewidths=1.2)
        axes.scatter(*X[y == 1].T, color=BLUE, marker="P", s=60, label="y = +1")
        axes.scatter(*X[y == -1].T, color=ORANGE, s=45, label="y = −1")
        axes.scatter(*X[row], s=260, facecolor="none", edgecolor="black", label="the mistake")
        draw_normal(axes, w)
        weights = ", ".join(f"{weight:zg}" for weight in w)
        axes.set(title=f"Update {number}: w = ({weights})", xlabel="$x_1$", aspect="equal")
    for axes in panels[len(steps) :]:
        axes.set_axis_off()
    panels[0].set_ylabel("$x_2$")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    if len(steps) > len(panels):
        figure.suptitle(f"The first 4 of {len(steps)} updates. A right `update` needs only 4.")
    plt.show()


def draw_normal(axes: Axes, w: np.ndarray) -> None:
    """An arrow along (w₁, w₂), from the point of the boundary that is nearest to the origin."""
    length = np.hypot(w[0], w[1])
    if length > 0:
        foot = -w[2] * w[:2] / length**2
        tip = foot + 1.6 * w[:2] / length
        axes.annotate(
            "",
            tuple(tip),
            tuple(foot),
            arrowprops={"arrowstyle": "-|>", "color": GREEN, "lw": 2, "shrinkA": 0},
        )
    axes.plot([], [], color=GREEN, marker=">", label="the direction of $(w_1, w_2)$")


@naming_unfinished_stubs()
def draw_mistakes_and_bound(perceptron: ModuleType) -> None:
    """Mistakes on random separable data, as the gap between the classes widens."""
    cloud = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    direction = np.array([0.6, 0.8, 0.2])
    margins = np.geomspace(0.02, 0.6, 9)
    mistakes, bounds = [], []
    for margin in margins:
        y = np.where(perceptron.with_bias(cloud) @ direction > 0, 1, -1)
        X = cloud + np.outer(y * margin, direction[:2])  # pushed away from the true boundary
        mistakes.append(perceptron.Perceptron(epochs=30).fit(X, y).mistakes)
        bounds.append(perceptron.mistake_bound(perceptron.with_bias(X), direction / margin))
    axes = new_axes("The wider the margin, the fewer mistakes", "margin", "updates")
    axes.loglog(margins, bounds, "s--", color=ORANGE, label="your mistake_bound")
    axes.loglog(margins, mistakes, "o-", color=BLUE, label="mistakes that your perceptron made")
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5]
    axes.set_xticks(ticks, labels=map(str, ticks))
    axes.minorticks_off()
    axes.legend()
    plt.show()


@naming_unfinished_stubs()
def draw_accuracy_by_epoch(perceptron: ModuleType) -> None:
    """Held-out accuracy on the breast cancer data, with and without standardising."""
    epochs = range(1, 16)
    curves = []
    for standardise in (True, False):
        X_train, X_test, y_train, y_test = load_breast_cancer(standardise)
        models = [perceptron.Perceptron(count).fit(X_train, y_train) for count in epochs]
        curves.append([model.score(X_test, y_test) for model in models])
    axes = new_axes("The scale of the features matters", "epochs", "held-out accuracy")
    axes.plot(epochs, curves[0], "o-", color=BLUE, label="standardised features")
    axes.plot(epochs, curves[1], "s--", color=ORANGE, label="raw features")
    axes.set(xticks=epochs, ylim=(None, 1))
    axes.legend(loc="lower right")
    plt.show()


@naming_unfinished_stubs()
def draw_boolean_entropy(decision_tree: ModuleType) -> None:
    """B(q), with the lunch table's place on it."""
    qs = np.linspace(0, 1, 201).tolist()
    bits = [decision_tree.boolean_entropy(q) for q in qs]
    lunch = decision_tree.boolean_entropy(5 / 12)
    axes = new_axes("A fair coin is the hardest to predict", "q", "B(q), in bits")
    axes.plot(qs, bits, color=BLUE)
    axes.plot(5 / 12, lunch, "o", color=ORANGE)
    axes.annotate(
        f"lunch: B(5/12) = {lunch:z.4f}", (5 / 12, lunch), (5 / 12, 0.6), arrowprops=ARROW
    )
    plt.show()


@naming_unfinished_stubs()
def draw_remainder(decision_tree: ModuleType) -> None:
    """A bar for each branch of Food Type. Their areas add up to the remainder."""
    columns, labels = load_lunch()
    food = columns["Food Type"]
    branches = decision_tree.rows_by_value(food)
    bits = [decision_tree.boolean_entropy(labels[rows].mean()) for rows in branches.values()]
    yours = decision_tree.remainder(food.copy(), labels.copy())
    exact = read_slides()["remainder_food_type"]["exact"]
    title = f"Your Remainder(Food Type) is {yours:z.4f}; the exact one is {exact:.4f}"
    axes = new_axes(title, "", "your boolean_entropy of the branch, in bits", width=8)
    shares = np.array([len(rows) for rows in branches.values()]) / len(labels)
    middles = np.cumsum(shares) - shares / 2
    bars = axes.bar(middles, bits, shares, color=PALE_BLUE, edgecolor=BLUE)
    areas = [
        f"{len(rows)}/12 × {height:z.3f}\n= {len(rows) / 12 * height:z.4f}"
        for rows, height in zip(branches.values(), bits, strict=True)
    ]
    axes.bar_label(bars, areas, padding=3)
    names = [f"{name}\n{labels[rows].sum()} Good of {len(rows)}" for name, rows in branches.items()]
    axes.set_xticks(middles, labels=names)
    axes.axhline(yours, color=ORANGE, linestyle="--", label="your remainder")
    axes.margins(x=0, y=0.2)
    axes.legend(loc="upper right")
    plt.show()


@naming_unfinished_stubs()
def draw_gains(decision_tree: ModuleType) -> None:
    """Each attribute's gain on the lunch table, beside the exact figure and the slide's."""
    columns, labels = load_lunch()
    slides = read_slides()
    keys = {"Food Type": "gain_food_type", "Price": "gain_price", "Rush?": "gain_rush"}
    gains = [decision_tree.information_gain(columns[name], labels.copy()) for name in keys]
    exact = [slides[key]["exact"] for key in keys.values()]
    printed = [slides[key]["printed"] for key in keys.values()]
    verdict = "match" if np.allclose(gains, exact, rtol=0, atol=2e-6) else "do not match"
    axes = new_axes(f"Your gains {verdict} the exact ones", "", "gain, in bits", width=8)
    places = np.arange(len(keys))
    for bars in (
        axes.bar(places - 0.28, gains, 0.28, color=BLUE, label="your information_gain"),
        axes.bar(places, exact, 0.28, color=ORANGE, label="exact"),
        axes.bar(places + 0.28, printed, 0.28, color="#cccccc", label="printed on the slide"),
    ):
        axes.bar_label(bars, fmt="{:z.4f}", padding=2)
    axes.set_xticks(places, labels=keys)
    axes.margins(y=0.1)
    axes.legend()
    plt.show()


@naming_unfinished_stubs()
def draw_tree(decision_tree: ModuleType) -> None:
    """The ID3 tree for the lunch table."""
    tree = decision_tree.DecisionTree().fit(*load_lunch())
    axes = new_axes("Your tree for the lunch table", "", "", width=10)
    leaves: list[Any] = []

    def box(x: float, y: float, text: str, fill: str, edge: str, size: int = 11) -> None:
        style = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": edge}
        axes.text(x, y, text, ha="center", va="center", size=size, bbox=style)

    def place(node: Any, depth: int) -> float:
        """Draws a node above the middle of its branches, and returns how far across it is."""
        if not node.branches:
            leaves.append(node)
            colours = (PALE_BLUE, BLUE) if node.majority else (PALE_ORANGE, ORANGE)
            box(len(leaves), -depth, str(node), *colours)
            return len(leaves)
        below = {value: place(branch, depth + 1) for value, branch in node.branches.items()}
        x = (min(below.values()) + max(below.values())) / 2
        for value, end in below.items():
            axes.plot([x, end], [-depth, -depth - 1], color=GREY, linewidth=1)
            box(x + 0.58 * (end - x), -depth - 0.58, str(value), "white", "none", size=9)
        box(x, -depth, node.attribute, "white", "black")
        return x

    place(tree, 0)
    axes.margins(0.05, 0.08)
    axes.set_axis_off()
    plt.show()


@naming_unfinished_stubs()
def draw_boosting_weights(boosting: ModuleType) -> None:
    """The weight of each lunch, round by round."""
    columns, labels = load_lunch()
    model = boosting.AdaBoost(rounds=5).fit(columns, labels)
    weights = np.array(model.weights[:-1])
    axes = new_axes(
        "The weights that each stump is trained on (×: it gets these wrong)", "", "", 11
    )
    axes.imshow(weights, cmap="Blues", vmin=0, aspect="auto")
    for row, stump in enumerate(model.stumps):
        for column, right in enumerate(stump.predict(columns) == labels):
            weight = weights[row, column]
            colour = "white" if weight > 0.6 * weights.max() else "black"
            text = f"{weight:z.4f}\n{'' if right else '×'}"
            axes.text(column, row, text, ha="center", va="center", size=9, color=colour)
    lunches = [f"x{i}\n{'Good' if good else 'Bad'}" for i, good in enumerate(labels, 1)]
    stumps = zip(model.stumps, model.z, strict=True)
    rounds = [f"{i}. {stump}\nz = {z:z.3f}" for i, (stump, z) in enumerate(stumps, 1)]
    axes.set_xticks(range(len(lunches)), labels=lunches)
    axes.set_yticks(range(len(rounds)), labels=rounds)
    plt.show()


@naming_unfinished_stubs()
def draw_boosting_accuracy(boosting: ModuleType) -> None:
    """Accuracy on the breast cancer data as the stumps join the vote, one by one."""
    X_train, X_test, y_train, y_test = load_breast_cancer()

    def attributes(X: np.ndarray) -> dict[str, np.ndarray]:
        return {str(i): np.where(column > 0, "high", "low") for i, column in enumerate(X.T)}

    model = boosting.AdaBoost(rounds=20).fit(attributes(X_train), y_train == 1)
    counts = range(1, len(model.stumps) + 1)
    curves = []
    for X, y in ((X_train, y_train), (X_test, y_test)):
        ballots = np.column_stack([stump.predict(attributes(X)) for stump in model.stumps])
        votes = [
            [boosting.weighted_vote(row[:n].copy(), np.array(model.z[:n])) for row in ballots]
            for n in counts
        ]
        curves.append(np.mean(np.array(votes) == (y == 1), axis=1))
    axes = new_axes("Many stumps do better than one", "stumps that vote", "accuracy")
    axes.plot(counts, curves[0], "s--", color=ORANGE, label="on the training data")
    axes.plot(counts, curves[1], "o-", color=BLUE, label="held out")
    axes.axhline(curves[1][0], color=GREY, linestyle=":", label="one stump, held out")
    axes.set(xticks=[1, 5, 10, 15, 20], ylim=(None, 1))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.06))
    plt.show()


@naming_unfinished_stubs()
def draw_pac_probability(pac: ModuleType) -> None:
    """The chance of being approximately correct about lunch, as more of its 24 inputs are seen."""
    seen = range(25)
    curves = {
        wrong: [pac.probability_approximately_correct(24 - n, min(wrong, 24 - n)) for n in seen]
        for wrong in (6, 3, 2)
    }
    names = {
        wrong: f"at most {wrong} wrong (ε = {pac.epsilon(wrong, [3, 4, 2]):.3f})"
        for wrong in curves
    }
    axes = new_axes(
        "Counting alone needs most of the inputs",
        "distinct examples seen, of 24 possible inputs",
        "probability of being approximately correct",
    )
    for wrong, marker, colour in zip(curves, "^so", (GREY, ORANGE, BLUE), strict=True):
        axes.plot(seen, curves[wrong], marker=marker, ms=4, color=colour, label=names[wrong])
    slide = (12, curves[2][12])
    axes.annotate(f"the slides: {slide[1]:z.4f}", slide, (18, 0.01), arrowprops=ARROW)
    axes.set_xticks(seen[::4])
    axes.legend(loc="upper left")
    plt.show()


def read_slides() -> dict[str, Any]:
    return tomllib.loads((DATA / "slides.toml").read_text(encoding="utf-8-sig"))


def new_axes(title: str, xlabel: str, ylabel: str, width: float = 6.5) -> Axes:
    axes = plt.figure(figsize=(width, 4), layout="constrained").add_subplot()
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
