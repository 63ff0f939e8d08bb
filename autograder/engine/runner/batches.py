"""Runs pure checks: a question's calls go in one batch, and equal replies share a verdict."""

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
    Verdict,
)
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped

BEFORE_ANY_CALL = ("load", "student")  # causes of a stop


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
