import json

STUB = b"def area(a, b):\n    # YOUR CODE HERE\n    raise NotImplementedError()\n"
RIGHT = b"def area(a, b):\n    return 1\n"
OTHER = b"def area(a, b):\n    return 2\n"
FULLER = RIGHT + b"def volume(a, b):\n    return 3\n"
SHOUT = b"def shout(p):\n    return 4\n"


def notebook(*cells):
    """A cell is its code, or the dictionary that `markdown` gives."""
    cells = [
        cell if isinstance(cell, dict) else {"cell_type": "code", "source": _text(cell)}
        for cell in cells
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def markdown(text, **nbgrader):
    metadata = {"nbgrader": nbgrader} if nbgrader else {}
    return {"cell_type": "markdown", "source": _text(text).splitlines(True), "metadata": metadata}


def sources(work, part="shapes"):
    """Where each copy of a part that will be graded came from."""
    return [copy.source for copy in work.copies[part]]


def texts(flags):
    return [flag.text for flag in flags]


def _text(cell):
    return cell.decode() if isinstance(cell, bytes) else cell
