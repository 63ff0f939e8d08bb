"""Runs the real nbgrader, and finds the cells that it knows."""

import logging
import sys
import warnings

import pytest

from tests.helpers import run_main


def nbgrader(course, *arguments, check=True):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr("nbgrader.api.get_alembic_version", _alembic_version)
        patch.setattr(sys, "excepthook", sys.excepthook)  # it installs its own
        done = run_main(_main, arguments, course)
    assert not (check and done.returncode), done.stderr
    return done


def _alembic_version():
    """nbgrader asks a new process for this, which takes seconds."""
    from alembic.script import ScriptDirectory
    from nbgrader.dbutil import ALEMBIC_DIR

    return ScriptDirectory(ALEMBIC_DIR).get_current_head()


def _main(arguments):
    """Importing nbgrader takes longer than most of its commands, so they share this process."""
    from nbgrader.apps import NbGraderApp
    from nbgrader.validator import Validator

    # These would go on writing to an earlier command's output.
    Validator.stream = sys.stdout
    for name in [each for each in logging.root.manager.loggerDict if each.endswith("App")]:
        logging.getLogger(name).handlers.clear()
    app = NbGraderApp.instance()
    try:
        app.launch_instance(arguments)
    finally:
        app.reset()  # or the subcommand would keep its options for the next call


def cell_of(notebook, name):
    cells = notebook["cells"]
    return next(c for c in cells if c["metadata"].get("nbgrader", {}).get("grade_id") == name)
