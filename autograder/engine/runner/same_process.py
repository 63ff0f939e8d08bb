"""Runs checks by plain pytest beside the student's code, in a confined worker of their own.

That worker never holds the solutions, and nothing passes from it to another.
"""

import math
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, msgpack
from msgspec.structs import replace

from autograder.course.settings import Limits
from autograder.engine.runner.attempts import AS_WRITTEN, Attempt, Conditions, Stop, verdicts_of
from autograder.engine.runner.protocol import Check, Quote, RunBeside, Verdict
from autograder.engine.runner.suite_files import SuiteFiles, suite_files
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.libraries import libraries
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin
from autograder.model.submission import Files
from autograder.source import as_text

INSIDE = "autograder.engine.runner.tester.beside"
CLASH = "the tests have a file called {}, which took the place of the student's"
MAX_REPORT = 20_000  # bytes, on one check
REPORTS: dict[str, Any] = {
    "collected": tuple[list[Check], list[str]],
    "started": str,
    "verdict": Verdict,
    "finished": None,
}

decode_report = msgpack.Decoder(tuple[str, Raw]).decode


def whole_suite(workspace: Workspace) -> SuiteFiles:
    return suite_files(workspace.processes, frozenset(), frozenset())


def _files_for(workspace: Workspace, chosen: set[str]) -> SuiteFiles:
    others = {check.test for check in workspace.suite.checks} - chosen
    return suite_files(workspace.processes, frozenset(chosen), frozenset(others))


def _order(workspace: Workspace, tests: SuiteFiles, explain: bool, is_reference: bool) -> RunBeside:
    return RunBeside(
        course=workspace.suite.course,
        keys=None,
        last=workspace.suite.last,
        explain=explain,
        is_reference=is_reference,
        files=tuple(path for path in tests.files if path.endswith(".py")),
        root=tests.root,
        settings=tests.settings,
    )


def collect(workspace: Workspace, limits: Limits) -> tuple[list[Check], list[str]]:
    """Return the checks that plain pytest collects beside these files, and its complaints."""
    tests = whole_suite(workspace)
    order = _order(workspace, tests, explain=True, is_reference=True)
    with _program(workspace, tests, AS_WRITTEN, imports_first=False) as program:
        program.begin(Begin())
        program.allow(limits)
        collected: tuple[list[Check], list[str]] = next(_reports(program, order))[1]
    return collected


def run_beside(
    workspace: Workspace, attempts: list[Attempt], conditions: Conditions
) -> Program | None:
    """Fill in the verdicts on the attempts' `same_process` checks.

    Plain pytest imports the files as they are. If that fails, they are imported forgivingly and
    the checks run again, and then the program that did so is returned.
    """
    attempts = [attempt for attempt in attempts if attempt.rubric.same_process]
    if not attempts:
        return None
    suite, is_reference = workspace.suite, attempts[0].rubric.operators is None
    tests = _files_for(workspace, {check.test for check in suite.checks if check.same_process})
    tests = tests._replace(files=tests.files | suite.bytecode)
    order = _order(workspace, tests, explain=True, is_reference=is_reference)

    def run(imports_first: bool) -> tuple[Program, list[Attempt]]:
        trials = [Attempt(attempt.rubric, conditions) for attempt in attempts]
        by_key = {c.key: trial for trial in trials for c in trial.rubric.checks if c.same_process}
        program = _program(workspace, tests, conditions, imports_first)
        _run_checks(workspace, program, order, by_key)
        workspace.times |= program.times
        return program, trials

    is_plain = conditions.experiments and not conditions.imports
    forgiven, (_, trials) = None, run(imports_first=not is_plain)
    if is_plain and not is_reference and any(map(_failed_to_import, trials)):
        forgiven, again = run(imports_first=True)
        trials = [
            max(pair, key=lambda trial: trial.share) for pair in zip(again, trials, strict=True)
        ]
    clashes = tuple(map(CLASH.format, _clashes(workspace, tests)))
    for attempt, trial in zip(attempts, trials, strict=True):
        for key, verdict in trial.verdicts.items():
            attempt.verdicts[key] = verdict._replace(refusals=() if verdict.passed else clashes)
        attempt.stop = attempt.stop or trial.stop
        attempt.refused += trial.refused
    return forgiven


def second_opinion(workspace: Workspace, failures: Sequence[tuple[Attempt, Check]]) -> set[str]:
    """Run ordinary checks beside the student's code, and return the keys of those that pass."""
    failures = [
        (attempt, check)
        for attempt, check in failures
        if not (check.same_process or check.uses_reference)
    ]
    if not failures:
        return set()
    trials = {attempt: Attempt(attempt.rubric, AS_WRITTEN) for attempt, _ in failures}
    # Nothing that this worker says reaches the student, so it gets those files whole.
    files = {check.file for _, check in failures}
    tests = _files_for(workspace, {c.test for c in workspace.suite.checks if c.file in files})
    order = _order(workspace, tests, explain=False, is_reference=False)
    program = _program(workspace, tests, AS_WRITTEN, imports_first=False)
    _run_checks(workspace, program, order, {check.key: trials[tried] for tried, check in failures})
    return {verdict.key for verdict in verdicts_of(trials.values()) if verdict.passed}


