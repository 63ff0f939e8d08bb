"""Ordinary tests get plain pytest's verdicts, on right code and on each wrong form of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import linux_only, lost, said, write_submissions

pytestmark = linux_only

FOLDER = Path(__file__).with_name("ordinary")
RIGHT = (FOLDER / "solutions" / "kit.py").read_text(encoding="utf-8")
CHANGES = list(re.finditer(r"(?m)^( *)(.*?)  # or: (.*)$", RIGHT))
VARIANTS = 6  # each has every sixth change, so that changes to one function are apart


def variant(number):
    text = RIGHT
    for change in reversed(CHANGES[number::VARIANTS]):
        indent, line, wrong = change.groups()
        is_statement = re.match(r"(return|class|if|pass|yield|print|sys|path)\b|\w+ = ", wrong)
        wrong = wrong if is_statement else f"{line.partition(' = ')[0]} = {wrong}"
        text = text[: change.start()] + indent + wrong + text[change.end() :]
    return text


CLASS = {f"wrong-{n}": {"kit.py": variant(n)} for n in range(VARIANTS)} | {
    "right": {"kit.py": RIGHT}
}
# One process forks for each student, since importing the libraries is most of a run.
PLAIN_PYTEST = """
import os, sys, pandas, pytest, scipy.sparse
for student in sys.argv[2:]:
    print("student", os.path.basename(student), flush=True)
    if os.fork() == 0:
        pytest.main(["-qq", "-rf", "-rEf", "--tb=no", "-c", os.devnull, "--disable-plugin-autoload",
            "-pno:cacheprovider", "-pautograder.testing.plugin", "--rootdir", sys.argv[1],
            f"--unconfined-student={student}", sys.argv[1]])
        sys.stdout.flush()
        os._exit(0)
    os.wait()
"""


@pytest.fixture(scope="module")
def results(grade):
    return grade(CLASS, "--course", FOLDER / "course.toml")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The tests that each student fails under plain pytest."""
    folder = write_submissions(tmp_path_factory.mktemp("plain"), CLASS)
    (folder / "data").symlink_to(FOLDER / "data")
    command = [sys.executable, "-B", "-c", PLAIN_PYTEST, FOLDER / "grading"]
    command += [folder / name for name in CLASS]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ, check=True)
    reports = [each.split("\n", 1) for each in re.split("(?m)^student ", done.stdout)[1:]]
    failure = re.compile(r"(?m)^(?:SUB)?(?:FAILED|ERROR).*?::(?:\w+::)?(test_\w+)")
    return {name: set(failure.findall(text)) for name, text in reports}


@pytest.mark.parametrize("name", CLASS)
def test_the_verdicts_are_plain_pytests(results, plain, name):
    assert set(lost(results[name])) == plain[name]
    assert bool(plain[name]) == (name != "right")


def test_nearly_every_test_fails_for_someone(results, plain):
    never = results["right"]["questions"].keys() - set().union(*plain.values())
    assert never == {
        "test_nothing_is_left_from_the_student_before",
        "test_looking_at_a_function",
        "test_deep_copies",
    }


def test_each_function_is_a_question_of_one_point(results):
    questions = results["right"]["questions"]
    assert {each["max_score"] for each in questions.values()} == {1}
    assert "test_a_tuple" in questions and "test_skipped" not in questions


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("test_a_tuple", "swap((1, 2))\n  returned [2, 1]\n  expected (2, 1)"),
        ("test_the_input_is_unchanged", "and changed an argument to [1, 2]"),
        ("test_special_methods", "stack = Stack([1, 2])\nlen(stack)\n  returned 1\n  expected 2"),
        ("test_a_warning", "returned -inf\n  and then the test failed: DID NOT WARN"),
        ("test_the_students_own_exception", "expected it to raise KitError"),
    ],
)
def test_the_feedback_shows_the_call_at_fault(results, question, words):
    messages = [said(student, question) for student in results.values()]
    assert any(words in each for each in messages), messages
