import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOWS = [
    path.relative_to(ROOT).as_posix()
    for folder in (".github/workflows", "assignment/.github/workflows")
    for path in sorted((ROOT / folder).glob("*.y*ml"))
]
LINTERS = {"actionlint": [], "zizmor": ["--offline", "--config", ".github/zizmor.yml"]}


@pytest.mark.parametrize("workflow", WORKFLOWS)
@pytest.mark.parametrize("linter", LINTERS)
def test_the_workflow_is_clean(linter, workflow):
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if not (program := shutil.which(linter, path=places)):
        pytest.skip(f"{linter} is not installed")
    command = [program, *LINTERS[linter], workflow]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
