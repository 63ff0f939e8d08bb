"""The engine knows no assignment. The direction of its imports is checked by import-linter."""

import re

import pytest

from autograder.records.assignment import PACKAGE
from tests.marks import BUNDLED

FOLDERS = sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_engine_names_no_part_and_no_stub(folder):
    names = {*BUNDLED.parts, *(question.function for question in BUNDLED.questions)}
    paths = (PACKAGE / folder).rglob("*.py")
    source = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    assert set(re.findall(r"\w+", source.lower())) & names == set()
