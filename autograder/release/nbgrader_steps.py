"""The steps that the edition's nbgrader_config.py adds to nbgrader's own.

They leave every other assignment in the course as nbgrader would treat it.
"""

from pathlib import Path
from typing import Any

from nbgrader import preprocessors, utils
from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.nbgraderformat import read

from autograder.release.nbgrader_marks import SUBMISSION

NAME = "assignment"  # of the nbgrader assignment, and of its one notebook
SOURCE = Path("source", NAME)  # nbgrader runs every step in the course folder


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


class RestoreCells(preprocessors.NbGraderPreprocessor):  # type: ignore[misc]
    """Leaves exactly one of each test cell, the staff's, whatever was copied, edited or deleted."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if resources["nbgrader"]["assignment"] != NAME:
            return notebook, resources
        source = read(str(SOURCE / f"{NAME}.ipynb"), 4).cells
        unplaced = {c.metadata.nbgrader.grade_id: c for c in source if "nbgrader" in c.metadata}
        for cell in notebook.cells:
            original = unplaced.pop(cell.metadata.pop("nbgrader", {}).get("grade_id"), None)
            if original and utils.is_grade(original):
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
        names = resources["nbgrader"]
        self.ours = names["assignment"] == NAME
        if not self.ours:
            return super().preprocess(notebook, resources)
        # The grader has time limits of its own.
        self.allow_errors, self.timeout = False, None
        with utils.setenv(**{SUBMISSION: str(Path("submitted", names["student"], NAME).resolve())}):
            super().preprocess(notebook, {"metadata": {"path": str(SOURCE)}})
        return notebook, resources

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> Any:
        if self.ours and not (utils.is_grade(cell) and cell.metadata.nbgrader.points):
            return cell, resources
        return super().preprocess_cell(cell, resources, index)
