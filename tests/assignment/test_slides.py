"""data/slides.toml, recomputed from the lunch table, and the pages that quote it."""

import pytest

import pac
from boosting import AdaBoost, hypothesis_weight
from course_data import load_lunch
from decision_tree import boolean_entropy, information_gain, remainder
from tests.marks import BUNDLED

COLUMNS, LABELS = load_lunch()
ATTRIBUTES = {"price": "Price", "food_type": "Food Type", "rush": "Rush?"}


def test_every_exact_figure(slides):
    model = AdaBoost(rounds=1).fit(COLUMNS, LABELS)
    sizes = [len(set(values)) for values in COLUMNS.values()]
    computed = {
        "entropy": boolean_entropy(LABELS.mean()),
        "first_error": model.errors[0],
        "first_z": model.z[0],
        "weight_of_wrong": model.weights[1][7],
        "weight_of_correct": model.weights[1][0],
        "hypotheses": pac.hypothesis_space_size(sizes),
        "epsilon": pac.epsilon(3, sizes),
        "consistent": pac.consistent_hypotheses(sizes, 12),
        "approximately_correct": pac.approximately_correct(12, 2),
        "approximately_correct_with_3_wrong": pac.approximately_correct(12, 3),
        "probability": pac.probability_approximately_correct(12, 2),
        "examples_seen": len(LABELS),
    }
    for key, name in ATTRIBUTES.items():
        computed[f"remainder_{key}"] = remainder(COLUMNS[name], LABELS)
        computed[f"gain_{key}"] = information_gain(COLUMNS[name], LABELS)
    stated = {key: slide["exact"] for key, slide in slides.items() if key != "gain_formula"}
    assert stated == {key: round(value, 6) for key, value in computed.items()}


def test_a_figure_has_an_erratum_wherever_it_differs(slides):
    for slide in slides.values():
        assert slide["part"] in BUNDLED.parts
        assert slide["erratum"] or slide["printed"] == slide["exact"]


def test_each_printed_figure_comes_about_as_its_erratum_says(slides):
    relaxed = COLUMNS["Rush?"].copy()
    relaxed[10] = "Relax"
    origins = {key: slides[key]["exact"] for key in ("entropy", "remainder_price", "gain_price")}
    origins |= {
        "remainder_rush": remainder(relaxed, LABELS),
        "gain_rush": information_gain(relaxed, LABELS),
        "gain_food_type": origins["entropy"] - slides["remainder_food_type"]["printed"],
        "approximately_correct_with_3_wrong": pac.approximately_correct(12, 2),
        "first_z": hypothesis_weight(slides["first_error"]["printed"]),
    }
    for key, value in origins.items():
        assert abs(value - slides[key]["printed"]) <= slides[key]["tolerance"], key
    for key in ("remainder_rush", "gain_rush"):
        assert round(origins[key], 6) == slides[key]["exact_with_x11_relax"]


def test_the_second_round_which_the_slides_leave_open():
    model = AdaBoost(rounds=2).fit(COLUMNS, LABELS)
    weights = model.weights[1]
    gains = [information_gain(COLUMNS[name], LABELS, weights) for name in ATTRIBUTES.values()]
    assert weights == pytest.approx([0.0625] * 7 + [0.125] * 4 + [0.0625])
    assert boolean_entropy(weights[LABELS].sum()) == pytest.approx(0.896038, abs=1e-6)
    assert gains == pytest.approx([0.042820, 0.129497, 0.000870], abs=1e-6)
    assert str(model.stumps[1]) == "Food Type: Good for Pizza"


@pytest.mark.parametrize("audience", ["staff", "students"])
def test_the_pages_quote_every_erratum(audience, slides, released):
    page = BUNDLED.root / "docs/slides.md" if audience == "staff" else released / "README.md"
    lines = page.read_text(encoding="utf-8").splitlines()
    rows = {line.split(" | ")[0][2:]: line.split(" | ")[1:3] for line in lines}
    for slide in slides.values():
        if slide["erratum"]:
            figures = [slide["printed"], slide["exact"]]
            cells = zip(figures, rows[slide["label"]], strict=True)
            assert [type(figure)(cell) for figure, cell in cells] == figures
