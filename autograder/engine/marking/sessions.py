"""Runs some questions' checks on one worker, and gathers the verdicts by question."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from autograder.course.questions import Question
from autograder.course.settings import Limits
from autograder.engine.marking.judges import Judges, StoppedIn
from autograder.engine.marking.memory import Memory
from autograder.engine.runner.orders import (
    Check,
    Error,
    Name,
    Quote,
    Report,
    RunChecks,
    Started,
    Verdict,
)
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program, StandIn
from autograder.engine.sandbox.protocol import Begin

UNPLACED = ("load", "student")  # the causes of a stop that comes before any call


@dataclass
class Rubric:
    """All that it takes to mark one question."""

    question: Question
    checks: list[Check]
    limits: Limits
    operators: dict[str, frozenset[str]] | None = None  # those that the reference's handles got
    calls: dict[str, tuple[bytes, ...]] | None = None  # each check's, if all of them are pure
    keys: frozenset[str] = field(init=False)
    requests: list[bytes] = field(init=False)

    def __post_init__(self) -> None:
        self.keys = frozenset(check.key for check in self.checks)
        self.requests = list(dict.fromkeys(chain.from_iterable((self.calls or {}).values())))

    @property
    def pure(self) -> bool:
        return self.calls is not None


@dataclass
class Attempt:
    """One pass over a question's checks."""

    rubric: Rubric
    begin: Begin
    experiments: bool = True
    fresh: bool = False  # its worker had been asked nothing before
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    stopped: StoppedIn | None = None
    notes: tuple[str, ...] = ()
    stood_in: list[str] = field(default_factory=list)
    replies: dict[bytes, bytes] | None = None  # by request, if the calls went as one batch

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(() if self.stopped else (k for k, v in self.verdicts.items() if v.passed))

    @property
    def failed(self) -> list[Check]:
        passed = self.passed
        return [check for check in self.rubric.checks if check.key not in passed]

    @property
    def error(self) -> Error | None:
        """The first that the student's code raised in a failed check."""
        return next((each.error for each in self.verdicts.values() if each.error), None)

    @property
    def share(self) -> float:
        lost = sum(check.weight for check in self.failed)
        return 1 - lost / sum(check.weight for check in self.rubric.checks)


