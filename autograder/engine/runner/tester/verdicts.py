"""Runs checks across the boundary, and adds to each verdict what the student's code did."""

import linecache
from collections.abc import Callable

import pytest

from autograder.engine.proxy.handles import CannotCross
from autograder.engine.proxy.sharing import Garbled
from autograder.engine.runner.protocol import Quote, Report, RunChecks, Started, Verdict
from autograder.engine.runner.tester import pytest_internals
from autograder.engine.runner.tester.blind_spots import looks_at_its_own_process
from autograder.engine.runner.tester.calls import RecordingSide, save_reference_steps
from autograder.engine.runner.tester.failures import detail_for_staff, read_failure
from autograder.engine.runner.tester.modules import StudentModules
from autograder.engine.runner.tester.pure import PureSide
from autograder.engine.runner.tester.quoting import quote_failure
from autograder.engine.runner.tester.session import Outcome, Session

WITH_DATA = "it compares the student's {} with plain data, which its own operators never see"


def run_checks(
    session: Session,
    modules: StudentModules,
    order: RunChecks,
    notes: str,
    report: Callable[[Report], None],
) -> None:
    """Report a verdict on each check of the order, until the worker is out of step."""
    side, grading = modules.side, str(modules.assignment.grading)
    if order.batch is None:
        session.share_temporary_folder(order.folder)
    recorded = []
    for key, item, following in session.select(order.keys or frozenset(), order.last):
        if order.batch is None:
            report(Started(key))
        if not side:
            verdict, error = session.run(key, item, following)
            report(verdict._replace(detail=detail_for_staff(error, grading)))
            continue
        side.start(key)
        if order.operators is not None:
            side.allowed_operators = set(order.operators.get(key, ()))
        outcome = _with_the_boundary(session.run(key, item, following), side)
        if order.operators is None:
            recorded.append((key, side.steps, side.complete))
            report(_for_the_reference(outcome, item, modules))
        else:
            report(_for_a_student(outcome, modules, notes))
        if side.interrupted and order.batch is None:
            break
    if side:
        side.settle_demands()
    for key, steps, complete in recorded:
        save_reference_steps(notes, key, steps, complete)


def _with_the_boundary(outcome: Outcome, side: RecordingSide) -> Outcome:
    """Add what only this side knows. A check fails if anything in it was refused."""
    verdict, error = outcome
    side.recent.clear()
    refusals = list(side.refusals)
    if isinstance(error, Garbled):
        refusals.append(f"the answer could not be read ({error})"[:300])
    if refusals or side.was_cut_short:
        verdict = verdict._replace(passed=False, share=0.0, remarks=())
    if side.compared_with_data and not verdict.passed:  # plain pytest might have passed it
        refusals.append(WITH_DATA.format(side.compared_with_data[:60]))
    verdict = verdict._replace(
        error=None if verdict.passed else side.last_error,
        refusals=tuple(refusals),
        interrupted=side.was_cut_short,
        steps=side.position,
    )
    if isinstance(side, PureSide):
        side.restore()
        needs_handles = not (side.is_pure and side.complete)
        verdict = verdict._replace(needs_handles=needs_handles, is_foreseen=side.is_foreseen)
    return Outcome(verdict, error)


def _for_a_student(outcome: Outcome, modules: StudentModules, notes: str) -> Verdict:
    verdict, error = outcome
    side = modules.live()
    if verdict.passed or not side.record:
        return verdict
    if isinstance(error, CannotCross | Garbled):
        return verdict._replace(quote=Quote(account="".join(verdict.refusals[:1])))
    raised = error is not None and error is side.last_raised
    with side.explaining():
        failure = read_failure(error, str(modules.assignment.grading))
        # A test that has read the reference's source may have it among its values.
        if any(file.startswith(str(modules.assignment.solutions)) for file in linecache.cache):
            failure = failure._replace(account="")
        try:
            quote = quote_failure(notes, verdict.key, side.steps, failure, raised)
        except BaseException:  # a value that cannot be shown must not keep the student from a mark
            quote = Quote(message=failure.message, account=failure.account)
    return verdict._replace(quote=quote)


def _for_the_reference(outcome: Outcome, item: pytest.Item, modules: StudentModules) -> Verdict:
    verdict, error = outcome
    side = modules.live()
    refusals = list(verdict.refusals)
    if tool := looks_at_its_own_process(item):
        refusals.append(f"it uses {tool}, which sees the test's process and not the student's")
    if verdict.passed and not side.position and _needs_a_call(item, modules):
        refusals.append("it never calls the student's code, so everyone would pass it")
    with side.explaining():
        detail = detail_for_staff(error, str(modules.assignment.grading))
    return verdict._replace(
        refusals=tuple(refusals),
        operators=frozenset(side.used_operators),
        requests=tuple(side.requests) if isinstance(side, PureSide) else (),
        detail=detail,
    )


def _needs_a_call(item: pytest.Item, modules: StudentModules) -> bool:
    """Say whether a call is the only way for this test to learn anything of the student's."""
    fixtures = pytest_internals.lasting_fixtures(item) - {"course"}
    indirect = modules.bindings or modules.collected_live or fixtures or getattr(item, "cls", None)
    return modules.assignment.declared and not indirect
