"""autograder samples: write a class of model-written sample submissions."""

from argparse import Namespace

from autograder.samples import write_class


def run(options: Namespace) -> int:
    write_class(options.folder, options.count)
    return 0
