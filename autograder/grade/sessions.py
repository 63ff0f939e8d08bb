"""Runs some questions' checks on one worker, and gathers the verdicts by question."""

from dataclasses import dataclass, field

from autograder.grade.judges import Diverged, Judges, StoppedIn
from autograder.judge.orders import Check, Quote, Report, RunChecks, Started, Verdict
from autograder.records.questions import Question
from autograder.records.settings import Limits
from autograder.sandbox.channel import Stopped
from autograder.sandbox.program import Program, StandIn
from autograder.sandbox.protocol import Begin


@dataclass
class Rubric:
    """All that it takes to mark one question."""

    question: Question
    checks: list[Check]
    limits: Limits
    operators: dict[str, frozenset[str]] | None = None  # those that the reference's handles got
    keys: frozenset[str] = field(init=False)
    pure: bool = field(init=False)

    def __post_init__(self) -> None:
        self.keys = frozenset(check.key for check in self.checks)
        self.pure = all(check.pure for check in self.checks)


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

    @property
    def passed(self) -> frozenset[str]:
        return frozenset(() if self.stopped else (k for k, v in self.verdicts.items() if v.passed))

    @property
    def failed(self) -> list[Check]:
        passed = self.passed
        return [check for check in self.rubric.checks if check.key not in passed]

    @property
    def share(self) -> float:
        lost = sum(check.weight for check in self.failed)
        return 1 - lost / sum(check.weight for check in self.rubric.checks)


class Sessions:
    def __init__(self, judges: Judges, last: dict[str, int]) -> None:
        self.judges, self.last = judges, last

    def run_all(self, program: Program, rubrics: list[Rubric], record: bool) -> dict[str, Attempt]:
        """In one session and in the suite's order, as plain pytest would, but for pure ones.

        After a question that is stopped, the rest go on in a new worker.
        """
        attempts: dict[str, Attempt] = {}
        for group in [
            [each for each in rubrics if not each.pure],
            *([r] for r in rubrics if r.pure),
        ]:
            while waiting := [each for each in group if each.question.id not in attempts]:
                attempts |= self.run(program, waiting, record=record)
        return attempts

    def run(
        self,
        program: Program,
        rubrics: list[Rubric],
        begin: Begin = Begin(),  # noqa: B008 (it is frozen)
        stand_in: StandIn | None = None,
        only: str = "",
        record: bool = True,
    ) -> dict[str, Attempt]:
        """Leaves out the questions that a stop kept from finishing, but for the one at fault."""
        try:
            return self._run(program, rubrics, begin, stand_in, only, record)
        except Diverged:
            program.close()
            return self._run(program, rubrics, begin, stand_in, only, record)

    def _run(
        self,
        program: Program,
        rubrics: list[Rubric],
        begin: Begin,
        stand_in: StandIn | None,
        only: str,
        record: bool,
    ) -> dict[str, Attempt]:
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
                if current or by_key[report.key] is not attempts[0]:
                    self._allow(program, by_key[report.key].rubric, announce=True)
                current = by_key[report.key]

        pure, keys = rubrics[0].pure, frozenset([only] if only else by_key)
        operators = None
        if rubrics[0].operators is not None:
            operators = {k: used for each in rubrics for k, used in (each.operators or {}).items()}
        try:
            program.begin(begin, stand_in)
            self._allow(program, rubrics[0], announce=False)
            order = RunChecks(program.folder, keys, self.last, operators, record or pure, pure)
            finished = self.judges.run(order, program, on_report, keys if pure else None)
            program.check_scratch()
        except Stopped as stopped:
            quote: Quote | None = getattr(stopped, "quote", None)
            # What stops before any test has begun would stop them all.
            for each in [current] if current else attempts:
                each.stopped = StoppedIn(stopped.cause, quote)
            program.close()
            attempts = [a for a in attempts if a.stopped or len(a.verdicts) == len(a.rubric.keys)]
        else:
            attempts[0].notes = finished.notes
        return {each.rubric.question.id: each for each in attempts}

    def _allow(self, program: Program, rubric: Rubric, announce: bool) -> None:
        program.allow(rubric.limits, announce, rubric.question.id)
        self.judges.allow(rubric.limits)
