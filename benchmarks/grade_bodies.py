"""Grades function bodies as one class, by the real command."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from autograder import samples


def grade_bodies(cases: list[tuple[str, str]]) -> list[dict[str, Any]]:
    """Return, for each (question id, body), that question's record in results.json."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "class"), Path(scratch, "out")
        modules = (samples.modules({question: body}) for question, body in cases)
        samples.write_submissions(folder, ((f"sample-{n}", m) for n, m in enumerate(modules)))
        command = [sys.executable, "-m", "autograder", "grade", str(folder), "--out", str(out)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        students = json.loads((out / "results.json").read_text(encoding="utf-8"))["students"]
    by_id = {student["id"]: student["questions"] for student in students}
    return [by_id[f"sample-{n}"][question] for n, (question, _) in enumerate(cases)]
