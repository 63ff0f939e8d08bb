"""Two ways to mark a module: in this process, to try many seeds, and by the real command."""

import importlib.util
import inspect
import sys
import textwrap
import warnings
from copy import deepcopy
from functools import cache
from types import SimpleNamespace

import pytest

from autograder import samples
from autograder.course import catalogue
from autograder.course.settings import Course
from tests.marks import BUNDLED

QUESTIONS = {question.id: question for question in BUNDLED.questions}
TABLE_FIXTURES = {"student", "reference", "course", "cases"}


@cache
def hidden(name):
    """A module of the hidden suite."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(BUNDLED.grading), str(BUNDLED.solutions), *sys.path])
        spec = importlib.util.spec_from_file_location(name, BUNDLED.grading / f"{name}.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@cache
def checks_of(question_id):
    with warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning):
        module = hidden(f"test_{QUESTIONS[question_id].part}")
    found = []
    for name, test in vars(module).items():
        marks = getattr(test, "pytestmark", [])
        if name.startswith("test_") and question_id in (mark.name for mark in marks):
            tables = [mark.args[1] for mark in marks if mark.name == "parametrize"]
            found += [(test, cases) for cases in (tables[0] if tables else [None])]
    return found


def is_tabled(question_id):
    """Whether its tests are tables of calls on `student`, which is all that `Suite` can run."""
    path = BUNDLED.grading / f"test_{QUESTIONS[question_id].part}.py"
    tests = [test for test, _ in checks_of(question_id)] if path.exists() else []
    needs = [set(inspect.signature(test).parameters) for test in tests]
    return bool(needs) and all({"student"} <= each <= TABLE_FIXTURES for each in needs)


def pytest_collection_modifyitems(items):
    """A question with ordinary tests is left to `autograder release`, which runs real pytest."""

    def is_left_out(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        question = params.get("question_id") or getattr(params.get("question"), "id", None)
        return "suite" in item.fixturenames and question and not is_tabled(question)

    items[:] = [item for item in items if not is_left_out(item)]


@cache
def course_with(seed):
    return Course(seed=seed)


class Suite:
    """The hidden tests, called as ordinary functions. Questions are given by their ids."""

    hidden = staticmethod(hidden)

    @staticmethod
    def stub_of(question_id):
        uses = QUESTIONS[question_id].uses
        return next(
            (q for q in QUESTIONS.values() if uses and q.function == uses), QUESTIONS[question_id]
        )

    def with_body(self, question_id, body):
        return catalogue.reference_with(BUNDLED, self.stub_of(question_id), textwrap.dedent(body))

    def with_function(self, question_id, function):
        """The reference, with this in place of the question's function."""
        module = self.with_body(question_id, "pass")
        owner, _, name = self.stub_of(question_id).function.rpartition(".")
        setattr(getattr(module, owner) if owner else module, name, function)
        return module

    def passes(self, question_id, module, seed=0, errors=Exception):
        """Whether each check passes. Only these errors count as the module's fault."""
        fixtures = {
            "student": module,
            "reference": catalogue.reference(BUNDLED, QUESTIONS[question_id].part),
            "course": course_with(seed),
        }
        passed = []
        for test, cases in checks_of(question_id):
            given = fixtures | {"cases": cases}
            try:
                with warnings.catch_warnings(action="ignore"):
                    test(*(given[name] for name in inspect.signature(test).parameters))
                passed.append(True)
            except errors:
                passed.append(False)
        return passed

    def share(self, question_id, module, seed=0):
        passed = self.passes(question_id, module, seed)
        return sum(passed) / len(passed)

    @cache  # noqa: B019
    def calls(self, question_id, seed=0):
        """Every call of the question's function that its checks make, with the right answer."""
        stub, calls = self.stub_of(question_id), []
        right = catalogue.reference(BUNDLED, stub.part)
        for name in stub.function.split("."):
            right = getattr(right, name)

        def record(*arguments):
            shown = deepcopy([getattr(each, "w", each) for each in arguments])
            calls.append(SimpleNamespace(arguments=tuple(shown), answer=right(*arguments)))
            return calls[-1].answer

        assert all(self.passes(question_id, self.with_function(question_id, record), seed, ()))
        return calls


@pytest.fixture(scope="session")
def suite():
    return Suite()


@pytest.fixture(scope="session")
def questions():
    return QUESTIONS


@pytest.fixture(scope="session")
def grade_bodies(grade):
    """Grades one submission for each dict of function bodies, and returns the results in order."""

    def run(class_bodies, seed=0):
        work = {f"sample-{n:04}": samples.modules(bodies) for n, bodies in enumerate(class_bodies)}
        results = grade(work, "--jobs", 1, course=f"seed = {seed}")
        return [results[id_] for id_ in work]

    return run
