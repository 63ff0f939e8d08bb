"""Writes a class of sample submissions for any assignment: autograder samples DIR [COUNT]

They are put together from its reference, right forms and known mistakes. None is a student's work.
"""

from autograder.samples.classes import LIBRARY, demo_class, mixed_class
from autograder.samples.folder import write_class, write_submissions
from autograder.samples.work import Bodies, modules, reference_body, right_forms, stubs

__all__ = [
    "LIBRARY",
    "Bodies",
    "demo_class",
    "mixed_class",
    "modules",
    "reference_body",
    "right_forms",
    "stubs",
    "write_class",
    "write_submissions",
]
