"""Marks one set of files by the rules in docs/marking.md: run, retry, diagnose, score, describe.

Every question runs as written first. The other stages then take the questions in order, since what
one has paid for is forgiven in the next.
"""

import math
from dataclasses import dataclass

from autograder.course.questions import Question
from autograder.engine.marking.code import StudentCode
from autograder.engine.marking.describe import describe, flags_on, notes_on_loading, portable
from autograder.engine.marking.diagnose import diagnose, is_not_started
from autograder.engine.marking.records import Explained, Scored
from autograder.engine.marking.retry import retry
from autograder.engine.marking.score import score
from autograder.engine.runner.attempts import Attempt, Rubric, verdicts_of
from autograder.engine.runner.runner import Runner
from autograder.model.flags import Flag, flag
from autograder.model.results import QuestionResult, StudentResult
from autograder.model.wording import listed

MAX_NOTES, MAX_FLAGS, MAX_NOTE_LENGTH = 10, 100, 600


@dataclass
class Marked:
    """A result, and what it takes to ask for a second opinion on it."""

    result: StudentResult
    scored: list[Scored]
    runner: Runner


def mark(runner: Runner, id_: str, parts: list[str], give_up_at: float = math.inf) -> Marked:
    """Mark these parts. Once `give_up_at` points are lost, the rest keep their marks as written."""
    code = StudentCode(runner.suite.course, runner.files)
    groups = [[r for r in group if r.question.part in parts] for group in runner.suite.groups]
    rubrics = [rubric for group in groups for rubric in group]
    runner.loading()
    as_written = dict(zip(rubrics, runner.run(rubrics), strict=True))
    unmarked: dict[Rubric, Attempt] = {}
    scored: list[Scored] = []
    for group in groups:
        attempts = [as_written[rubric] for rubric in group if rubric.question.points]
        if round(sum(earlier.loss for earlier in scored), 6) >= give_up_at:
            scored += map(_as_written, attempts)
            continue
        if any(_is_worth_a_retry(code, attempt) for attempt in attempts):
            broken = _broken_before(runner, attempts[0].question, parts, scored, unmarked)
            attempts = retry(runner, code, attempts, broken, scored)
        for explained in diagnose(runner, code, attempts, scored):
            scored.append(score(code, explained, scored))
    result = _result(runner, code, id_, scored)
    result.metrics = _metrics(runner, list(as_written.values()))
    return Marked(result, scored, runner)


def _as_written(attempt: Attempt) -> Scored:
    explained = Explained(attempt, "right" if attempt.share == 1 else "wrong")
    return Scored(explained, attempt.question.points * attempt.share)


def _is_worth_a_retry(code: StudentCode, attempt: Attempt) -> bool:
    if attempt.share == 1 or attempt.question.part not in code.by_module:
        return False
    return not is_not_started(code, attempt)


def _broken_before(
    runner: Runner,
    question: Question,
    parts: list[str],
    scored: list[Scored],
    unmarked: dict[Rubric, Attempt],
) -> list[Question]:
    """List the earlier functions that are wrong, in this question's part and those that it needs.

    A part that earns no marks here is run too, and kept in `unmarked`, since its mistakes must cost
    none.
    """
    reachable = (question.part, *runner.suite.course.assignment.parts[question.part].needs)
    needed = [
        rubric
        for rubric in runner.suite.rubrics
        if rubric.question.part in reachable and rubric.question.part not in parts
        if rubric.question.function and rubric not in unmarked
    ]
    if needed:
        unmarked |= zip(needed, runner.run(needed), strict=True)
    handed_in = (outcome.attempt for outcome in scored if outcome.explained.state != "missing")
    return [
        attempt.question
        for attempt in (*unmarked.values(), *handed_in)
        if attempt.failed and attempt.question.function and attempt.question.part in reachable
    ]


