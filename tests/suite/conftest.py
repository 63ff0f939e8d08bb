"""Two ways to mark a module: in this process, to try many seeds, and by the real command."""

import copy
import inspect
import json
import math
import warnings
from functools import cache, partial
from importlib import import_module
from types import SimpleNamespace

import pytest

from autograder.course import catalogue
from autograder.course.questions import all_parts
from autograder.course.settings import Course
from autograder.suite import drivers, samples


class Spy:
    """A module whose every call is answered by `answer(name, arguments)`."""

    def __init__(self, answer):
        self.answer = answer

    def __getattr__(self, name):
        return lambda *arguments: self.answer(name, copy.deepcopy(arguments))


class Suite:
    @staticmethod
    @cache
    def checks(question_id, part):
        found = []
        with warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning):
            module = import_module(f"autograder.suite.test_{part}")
        for name, test in vars(module).items():
            marks = {mark.name: mark for mark in getattr(test, "pytestmark", [])}
            if name.startswith("test_") and question_id in marks:
                table = marks["parametrize"].args[1] if "parametrize" in marks else [None]
                found += [(test, cases) for cases in table]
        return found

    def marks(self, question, answer, seed=0):
        """Whether each check passes. Anything but a failed assertion is the check's own fault."""
        fixtures = {"student": Spy(answer), "drivers": Spy(answer), "course": Course(seed=seed)}
        fixtures["reference"] = catalogue.reference(question.part)
        passed = []
        for test, cases in self.checks(question.id, question.part):
            fixtures["cases"] = cases
            try:
                test(*(fixtures[name] for name in inspect.signature(test).parameters))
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
        right, calls = self.answers_of(catalogue.reference(question.part)), []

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
def grade_folder(autograder, tmp_path):
    def grade(folder, seed=0):
        course, out = tmp_path / "course.toml", tmp_path / "out"
        course.write_text(f"seed = {seed}", encoding="utf-8")
        done = autograder("grade", folder, "--out", out, "--course", course)
        assert done.returncode == 0, done.stderr
        results = json.loads((out / "results.json").read_text(encoding="utf-8"))
        return {student["id"]: student for student in results["students"]}

    return grade


@pytest.fixture
def grade_bodies(grade_folder, tmp_path):
    """Grades one submission for each dict of function bodies, and returns the results in order."""

    def grade(class_bodies, seed=0):
        for number, bodies in enumerate(class_bodies):
            folder = tmp_path / "class" / f"sample-{number:04}"
            folder.mkdir(parents=True)
            for name, text in samples.modules(bodies).items():
                (folder / name).write_text(text, encoding="utf-8")
        results = grade_folder(tmp_path / "class", seed)
        return [results[f"sample-{number:04}"] for number in range(len(class_bodies))]

    return grade
