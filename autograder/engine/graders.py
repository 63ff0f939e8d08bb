"""Chooses the grader for a course."""

from collections.abc import Sequence
from pathlib import Path

from autograder.course.settings import Course
from autograder.engine.grader import Grader
from autograder.engine.notebooks.grader import NotebookGrader
from autograder.engine.sandbox.protocol import Confinement

AnyGrader = Grader | NotebookGrader


def open_grader(course: Course, confinement: Confinement, private: Sequence[Path]) -> AnyGrader:
    """Start the grader that suits the course. No submission can read what `private` names."""
    if course.assignment.nbgrader:
        return NotebookGrader(course, confinement, private)
    return Grader(course, confinement, private)
