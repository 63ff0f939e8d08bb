"""Has pytest run some of the collected checks, and turns what it reports into verdicts."""

import pickle
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from autograder.engine.proxy.handles import CannotCross
from autograder.engine.proxy.sharing import Garbled
from autograder.engine.proxy.trusted_side import WAY_OUT
from autograder.engine.runner.collecting import Collection
from autograder.engine.runner.guards import measures_this_process
from autograder.engine.runner.orders import MOVE_TO_DATA, Quote, Report, RunChecks, Started, Verdict
from autograder.engine.runner.pure import PureSide
from autograder.engine.runner.quoting import Script, quote
from autograder.engine.runner.replaying import reference_steps, steps_file
from autograder.engine.runner.steps import RecordingSide, Step
from autograder.testing import beside

WITH_DATA = "of the student's with plain data, which its own operators never get to see"
UNREADABLE = "the answer could not be read"


class Runner:
    """A pytest plugin that listens to one check at a time."""

    __name__ = "verdicts"

    def __init__(
        self, collection: Collection, notes: str, report: Callable[[Report], None]
    ) -> None:
        self.collection, self.notes, self.report = collection, notes, report
        self.errors: list[BaseException] = []
        self.outcomes: set[str] = set()
        for _, item in collection.items:  # pytest's own account of a failure is slow, and unused
            vars(item).update(repr_failure=_nothing, _repr_failure_py=_nothing)
        collection.config.pluginmanager.register(self)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Any:
        report = yield
        self.outcomes.add("skipped" if hasattr(report, "wasxfail") else report.outcome)
        if call.excinfo:
            self.errors.append(call.excinfo.value)
        return report

    def run(self, order: RunChecks, side: RecordingSide | None) -> None:
        if order.replies is None:
            shared = Path(order.folder, "tmp")
            shared.mkdir(exist_ok=True)
            tempfile.tempdir = str(shared)
            vars(self.collection.config)["_tmp_path_factory"]._basetemp = shared
        chosen = []
        for check, item in self.collection.items:
            # Parameters that come from the student's code may outnumber the reference's.
            key = f"{check.test}#{min(check.number, order.last.get(check.test, check.number))}"
            if key in (order.keys or ()):
                chosen.append((key, item))
        chosen = chosen[::-1] if order.backwards else chosen
        for index, (key, item) in enumerate(chosen, 1):
            if order.replies is None:
                self.report(Started(key))
            self.errors, self.outcomes, beside.remarks[:] = [], set(), []
            if side:
                side.start(key)
                if order.operators is not None:
                    side.allowed_operators = set(order.operators.get(key, ()))
            following = chosen[index][1] if index < len(chosen) else None
            try:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            except (KeyboardInterrupt, pytest.exit.Exception) as error:  # the student's own
                self.errors.append(error)
                self.outcomes.add("failed")
                with suppress(BaseException):
                    item.session._setupstate.teardown_exact(following)
            self.report(self._verdict(key, item, order, side))
        self.errors = []

    def _verdict(
        self, key: str, item: pytest.Item, order: RunChecks, side: RecordingSide | None
    ) -> Verdict:
        passed = self.outcomes == {"passed"} and not (side and side.refusals)
        error = self.errors[0] if self.errors else None
        verdict = Verdict(key, passed, self.outcomes - {"passed"} == {"skipped"})
        if not side:
            return verdict._replace(detail=_described(error))
        unreadable = [f"{UNREADABLE} ({error})"[:300]] if isinstance(error, Garbled) else []
        verdict = verdict._replace(
            remarks=tuple(beside.remarks) if passed else (),
            error=None if passed else side.last_error,
            refusals=(*side.refusals, *unreadable),
        )
        if isinstance(side, PureSide):
            side.restore()
            if not (side.is_pure and side.complete):
                return verdict
            verdict = verdict._replace(requests=tuple(side.requests))
        if order.operators is None:
            return self._of_reference(verdict, item, side, error)
        if side.compared_with_data and not passed:  # plain pytest might have passed it
            cause = f"it compares a {side.compared_with_data[:60]} {WITH_DATA}"
            verdict = verdict._replace(refusals=(*verdict.refusals, cause))
        if passed or not order.record:
            return verdict
        return verdict._replace(quote=self._quote(key, side, error))

    def _of_reference(
        self, verdict: Verdict, item: pytest.Item, side: RecordingSide, error: BaseException | None
    ) -> Verdict:
        steps_file(self.notes, verdict.key).write_bytes(pickle.dumps((side.steps, side.complete)))
        refusals = list(verdict.refusals)
        if cause := measures_this_process(item):
            refusals.append(f"{cause}. {WAY_OUT}")
        if verdict.passed and side.calls == side.calls_before and self._needs_a_call(item):
            refusals.append("it never calls the student's code, so everyone would pass it")
        detail, grading = _described(error), str(self.collection.course.assignment.grading)
        frames = traceback.extract_tb(error.__traceback__) if error and not verdict.skipped else []
        for frame in [each for each in frames if each.filename.startswith(grading)][-1:]:
            detail += f", at line {frame.lineno}: `{frame.line}`"
        if isinstance(error, PermissionError) and str(error.filename).startswith(grading):
            detail += f"; {MOVE_TO_DATA}"
        if side.compared_with_data:
            detail += f"; it compares a {side.compared_with_data} {WITH_DATA}"
        used = frozenset(side.used_operators)
        return verdict._replace(refusals=tuple(refusals), operators=used, detail=detail)

    def _needs_a_call(self, item: pytest.Item) -> bool:
        """Whether a call is the only way for this test to learn anything of the student's."""
        modules = self.collection.modules
        fixtures = getattr(item, "_fixtureinfo").name2fixturedefs  # noqa: B009
        lasting = {name for name, each in fixtures.items() if each[-1].scope != "function"}
        indirect = modules.bindings or modules.collected_live or lasting - {"course"}
        return modules.assignment.declared and not (indirect or getattr(item, "cls", None))

    def _quote(self, key: str, side: RecordingSide, error: BaseException | None) -> Quote:
        if isinstance(error, Garbled):
            return Quote("Your code", ["interfered with its connection to the grader."])
        raised = error is not None and error is side.last_raised
        steps = list(side.steps)  # describing an error of the student's adds a step
        message, is_own = _described(error), False
        if isinstance(error, AssertionError | pytest.fail.Exception):
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            files = [each.f_code.co_filename for each in frames]
            files = [each for each in files if not each.endswith("outcomes.py")]
            is_own = "".join(files[-1:]).startswith(str(self.collection.course.assignment.grading))
            message = str(error).strip()
        if not steps:
            return Quote("The test", [f"failed before it called your code: {message[:400]}"])
        try:
            right = _by_call(self.notes, key)
            index, found = quote(steps, right, message, is_own and not raised, raised)
        except Exception:  # a value that cannot be shown must not keep the student from a mark
            return Quote("The test", [f"failed: {message[:400]}"])
        if isinstance(side, PureSide):
            found = found._replace(request=side.requests[index])
        return found._replace(is_first=index == 0, alone=found.alone if side.complete else None)


@cache
def _by_call(notes: str, key: str) -> dict[tuple[str, int], Step]:
    steps = reference_steps(notes, key)[0]
    return dict(zip(Script(steps).numbered(), steps, strict=True))


def _described(error: BaseException | None) -> str:
    if error is None or isinstance(error, CannotCross):
        return ""
    if isinstance(error, pytest.FixtureLookupError):
        return (
            f"there is no fixture `{error.argname}`. If a plugin has it, name that plugin in "
            "`pytest_plugins`, in grading/conftest.py"
        )
    try:
        return f"{type(error).__name__}: {error}"[:800].strip().removesuffix(":")
    except Exception:
        return type(error).__name__


def _nothing(*_: object, **__: object) -> str:
    return ""