def _result(runner: Runner, code: StudentCode, id_: str, scored: list[Scored]) -> StudentResult:
    questions: dict[str, QuestionResult] = {
        outcome.question.id: describe(code, outcome, scored[:position])
        for position, outcome in enumerate(scored)
    }
    total = round(sum(question.score for question in questions.values()), 2)
    result = StudentResult(id_, "graded", total, total, questions=questions)
    flags = [
        flag("forbidden", place=place, where=code.name(place), use=use)
        for place, use in code.forbidden_uses()
    ]
    result.notes = _notes(runner, code, scored, [found.text for found in flags])
    flags += [found for outcome in scored for found in flags_on(code, outcome)]
    if any(outcome.loss > 0 for outcome in scored):
        unread = {error.file for error in runner.loading().errors if error.kind == "syntax"}
        if newer := code.newer_python(unread):
            return StudentResult(id_, "error", reason=_advice_on_python(*newer))
        flags += _flags_on_the_whole(runner, code)
    # One line that Python cannot read may be behind every question's failure.
    by_text: dict[str, Flag] = {}
    for found in flags:
        by_text.setdefault(found.text, found)
    result.add_flags(*list(by_text.values())[:MAX_FLAGS])
    return result


def _advice_on_python(file: str, version: str) -> str:
    return (
        f"{file} uses syntax from Python {version}, which is newer than the grader's. "
        f"Grade this student again with Python {version} or later."
    )


def _notes(runner: Runner, code: StudentCode, scored: list[Scored], first: list[str]) -> list[str]:
    limits = runner.suite.course.limits
    notes = [*first, *notes_on_loading(code, runner.loading(), limits), *runner.notes]
    if not all(outcome.attempt.conditions.experiments for outcome in scored):
        notes += notes_on_loading(code, runner.loading(experiments=False), limits)
    notes = list(dict.fromkeys(portable(note)[:MAX_NOTE_LENGTH] for note in notes))
    if (extra := len(notes) - MAX_NOTES) > 0:
        notes[MAX_NOTES:] = [f"And {extra} more like these."]
    return notes


def _flags_on_the_whole(runner: Runner, code: StudentCode) -> list[Flag]:
    """Return the flags on lost marks that belong to no one question."""
    flags = [flag("out-of-time")] if runner.budget.exhausted else []
    if refused := runner.loading().refused:
        flags.append(flag("refused-on-import", refused=listed([*map(portable, refused)], 3)))
    parts = runner.suite.course.assignment.parts
    for name in sorted(parts.keys() & set(code.imported) - code.by_module.keys()):
        # With no function to write in it, it may have been given.
        if not any(question.function for question in parts[name].questions):
            flags.append(flag("not-handed-in", module=name))
    return flags


def _metrics(runner: Runner, attempts: list[Attempt]) -> dict[str, float]:
    """Return what the tests measured of the code as written, under the reference's names."""
    measured = {name: value for verdict in verdicts_of(attempts) for name, value in verdict.metrics}
    return {name: value for name, value in measured.items() if name in runner.suite.metrics}


def second_opinion(marked: Marked, result: StudentResult) -> list[Flag]:
    """Flag each question of the final result with a failed check that passes under plain pytest.

    It comes last, and only its verdicts are kept, since the student's code could fake them.
    """
    # A known mistake is held against plain pytest when the assignment is released.
    known = {
        outcome.question.function for outcome in marked.scored if outcome.explained.diagnosis.exact
    }
    finished = [outcome for outcome in marked.scored if not outcome.attempt.stop]
    failures = [
        (outcome.attempt, check)
        for outcome in finished
        if result.questions.get(outcome.question.id)
        is marked.result.questions.get(outcome.question.id)
        if outcome.explained.state == "wrong" and not outcome.charged_in
        if not (outcome.explained.diagnosis.exact or outcome.question.subject in known - {""})
        for check in outcome.attempt.failed
    ]
    passed = marked.runner.second_opinion(failures)
    if passed:  # under plain pytest they follow other tests, and what those leave may fail them
        every = [
            (outcome.attempt, check)
            for outcome in finished
            for check in outcome.attempt.rubric.checks
        ]
        passed &= marked.runner.second_opinion(every)
    doubted = {attempt.question.id: check for attempt, check in failures if check.key in passed}
    return [flag("second-opinion", id_, test=check.test) for id_, check in doubted.items()]
