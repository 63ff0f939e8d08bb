"""Runs the real nbgrader, and finds the cells that it knows."""

import os
import subprocess
import sys
import sysconfig


def nbgrader(course, *arguments, check=True):
    command = [sys.executable, "-m", "nbgrader", *map(str, arguments)]
    # nbgrader looks for alembic on the PATH, as in an activated environment.
    env = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    done = subprocess.run(command, cwd=course, env=env, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def cell_of(notebook, name):
    cells = notebook["cells"]
    return next(c for c in cells if c["metadata"].get("nbgrader", {}).get("grade_id") == name)
