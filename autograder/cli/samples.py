"""autograder samples: write a class of model-written sample submissions."""

from argparse import Namespace

from autograder.course.settings import read_course, refuse_unread_settings
from autograder.samples import write_class


def run(options: Namespace) -> int:
    refuse_unread_settings(options.course)
    course = read_course(options.course, options.homework, whole_term=True)
    write_class(options.folder, options.count, course=course)
    print(f"Wrote a class of model-written samples in {options.folder}.")
    return 0
