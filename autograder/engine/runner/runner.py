"""Runs the suite on one set of files. This is all that the rules of marking see of processes."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from autograder.engine.proxy.wire import MB
from autograder.engine.runner import same_process
from autograder.engine.runner.across import quote_again, run_batch, run_ordinary
from autograder.engine.runner.attempts import (
    AS_WRITTEN,
    Attempt,
    Conditions,
    Loading,
    Rubric,
    verdicts_of,
)
from autograder.engine.runner.protocol import Check, Diagnose, Findings, Quote
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program
from autograder.model.errors import GraderError

MAX_QUOTED_APART = 2  # ordinary checks; more than that share a new worker

Failure = tuple[Attempt, Check]


class Runner:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._loadings: dict[bool, Loading] = {}  # with the experiments, and without
        self._findings: dict[Attempt, Findings | None] = {}
        self.suite, self.budget = workspace.suite, workspace.budget
        self.files = workspace.files  # the student's, and the given modules that they left out
        self.given = workspace.processes.given

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    @property
    def notes(self) -> list[str]:
        """What pytest had to say about collecting the suite with these files."""
        return self._workspace.notes

    def loading(self, experiments: bool = True) -> Loading:
        """Import the files in a new worker, once, and return what went wrong.

        That worker has seen no hidden input, so its words are safe to show.
        """
        if experiments not in self._loadings:
            self._workspace.use(Conditions(experiments=experiments), fresh=True)
            program = self._workspace.program
            with suppress(Stopped):
                if program.modules:
                    program.open()
            self._loadings[experiments] = _loading_of(program)
        return self._loadings[experiments]

    def run(
        self, rubrics: Sequence[Rubric], conditions: Conditions = AS_WRITTEN, fresh: bool = False
    ) -> list[Attempt]:
        """Return an attempt at each question. With `fresh`, the worker is a new one."""
        workspace = self._workspace
        workspace.use(conditions, fresh)
        attempts = [Attempt(rubric, conditions) for rubric in rubrics]
        run_ordinary(workspace, [attempt for attempt in attempts if attempt.rubric.calls is None])
        for attempt in attempts:
            if attempt.rubric.calls is not None and not run_batch(workspace, attempt):
                run_ordinary(workspace, [attempt])
        forgiven = same_process.run_beside(workspace, attempts, conditions)
        if forgiven and not self.suite.modules:  # so no other worker has imported the files
            self._loadings[conditions.experiments] = _loading_of(forgiven)
        # While the worker's files are still there, since its code may have caught the error.
        has_failed = any(attempt.failed for attempt in attempts)
        if has_failed and shutil.disk_usage(workspace.processes.sandbox.scratch).free < MB:
            raise GraderError("the disk is full")
        return attempts

    def findings(self, attempt: Attempt) -> Findings | None:
        """Hold the answers to all of the reference's calls against the known mistakes."""
        if attempt not in self._findings:
            self._findings[attempt] = None
            if not attempt.stop and any(not check.same_process for check in attempt.failed):
                try:
                    self._findings[attempt] = self._examine(attempt)
                except Stopped:
                    self._workspace.program.close()
        return self._findings[attempt]

    def quotes(self, failures: Sequence[Failure]) -> list[Quote]:
        """Run failed checks again in a new worker, and return what happened in each.

        The first worker has seen every hidden input, and could spell them out in an answer. A new
        one sees only the checks that the student is about to be shown.
        """
        ordinary = [(attempt, check) for attempt, check in failures if attempt.batch is None]
        together = self._quote_ordinary(ordinary) if len(ordinary) > MAX_QUOTED_APART else {}
        return [together.get(check.key) or self._quote(tried, check) for tried, check in failures]

    def is_repeatable(self, attempt: Attempt, key: str, step: int) -> bool:
        """Say whether one call of a pure check gives the very same reply in a new worker."""
        assert attempt.batch
        request, reply = attempt.batch[key][step]
        workspace = self._workspace
        workspace.use(attempt.conditions, fresh=True)
        try:
            workspace.begin(Attempt(attempt.rubric, attempt.conditions), is_batch=True)
            return workspace.program.call_all([request]) == [reply]
        except Stopped:
            workspace.program.close()
            return False

    def second_opinion(self, failures: Sequence[Failure]) -> set[str]:
        """Return the keys of those ordinary checks that pass beside the student's code."""
        return same_process.second_opinion(self._workspace, failures)

    def _examine(self, attempt: Attempt) -> Findings | None:
        workspace, rubric, batch = self._workspace, attempt.rubric, attempt.batch
        keys = tuple(check.key for check in rubric.checks)
        failed = tuple(check.key for check in attempt.failed)
        order = Diagnose(rubric.question, keys, failed, batch, workspace.confine)
        if batch is None:
            workspace.use(attempt.conditions)
            workspace.begin(Attempt(rubric, attempt.conditions))
            return workspace.ask_tester(order, rubric, workspace.program.call).findings
        cache = workspace.processes.verdicts
        cache_key = (keys, failed, *(reply for made in batch.values() for _, reply in made))
        findings: Findings | None = cache.get(cache_key)
        if not findings:
            findings = workspace.ask_tester(order, rubric, lambda _: b"").findings
            cache.add(cache_key, findings)
        return findings

    def _quote(self, attempt: Attempt, check: Check) -> Quote:
        workspace, verdict = self._workspace, attempt.verdicts.get(check.key)
        again = Attempt(attempt.rubric, attempt.conditions)
        workspace.use(attempt.conditions, fresh=True)
        if attempt.batch and verdict and verdict.is_foreseen and verdict.quote:
            try:
                return quote_again(workspace, again, verdict, attempt.batch[check.key])
            except Stopped:
                workspace.program.close()
                return Quote()
        run_ordinary(workspace, [again], quote=[check.key])
        if verdict := again.verdicts.get(check.key):
            return verdict.quote or Quote(passes_alone=verdict.passed)
        return Quote()

    def _quote_ordinary(self, failures: Sequence[Failure]) -> dict[str, Quote]:
        """Quote, from one new worker, the checks that failed under the first one's conditions."""
        conditions = failures[0][0].conditions
        alike = [(tried, check) for tried, check in failures if tried.conditions == conditions]
        attempts = [Attempt(attempt.rubric, conditions) for attempt, _ in alike]
        self._workspace.use(conditions, fresh=True)
        run_ordinary(self._workspace, attempts, quote=[check.key for _, check in alike])
        quotes = {verdict.key: verdict.quote for verdict in verdicts_of(attempts)}
        # One may have nothing to say, since a fixture that it shares has failed in an earlier test.
        return {key: quote for key, quote in quotes.items() if quote and quote != Quote()}


def _loading_of(program: Program) -> Loading:
    errors, left_out = program.loaded.errors, program.loaded.left_out
    return Loading(dict(program.stuck), errors, left_out, program.refused if errors else [])
