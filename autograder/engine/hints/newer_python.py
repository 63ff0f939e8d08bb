"""Tells syntax that is too new for the grader's Python from syntax that is wrong."""

import json
import re
import subprocess
import sys

from autograder.model.errors import GraderError

# The rules for what parses but does not compile, such as a `return` outside a function.
COMPILE_ERRORS = "F404,F407,F622,F701,F702,F704,F706,F707"
ADDED_IN = re.compile(r"syntax was added in Python 3\.(\d+)")


def needs_newer_python(source: str) -> str:
    """Return a version, such as "3.12", if newer syntax is all that is wrong with a file; or "".

    Ruff is asked because it has a parser of its own. pyflakes uses the running Python's.
    """
    command = [sys.executable, "-P", "-m", "ruff", "check", "--isolated", "--no-cache"]
    command += ["--exit-zero", "--ignore-noqa", "--output-format=json"]
    command += [f"--select={COMPILE_ERRORS}", f"--target-version=py3{sys.version_info.minor}", "-"]
    try:
        text = source.encode(errors="replace")
        done = subprocess.run(command, input=text, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return ""
    if done.returncode < 0:  # nesting so deep that ruff crashes is valid in no Python
        return ""
    if done.returncode:
        raise GraderError(f"ruff failed: {done.stderr.decode(errors='replace').strip()}")
    added = [ADDED_IN.search(problem["message"]) for problem in json.loads(done.stdout)]
    versions = [int(found[1]) for found in added if found]
    return f"3.{max(versions)}" if versions and all(added) else ""
