"""Collects the hidden suite with pytest, once, and rehearses it on the reference.

The rehearsal proves that a right answer passes, and records the calls that each question makes,
so that a student can answer them all in one exchange.
"""

import inspect
import os
import sys
from dataclasses import dataclass, field
from functools import cached_property

import pytest

from autograder.grade.checks import Check
from autograder.grade.recognise import Recogniser
from autograder.records import catalogue
from autograder.records.assignment import Assignment
from autograder.records.errors import GraderError, ReferenceFails
from autograder.records.questions import Question
from autograder.records.settings import Course
from autograder.sandbox.calls import perform
from autograder.sandbox.protocol import Answer, Call
from autograder.testing import plugin

# No setting of the machine's may add, drop or alter a check.
OPTIONS = "--disable-plugin-autoload --assert=plain -s -Wignore"
UNUSED_PLUGINS = """
    terminal cacheprovider faulthandler logging junitxml doctest unittest stepwise pastebin
    setuponly setupplan legacypath unraisableexception threadexception
"""


@dataclass
class Rubric:
    """All that it takes to mark one question."""

    assignment: Assignment
    question: Question
    checks: list[Check] = field(default_factory=list)
    expected: dict[Call, Answer] = field(default_factory=dict)

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self.assignment, self.question, self.expected)

    def ask_reference(self, call: Call) -> Answer:
        if call not in self.expected:
            module = catalogue.reference(self.assignment, call.module)
            self.expected[call] = perform(call, module, sys.modules.get("drivers", module))
        return self.expected[call]


class Rehearsal:
    """A pytest plugin."""

    __name__ = "grader"  # the suite's conftest finds the course under this name

    def __init__(self, course: Course) -> None:
        self.course = course
        self.rubrics = {
            question.id: Rubric(course.assignment, question)
            for question in course.questions
            if not question.manual
        }
        self.problems: list[str] = []
        self.failures: list[ReferenceFails] = []

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self.problems += [
            f"{item.name} needs the marker of exactly one question"
            for item in items
            if len(self._marked(item)) != 1
        ]
        items[:] = [item for item in items if self._marked(item) & self.rubrics.keys()]

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool:
        item, rubric = pyfuncitem, self.rubrics[min(self._marked(pyfuncitem))]
        name = item.callspec.id if hasattr(item, "callspec") else item.name.removeprefix("test_")
        fixtures = {each: item.funcargs[each] for each in inspect.signature(item.obj).parameters}
        check = Check(name.replace("_", " "), rubric.question.part, item.obj, fixtures)
        verdict = check.run(rubric.ask_reference)
        if not verdict.passed:
            raise GraderError(verdict.text or "the assertion is false")
        if not verdict.calls:
            raise GraderError("it never calls the student's code")
        check.calls = verdict.calls
        check.verdicts[tuple(rubric.expected[call] for call in check.calls)] = verdict
        rubric.checks.append(check)
        return True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.excinfo:
            detail = f"{item.name}: {call.excinfo.value}"
            self.failures.append(ReferenceFails(min(self._marked(item)), detail))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.problems.append(f"{report.nodeid}: {report.longreprtext.splitlines()[-1]}")

    def _marked(self, item: pytest.Item) -> set[str]:
        questions = {question.id for question in self.course.assignment.questions}
        return questions.intersection(mark.name for mark in item.iter_markers())


def load_suite(course: Course) -> list[Rubric]:
    if not __debug__:
        raise GraderError("Python is running with -O, which would skip the suite's assertions")
    rehearsal = Rehearsal(course)
    options = [*OPTIONS.split(), *(f"-pno:{name}" for name in UNUSED_PLUGINS.split())]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "")
        patch.setenv("PYTEST_PLUGINS", "")
        suite = course.assignment.grading
        catalogue.reference(course.assignment, course.parts[0])
        folders = ["-c", os.devnull, f"--rootdir={suite}", f"--confcutdir={suite}", str(suite)]
        status = pytest.main([*options, *folders], plugins=[rehearsal, plugin])
    if rehearsal.failures:
        raise rehearsal.failures[0]
    problems = rehearsal.problems
    if status == pytest.ExitCode.INTERRUPTED and not problems:
        raise KeyboardInterrupt
    problems += [
        f"{id_} has no checks" for id_, each in rehearsal.rubrics.items() if not each.checks
    ]
    if problems or status:
        raise GraderError(f"the hidden suite cannot be used: {(*problems, status)[0]}")
    return list(rehearsal.rubrics.values())
