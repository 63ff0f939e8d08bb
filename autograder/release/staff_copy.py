"""The assignment and its settings as files, for an edition that grades somewhere else."""

import re
from pathlib import Path

from autograder.course.assignment import Assignment
from autograder.model.submission import Files
from autograder.release.folders import read_exactly

SETTINGS = "course.toml"
SOURCE_KEY = re.compile(r"""(?m)^[ \t]*["']?source["']?[ \t]*=.*\n?""")
EDITOR_LOCKS = [".#*"]


def staff_copy(assignment: Assignment, settings: Path, name: str) -> Files:
    """Return the assignment in a folder of this name, and a course.toml that points there."""
    others = SOURCE_KEY.sub("", settings.read_text(encoding="utf-8-sig"), count=1)
    files = {SETTINGS: f'source = "{name}"\n{others}'.encode()}
    for folder in (assignment.solutions, assignment.grading, assignment.data, assignment.released):
        found = read_exactly(folder, EDITOR_LOCKS)
        files |= {f"{name}/{folder.name}/{path}": data for path, data in found.items()}
    if (pytest_settings := assignment.root / "pytest.ini").exists():
        files[f"{name}/pytest.ini"] = pytest_settings.read_bytes()
    return files
