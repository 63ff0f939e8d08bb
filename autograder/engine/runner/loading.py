"""Loads the suite: runs the reference as if it were a student, and refuses what cannot be used."""

import math
import pickle
import shutil
from contextlib import suppress

from msgspec.structs import replace

from autograder.course.settings import Course, Limits
from autograder.engine.runner import same_process
from autograder.engine.runner.attempts import Attempt, Rubric, Suite, verdicts_of
from autograder.engine.runner.processes import Processes
from autograder.engine.runner.protocol import (
    FOOTPRINT_FILE,
    Check,
    Collected,
    Footprint,
    Report,
    RunChecks,
    Verdict,
)
from autograder.engine.runner.rubrics import group_checks
from autograder.engine.runner.runner import Runner
from autograder.engine.runner.stops import SETTINGS, stoppage
from autograder.engine.runner.workspace import Workspace
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.protocol import Begin
from autograder.engine.sandbox.watchdog import Budget
from autograder.model.errors import GraderError, ReferenceFails, UsageError

MARGIN = 10  # a limit that is left at its default allows at least this many times the reference
PATIENCE = 600  # seconds for the reference, where a limit is left at its default
TIMES = ("call_seconds", "question_seconds", "wall_seconds")
UNUSABLE = "the hidden suite cannot be used"
WAY_OUT = (
    "Move that part into a @sandboxed function, or mark the test with @pytest.mark.same_process: "
    "see docs/boundary.md"
)
WHOLE_COURSE = "It loads under plain pytest, so set `same_process = true`: see docs/boundary.md"


def mentions_same_process(processes: Processes) -> bool:
    """Say whether any test may run beside the student's code."""
    texts = processes.test_files.values()
    return processes.course.same_process or any(b"same_process" in text for text in texts)


def collect(processes: Processes) -> tuple[list[Check], Footprint]:
    """Return the suite's checks, and what collecting them touched."""
    course, limits = processes.course, _patient(processes.course.limits)
    workspace = _reference_workspace(processes, Suite(course, [], {}, []))
    try:
        beside: list[Check] = []
        if mentions_same_process(processes):
            beside, problems = same_process.collect(workspace, limits)
            if course.same_process and problems:
                raise UsageError(f"{UNUSABLE}: {problems[0]}")
        ordinary_files = {check.file for check in beside if not check.same_process}
        beside = [check for check in beside if check.file not in ordinary_files]
        if course.same_process:
            return beside, workspace.footprint
        processes.start_testers(ignored=sorted({check.file for check in beside}))
        return [*_collect_ordinary(workspace, limits), *beside], workspace.footprint
    except Stopped as stopped:
        raise UsageError(f"the solutions {stoppage(stopped.cause, limits)}") from stopped
    finally:
        workspace.close()


def _collect_ordinary(workspace: Workspace, limits: Limits) -> list[Check]:
    program, reports = workspace.program, list[Report]()
    program.begin(Begin())
    program.allow(limits)
    order = RunChecks(program.folder, keys=None, last={})
    finished = workspace.processes.testers.run(order, limits, program.call, reports.append)
    workspace.footprint.add(finished.footprint or Footprint())
    collected = reports[0]
    assert isinstance(collected, Collected)
    problem = "".join(collected.problems[:1])
    if finished.notes:
        file = problem.partition(": ")[0]
        raise UsageError(f"{UNUSABLE}: {file}: {finished.notes[0]}. {WAY_OUT}")
    if problem:
        needs_same_process = not same_process.collect(workspace, limits)[1]
        advice = f". {WHOLE_COURSE}" if needs_same_process else ""
        raise UsageError(f"{UNUSABLE}: {problem}{advice}")
    return collected.checks


def load_suite(
    processes: Processes, course: Course, checks: list[Check], footprint: Footprint
) -> Suite:
    """Run the reference, and return the suite with each question's limits and calls."""
    groups = group_checks(course, checks, _patient(course.limits))
    last = {check.test: check.number for check in checks}
    suite = Suite(course, groups, last, modules=[])
    for rubric in suite.rubrics:
        _refuse_reference_fixture(rubric)
        if all(check.pure for check in rubric.checks):
            rubric.calls = {check.key: () for check in rubric.checks}
    ordinary = [check for check in suite.checks if not check.same_process]
    footprint.modules |= {module for check in ordinary for module in check.modules}

    workspace, attempts = _run_reference(processes, suite, footprint)
    is_usable = all(attempt.stop or not _failed(attempt) for attempt in attempts)
    if not is_usable and processes.is_confined and ordinary:
        # The tests may need a file that they are kept from until they are seen to.
        _run_reference(processes, suite, footprint, confine=False)
    if (not is_usable and ordinary) or footprint.modules != set(suite.modules):
        workspace, attempts = _run_reference(processes, suite, footprint)
    _save(processes, footprint)

    rehearsed = {attempt.rubric: _rehearsed(workspace, attempt) for attempt in attempts}
    stretched = [rubric.limits for rubric in rehearsed.values() if rubric.limits != course.limits]
    seconds = course.limits.student_seconds + sum(limits.question_seconds for limits in stretched)
    return Suite(
        course=replace(course, limits=replace(course.limits, student_seconds=seconds)),
        groups=[[rehearsed[rubric] for rubric in group] for group in groups],
        last=last,
        modules=suite.modules,
        metrics={name for verdict in verdicts_of(attempts) for name, _ in verdict.metrics},
        bytecode=suite.bytecode,
    )


def _reference_workspace(processes: Processes, suite: Suite) -> Workspace:
    return Workspace(processes, suite, processes.solutions, Budget(math.inf))


def _save(processes: Processes, footprint: Footprint) -> None:
    (processes.sandbox.notes / FOOTPRINT_FILE).write_bytes(pickle.dumps(footprint))


