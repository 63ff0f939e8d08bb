"""Runs checks across the boundary: the tests in a tester, and the student's code in a worker.

An ordinary check gets a new tester, whose calls go to the worker one at a time. The calls of a
question's pure checks go in one batch, and equal replies share a verdict.
"""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from autograder.engine.runner.attempts import Attempt, Rubric
from autograder.engine.runner.protocol import (
    Batch,
    Exchange,
    Quote,
    QuoteCall,
    Report,
    RunChecks,
    Started,
    Verdict,
)
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped

BEFORE_ANY_CALL = ("load", "student")  # causes of a stop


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


def run_batch(workspace: Workspace, attempt: Attempt) -> bool:
    """Fill in the attempt's verdicts. Return False if the answers turn out to need handles."""
    program, calls = workspace.program, attempt.rubric.calls or {}
    requests = [request for made in calls.values() for request in made]
    batch: Batch | None = None
    try:
        workspace.begin(attempt, is_batch=True)
        replies = program.call_all(requests)
        if len(replies) < len(requests):
            return False
        exchanges = zip(requests, replies, strict=True)
        batch = {key: list(islice(exchanges, len(made))) for key, made in calls.items()}
        verdicts = _verdicts(workspace, attempt.rubric, batch)
        if any(verdict.needs_handles for verdict in verdicts):
            return False
        program.check_scratch()
    except Stopped as stopped:
        in_a_call = batch is None and program.folder and stopped.cause not in BEFORE_ANY_CALL
        quote = _quote_stopped_call(workspace, attempt.rubric) if in_a_call else None
        workspace.stop([attempt], stopped, quote)
        return True
    attempt.batch = batch
    attempt.verdicts = {verdict.key: verdict for verdict in verdicts}
    if not all(verdict.passed for verdict in verdicts):
        attempt.refused += program.refused
    return True


def _verdicts(workspace: Workspace, rubric: Rubric, batch: Batch) -> list[Verdict]:
    """Return the verdicts on these replies, and ask a tester only for those that are new."""
    cache, program = workspace.processes.verdicts, workspace.program
    is_reference = rubric.operators is None
    cache_keys = {key: (key, *(reply for _, reply in made)) for key, made in batch.items()}
    known = {key: None if is_reference else cache.get(cache_keys[key]) for key in batch}
    if unknown := {key: batch[key] for key in batch if not known[key]}:
        reports: list[Report] = []
        order = RunChecks(
            folder=program.folder,
            keys=frozenset(unknown),
            last=workspace.suite.last,
            operators=rubric.operators,
            quote=True,
            batch=unknown,
            confine=workspace.confine,
        )
        workspace.ask_tester(
            order, rubric, lambda request: b"".join(program.call_all([request])), reports.append
        )
        for verdict in reports:
            assert isinstance(verdict, Verdict)
            known[verdict.key] = verdict
            if verdict.is_foreseen and not (verdict.needs_handles or is_reference):
                cache.add(cache_keys[verdict.key], verdict)
    return [verdict for verdict in known.values() if verdict]


def _quote_stopped_call(workspace: Workspace, rubric: Rubric) -> Quote | None:
    calls = rubric.calls or {}
    places = [(key, step) for key, made in calls.items() for step in range(len(made))]
    with suppress(Stopped, IndexError):
        key, step = places[workspace.program.last_call()]
        return workspace.ask_tester(QuoteCall(key, step, workspace.confine), rubric, bytes).quote
    return None


def quote_again(
    workspace: Workspace, attempt: Attempt, verdict: Verdict, exchanges: list[Exchange]
) -> Quote:
    """Make a failed check's calls again, and return its quote.

    The call at fault goes first, which shows whether it is wrong by itself.
    """
    assert verdict.quote
    quote, made = verdict.quote, exchanges[: verdict.steps]
    requests = [request for request, _ in made]
    blamed = quote.step or 0
    workspace.begin(attempt, is_batch=True)
    alone = workspace.program.call_all(requests[blamed : blamed + 1])
    others = workspace.program.call_all(requests[:blamed] + requests[blamed + 1 :])
    replies = [*others[:blamed], *alone, *others[blamed:]]
    if replies == [reply for _, reply in made]:
        return quote
    if len(replies) == len(requests):
        batch = {verdict.key: list(zip(requests, replies, strict=True))}
        for again in _verdicts(workspace, attempt.rubric, batch):
            if again.quote and again.quote.step == quote.step:
                return again.quote
    return Quote(quote.call, quote.step, passes_alone=True)
