"""The part of the public tests that comes from the engine: tests/checklist/, and what starts it."""

import json
import re
from dataclasses import asdict

from autograder.course.assignment import PACKAGE
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.public import questions as public
from autograder.release.describe import describe

FOLDER = "tests/checklist"
ENGINE_IMPORT = re.compile(r"(?m)^from (autograder[\w.]+) import")
CONFTEST = '''\
"""Makes pytest end with a checklist of the questions. You need not read this file."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent{below}))

pytest_plugins = ["checklist.plugin"]
'''
INIT = '''\
"""Tries your code on the public examples and says what it found. You need not read these files."""
'''
TEST = '''\
"""Tries each question on its docstring's examples, and on any in examples.py."""


def test_examples(each_question, try_examples):
    try_examples(each_question)
'''


def files(course: Course) -> dict[str, bytes]:
    """By their paths in the students' folder. Refuses an example that the reference fails."""
    solutions = course.assignment.solutions
    texts = {f"{FOLDER}/{name}": text for name, text in _engine_files().items()}
    texts |= {f"{FOLDER}/__init__.py": INIT, f"{FOLDER}/test_questions.py": TEST}
    texts[f"{FOLDER}/{public.FILE}"] = _as_json(describe(course))
    # pytest reads one at the top whichever file is named, and one in tests/ only for its folder.
    if not (solutions / "conftest.py").exists():
        texts["conftest.py"] = CONFTEST.format(below=' / "tests"')
    elif not (solutions / "tests" / "conftest.py").exists():
        texts["tests/conftest.py"] = CONFTEST.format(below="")
    else:
        raise UsageError(
            "solutions/ has both conftest.py and tests/conftest.py. Merge them: "
            "the public tests need one of those names"
        )
    return {name: text.encode() for name, text in texts.items()}


def _engine_files() -> dict[str, str]:
    """The plugin and every module that it imports, side by side in one package."""
    texts, modules = {}, ["autograder.public.plugin"]
    for module in modules:
        text = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
        modules += sorted(set(ENGINE_IMPORT.findall(text)) - set(modules))
        name = f"{module.rpartition('.')[2]}.py"
        assert name not in texts, f"two modules would ship as {name}"
        texts[name] = ENGINE_IMPORT.sub(lambda m: f"from .{m[1].rpartition('.')[2]} import", text)
    return texts


def _as_json(assignment: public.Assignment) -> str:
    """With a line for each question's step and mistake, so that a change is easy to read."""
    text = json.dumps(asdict(assignment), ensure_ascii=False)
    return re.sub(r'(?<!\\)(\{"(?:id|name|source)": |"outlines": )', r"\n\1", text) + "\n"
