"""The steps that the edition's nbgrader_config.py adds to nbgrader's own.

They leave every other assignment in the course as nbgrader would treat it.
"""

import os
from pathlib import Path
from typing import Any
from unittest import mock

from nbgrader import preprocessors, utils
from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.nbgraderformat import read

from autograder.course.written import UNANSWERED
from autograder.release.nbgrader_marks import SUBMISSION, TOOLS


def configure(config: Any) -> None:
    def steps(converter: Any, name: str) -> list[Any]:
        return list(converter.class_traits()[name].default())

    config.Autograde.sanitize_preprocessors = [
        RestoreCells,
        *steps(Autograde, "sanitize_preprocessors"),
    ]
    config.Autograde.autograde_preprocessors = [
        RunMarkCells if step is preprocessors.Execute else step
        for step in steps(Autograde, "autograde_preprocessors")
    ]
    config.GenerateFeedback.preprocessors = [
        preprocessors.ClearHiddenTests,
        *steps(GenerateFeedback, "preprocessors"),
    ]


def _source(resources: Any) -> Path | None:
    """Return the assignment's folder if it is ours. Every step runs in the course folder."""
    folder = Path("source", resources["nbgrader"]["assignment"])
    return folder if (folder / TOOLS).exists() else None


class RestoreCells(preprocessors.NbGraderPreprocessor):  # type: ignore[misc]
    """Leaves exactly one of each test cell, the staff's, whatever was copied, edited or deleted."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if not (folder := _source(resources)):
            return notebook, resources
        source = read(str(folder / f"{folder.name}.ipynb"), 4).cells
        for cell in filter(utils.is_solution, source):
            cell.source = UNANSWERED  # a deleted cell must not come back with the model answer
        unplaced = {c.metadata.nbgrader.grade_id: c for c in source if "nbgrader" in c.metadata}
        for cell in notebook.cells:
            original = unplaced.pop(cell.metadata.pop("nbgrader", {}).get("grade_id"), None)
            if original and utils.is_grade(original) and not utils.is_solution(original):
                cell.clear()
                cell.update(original)
            elif original:
                cell.metadata = original.metadata
        notebook.cells += filter(utils.is_grade, unplaced.values())
        notebook.nbformat_minor = 5
        for number, cell in enumerate(notebook.cells):
            cell.id = f"cell-{number}"
        return notebook, resources


class RunMarkCells(preprocessors.Execute):  # type: ignore[misc]
    """Runs the hidden cells alone, away from the student's files.

    So no code of the student's shares their kernel, and an error in one can only be the grader's:
    it stops this submission, where nbgrader would record a 0.
    """

    def preprocess(self, notebook: Any, resources: Any) -> Any:
        folder = self.ours = _source(resources)
        if not folder:
            return super().preprocess(notebook, resources)
        # The grader has time limits of its own.
        self.allow_errors, self.timeout = False, None
        submitted = Path("submitted", resources["nbgrader"]["student"], folder.name)
        # nbgrader's own `setenv` would leave the variable set after an error.
        with mock.patch.dict(os.environ, {SUBMISSION: str(submitted.resolve())}):
            super().preprocess(notebook, {"metadata": {"path": str(folder)}})
        return notebook, resources

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> Any:
        if self.ours and not (utils.is_grade(cell) and cell.metadata.nbgrader.points):
            return cell, resources
        return super().preprocess_cell(cell, resources, index)
