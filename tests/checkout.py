"""Copies of the repository. This imports no `autograder`, since it decides which one is tested."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
FOLDERS = ["autograder", "solutions", "grading", "data", "assignment", "docs"]
FILES = ["course.toml", "requirements.txt", "pyproject.toml", ".gitignore", ".gitattributes"]
DIFFERS = "from autograder.course.settings import *; exit(read_course() != Course())"


def copy_checkout(root, copy):
    for name in FOLDERS:
        shutil.copytree(root / name, copy / name, ignore=shutil.ignore_patterns(".*_cache"))
    for name in FILES:
        shutil.copy(root / name, copy)
    return copy


def use_default_settings():
    """Makes this process and its children import a grader whose course.toml sets nothing.

    The grader finds course.toml and assignment/ beside its own code. So once an instructor has
    changed a setting, the tests get a copy of the repository, released with the defaults.
    """
    root = REPOSITORY
    if subprocess.run([sys.executable, "-c", DIFFERS], cwd=root).returncode:
        root = Path(tempfile.mkdtemp(prefix="default-settings-")).resolve()
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        (copy_checkout(REPOSITORY, root) / "course.toml").write_bytes(b"")
        subprocess.run([sys.executable, "-m", "autograder", "release"], cwd=root, check=True)
        for name in [each for each in sys.modules if each.partition(".")[0] == "autograder"]:
            del sys.modules[name]  # pytest has loaded the installed package's plugin
    sys.path.insert(0, str(root))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.getenv("PYTHONPATH")]))
    return root


def without_checkout():
    """The environment for an installed grader, which the checkout must not stand in for."""
    left_out = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")  # or each run compiles every library
    return {name: value for name, value in os.environ.items() if name not in left_out}
