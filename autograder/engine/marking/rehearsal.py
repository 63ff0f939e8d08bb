"""Loads the suite: runs the reference through the real sandbox, and refuses what cannot be used."""

import dataclasses
import math
import re
import shutil
from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from autograder.course.questions import Question
from autograder.course.settings import Course, Limits
from autograder.engine.marking.judges import Judges, StoppedIn
from autograder.engine.marking.messages import stoppage
from autograder.engine.marking.sessions import Attempt, Rubric, Sessions
from autograder.engine.proxy.trusted_side import WAY_OUT
from autograder.engine.runner.orders import (
    MOVE_TO_DATA,
    Check,
    Collected,
    Report,
    RunChecks,
    Verdict,
)
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program
from autograder.engine.sandbox.protocol import Begin
from autograder.model.errors import GraderError, ReferenceFails, UsageError

MARGIN = 10  # a limit that is left at its default allows at least this many times the reference
PATIENCE = 600  # seconds for the reference, where a limit is left at its default
TIMES = ("call_seconds", "question_seconds", "wall_seconds")


def collect(judges: Judges, reference: Program) -> list[Check]:
    reports: list[Report] = []
    limits = _patient(reference.limits)
    try:
        reference.begin(Begin())
        reference.allow(limits)
        judges.allow(limits)
        refusals = judges.run(
            RunChecks(reference.folder, None), reference.call, reports.append
        ).notes
    except Stopped as stopped:
        raise UsageError(f"the solutions {stoppage(stopped.cause, limits)}") from stopped
    if errors := reference.loaded.errors:
        raise UsageError(f"solutions/{errors[0].file}, line {errors[0].line} {errors[0].text}")
    collected = reports[0]
    assert isinstance(collected, Collected)
    if refusals or collected.problems:
        where = "".join(collected.problems[:1])
        problem = f"{where.partition(': ')[0]}: {refusals[0]}" if refusals else where
        raise UsageError(f"the hidden suite cannot be used: {problem}")
    return collected.checks


def question_ids(checks: list[Check]) -> dict[str, str]:
    """With no questions.toml: each test function's name, and its place too if another shares it."""
    tests = dict.fromkeys(check.test for check in checks)
    uses = Counter(test.rpartition("::")[2] for test in tests)
    return {
        test: name if uses[name := test.rpartition("::")[2]] == 1 else _dotted(test)
        for test in tests
    }


def _dotted(test: str) -> str:
    return re.sub(r"(\.py)?::|/", ".", test)


def with_collected(course: Course, checks: list[Check]) -> Course:
    ids, parts = question_ids(checks), course.assignment.parts
    found: dict[str, dict[str, Question]] = {name: {} for name in parts}
    for check in (each for each in checks if not each.skipped):
        question = found[check.part][check.test] = Question(ids[check.test], 1, part=check.part)
        question.function = ""
    if not any(found[name] for name in course.parts):
        raise UsageError(f"{course.assignment.grading} holds no test")
    parts = {name: replace(part, questions=[*found[name].values()]) for name, part in parts.items()}
    return replace(course, assignment=dataclasses.replace(course.assignment, parts=parts))


def rehearse(
    course: Course, checks: list[Check], sessions: Sessions, reference: Program
) -> list[Rubric]:
    rubrics = _rubrics(course, checks)
    attempts = {}
    for rubric in (each for each in rubrics if all(check.pure for check in each.checks)):
        if done := sessions.in_a_batch(reference, rubric, Begin()):
            attempts[rubric.question.id] = done
    rest = [each for each in rubrics if each.question.id not in attempts]
    attempts |= sessions.run_all(reference, rest, record=True)
    reference.close()  # which settles the last question's times
    rehearsed = []
    for rubric in rubrics:
        attempt = attempts[rubric.question.id]
        _refuse_faults(attempt, sessions, reference)
        verdicts = {key: each for key, each in attempt.verdicts.items() if each.passed}
        if not (kept := [check for check in rubric.checks if check.key in verdicts]):
            raise ReferenceFails(
                rubric.question.id,
                f"{rubric.checks[0].test} is skipped, so {rubric.question.id} has no checks: "
                f"{attempt.verdicts[rubric.checks[0].key].detail}. Mark it with @pytest.mark.skip",
            )
        limits = _stretched(course.limits, reference.times.get(rubric.question.id, (0, 0, 0)))
        operators = {key: each.operators for key, each in verdicts.items() if each.operators}
        calls = None
        if attempt.replies is not None:
            calls = {check.key: verdicts[check.key].requests or () for check in kept}
        rehearsed.append(Rubric(rubric.question, kept, limits, operators, calls))
    return rehearsed


