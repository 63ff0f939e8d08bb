"""Runs the public tests on the reference, then on other bodies, and records what each one gives.

It is a program, run in a copy of the students' folder: python rehearse.py PLAN RESULT
The folder's own conftest.py takes the fingerprints, so they are the ones that a student gets.
"""

import inspect
import json
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from importlib import import_module
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from types import CodeType
from typing import Any

import pytest


class Rehearsal:
    def __init__(self, plan: list[dict[str, str]]) -> None:
        self.plan = plan
        self.result: dict[str, Any] = {"tests": {}, "tried": []}
        self.failed: list[str] | None = None  # the tests that the current body fails
        self.batch: list[Any] = []  # the tests to call directly

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        finished = yield
        if session.testsfailed:
            return finished
        plugins = session.config.pluginmanager.get_plugins()
        (checklist,) = [plugin for plugin in plugins if "fingerprint" in dir(plugin)]
        self.checklist: Any = checklist
        by_question: dict[str, list[pytest.Item]] = {}
        for id_, question in self.checklist.QUESTIONS.items():
            by_question[id_] = [i for i in session.items if self.checklist.question_of(i) == id_]
            question["tests"] = list(map(self.checklist.name_of, by_question[id_]))
            self.result["tests"][id_] = question["tests"]
        for variant in self.plan:
            self.result["tried"].append(self.try_body(variant, by_question[variant["question"]]))
        return finished

    def try_body(self, variant: dict[str, str], items: list[pytest.Item]) -> dict[str, Any]:
        self.failed = []
        self.checklist.outcomes.clear()
        self.checklist.too_slow.clear()
        simple = list(filter(is_simple, items))
        others = [item for item in items if item not in simple]
        with replaced(variant["module"], variant["function"], variant["source"]):
            if simple:
                self.batch = simple
                simple[0].ihook.pytest_runtest_protocol(item=simple[0], nextitem=None)
                self.batch = []
            for item, following in zip_longest(others, others[1:]):
                with own_parameters(item):
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        fingerprint = self.checklist.fingerprint(variant["question"])
        return {"failed": self.failed, "fingerprint": fingerprint}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool | None:
        """Call the batch's tests directly, which is several times quicker than pytest's way."""
        if not self.batch:
            return None
        with self.checklist.time_limit():
            for item in self.batch:
                with self.noting_failure(item), self.checklist.noting_the_outcome(item):
                    item.obj()
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        with self.noting_failure(item):
            yield

    @contextmanager
    def noting_failure(self, item: pytest.Item) -> Iterator[None]:
        """Note a body's failure and hide it from pytest, whose reports are slow to make."""
        try:
            yield
        except BaseException as error:
            if self.failed is None or isinstance(error, KeyboardInterrupt):
                raise
            if not isinstance(error, pytest.skip.Exception):
                self.failed.append(item.name)


def is_simple(item: pytest.Item) -> bool:
    """Say whether a test is a bare function, with no fixture and no marker but its question's."""
    is_bare = isinstance(item, pytest.Function) and not item.fixturenames and not item.cls
    return is_bare and len(list(item.iter_markers())) == 1


@contextmanager
def replaced(module: str, name: str, source: str) -> Iterator[None]:
    """Give a function the code that it has in `source`, so that every import of it changes too."""
    function = inspect.unwrap(attrgetter(name)(import_module(module)))
    function = getattr(function, "fget", getattr(function, "__func__", function))
    original = getattr(function, "__code__", None)
    with suppress(AttributeError, SyntaxError, ValueError):  # then it keeps the reference's code
        for code in nested_code(compile(source, function.__code__.co_filename, "exec")):
            if code.co_qualname == name:
                function.__code__ = code
    yield
    if original:
        function.__code__ = original


def nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)


@contextmanager
def own_parameters(item: pytest.Item) -> Iterator[None]:
    """Give a test copies of its parameters, since a body may change its arguments."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    originals = dict(parameters)
    with suppress(TypeError):  # such as a module, which cannot be copied
        parameters.update(deepcopy(originals))
    yield
    parameters.update(originals)


def main(plan: str, result: str) -> None:
    rehearsal = Rehearsal(json.loads(Path(plan).read_bytes()))
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-p", "no:autograder.testing.plugin"]
    pytest.main(options, plugins=[rehearsal])
    if rehearsal.result["tests"]:
        Path(result).write_text(json.dumps(rehearsal.result), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
