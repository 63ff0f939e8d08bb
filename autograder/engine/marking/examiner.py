"""Puts further questions to a submission, in the worker that it has or in a new one."""

from contextlib import suppress

from autograder.engine.marking import messages
from autograder.engine.marking.sessions import Attempt, Rubric, Sessions
from autograder.engine.marking.sources import Sources
from autograder.engine.marking.stand_ins import StandIns
from autograder.engine.runner.orders import Findings, Order, Quote, Repeat, Survey
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program, StandIn
from autograder.engine.sandbox.protocol import Begin


class Examiner:
    def __init__(
        self, program: Program, sources: Sources, sessions: Sessions, stand_ins: StandIns
    ) -> None:
        self.program, self.sources = program, sources
        self.sessions, self.stand_ins = sessions, stand_ins
        self.broken: list[Rubric] = []  # whose functions have lost marks
        self.has_experiments: bool | None = None
        self.left_out: list[str] = []  # notes on the experiments
        self.quoted: dict[str, Quote] = {}  # by check
        self.alone: set[tuple[bytes, bytes]] = set()  # a new worker's first request, and its reply

    def experiments_matter(self) -> bool:
        if self.has_experiments is None:
            program = self.program
            own = [*program.modules, *program.libraries.helpers]
            self.has_experiments = self.sources.may_hold_experiments(own)
            if self.has_experiments:
                known = {*program.loaded.errors, *program.stuck}
                self.use(experiments=False, fresh=True)
                with suppress(Stopped):
                    program.open()
                found = {*program.loaded.errors, *program.loaded.left_out, *program.stuck}
                self.has_experiments = bool(found - known)
                self.left_out = messages.about_loading(program, self.sources)
        return self.has_experiments

    def use(self, experiments: bool, fresh: bool) -> None:
        if fresh or self.program.experiments != experiments:
            self.program.close()
        self.program.experiments = experiments

    def _relay(self, begin: Begin, used: list[str]) -> StandIn:
        pure = {(each.question.part, each.question.function): each.pure for each in self.broken}
        return self.stand_ins.relay({":".join(each): pure[each] for each in begin.stand_ins}, used)

    def attempt(
        self,
        rubric: Rubric,
        begin: Begin,
        fresh: bool = False,
        experiments: bool = True,
        only: str = "",
        first: bytes | None = None,
    ) -> Attempt:
        self.use(experiments, fresh)
        used: list[str] = []
        relay = self._relay(begin, used)
        attempt = self.sessions.run(self.program, rubric, begin, relay, only, first)
        if fresh and first and attempt.replies:
            self.alone.add((first, attempt.replies[first]))
        attempt.stood_in, attempt.fresh = used, fresh
        return attempt

    def _explain(self, attempt: Attempt, order: Order, fresh: bool) -> Findings | Quote | None:
        """Has a judge put further calls to the student's code, as it was in that attempt."""
        self.use(attempt.experiments, fresh)
        try:
            self.program.begin(attempt.begin, self._relay(attempt.begin, []))
            self.program.allow(attempt.rubric.limits)
            self.sessions.judges.allow(attempt.rubric.limits)
            return self.sessions.judges.run(order, self.program.call).result
        except Stopped:
            self.program.close()
            return None

    def survey(self, attempt: Attempt) -> Findings | None:
        if not attempt.failed or attempt.stopped:
            return None
        rubric, replies = attempt.rubric, attempt.replies
        keys, failed = (tuple(c.key for c in each) for each in (rubric.checks, attempt.failed))
        order = Survey(rubric.question, keys, failed, replies)
        if replies is None:
            findings = self._explain(attempt, order, fresh=False)
        elif (
            key := (keys, *map(replies.__getitem__, rubric.requests))
        ) in self.sessions.memory.known:
            findings = self.sessions.memory.known[key]
        else:  # every call has its reply already
            findings = None
            with suppress(Stopped):
                findings = self.sessions.judges.run(order, lambda _: b"").result
                self.sessions.memory.add(key, findings)
        return findings if isinstance(findings, Findings) else None

    def quote_together(self, attempts: list[Attempt]) -> None:
        """Finds quotes for many failed tests in two new workers, in place of one for each.

        Each worker sees only the tests that the feedback is about. A failure that reads the same
        whether those run forwards or backwards owes nothing to the others.
        """
        attempts = [each for each in attempts if each.failed and not each.stopped]
        if len(attempts) < 3 or len({each.experiments for each in attempts}) > 1:
            return
        keys, found = frozenset(each.failed[0].key for each in attempts), []
        for backwards in (False, True):
            self.use(attempts[0].experiments, fresh=True)
            rubrics = [each.rubric for each in attempts]
            again = self.sessions.with_handles(
                self.program, rubrics, Begin(), None, keys, True, backwards
            )
            verdicts = (each for attempt in again.values() for each in attempt.verdicts.values())
            found.append({each.key: each.quote for each in verdicts if each.quote})
        for key, quote in found[0].items():
            if (other := found[1].get(key)) and _last_words(other) == _last_words(quote):
                self.quoted[key] = quote

    def quote(self, attempt: Attempt, is_known: bool) -> tuple[Quote, str]:
        """A failing call, and the message about it.

        The worker has seen hidden inputs, and could spell them out in an answer. So unless the
        answer is a known mistake's own, what is shown comes from a new worker.
        """
        quote, key = shortest_failure(attempt)
        is_safe = bool(quote and (is_known or quote.says_nothing))
        if quote and quote.request and attempt.replies:
            is_safe |= (quote.request, attempt.replies.get(quote.request)) in self.alone
        is_apart = attempt.fresh and key == attempt.rubric.checks[0].key and not attempt.replies
        if key in self.quoted:
            quote, is_apart = self.quoted[key], True
        is_first = bool(quote and is_apart and quote.is_first)
        if not quote or not (is_safe or quote.alone or is_apart):
            alone = self.attempt(attempt.rubric, attempt.begin, True, attempt.experiments, only=key)
            verdict = alone.verdicts.get(key)
            if alone.stopped or not verdict or not verdict.quote:
                quote = Quote(quote.call if quote else "A test", [])
                return quote, messages.without_quote(quote, alone, verdict)
            quote, is_first = verdict.quote, verdict.quote.is_first
        if quote.alone and not (is_safe or is_first or quote.says_nothing):
            again = self._explain(attempt, Repeat(quote), fresh=True)
            if again != quote:
                again = again if isinstance(again, Quote) else Quote(quote.call, [])
                return again, messages.after_other_calls(again)
        return quote, messages.failure(quote, self.sources)


def _last_words(quote: Quote) -> object:
    """Without the calls above it, which depend on where a shared fixture was set up."""
    return quote.call.rpartition("\n")[2], quote.outcome, quote.error


def shortest_failure(attempt: Attempt) -> tuple[Quote | None, str]:
    verdicts = [attempt.verdicts.get(check.key) for check in attempt.failed]
    quotes = [(each.quote, each.key) for each in verdicts if each and each.quote]
    return min(quotes, key=lambda each: len(each[0].call), default=(None, attempt.failed[0].key))
