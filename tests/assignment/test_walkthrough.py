"""The walk-through, run by a real kernel in the released folder."""

import re

import nbformat
from nbclient import NotebookClient


def figure_outputs(folder):
    """What each drawing cell shows. An error in any cell fails the run."""
    notebook = nbformat.read(folder / "walkthrough.ipynb", as_version=4)
    nbformat.validate(notebook)
    resources = {"metadata": {"path": folder}}
    # On a busy machine, one printed line can arrive in two pieces.
    NotebookClient(notebook, timeout=120, resources=resources, coalesce_streams=True).execute()
    return [cell.outputs for cell in notebook.cells if cell.source.startswith("plots.")]


def test_the_reference_draws_every_figure(solved):
    shown = [
        ["image/png" in each.get("data", {}) for each in cell] for cell in figure_outputs(solved)
    ]
    assert shown == [[True]] * 10


def test_each_cell_names_its_unfinished_stub(stubs):
    names = [re.match(r"`(\w+)` is not written", only.text)[1] for (only,) in figure_outputs(stubs)]
    assert names == [
        *["update"] * 3,
        *["boolean_entropy"] * 2,
        "information_gain",
        *["best_attribute"] * 3,
        "probability_approximately_correct",
    ]
