"""Runs ordinary checks: in a new tester, whose calls go to the worker one at a time."""

from collections.abc import Collection

from autograder.engine.runner.attempts import Attempt
from autograder.engine.runner.protocol import Report, RunChecks, Started, Verdict
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped


def run_ordinary(
    workspace: Workspace, attempts: list[Attempt], quote: Collection[str] = ()
) -> None:
    """Fill in the attempts' verdicts. With keys to `quote`, run only those, and record them.

    The checks run in one session and in the suite's order, as under plain pytest. After a stop,
    the rest go on in a new worker.
    """
    waiting = {
        check.key: attempt
        for attempt in attempts
        for check in attempt.rubric.checks
        if not check.same_process and (not quote or check.key in quote)
    }
    while waiting:
        before = len(waiting)
        reached_the_end = _run_session(workspace, waiting, record=bool(quote))
        waiting = {key: attempt for key, attempt in waiting.items() if attempt.awaits(key)}
        if reached_the_end or len(waiting) == before:
            return


def _run_session(workspace: Workspace, by_key: dict[str, Attempt], record: bool) -> bool:
    """Have a new tester run these checks. Return whether it got to the end."""
    attempts = list(dict.fromkeys(by_key.values()))
    program, budget = workspace.program, workspace.budget
    current: Attempt | None = None
    spent = budget.spent

    def end_question() -> None:
        nonlocal spent
        if current:
            program.check_scratch()
            workspace.seconds[current.question.id] += budget.spent - spent
        spent = budget.spent

    def on_report(report: Report) -> None:
        nonlocal current
        if type(report) is Verdict:
            by_key[report.key].add(report)
            if not report.passed:
                by_key[report.key].refused += program.refused
        elif type(report) is Started and by_key[report.key] is not current:
            workspace.processes.testers.allow(by_key[report.key].rubric.limits)
            end_question()
            current = by_key[report.key]
            program.allow(current.rubric.limits, announce=True, question=current.question.id)

    operators = None
    if attempts[0].rubric.operators is not None:
        operators = {key: attempt.rubric.operators_of(key) for key, attempt in by_key.items()}
    try:
        workspace.begin(attempts[0])
        order = RunChecks(
            folder=program.folder,
            keys=frozenset(by_key),
            last=workspace.suite.last,
            operators=operators,
            quote=record or operators is None,
            confine=workspace.confine,
        )
        finished = workspace.ask_tester(order, attempts[0].rubric, program.call, on_report)
        workspace.notes = workspace.notes or list(finished.notes)
        if not finished.interrupted:
            end_question()
    except Stopped as stopped:
        # What stops before any test has begun would stop them all.
        workspace.stop([current] if current else attempts, stopped)
        return False
    return not finished.interrupted
