"""Builds small nbgrader courses, and students' copies of their notebooks."""

import json
import re
from copy import deepcopy

from tests.helpers import write

SETTINGS = 'source = "source/ps1"\nsame_process = true\n'
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def cell(text, kind="code", id_="", points=None, **roles):
    made = {"cell_type": kind, "metadata": {}, "source": text}
    if kind == "code":
        made |= {"outputs": [], "execution_count": None}
    if id_:
        grading = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
        grading |= {"grade_id": id_, **roles} | ({} if points is None else {"points": points})
        made["metadata"]["nbgrader"] = grading
    return made


def prose(text):
    return cell(text, "markdown")


def answer(id_, text):
    return cell(text, id_=id_, solution=True)


def check(id_, text, points=1):
    return cell(text, id_=id_, points=points, grade=True, locked=True)


def by_hand(id_, text, kind="code", points=2):
    return cell(text, kind, id_, points, grade=True, solution=True)


def hidden(text):
    return f"### BEGIN HIDDEN TESTS\n{text}\n### END HIDDEN TESTS"


def notebook(cells, language="python"):
    kernel = {"name": "python3", "language": language, "display_name": language}
    fields = {"metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 2}
    return json.dumps({"cells": cells, **fields})


def id_of(made):
    return made["metadata"].get("nbgrader", {}).get("grade_id")


def handed_in(source, *, started=True, **answers):
    """Return a student's cells: as released, but with the instructor's answers or these."""
    cells = deepcopy(source)
    for made in cells:
        text = re.sub(r"(?s)\n?\S+ BEGIN (HIDDEN|MARK).*END (HIDDEN|MARK).*", "", made["source"])
        if made["metadata"].get("nbgrader", {}).get("solution") and not started:
            text = STUB if made["cell_type"] == "code" else "YOUR ANSWER HERE"
        made["source"] = answers.get(id_of(made), text)
    return cells


def write_course(folder, source, settings="", others=None):
    files = {f"source/ps1/{name}": data for name, data in source.items()}
    return write(folder, files | {"course.toml": SETTINGS + settings} | (others or {}))