def _run_reference(
    processes: Processes, suite: Suite, footprint: Footprint, confine: bool = True
) -> tuple[Workspace, list[Attempt]]:
    """Run every check once, and add what the tests touched to the footprint."""
    order = list(suite.course.assignment.parts)
    suite.modules = sorted(footprint.modules, key=lambda m: (order.index(m.partition(".")[0]), m))
    _save(processes, footprint)
    workspace = _reference_workspace(processes, suite)
    workspace.confine &= confine
    with Runner(workspace) as runner:
        for error in runner.loading().errors:
            raise UsageError(f"solutions/{error.file}, line {error.line} {error.text}")
        attempts = runner.run(suite.rubrics)
    processes.end_idle_tester()
    footprint.add(workspace.footprint)
    return workspace, attempts


def _failed(attempt: Attempt) -> list[Check]:
    """List the checks that the reference neither passed nor skipped."""
    verdicts = attempt.verdicts
    settled = {key for key, verdict in verdicts.items() if verdict.passed or verdict.skipped}
    return [check for check in attempt.rubric.checks if check.key not in settled]


def _rehearsed(workspace: Workspace, attempt: Attempt) -> Rubric:
    """Return the question's rubric as the reference's run has settled it."""
    question = attempt.question
    _refuse_faults(workspace, attempt)
    passed = {key: verdict for key, verdict in attempt.verdicts.items() if verdict.passed}
    checks = [check for check in attempt.rubric.checks if check.key in passed]
    if not any(check.weight for check in checks):
        first = attempt.rubric.checks[0]
        raise ReferenceFails(
            question.id,
            f"{first.test} is skipped, so {question.id} has no checks: "
            f"{attempt.verdicts[first.key].detail}. Mark it with @pytest.mark.skip",
        )
    longest, total, asleep = workspace.program.times.get(question.id, (0, 0, 0))
    _, beside, beside_asleep = workspace.times.get(question.id, (0, 0, 0))
    total = max(total, beside, workspace.seconds[question.id])
    limits = _stretched(workspace.suite.course.limits, (longest, total, max(asleep, beside_asleep)))
    operators = {key: verdict.operators for key, verdict in passed.items() if verdict.operators}
    calls = {check.key: passed[check.key].requests for check in checks}
    return Rubric(question, checks, limits, operators, None if attempt.batch is None else calls)


def _refuse_reference_fixture(rubric: Rubric) -> None:
    for check in rubric.checks:
        if check.same_process and check.uses_reference:
            problem = "it runs beside the student's code, where there is no `reference`"
            raise ReferenceFails(rubric.question.id, f"{check.test} cannot be used: {problem}")


def _refuse_faults(workspace: Workspace, attempt: Attempt) -> None:
    question, checks = attempt.question.id, attempt.rubric.checks
    if attempt.stop:
        test = checks[min(len(attempt.verdicts), len(checks) - 1)].test
        stop = stoppage(attempt.stop.cause, attempt.rubric.limits)
        setting = SETTINGS.get(attempt.stop.cause)
        advice = f"Raise `{setting}` under [limits] in course.toml" if setting else WAY_OUT
        raise ReferenceFails(question, f"in {test}, the reference {stop} {advice}")
    for check in checks:
        verdict = attempt.verdicts.get(check.key) or Verdict(
            check.key, False, detail="it is missing"
        )
        if not verdict.refusals and (verdict.passed or verdict.skipped):
            continue
        plain = (
            None if check.same_process else run_plainly(workspace, [attempt.rubric]).get(check.key)
        )
        is_the_boundary = verdict.refusals or (plain and plain.passed)
        if is_the_boundary or same_process.second_opinion(workspace, [(attempt, check)]):
            seen = verdict.refusals[0] if verdict.refusals else verdict.detail
            problem = f"it does not run across the boundary as under plain pytest ({seen})"
            raise ReferenceFails(question, f"{check.test} cannot be used: {problem}. {WAY_OUT}")
        detail = plain.detail if plain and plain.detail else verdict.detail
        if check.same_process and attempt.refused:
            detail += f". The sandbox did not let it {attempt.refused[0]}"
        raise ReferenceFails(question, f"the reference solution fails {check.test}: {detail}")


def run_plainly(workspace: Workspace, rubrics: list[Rubric]) -> dict[str, Verdict]:
    """Return plain pytest's verdicts on the staff's own code, unconfined. It may stop early."""
    reports: list[Report] = []
    checks = [check for rubric in rubrics for check in rubric.checks if not check.same_process]
    if not checks:
        return {}
    folder = workspace.processes.sandbox.new_folder(workspace.files)
    keys = frozenset(check.key for check in checks)
    order = RunChecks(folder, keys, workspace.suite.last, direct=True)
    with suppress(Stopped, GraderError):
        workspace.processes.testers.run(order, rubrics[0].limits, bytes, reports.append)
    shutil.rmtree(folder, ignore_errors=True)
    return {report.key: report for report in reports if isinstance(report, Verdict)}


def _defaults(limits: Limits) -> list[str]:
    return [name for name in TIMES if getattr(limits, name) == getattr(Limits(), name)]


def _patient(limits: Limits) -> Limits:
    return replace(limits, **dict.fromkeys(_defaults(limits), PATIENCE))


def _stretched(limits: Limits, times: tuple[float, ...]) -> Limits:
    """Lengthen the default limits in threefold steps, so that they seldom change between runs."""
    longer = {}
    for name in _defaults(limits):
        usual, needed = getattr(limits, name), MARGIN * times[TIMES.index(name)]
        if needed > usual:
            longer[name] = usual * 3 ** math.ceil(math.log(needed / usual, 3))
    return replace(limits, **longer)
