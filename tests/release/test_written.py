"""Written questions: the staff's Markdown, and what is read back from a student's copy."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.course.assignment import read_assignment
from autograder.course.written import UNANSWERED, read_written
from autograder.model.errors import UsageError
from tests.helpers import write

QUESTIONS = """
[essay]
title = "Essay"
questions = [{ id = "why", points = 2, manual = true }, { id = "how", points = 3, manual = true }]
"""
ESSAY = """\
# Essay

## Why? (`why`)

Why is the sky blue,
and not green?
### BEGIN SOLUTION
Short waves scatter more.
### END SOLUTION

## A second topic

### `how`, after `why`

How do you know?

### BEGIN SOLUTION
Look up.
### END SOLUTION
"""


def read(folder, text=ESSAY):
    files = {"solutions/questions.toml": QUESTIONS, "solutions/essay.md": text, "grading/x": ""}
    return read_written(read_assignment(write(folder, files)), "essay")


@pytest.fixture(scope="module")
def essay(tmp_path_factory):
    return read(tmp_path_factory.mktemp("essay"))


def test_students_receive_the_questions_without_the_answers(essay):
    assert [q.model_answer for q in essay.questions.values()] == [
        "Short waves scatter more.",
        "Look up.",
    ]
    blank = essay.filled_with({})
    assert blank.count(f"?\n\n{UNANSWERED}\n") == 2
    assert not any(secret in blank for secret in ("scatter", "Look", "SOLUTION"))
    assert essay.answers_in(blank) == {"why": "", "how": ""}


def test_a_file_saved_on_windows_is_the_same(essay, tmp_path):
    assert read(tmp_path, "\ufeff" + ESSAY.replace("\n", "\r\n")) == essay


LINES = st.sampled_from(["Because.", "", "## My heading", "    code", "```", "# `x`", "$$"])
ANSWERS = st.lists(LINES).map(lambda lines: "\n".join(lines).strip("\n"))


@given(st.fixed_dictionaries({"why": ANSWERS, "how": ANSWERS}))
def test_any_answer_is_read_back_whole(essay, answers):
    assert essay.answers_in(essay.filled_with(answers).replace("\n", "\r\n")) == answers


def test_an_untidy_copy(essay):
    text = "## `why`\nMine.\n\nWhy is the sky blue, and not green?\n\nYOUR ANSWER HERE\n"
    assert essay.answers_in(text) == {"why": "Mine."}
    assert essay.answers_in(f"{text}## `why`\nMore.") == {"why": "Mine.\n\nMore."}


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("### END SOLUTION\n\n## A", "## A", "line 7: this marker is not closed"),
        ("### BEGIN SOLUTION\nLook up.\n### END SOLUTION", "Look up.", "line 13: how needs"),
        ("### BEGIN SOLUTION\nLook", "## Begin solution\nLook", "line 17: a marker is"),
        ("# Essay", "### BEGIN SOLUTION\n### END SOLUTION", "line 1: .* under no question"),
        ("(`why`)", "(why)", "no heading with `why`"),
    ],
)
def test_a_fault_in_the_staffs_file_is_named(tmp_path, old, new, problem):
    with pytest.raises(UsageError, match=f"^solutions/essay.md.*{problem}"):
        read(tmp_path, ESSAY.replace(old, new))
