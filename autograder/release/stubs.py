"""Turns a solution module into the module that students receive."""

import keyword
import re
import subprocess
import sys
from functools import cache

from autograder.model.errors import GraderError
from autograder.release.answers import Solutions

EXAMPLE = re.compile(r"(?m)^[ \t]*(?:>>>|\.\.\.) (.*)")


def stub(solutions: Solutions, path: str) -> str:
    """Return the module without its answers, and without the imports that only they need."""
    answers = solutions.answers_in(path)
    text = solutions.with_bodies(path, dict.fromkeys(answers))
    return _without_unused_imports(text, path.rpartition("/")[2]) if answers else text


def formatted(text: str) -> str:
    return _ruff(text, "format", "--line-length=100")


@cache
def _without_unused_imports(text: str, name: str) -> str:
    # The docstrings' examples need their imports too, so a temporary last line uses their names.
    words = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", "\n".join(EXAMPLE.findall(text))))
    used = f"\n[{', '.join(sorted(words - set(keyword.kwlist)))}]\n"
    pruned = _ruff(text + used, "check", "--select=F401", "--fix-only", f"--stdin-filename={name}")
    return formatted(pruned.removesuffix(used))


def _ruff(text: str, *arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "ruff", *arguments, "--isolated", "--no-cache", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        raise GraderError(f"ruff failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode()
