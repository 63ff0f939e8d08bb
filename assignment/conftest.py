"""Makes pytest end with a checklist of the questions. You need not read this file."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "tests"))

pytest_plugins = ["checklist.plugin"]
