"""Two ways to mark a module: in this process, to try many seeds, and by the real command."""

import copy
import inspect
import math
import warnings
from collections import ChainMap
from functools import cache, partial
from itertools import product
from types import SimpleNamespace

import pytest

from autograder import samples
from autograder.records import catalogue
from autograder.records.questions import all_parts
from autograder.records.settings import Course
from tests.marks import BUNDLED

drivers = catalogue.reference(BUNDLED, "drivers")


class Spy:
    """A module whose every call is answered by `answer(name, arguments)`."""

    def __init__(self, answer):
        self.answer = answer

    def __getattr__(self, name):
        return lambda *arguments: self.answer(name, copy.deepcopy(arguments))


def rows(names, values):
    """What one `parametrize` mark gives a test: a dict of arguments for each of its runs."""
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    for value in values:
        if isinstance(value, type(pytest.param())):
            value = value.values
        elif len(names) == 1:
            value = [value]
        yield dict(zip(names, value, strict=True))


class Suite:
    @staticmethod
    @cache
    def checks(question_id, part):
        found = []
        with warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning):
            module = catalogue.reference(BUNDLED, f"test_{part}")
        for name, test in vars(module).items():
            marks = getattr(test, "pytestmark", [])
            if name.startswith("test_") and question_id in (mark.name for mark in marks):
                tables = [rows(*mark.args) for mark in marks if mark.name == "parametrize"]
                found += [(test, ChainMap(*row)) for row in product(*tables)]
        return found

    def marks(self, question, answer, seed=0):
        """Whether each check passes. Anything but a failed assertion is the check's own fault."""
        fixtures = {"student": Spy(answer), "drivers": Spy(answer), "course": Course(seed=seed)}
        fixtures["reference"] = catalogue.reference(BUNDLED, question.part)
        passed = []
        for test, parameters in self.checks(question.id, question.part):
            given = fixtures | dict(parameters)
            try:
                test(*(given[name] for name in inspect.signature(test).parameters))
                passed.append(True)
            except AssertionError:
                passed.append(False)
        return passed

    @staticmethod
    def answers_of(module):
        """The module's answers, with NaN for an error."""

        def answer(name, arguments):
            driver = getattr(drivers, name, None)
            function = partial(driver, module) if driver else getattr(module, name)
            with warnings.catch_warnings(action="ignore"):
                try:
                    return function(*copy.deepcopy(arguments))
                except (ArithmeticError, ValueError, TypeError, AttributeError):
                    return math.nan

        return answer

    def calls(self, question, seed=0):
        """Every call that the question's checks make, with the reference's answer."""
        right, calls = self.answers_of(catalogue.reference(BUNDLED, question.part)), []

        def record(name, arguments):
            calls.append(SimpleNamespace(name=name, arguments=arguments))
            calls[-1].answer = right(name, arguments)
            return calls[-1].answer

        assert all(self.marks(question, record, seed))
        return calls


@pytest.fixture(scope="session")
def suite():
    return Suite()


@pytest.fixture(scope="session")
def questions():
    return {q.id: q for part in all_parts().values() for q in part.questions}


@pytest.fixture
def grade_bodies(grade):
    """Grades one submission for each dict of function bodies, and returns the results in order."""

    def run(class_bodies, seed=0):
        work = {f"sample-{n:04}": samples.modules(bodies) for n, bodies in enumerate(class_bodies)}
        results = grade(work, course=f"seed = {seed}")
        return [results[id_] for id_ in work]

    return run
