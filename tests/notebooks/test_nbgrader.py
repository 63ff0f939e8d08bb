"""The marks are those of nbgrader itself, which releases this course and autogrades it here."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.helpers import linux_only
from tests.notebooks.building import answer, cell, check, hidden, notebook, write_course

# Each test cell is worth 2 points.
TESTS = {
    "passes": "assert given == 1",
    "fails_unseen": hidden("assert given == 2"),
    "partial": "given / 2",
    "zero": "0",
    "silenced": "0;",
    "negative": "-1",
    "text": "'0.5'",
    "false": "False",
    "not_a_number": "float('nan')",
    "printed": "print(0.5)",
    "displayed": "display(0.5)",
    "stderr": "import sys\nprint('careful', file=sys.stderr)",
    "stderr_cleared": "from IPython.display import clear_output as c\nsys.stderr.write('a')\nc()",
    "warned": "import warnings\nwarnings.warn('careful')",
    "deprecated_here": "warnings.warn('old', DeprecationWarning)",
    "pending": "warnings.warn('soon', PendingDeprecationWarning)",
    "logged": "import logging\nlogging.warning('careful')",
    "captured": "%%capture\nprint('careful', file=sys.stderr)",
    "captured_error": "%%capture\nassert False",
    "timed": "%%time\nassert False",
    "unknown_magic": "%no_such_magic",
    "shell_fails": "!false\nassert given",
    "awaited": "import asyncio\nawait asyncio.sleep(0, 1.5)",
    "loop_is_running": "asyncio.get_running_loop();",
    "last_value": "assert _ == 1.5 and 'asyncio' in In[-2]",
    "exits": "sys.exit(0)",
    "asks": "try:\n    input()\nexcept EOFError:\n    pass",
    "syntax": "if given",
    "environment": "import os\nassert os.environ['NBGRADER_EXECUTION'] == 'autograde'",
    "is_main": "assert __name__ == '__main__'",
    "pickles": "import pickle\nclass A: pass\nassert pickle.loads(pickle.dumps(A()))",
    "has_source": "import inspect\ndef f(): return 7\nassert '7' in inspect.getsource(f)",
    "progress_bar": "from tqdm.auto import tqdm\nfor _ in tqdm(range(2)): pass",
    "reloads": "%load_ext autoreload",
    "runs_pytest": "import pytest\nassert pytest.main(['made.py']) == 5",
    "imports_its_file": "import made\nassert made.n == 3",
}
AUTOTESTS = """
python3:
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}"'
    templates:
        default:
            - {test: "{{snippet}}", fail: "wrong"}
"""
RELEASE_AND_AUTOGRADE = """
import shutil
from nbgrader.apps import NbGraderAPI
api = NbGraderAPI()
released = api.generate_assignment("ps1")
assert released["success"], released
shutil.copytree("release/ps1", "submitted/sample/ps1")
graded = api.autograde("ps1", "sample")
assert graded["success"], graded
"""


@linux_only
def test_every_kind_of_test_cell_gets_nbgraders_mark(grade, tmp_path):
    source = [cell("given = 1"), cell("%%writefile made.py\nn = 3")]
    source += [check(id_, text, points=2) for id_, text in TESTS.items()]
    generated = [answer("a", "solved = 5"), check("generated", "### AUTOTEST solved")]
    notebooks = {"a.ipynb": notebook(source), "b.ipynb": notebook(generated)}
    write_course(tmp_path, notebooks, others={"autotests.yml": AUTOTESTS})
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path}
    command = [sys.executable, "-c", RELEASE_AND_AUTOGRADE]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    query = "SELECT name, auto_score FROM grade JOIN base_cell ON base_cell.id = cell_id"
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as gradebook:
        expected = dict(gradebook.execute(query))

    questions = grade(tmp_path / "submitted", "--course", tmp_path)["sample"]["questions"]
    assert {id_: question["score"] for id_, question in questions.items()} == expected
    assert set(expected.values()) == {0, 0.5, 1.5, 2}
