"""Diagnose: finds why an attempt lost marks, and which failure to show for it."""

from dataclasses import replace

from autograder.engine.hints.diagnose import Diagnosis
from autograder.engine.marking.code import StudentCode
from autograder.engine.marking.records import Explained, Scored
from autograder.engine.runner.attempts import Attempt
from autograder.engine.runner.protocol import Check, Findings, Quote
from autograder.engine.runner.runner import Runner


def diagnose(
    runner: Runner, code: StudentCode, attempts: list[Attempt], earlier: list[Scored]
) -> list[Explained]:
    """Explain each attempt of one group of questions."""
    explained = [_classify(code, attempt) for attempt in attempts]
    failed = [
        outcome for outcome in explained if outcome.state == "wrong" and outcome.attempt.failed
    ]
    findings = [runner.findings(failure.attempt) for failure in failed]
    unsafe = []
    for failure, found in zip(failed, findings, strict=True):
        if found:
            failure.diagnosis = found.diagnosis
            failure.answers, failure.has_values = found.answers, found.has_values
        failure.check = _check_to_show(failure.attempt, found)
        quote = _witness(runner, failure, found) or _safe_quote(failure, earlier)
        if quote is None:
            unsafe.append((failure, failure.check))
        else:
            failure.quote = quote
    quotes = runner.quotes([(failure.attempt, check) for failure, check in unsafe])
    for (failure, _), quote in zip(unsafe, quotes, strict=True):
        failure.quote = quote
    for failure, found in zip(failed, findings, strict=True):
        _settle_cause(runner, code, failure, found)
    return explained


def is_not_started(code: StudentCode, attempt: Attempt) -> bool:
    """Say whether every check ended at the stub's own `raise`, with no answer beside it."""
    name = attempt.question.function_name
    errors = [verdict.error for verdict in attempt.verdicts.values()]
    only_hits_the_stub = all(
        error
        and error.kind == "NotImplementedError"
        and name in ("", error.function.rpartition(".")[2])
        for error in errors
    )
    if attempt.stop or not errors or not only_hits_the_stub:
        return False
    return not code.faults(attempt.question)


def _classify(code: StudentCode, attempt: Attempt) -> Explained:
    if attempt.share == 1 and not attempt.failed:
        return Explained(attempt, "right")
    if attempt.question.part not in code.by_module:
        return Explained(attempt, "missing")
    return Explained(attempt, "not started" if is_not_started(code, attempt) else "wrong")


def _check_to_show(attempt: Attempt, findings: Findings | None) -> Check:
    """Choose a failed check that bears the hint out, and of those the shortest call."""
    true_of = findings.true_of if findings else None
    keys = {key for key, _ in true_of or ()}

    def rank(check: Check) -> tuple[bool, int]:
        verdict = attempt.verdicts.get(check.key)
        if not (verdict and verdict.quote):
            return check.key not in keys, 0
        return (check.key, verdict.quote.step) not in (true_of or ()), len(verdict.quote.call)

    return min(attempt.failed, key=rank)


def _witness(runner: Runner, explained: Explained, findings: Findings | None) -> Quote | None:
    """Turn to a later call of a failed check, if the hint is not true of the first that failed."""
    if not (findings and findings.witness and findings.true_of and explained.check):
        return None
    attempt, (key, quote) = explained.attempt, findings.witness
    first = attempt.verdicts[explained.check.key].quote
    if not first or (explained.check.key, first.step) in findings.true_of or quote.step is None:
        return None
    is_known = explained.diagnosis.exact and not quote.error
    if not (is_known or runner.is_repeatable(attempt, key, quote.step)):
        return None
    explained.check = next(check for check in attempt.failed if check.key == key)
    return quote


def _safe_quote(explained: Explained, earlier: list[Scored]) -> Quote | None:
    """Return the quote from the attempt itself, if it has no room for another hidden input."""
    attempt, check, question = explained.attempt, explained.check, explained.question
    if attempt.stop:
        return attempt.stop.quote
    assert check
    verdict = attempt.verdicts.get(check.key)
    if not verdict or check.same_process:  # that worker held the test, so it has no secret to tell
        return (verdict and verdict.quote) or Quote()
    quote = verdict.quote
    if not quote or not verdict.is_foreseen or quote.error or quote.account:
        return None
    is_known_mistake = explained.diagnosis.exact or any(
        other.explained.diagnosis.exact
        and (other.question.part, other.question.function) == (question.part, question.uses)
        for other in earlier
    )
    return quote if is_known_mistake or (quote.is_none and not quote.message) else None


def _settle_cause(
    runner: Runner, code: StudentCode, explained: Explained, findings: Findings | None
) -> None:
    """Weigh what the answers suggest against what the text of the code shows."""
    attempt, quote = explained.attempt, explained.quote
    if quote.passes_alone:  # so the answers say little about the function
        explained.diagnosis = Diagnosis()
    is_exact = explained.diagnosis.exact
    ran_cleanly = not (attempt.error or quote.holds_none or runner.loading().errors)
    # A known mistake that runs and gives values has no mechanical fault behind it.
    if not (is_exact and ran_cleanly):
        if _is_empty(code, attempt, quote):
            explained.state = "not started"
            return
        never_returned = bool(attempt.stop or quote.error)
        explained.faults = [
            (place, fault)
            for place, fault in code.faults(attempt.question)
            if not (never_returned and fault.kind == "no-return")
        ]
    if attempt.question.uses and explained.diagnosis.hints:  # which points to that function's own
        explained.faults = []
    if explained.faults and not is_exact:  # the fault is the cause, whatever the answers look like
        explained.diagnosis = replace(explained.diagnosis, names=[], hints=[])
    true_of = findings.true_of if findings else None
    assert explained.check
    if true_of is None or (explained.check.key, quote.step) in true_of:
        explained.hints = explained.diagnosis.hints


def _is_empty(code: StudentCode, attempt: Attempt, quote: Quote) -> bool:
    """Say whether the function has no code in it.

    An empty body passes a check such as "the input is unchanged", which earns it nothing. Its
    answer is looked at too, since the name may have been given other code further down.
    """
    if attempt.stop:
        return False
    return (not attempt.share or quote.is_none) and code.is_untouched(attempt.question)
