"""One pytest session: collects the suite once, and then runs whichever checks are asked for."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from autograder.course.settings import Course
from autograder.engine.runner.protocol import Check, GradescopeOptions, Verdict
from autograder.engine.runner.tester import pytest_internals
from autograder.testing import plugin, results

OPTIONS = "--disable-plugin-autoload --no-header -s -Wignore::pytest.PytestWarning -oaddopts="
UNUSED_PLUGINS = """
    cacheprovider faulthandler junitxml doctest stepwise pastebin
    setuponly setupplan unraisableexception threadexception
"""
ARGUMENTS = [*OPTIONS.split(), *(f"-pno:{name}" for name in UNUSED_PLUGINS.split())]
GRADESCOPE_FILES = "gradescope_utils.autograder_utils.files"
SETTLED_TOOLS = ("hypothesis", GRADESCOPE_FILES)
OWN_FIXTURES = {"student", "reference", "course", "request"}
MAX_TEXT = 800


class Outcome(NamedTuple):
    verdict: Verdict
    error: BaseException | None  # the first that the test or its fixtures raised


class Session:
    """A pytest plugin. `on_collected` is called while pytest still runs, and may run checks.

    `modules_of` says which of the student's modules a test's file imports.
    """

    __name__ = "autograder-session"

    def __init__(
        self,
        course: Course,
        on_collected: Callable[["Session"], object],
        modules_of: Callable[[pytest.Item], list[str]],
    ) -> None:
        self.course, self.on_collected, self.modules_of = course, on_collected, modules_of
        self.items: list[tuple[Check, pytest.Item]] = []
        self.problems: list[str] = []
        self.collection_errors: dict[str, BaseException] = {}  # by the file's node id
        self.is_collected = False
        self.errors: list[BaseException] = []
        self.outcomes: set[str] = set()

    def start(
        self, grading: Path, settings: Path | None, options: list[str], plugins: Sequence[object]
    ) -> None:
        """Run pytest on the folder, with no setting or plugin of the machine's."""
        arguments = [*ARGUMENTS, "-c", str(settings or os.devnull), *options]
        arguments += [f"--rootdir={grading}", f"--confcutdir={grading}", str(grading)]
        pytest.main(arguments, plugins=[plugin, self, *plugins])
        if not self.is_collected:
            self.problems = self.problems or ["pytest could not start"]
            self.on_collected(self)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Any:
        early_config.stash[plugin.COURSE] = self.course
        try:
            return (yield)
        except Exception as error:
            self.problems.append(str(error))
            self.collection_errors[""] = error.__cause__ or error
            raise

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            is_wrapped = isinstance(error, pytest.Collector.CollectError)
            self.collection_errors[node.nodeid] = (is_wrapped and error.__cause__) or error

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Any:
        try:
            return (yield)
        except (SystemExit, KeyboardInterrupt) as error:  # pytest lets these end the whole run
            self.problems.append(describe_error(error))
            self.collection_errors[""] = error
            raise

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            last_line = report.longreprtext.strip().rpartition("\n")[2]
            self.problems.append(f"{report.nodeid}: {last_line.removeprefix('E').strip()}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.is_collected, self.config = True, session.config
        numbers: Counter[str] = Counter()
        for item in session.items:
            name = getattr(item, "originalname", item.name)
            test = f"{item.parent.nodeid if item.parent else ''}::{name}"
            self.items.append((self._describe(item, test, numbers[test]), item))
            numbers[test] += 1
            pytest_internals.skip_tracebacks(item)
        # Nobody reads pytest's own report, but a plugin such as pytest-timeout writes beside it.
        writer = self.config.get_terminal_writer()
        vars(self.config)["get_terminal_writer"] = lambda: writer
        for name in ("terminalreporter", "pdbinvoke"):
            if unused := self.config.pluginmanager.get_plugin(name):
                self.config.pluginmanager.unregister(unused)
        self.on_collected(self)
        return True

    def _describe(self, item: pytest.Item, test: str, number: int) -> Check:
        marks = {mark.name: mark for mark in reversed(list(item.iter_markers()))}
        callspec = getattr(item, "callspec", None)
        name = test.rpartition("::")[2].removeprefix("test_")
        # The ids that pytest makes up spell out the hidden inputs, so only an author's are shown.
        tables = list(item.iter_markers("parametrize"))
        if callspec and tables and all(table.kwargs.get("ids") for table in tables):
            name = callspec.id
        fixtures = set(getattr(item, "fixturenames", ()))
        parameters = set(callspec.params if callspec else ())
        owners = (getattr(item, "cls", None), getattr(item, "function", None))
        unittest_skips = any(getattr(owner, "__unittest_skip__", False) for owner in owners)
        same_process = self.course.same_process or "same_process" in marks
        parts = plugin.parts_of(item) if "student" in fixtures else []
        gradescope = _gradescope_options(item)
        weight = 1.0 if gradescope.points is None else gradescope.points
        return Check(
            test=test,
            number=number,
            name=name.replace("_", " "),
            marks=frozenset(marks),
            weight=float(marks["weight"].args[0]) if "weight" in marks else weight,
            pure="pure" in marks and not same_process and fixtures <= OWN_FIXTURES | parameters,
            skipped=pytest_internals.is_skipped(item) or unittest_skips,
            same_process=same_process,
            uses_reference="reference" in fixtures,
            gradescope=gradescope,
            modules=(*self.modules_of(item), *parts),
        )

    def share_temporary_folder(self, folder: str) -> None:
        """Keep the tests' temporary files where the student's code can reach them too."""
        shared = Path(folder, "tmp")
        while os.path.lexists(shared) and not shared.is_dir():  # a file of the student's
            shared = shared.with_name(f"{shared.name}_")
        shared.mkdir(exist_ok=True)
        tempfile.tempdir = str(shared)
        pytest_internals.set_temporary_folder(self.config, shared)

    def select(
        self, keys: frozenset[str], last: dict[str, int]
    ) -> Iterator[tuple[str, pytest.Item, pytest.Item | None]]:
        """Yield the key of each chosen check, its item, and the item after it."""
        chosen = []
        for check, item in self.items:
            # Parameters that come from the student's code may outnumber the reference's.
            number = min(check.number, last.get(check.test, check.number))
            if (key := f"{check.test}#{number}") in keys:
                chosen.append((key, item))
        following = [item for _, item in chosen[1:]]
        for (key, item), after in zip(chosen, [*following, None], strict=False):
            yield key, item, after

    def run(self, key: str, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        """Have pytest run one check, and return its verdict."""
        self.errors, self.outcomes = [], set()
        measured = results.start_test()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:  # the student's own
            self.errors.append(error)
            self.outcomes.add("failed")
            pytest_internals.tear_down(item, following)
        partial_credit = _take_gradescope_results(item)
        passed = self.outcomes == {"passed"} or (partial_credit and measured.share == 1)
        verdict = Verdict(
            key=key,
            passed=passed,
            share=measured.share if passed or partial_credit else 0.0,
            skipped=self.outcomes - {"passed"} == {"skipped"},
            remarks=tuple(measured.remarks) if passed else (),
            metrics=tuple(measured.metrics.items()),
        )
        errors, self.errors = self.errors, []
        return Outcome(verdict, errors[0] if errors else None)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = yield
        self.outcomes.add("skipped" if hasattr(report, "wasxfail") else report.outcome)
        if call.excinfo:
            self.errors.append(call.excinfo.value)
        return report


def _gradescope_options(item: pytest.Item) -> GradescopeOptions:
    attributes = getattr(getattr(item, "function", None), "__dict__", {})
    column = str(attributes.get("__leaderboard_column__") or "")
    marker = item.get_closest_marker("visibility")
    points = 0 if column else attributes.get("__weight__")
    return GradescopeOptions(
        points=None if points is None else float(points),
        visibility=str(marker.args[0] if marker else attributes.get("__visibility__") or ""),
        error_text=str(attributes.get("__hide_errors__") or ""),
        column=column,
        order=str(attributes.get("__leaderboard_sort_order__") or ""),
    )


def _take_gradescope_results(item: pytest.Item) -> bool:
    """Pass on what `set_score` and `set_leaderboard_value` got. Say whether there was a score.

    As on Gradescope, a score that was set stands even if the test then fails.
    """
    attributes = getattr(getattr(item, "function", None), "__dict__", {})
    value = attributes.pop("__leaderboard_value__", None)
    points = attributes.pop("__score__", None)
    try:
        if value is not None:
            results.metric(attributes["__leaderboard_column__"], value)
        if points is not None and attributes["__weight__"]:
            results.score(points / attributes["__weight__"])
    except (TypeError, ValueError, ArithmeticError):  # it is not a number
        results.score(0)
    return points is not None


def describe_error(error: BaseException | None) -> str:
    """Return an exception's name and text, cut short."""
    if error is None:
        return ""
    if isinstance(error, pytest.FixtureLookupError):
        return (
            f"there is no fixture `{error.argname}`. If a plugin has it, name that plugin in "
            "`pytest_plugins`, in grading/conftest.py"
        )
    try:
        return f"{type(error).__name__}: {error}"[:MAX_TEXT].strip().removesuffix(":")
    except BaseException:
        return type(error).__name__


def settle_tools() -> None:
    """Make those of `SETTLED_TOOLS` that have been imported work as a grader needs."""
    if "hypothesis" in sys.modules:
        _settle_hypothesis(sys.modules["hypothesis"])
    if files := sys.modules.get(GRADESCOPE_FILES):  # the submission is in the current folder
        vars(files)["SUBMISSION_BASE"] = os.curdir
        files.check_submitted_files.__defaults__ = (os.curdir,)


def _settle_hypothesis(hypothesis: Any) -> None:
    """Give everyone the same examples, however busy the machine is."""
    hypothesis.settings.register_profile(
        "autograder",
        derandomize=True,
        database=None,
        deadline=None,
        # Shrinking a failure changes no verdict, and would use up the student's time.
        phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=[hypothesis.HealthCheck.too_slow],
    )
    hypothesis.settings.load_profile("autograder")
    # It would take examples from the constants in the student's files and in the solutions.
    providers = vars(import_module("hypothesis.internal.conjecture.providers"))
    providers["is_local_module_file"] = lambda _: False