def _program(
    workspace: Workspace, tests: SuiteFiles, conditions: Conditions, imports_first: bool
) -> Program:
    """Return a program whose workers hold pytest, these tests and the student's files."""
    processes = workspace.processes
    files = tests.over(workspace.files | dict(conditions.files))
    imported = {module for check in workspace.suite.checks for module in check.modules}
    modules = sorted(imported) or processes.course.modules
    program = processes.program(files, modules, workspace.budget)
    program.sandbox = processes.sandbox.with_modules([INSIDE, *processes.tools])
    program.experiments = conditions.experiments
    if not imports_first:
        program.modules = []
    return program


def _clashes(workspace: Workspace, tests: SuiteFiles) -> list[str]:
    """List the student's own modules that their code imports, and that the suite's replace."""
    own = workspace.files
    differing = [
        path
        for path in sorted(own)
        if path.endswith(".py") and tests.root + path in tests.files
        if as_text(own[path]) != as_text(tests.files[tests.root + path])
    ]
    helpers = libraries(own, workspace.suite.course.modules).helpers if differing else []
    return [path for path in differing if path.removesuffix(".py") in helpers]


def _run_checks(
    workspace: Workspace, program: Program, order: RunBeside, by_key: dict[str, Attempt]
) -> None:
    """Fill in these checks' verdicts. After a stop, the rest go on in a new worker."""
    while keys := frozenset(key for key, attempt in by_key.items() if attempt.awaits(key)):
        current: Attempt | None = None
        try:
            program.begin(Begin(imports=by_key[min(keys)].conditions.imports))
            program.allow(_while_collecting(program, by_key[min(keys)]))
            for kind, body in _reports(program, order._replace(keys=keys)):
                if kind == "finished":
                    break
                key = getattr(body, "key", body)
                if kind == "collected" or key not in keys:
                    raise Stopped("garbled")
                if kind == "verdict":
                    by_key[key].add(_checked(body))
                    by_key[key].refused += [] if body.passed else program.refused
                elif by_key[key] is not current:
                    current = by_key[key]
                    # A test here is one long call, as far as the grader can see.
                    limits = current.rubric.limits
                    limits = replace(limits, call_seconds=limits.question_seconds)
                    program.allow(limits, announce=True, question=current.question.id)
            if order.is_reference:
                workspace.suite.bytecode |= _bytecode(Path(program.folder), order.files)
            return
        except Stopped as stopped:
            cause = "question" if stopped.cause == "call" else stopped.cause
            # What stops before any test has begun would stop them all.
            for attempt in [current] if current else [by_key[key] for key in keys]:
                attempt.stop = Stop(cause if current or cause == "student" else "load", Quote())
                attempt.refused += program.refused
        finally:
            program.close()


def _while_collecting(program: Program, attempt: Attempt) -> Limits:
    """Return the limits for importing the tests and the student's files."""
    limits = attempt.rubric.limits
    seconds = limits.question_seconds + program.limits.import_seconds
    return replace(limits, call_seconds=seconds, question_seconds=seconds)


def _bytecode(folder: Path, files: tuple[str, ...]) -> Files:
    """Return the tests as pytest has rewritten them, so that no student's worker has to."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for file in map(folder.joinpath, files)
        for path in file.parent.glob(f"__pycache__/{file.stem}.*pytest*.pyc")
    }


def _failed_to_import(attempt: Attempt) -> bool:
    is_stuck = attempt.stop is not None and attempt.stop.cause == "load"
    return is_stuck or any(verdict.failed_to_import for verdict in attempt.verdicts.values())


def _checked(verdict: Verdict) -> Verdict:
    """Keep only what a test can truly report, within its bounds."""
    share = verdict.share if 0 <= verdict.share <= 1 else 0.0
    return Verdict(
        key=verdict.key,
        passed=verdict.passed,
        share=share,
        skipped=verdict.skipped,
        remarks=verdict.remarks,
        metrics=tuple(pair for pair in verdict.metrics if math.isfinite(pair[1])),
        error=verdict.error,
        quote=verdict.quote,
        failed_to_import=verdict.failed_to_import,
        detail=verdict.detail,
    )


def _reports(program: Program, order: RunBeside) -> Iterator[tuple[str, Any]]:
    """Start pytest in the worker, and yield its reports. It waits after each until asked."""
    reply = program.run(INSIDE, "run", pickle.dumps(order))
    while True:
        try:
            kind, body = decode_report(reply)
            if len(reply) > MAX_REPORT and not order.is_reference:
                raise Stopped("garbled")
            yield kind, msgpack.decode(body, type=REPORTS[kind])
        except (msgspec.MsgspecError, UnicodeError, KeyError, RecursionError) as error:
            raise Stopped("garbled") from error
        reply = program.call(b"")
