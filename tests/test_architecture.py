"""Imports point one way, and only the suite knows the assignment."""

import re

import pytest

from autograder.records.paths import PACKAGE
from autograder.records.questions import all_parts

MAY_IMPORT = {
    "records": set(),
    "sandbox": {"records"},
    "remote": {"records"},
    "read": {"records", "remote"},
    "publish": {"records", "remote", "write"},
    "roster": {"records"},
    "write": {"records"},
    "grade": {"records", "hints", "sandbox", "testing"},
    "public": {"records", "hints", "sandbox", "testing"},
    "release": {"records", "hints", "public", "testing", "grade", "read", "remote", "sandbox"},
    "commands": {
        *("records", "grade", "hints", "publish", "read", "release", "remote", "roster"),
        *("samples", "write"),
    },
}


def source(folder):
    return "\n".join(path.read_text(encoding="utf-8") for path in (PACKAGE / folder).rglob("*.py"))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_one_way(folder):
    imported = set(re.findall(r"from autograder\.(\w+)", source(folder)))
    assert imported - {folder} <= MAY_IMPORT[folder]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_the_engine_names_no_part_and_no_stub(folder):
    stubs = {q.function for part in all_parts().values() for q in part.questions}
    words = set(re.findall(r"\w+", source(folder).lower()))
    assert words & {*all_parts(), *stubs} == set()