def _rubrics(course: Course, checks: list[Check]) -> list[Rubric]:
    known, ids = {each.id for each in course.assignment.questions}, question_ids(checks)
    by_question: dict[str, list[Check]] = {}
    for check in (each for each in checks if not each.skipped):
        marks = check.marks & known if course.assignment.declared else {ids[check.test]}
        if len(marks) != 1 or not 0 < check.weight < math.inf:
            need = "a weight above 0" if len(marks) == 1 else "the marker of exactly one question"
            raise UsageError(f"the hidden suite cannot be used: {check.test} needs {need}")
        by_question.setdefault(min(marks), []).append(check)
    # Those of an earlier part that a graded one needs tell where follow-through is due.
    questions = [
        q for q in course.assignment.questions if q.part in course.modules and not q.manual
    ]
    if empty := [each.id for each in questions if each.id not in by_question]:
        raise ReferenceFails(empty[0], f"the hidden suite has no test with @pytest.mark.{empty[0]}")
    return [Rubric(each, by_question[each.id], _patient(course.limits)) for each in questions]


def _refuse_faults(attempt: Attempt, sessions: Sessions, reference: Program) -> None:
    question, limits = attempt.rubric.question.id, attempt.rubric.limits
    if stopped := attempt.stopped:
        checks = attempt.rubric.checks
        test = checks[min(len(attempt.verdicts), len(checks) - 1)].test
        advice = "Raise that under [limits] in course.toml"
        text = f"in {test}, the reference {stoppage(stopped.cause, limits)} {advice}"
        raise ReferenceFails(question, text)
    for check in attempt.rubric.checks:
        verdict = attempt.verdicts.get(check.key) or Verdict(
            check.key, False, detail="it is missing"
        )
        if verdict.refusals:
            raise ReferenceFails(question, f"{check.test} cannot be used: {verdict.refusals[0]}")
        if verdict.passed or verdict.skipped:
            continue
        plain = run_plainly(sessions, reference, [attempt.rubric]).get(check.key)
        if plain and plain.passed:
            advice = "" if MOVE_TO_DATA in verdict.detail else f". {WAY_OUT}"
            raise ReferenceFails(
                question,
                f"{check.test} cannot be used: it passes under plain pytest, but not with the "
                f"reference in the sandbox ({verdict.detail}){advice}",
            )
        detail = plain.detail if plain and plain.detail else verdict.detail
        raise ReferenceFails(question, f"the reference solution fails {check.test}: {detail}")


def run_plainly(sessions: Sessions, program: Program, rubrics: list[Rubric]) -> dict[str, Verdict]:
    """Plain pytest's verdicts on the staff's own code, in the judge itself. It may stop early."""
    reports: list[Report] = []
    keys = frozenset().union(*(each.keys for each in rubrics))
    folder = program.sandbox.new_folder(program.files)
    sessions.judges.allow(rubrics[0].limits)
    with suppress(StoppedIn, GraderError):
        sessions.judges.run(RunChecks(folder, keys, direct=True), bytes, reports.append)
    shutil.rmtree(folder, ignore_errors=True)
    return {each.key: each for each in reports if isinstance(each, Verdict)}


def _defaults(limits: Limits) -> list[str]:
    return [name for name in TIMES if getattr(limits, name) == getattr(Limits(), name)]


def _patient(limits: Limits) -> Limits:
    return replace(limits, **dict.fromkeys(_defaults(limits), PATIENCE))


def _stretched(limits: Limits, times: tuple[float, ...]) -> Limits:
    """In threefold steps, so that the reference's time seldom changes the limit from run to run."""
    longer = {}
    for name in _defaults(limits):
        usual, needed = getattr(limits, name), MARGIN * times[TIMES.index(name)]
        if needed > usual:
            longer[name] = usual * 3 ** math.ceil(math.log(needed / usual, 3))
    return replace(limits, **longer)