class Sessions:
    def __init__(self, judges: Judges, last: dict[str, int], memory: Memory) -> None:
        self.judges, self.last, self.memory = judges, last, memory

    def run_all(self, program: Program, rubrics: list[Rubric], record: bool) -> dict[str, Attempt]:
        """Ordinary tests run in one session and in the suite's order, as under plain pytest.

        After a question that is stopped, the rest go on in a new worker.
        """
        attempts: dict[str, Attempt] = {}
        while waiting := [r for r in rubrics if not r.pure and r.question.id not in attempts]:
            attempts |= self.with_handles(program, waiting, Begin(), record=record)
        pure = {r.question.id: self.run(program, r, Begin()) for r in rubrics if r.pure}
        return attempts | pure

    def run(
        self,
        program: Program,
        rubric: Rubric,
        begin: Begin,
        stand_in: StandIn | None = None,
        only: str = "",
        first: bytes | None = None,
    ) -> Attempt:
        """One question, or `only` one of its checks. In a batch, the `first` request goes first."""
        if (
            rubric.pure
            and not only
            and (done := self.in_a_batch(program, rubric, begin, stand_in, first))
        ):
            return done
        keys = frozenset([only] if only else [])
        return self.with_handles(program, [rubric], begin, stand_in, keys)[rubric.question.id]

    def in_a_batch(
        self,
        program: Program,
        rubric: Rubric,
        begin: Begin,
        stand_in: StandIn | None = None,
        first: bytes | None = None,
    ) -> Attempt | None:
        """None if the answers, or the checks, turn out to need handles."""
        attempt, calls = Attempt(rubric, begin, program.experiments), rubric.calls or {}
        requests = list(dict.fromkeys([first, *rubric.requests])) if first else rubric.requests
        try:
            program.begin(begin, stand_in, batch=True)
            self._allow(program, rubric, announce=False)
            attempt.replies = replies = dict(
                zip(requests, program.call_all(requests), strict=False)
            )
            if len(replies) < len(requests):
                return None
            keys = {key: (key, *map(replies.__getitem__, each)) for key, each in calls.items()}
            if not all(map(self.memory.known.__contains__, keys.values())):
                self.memory.catch_up()
            known = {key: self.memory.known.get(each) for key, each in keys.items()}
            if missed := frozenset(key for key in rubric.keys if not known.get(key)):
                reports: list[Report] = []
                order = RunChecks(
                    program.folder, missed, self.last, rubric.operators, True, replies
                )
                self.judges.run(
                    order, lambda each: b"".join(program.call_all([each])), reports.append
                )
                for verdict in (each for each in reports if isinstance(each, Verdict)):
                    if verdict.requests is None:
                        return None
                    known[verdict.key] = verdict
                    if verdict.key in keys and set(verdict.requests) <= set(calls[verdict.key]):
                        self.memory.add(keys[verdict.key], verdict._replace(requests=()))
            program.check_scratch()
            attempt.verdicts = {key: verdict for key, verdict in known.items() if verdict}
        except Stopped as stopped:
            quote = getattr(stopped, "quote", None)
            if attempt.replies is None and program.folder and stopped.cause not in UNPLACED:
                quote = self._name(calls, requests[program.last_call() :][:1])
            attempt.stopped = StoppedIn(stopped.cause, quote)
            program.close()
        return attempt

    def _name(self, calls: dict[str, tuple[bytes, ...]], requests: list[bytes]) -> Quote | None:
        for key, made in calls.items():
            if requests and requests[0] in made:
                with suppress(Stopped):
                    named = self.judges.run(Name(key, made.index(requests[0])), bytes).result
                    return named if isinstance(named, Quote) else None
        return None

    def with_handles(
        self,
        program: Program,
        rubrics: list[Rubric],
        begin: Begin,
        stand_in: StandIn | None = None,
        only: frozenset[str] = frozenset(),
        record: bool = True,
        backwards: bool = False,
    ) -> dict[str, Attempt]:
        """Leaves out the questions that a stop kept from finishing, but for the one at fault."""
        attempts = [Attempt(each, begin, program.experiments) for each in rubrics]
        by_key = {key: each for each in attempts for key in each.rubric.keys}
        current: Attempt | None = None

        def on_report(report: Report) -> None:
            nonlocal current
            if type(report) is Verdict:
                verdicts = by_key[report.key].verdicts
                if report.key not in verdicts or verdicts[report.key].passed:
                    verdicts[report.key] = report
            elif type(report) is Started and by_key[report.key] is not current:
                if current:
                    program.check_scratch()
                current = by_key[report.key]
                self._allow(program, current.rubric, announce=True)

        operators = None
        if rubrics[0].operators is not None:
            operators = {k: used for each in rubrics for k, used in (each.operators or {}).items()}
        try:
            program.begin(begin, stand_in)
            self._allow(program, rubrics[0], announce=False)
            keys = only or frozenset(by_key)
            order = RunChecks(
                program.folder, keys, self.last, operators, record, backwards=backwards
            )
            attempts[0].notes = self.judges.run(order, program.call, on_report).notes
            program.check_scratch()
        except Stopped as stopped:
            # What stops before any test has begun would stop them all.
            for each in [current] if current else attempts:
                each.stopped = StoppedIn(stopped.cause, getattr(stopped, "quote", None))
            program.close()
            attempts = [a for a in attempts if a.stopped or len(a.verdicts) == len(a.rubric.keys)]
        return {each.rubric.question.id: each for each in attempts}

    def _allow(self, program: Program, rubric: Rubric, announce: bool) -> None:
        program.allow(rubric.limits, announce, rubric.question.id)
        self.judges.allow(rubric.limits)
