"""The records that the runner gives the rules of marking."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from autograder.course.questions import Question
from autograder.course.settings import Course, Limits
from autograder.engine.runner.protocol import Batch, Check, Error, Quote, Verdict
from autograder.engine.sandbox.protocol import Remark


@dataclass(eq=False)
class Rubric:
    """All that it takes to mark one question."""

    question: Question
    checks: list[Check]
    limits: Limits
    operators: dict[str, frozenset[str]] | None = None  # by check; None until the reference has run
    calls: dict[str, tuple[bytes, ...]] | None = None  # each check's, if all of them are pure

    def operators_of(self, key: str) -> frozenset[str]:
        return (self.operators or {}).get(key, frozenset())

    @property
    def same_process(self) -> bool:
        return any(check.same_process for check in self.checks)


@dataclass
class Suite:
    """The hidden tests, once the reference has passed them."""

    course: Course
    # Tests that may share the student's code, or each other's state, are in one group.
    groups: list[list[Rubric]]
    last: dict[str, int]  # each test function's last number
    modules: list[str]  # the student's modules that ordinary tests import
    metrics: set[str] = field(default_factory=set)  # the names that the reference reported
    bytecode: dict[str, bytes] = field(default_factory=dict)  # of the `same_process` tests

    @cached_property
    def rubrics(self) -> list[Rubric]:
        return [rubric for group in self.groups for rubric in group]

    @cached_property
    def checks(self) -> list[Check]:
        return [check for rubric in self.rubrics for check in rubric.checks]


class Conditions(NamedTuple):
    """How the code is run. The default is as it was written."""

    stand_ins: tuple[Question, ...] = ()  # earlier questions, which the reference answers
    imports: tuple[str, ...] = ()  # statements that supply a forgotten import
    experiments: bool = True  # whether to run what lies outside the definitions
    files: tuple[tuple[str, bytes], ...] = ()  # laid over the student's


AS_WRITTEN = Conditions()


class Stop(NamedTuple):
    """A limit or a crash that ended a question."""

    cause: str
    quote: Quote


class Loading(NamedTuple):
    """What went wrong outside the functions, when the files were imported."""

    stuck: dict[tuple[str, int], str]  # the statements that hang or crash, and how
    errors: list[Remark]
    left_out: list[Remark]  # the experiments, if those were not run
    refused: list[str]  # by the sandbox


@dataclass(eq=False)
class Attempt:
    """One pass over a question's checks."""

    rubric: Rubric
    conditions: Conditions
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    stop: Stop | None = None
    stood_in: list[Question] = field(default_factory=list)  # the stand-ins that were called
    refused: list[str] = field(default_factory=list)  # by the sandbox
    batch: Batch | None = None  # if the calls went all at once

    @property
    def question(self) -> Question:
        return self.rubric.question

    def share_of(self, check: Check) -> float:
        verdict = self.verdicts.get(check.key)
        return verdict.share if verdict and not self.stop else 0.0

    @property
    def share(self) -> float:
        """The share of the question's points that the checks give."""
        checks = self.rubric.checks
        lost = sum(check.weight * (1 - self.share_of(check)) for check in checks)
        return 1 - lost / sum(check.weight for check in checks)

    @property
    def failed(self) -> list[Check]:
        verdicts = () if self.stop else self.verdicts.values()
        passed = {verdict.key for verdict in verdicts if verdict.passed}
        return [check for check in self.rubric.checks if check.key not in passed and check.weight]

    @property
    def error(self) -> Error | None:
        """The first that the student's code raised in a failed check."""
        return next((verdict.error for verdict in self.verdicts.values() if verdict.error), None)

    def awaits(self, key: str) -> bool:
        """Say whether this check has yet to run."""
        return not self.stop and key not in self.verdicts

    def add(self, verdict: Verdict) -> None:
        """Take a verdict in. Of several on one check, the worst counts."""
        earlier = self.verdicts.get(verdict.key)
        if not earlier or verdict.share < earlier.share:
            self.verdicts[verdict.key] = verdict


def verdicts_of(attempts: Iterable[Attempt]) -> list[Verdict]:
    return [verdict for attempt in attempts for verdict in attempt.verdicts.values()]
