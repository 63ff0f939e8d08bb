"""get_update.py, with real git, in a clone and in a copy made from a template."""

import json
import subprocess
import sys

import pytest

from autograder.release.templates import DEFAULTS
from tests.helpers import commit, git, write

STUB = '''\
def area(a, b):
    """The aera.

    Of a rectangle.
    """
    raise NotImplementedError
'''


def answered(text):
    return text.replace("raise NotImplementedError", "return a * b")


def notebook(*sources, outputs=()):
    cells = [{"outputs": list(outputs), "source": [each]} for each in sources]
    return json.dumps({"cells": cells}, indent=1)


FIRST = {
    "get_update.py": (DEFAULTS / "get_update.py").read_text(encoding="utf-8"),
    "README.md": "Homework 1\n",
    "shapes.py": STUB,
    "walkthrough.ipynb": notebook("one"),
}
SECOND = {
    "README.md": "Homework 1\nHomework 2\n",
    "shapes.py": STUB.replace("aera", "area"),
    "words.py": "raise NotImplementedError\n",
    "walkthrough.ipynb": notebook("one, again", "two", outputs=["-"]),
}


@pytest.fixture(params=["clone", "template"])
def folders(request, tmp_path):
    course, mine = tmp_path / "course", tmp_path / "my copy"
    commit(course, FIRST | {"README.md": "A draft\n"})
    commit(course, FIRST)
    if request.param == "clone":
        git(tmp_path, "clone", course, mine)
    else:
        commit(mine, FIRST)
    for key, value in {"user.name": "Sample", "user.email": "sample@example.org"}.items():
        git(mine, "config", key, value)
    return course, mine


def get_update(mine, *address):
    command = [sys.executable, "get_update.py", *map(str, address)]
    return subprocess.run(command, cwd=mine, capture_output=True, text=True)


def test_an_update_keeps_the_answers_and_brings_everything_else(folders):
    course, mine = folders
    commit(mine, {"walkthrough.ipynb": notebook("one", outputs=["a plot"])})
    write(mine, {"shapes.py": answered(STUB), "notes.txt": "not in git"})
    commit(course, SECOND)
    done = get_update(mine, course)
    assert done.returncode == 0, done.stderr
    expected = SECOND | {"shapes.py": answered(SECOND["shapes.py"]), "notes.txt": "not in git"}
    assert {name: (mine / name).read_text() for name in expected} == expected
    assert "walkthrough.ipynb is now the course's" in done.stdout
    assert git(mine, "status", "--porcelain") == "?? notes.txt"

    assert "the latest" in get_update(mine).stdout
    commit(course, {"README.md": "Homework 3\n"})
    assert get_update(mine).returncode == 0
    assert (mine / "README.md").read_text() == "Homework 3\n"


def test_a_students_own_conftest_does_not_keep_out_the_one_that_starts_the_checklist(folders):
    course, mine = folders
    commit(mine, {"conftest.py": "mine = 1\n"})
    commit(course, {"conftest.py": "checklist = 1\n"})
    assert "conftest.py is now the course's. Yours is in" in get_update(mine, course).stdout
    assert (mine / "conftest.py").read_text() == "checklist = 1\n"


def test_where_both_changed_a_line_the_students_stays_and_they_are_told(folders):
    course, mine = folders
    commit(mine, {"shapes.py": answered(STUB)})
    commit(course, {"shapes.py": STUB.replace("Error\n", "Error()\n")})
    done = get_update(mine, course)
    assert (mine / "shapes.py").read_text() == answered(STUB)
    advice = done.stdout.rpartition("change: git ")[2].split()
    assert "+    raise NotImplementedError()" in git(mine, *advice)


def test_a_file_that_git_does_not_know_is_named_and_never_overwritten(folders):
    course, mine = folders
    write(mine, {"words.py": "mine", "ignored.py": "mine", ".git/info/exclude": "ignored.py"})
    (mine / "tests").symlink_to("tests")
    commit(course, SECOND | {"ignored.py": "", "tests/test_words.py": ""})
    before, done = git(mine, "rev-parse", "HEAD"), get_update(mine, course)
    assert done.returncode == 1
    assert "ignored.py\n  tests\n  words.py\nNothing has changed. Rename yours" in done.stderr
    assert (mine / "words.py").read_text() == (mine / "ignored.py").read_text() == "mine"
    assert git(mine, "rev-parse", "HEAD") == before
    for name in ("words.py", "ignored.py", "tests"):
        (mine / name).rename(mine / f"my {name}")
    assert get_update(mine).returncode == 0


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_windows_line_ends_are_no_clash(folders, autocrlf):
    course, mine = folders
    git(mine, "config", "core.autocrlf", autocrlf)
    saved = FIRST | {"shapes.py": answered(STUB)}
    write(mine, {name: text.replace("\n", "\r\n") for name, text in saved.items()})
    commit(course, SECOND)
    done = get_update(mine, course)
    assert done.returncode == 0 and "yours" not in done.stdout.lower(), done.stderr
    expected = SECOND | {"shapes.py": answered(SECOND["shapes.py"])}
    assert {name: (mine / name).read_text() for name in expected} == expected
    assert git(mine, "diff", "HEAD") == ""


def test_a_deleted_module_comes_back_with_its_answers(folders):
    course, mine = folders
    commit(mine, {"shapes.py": answered(STUB)})
    (mine / "shapes.py").unlink()
    commit(course, SECOND)
    assert "shapes.py had been deleted. It is back" in get_update(mine, course).stdout
    assert (mine / "shapes.py").read_text() == answered(SECOND["shapes.py"])


def test_a_deletion_that_was_committed_is_named(folders):
    course, mine = folders
    git(mine, "rm", "shapes.py", "README.md")
    commit(mine, {"walkthrough.ipynb": notebook("mine")})
    git(course, "rm", "walkthrough.ipynb")
    commit(course, {"README.md": "Homework 2\n"})
    said = get_update(mine, course).stdout
    assert "You had deleted README.md" in said and "has removed walkthrough.ipynb" in said
    git(mine, *said.rpartition("course's: git ")[2].split())
    assert (mine / "shapes.py").read_text() == STUB
    assert (mine / "README.md").read_text() == "Homework 2\n"
    assert (mine / "walkthrough.ipynb").read_text() == notebook("mine")


def test_the_handouts_commands_make_a_private_copy(tmp_path):
    course, private = tmp_path / "course", tmp_path / "private"
    commit(course, FIRST)
    git(tmp_path, "init", "--bare", private)
    git(tmp_path, "clone", course, "homework")
    git(tmp_path / "homework", "remote", "set-url", "origin", private)
    git(tmp_path / "homework", "push", "-u", "origin", "HEAD")
    assert git(private, "rev-list", "--all") == git(course, "rev-parse", "HEAD")


def test_a_copy_from_before_the_script_can_fetch_it(tmp_path):
    course, mine = tmp_path / "course", tmp_path / "mine"
    for folder in (course, mine):
        commit(folder, {"shapes.py": STUB})
    commit(course, FIRST | SECOND)
    git(mine, "commit", "--amend", "--message", "From the template")
    git(mine, "config", "user.name", "Sample")
    git(mine, "config", "user.email", "sample@example.org")
    write(mine, {"shapes.py": answered(STUB)})
    git(mine, "fetch", course)
    git(mine, "checkout", "FETCH_HEAD", "--", "get_update.py")
    assert get_update(mine, course).returncode == 0
    assert (mine / "shapes.py").read_text() == answered(SECOND["shapes.py"])
