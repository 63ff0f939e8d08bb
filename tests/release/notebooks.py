"""Runs the real nbgrader, and finds the cells that it knows."""

import logging
import os
import sys
import sysconfig
import warnings

import pytest

from tests.helpers import run_main


def nbgrader(course, *arguments, check=True):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        # nbgrader looks for alembic on the PATH, as in an activated environment.
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        patch.setattr(sys, "excepthook", sys.excepthook)  # it installs its own
        done = run_main(_main, arguments, course)
    assert not (check and done.returncode), done.stderr
    return done


def _main(arguments):
    """Importing nbgrader takes longer than most of its commands, so they share this process."""
    from nbgrader.apps import NbGraderApp
    from nbgrader.validator import Validator

    # These would go on writing to an earlier command's output.
    Validator.stream = sys.stdout
    for name in [each for each in logging.root.manager.loggerDict if each.endswith("App")]:
        logging.getLogger(name).handlers.clear()
    try:
        NbGraderApp.launch_instance(arguments)
    finally:
        NbGraderApp.instance().reset()


def cell_of(notebook, name):
    cells = notebook["cells"]
    return next(c for c in cells if c["metadata"].get("nbgrader", {}).get("grade_id") == name)
