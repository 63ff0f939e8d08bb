"""Completes the public tests: the docstrings' examples, the checklist, and the hints.

A release runs the tests on the reference and on each known mistake. Only a digest of a mistake's
answers ships, beside its hint.
"""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autograder.course.catalogue import Mistake, mistakes
from autograder.course.questions import Question
from autograder.course.settings import Course
from autograder.model.errors import UsageError
from autograder.model.submission import Files
from autograder.release.answers import Answer, Solutions, module_name
from autograder.release.docstring_tests import docstrings_of, write_tests
from autograder.release.folders import read_folder, write_folder
from autograder.source import imports, is_within, top_level_names

SUPPORT = Path(__file__).with_name("support")
QUESTIONS = "tests/questions.json"  # every release has it
SLOWER = 3  # times: a student's computer may be this much slower than the grader's


@dataclass
class Entry:
    """What the students' conftest.py knows of one question."""

    file: str
    name: str = ""  # the dotted name, in that file, of what it writes or uses; "" if it is prose
    own: bool = False  # it has a stub of its own
    tests: list[str] = field(default_factory=list)
    hints: dict[str, str] = field(default_factory=dict)  # each with its mistakes' fingerprints


@dataclass
class Tried:
    """What one body gave on the public tests of its question."""

    failed: list[str]
    fingerprint: str


def generated_files(course: Course, solutions: Solutions, shipped: Files) -> Files:
    """Return the files that complete the public tests in `shipped`.

    A test that the reference fails is refused.
    """
    _refuse_older_formats(solutions)
    entries = checklist(course, solutions)
    files = _docstring_tests(course, solutions, entries, shipped)
    files[_conftest_name(shipped)] = (SUPPORT / "conftest.py").read_bytes()
    files["tests/comparing.py"] = (SUPPORT / "comparing.py").read_bytes()
    files[QUESTIONS] = _as_json(course, entries)
    known = [
        (question, mistake, body)
        for question in (course.questions if course.assignment.declared else [])
        if len(solutions.answers_to(question)) == 1
        for mistake in mistakes(course.assignment, question)
        for body in mistake.code
    ]
    bodies = [(question, body) for question, _, body in known]
    tests, tried = rehearse(shipped | files, solutions, bodies, course)
    by_question = defaultdict(list)
    for (question, mistake, _), result in zip(known, tried, strict=True):
        by_question[question.id].append((mistake, result))
    for id_, entry in entries.items():
        entry.tests = tests[id_]
        entry.hints = _hints(by_question[id_])
    return files | {QUESTIONS: _as_json(course, entries)}


def checklist(course: Course, solutions: Solutions) -> dict[str, Entry]:
    """Return the checklist's questions by id. With no questions.toml, each stub is one."""
    if course.assignment.declared:
        return {question.id: _entry(question, solutions) for question in course.questions}
    stubs = [
        Entry(answer.path, name, own=True)
        for answer in solutions.answers
        if answer.part in course.parts
        for name in answer.names
    ]
    counts = Counter(stub.name.rpartition(".")[2] for stub in stubs)
    entries = {}
    for stub in stubs:
        id_ = stub.name.rpartition(".")[2]
        if counts[id_] > 1 or id_.startswith("_"):  # pytest refuses a marker that starts with _
            id_ = f"{module_name(stub.file)}.{stub.name}"
        entries[id_] = stub
    return entries


