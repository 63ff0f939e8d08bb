"""autograder samples: write a class of model-written sample submissions."""

from argparse import Namespace

from autograder.course.settings import read_course, refuse_unread_settings
from autograder.model.errors import UsageError
from autograder.samples import write_class


def run(options: Namespace) -> int:
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework, whole_term=True)
    if course.assignment.nbgrader:
        raise UsageError("samples are made from solutions/, and these are nbgrader's notebooks")
    write_class(options.folder, options.count, course=course)
    print(f"Wrote a class of model-written samples in {options.folder}.")
    return 0
