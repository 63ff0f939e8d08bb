"""Runs pytest as far as collecting the suite, with no setting of the machine's."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from autograder.course.settings import Course
from autograder.engine.runner.adapting import adapt_tools
from autograder.engine.runner.modules import NeedsStudent, RemoteModule, StudentModules
from autograder.engine.runner.orders import Check
from autograder.testing import plugin

OPTIONS = "--disable-plugin-autoload --assert=plain -s -Wignore::pytest.PytestWarning"
UNUSED_PLUGINS = """
    cacheprovider faulthandler logging junitxml doctest stepwise pastebin
    setuponly setupplan unraisableexception threadexception
"""
OWN_FIXTURES = {"student", "reference", "course", "request"}


class Collection:
    """A pytest plugin. `then` gets it once the suite is collected, while pytest still runs."""

    __name__ = "judge"

    def __init__(
        self, course: Course, modules: StudentModules, then: Callable[["Collection"], object]
    ) -> None:
        self.course, self.modules, self.then = course, modules, then
        self.items: list[tuple[Check, pytest.Item]] = []
        self.problems: list[str] = []
        self.reached_the_end = False

    def run(self) -> None:
        adapt_tools(self.modules)
        grading = self.course.assignment.grading
        names = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "../pytest.ini")
        settings = next((grading / each for each in names if (grading / each).exists()), os.devnull)
        options = [*OPTIONS.split(), *(f"-pno:{name}" for name in UNUSED_PLUGINS.split())]
        options += ["-c", str(settings), "-oaddopts=", f"--rootdir={grading}"]
        with suppress(NeedsStudent):
            pytest.main([*options, f"--confcutdir={grading}", str(grading)], plugins=[plugin, self])
        if not self.reached_the_end:
            self.problems = self.problems or ["pytest could not start"]
            self.then(self)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Any:
        early_config.stash[plugin.COURSE] = self.course
        try:
            return (yield)
        except Exception as error:
            self.problems.append(str(error))
            raise

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.config = session.config
        self.modules.take_placeholders()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if isinstance(collector, pytest.Module):
            with suppress(BaseException):  # pytest imports it again, and reports what is wrong
                _ = collector.obj
            self.modules.take_placeholders()
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            lines = [each for each in report.longreprtext.splitlines() if each.strip()]
            self.problems.append(f"{report.nodeid}: {lines[-1].removeprefix('E').strip()}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.reached_the_end, self.modules.collecting = True, False
        if not self.modules.needs_student:
            numbers: Counter[str] = Counter()
            for item in session.items:
                name = getattr(item, "originalname", item.name)
                test = f"{item.parent.nodeid if item.parent else ''}::{name}"
                self.items.append((self._check(item, test, numbers[test]), item))
                numbers[test] += 1
        for name in ("terminalreporter", "pdbinvoke"):
            if found := self.config.pluginmanager.get_plugin(name):
                self.config.pluginmanager.unregister(found)
        self.then(self)
        return True

    def _check(self, item: pytest.Item, test: str, number: int) -> Check:
        marks = {mark.name: mark for mark in reversed(list(item.iter_markers()))}
        callspec = getattr(item, "callspec", None)
        # The ids that pytest makes up spell out the hidden inputs, so only an author's are shown.
        tables = list(item.iter_markers("parametrize"))
        is_named = callspec and tables and all(mark.kwargs.get("ids") for mark in tables)
        name = (
            callspec.id if callspec and is_named else test.rpartition("::")[2].removeprefix("test_")
        )
        fixtures = set(getattr(item, "fixturenames", ())) - OWN_FIXTURES
        owners = (getattr(item, "cls", None), getattr(item, "function", None))
        skipped = evaluate_skip_marks(item) or evaluate_xfail_marks(item)
        return Check(
            test,
            number,
            name.replace("_", " "),
            frozenset(marks),
            self._first_part(item),
            float(marks["weight"].args[0]) if "weight" in marks else 1.0,
            pure="pure" in marks and fixtures <= set(callspec.params if callspec else ()),
            skipped=bool(skipped) or any(getattr(each, "__unittest_skip__", 0) for each in owners),
        )

    def _first_part(self, item: pytest.Item) -> str:
        if self.course.assignment.declared:
            return ""
        namespace = vars(getattr(item, "module", item))
        used = [each.__name__ for each in namespace.values() if type(each) is RemoteModule]
        used += [module for where, _, module, _ in self.modules.bindings if where is namespace]
        parts = list(self.course.assignment.parts)
        named = [part for part in parts if part in item.path.stem]
        return (*named, *(name.split(".")[0] for name in used), parts[0])[0]