def rehearse(
    release: Files, solutions: Solutions, bodies: list[tuple[Question, str]], course: Course
) -> tuple[dict[str, list[str]], list[Tried]]:
    """Run a release's public tests on the reference, then on each of these bodies.

    Return the names of each question's tests, and what each body gave. The bodies run unconfined,
    so they must be the staff's own.
    """
    plan = [_variant(question, body, solutions) for question, body in bodies]
    # An answer may need a file that students do not receive.
    private = {name: data for name, data in solutions.files.items() if "tests/" not in name}
    private |= {f"data/{n}": data for n, data in read_folder(course.assignment.data).items()}
    reference = {path: text.encode() for path, text in solutions.modules.items()}
    with TemporaryDirectory() as temporary:
        folder, plan_file, result_file = (Path(temporary, n) for n in ("work", "plan", "result"))
        write_folder(folder, private | release | reference)
        plan_file.write_text(json.dumps(plan), encoding="utf-8")
        command = [sys.executable, "-P", "-X", "utf8", str(SUPPORT / "rehearse.py")]
        done = subprocess.run(
            [*command, str(plan_file), str(result_file)],
            cwd=folder,
            env=os.environ | {"PYTEST_ADDOPTS": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if not result_file.exists():
            report = (done.stdout + done.stderr).partition("= checklist =")[0].strip("=\n")
            raise UsageError(
                "the reference fails a public test. Correct it, or end a docstring's example with "
                f"`# doctest: +SKIP`.\n{report}"
            )
        result = json.loads(result_file.read_bytes())
    return result["tests"], [Tried(**tried) for tried in result["tried"]]


def _variant(question: Question, body: str, solutions: Solutions) -> dict[str, str]:
    (answer,) = solutions.answers_to(question)
    return {
        "question": question.id,
        "module": module_name(answer.path),
        "function": answer.function,
        "source": solutions.with_bodies(answer.path, {answer: body}),
    }


def _hints(tried: list[tuple[Mistake, Tried]]) -> dict[str, str]:
    """Map each hint to its fingerprints, but for any that two different hints share."""
    fitting: defaultdict[str, set[str]] = defaultdict(set)
    for mistake, result in tried:
        if result.failed and result.fingerprint:
            fitting[result.fingerprint].add(mistake.hint)
    fingerprints = defaultdict(list)
    for fingerprint, hints in fitting.items():
        if len(hints) == 1:
            fingerprints[hints.pop()].append(fingerprint)
    return {hint: " ".join(own) for hint, own in fingerprints.items()}


def _entry(question: Question, solutions: Solutions) -> Entry:
    if question.manual:
        return Entry(f"{question.part}.md")
    name, path = question.subject, f"{question.part}.py"
    if answers := solutions.answers_to(question):
        path = answers[0].path
        name = _name_in_file(name, answers[0])
    elif path not in solutions.modules:
        path = f"{question.part}/__init__.py"
    return Entry(path, name, own=not question.uses)


def _name_in_file(name: str, answer: Answer) -> str:
    """Drop the module from a name such as `linear.Model.fit`."""
    while "." in name and not any(is_within(own, name) for own in answer.names):
        name = name.partition(".")[2]
    return name


def _docstring_tests(
    course: Course, solutions: Solutions, entries: dict[str, Entry], shipped: Files
) -> Files:
    """Write a test for each docstring, unless the staff have written one of the same name."""
    staff_tests = [data for name, data in shipped.items() if name.startswith("tests/test_")]
    written = {name for data in staff_tests for name in top_level_names(data)}
    files = {}
    for path, source in solutions.modules.items():
        given = shipped.get(path, b"").decode()  # a docstring between the markers is no example
        docstrings = [
            docstring
            for id_, entry in entries.items()
            if entry.file == path and entry.own
            for docstring in docstrings_of(id_, entry.name, path, given)
            if docstring.test_name not in written
        ]
        if not docstrings:
            continue
        stem = f"tests/test_{module_name(path).replace('.', '_')}"
        name = f"{stem}_docstrings.py" if f"{stem}.py" in shipped else f"{stem}.py"
        text = write_tests(course.assignment, path, source, docstrings)
        files[name] = text.encode()
    return files


def _conftest_name(shipped: Files) -> str:
    """Choose the top if it is free, since pytest reads that one whichever file is named."""
    for name in ("conftest.py", "tests/conftest.py"):
        if name not in shipped:
            return name
    raise UsageError(
        "solutions/ has both conftest.py and tests/conftest.py. Merge them: "
        "the checklist needs one of those names"
    )


def _refuse_older_formats(solutions: Solutions) -> None:
    if b"EXAMPLES" in solutions.files.get("tests/examples.py", b""):
        raise UsageError(
            "solutions/tests/examples.py: a table of EXAMPLES is no longer read. Write each entry "
            "as an ordinary test in solutions/tests/test_<part>.py, then delete the table:\n\n"
            "    @pytest.mark.area\n"
            "    def test_area_of_a_square():\n"
            "        assert area(3, 3) == 9"
        )
    for name, data in solutions.files.items():
        if name.endswith(".py") and "checklist.compare" in imports(data):
            raise UsageError(
                f"solutions/{name}: checklist.compare is no longer released. Write "
                "`from comparing import close`, and then `assert answer == close(right)`"
            )


def _as_json(course: Course, entries: dict[str, Entry]) -> bytes:
    limits = course.limits
    described: dict[str, Any] = {
        "seconds": max(limits.question_seconds, SLOWER * limits.call_seconds),
        "questions": {id_: asdict(entry) for id_, entry in entries.items()},
    }
    return json.dumps(described, indent=1, ensure_ascii=False).encode() + b"\n"
