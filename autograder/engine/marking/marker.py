"""Marks one set of files, by the rules in docs/marking.md.

Every question runs as written first. Whatever forgives a student is tried only after that, on the
questions that failed, so it can raise a mark and never lower one.
"""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from autograder.course.settings import Course
from autograder.engine.hints.diagnose import Diagnosis
from autograder.engine.marking import messages
from autograder.engine.marking.charges import Charges
from autograder.engine.marking.examiner import Examiner, shortest_failure
from autograder.engine.marking.second_chances import SecondChances
from autograder.engine.marking.sessions import Attempt, Rubric, Sessions
from autograder.engine.marking.sources import Sources
from autograder.engine.marking.stand_ins import StandIns
from autograder.engine.runner.orders import Findings
from autograder.engine.sandbox.channel import Stopped
from autograder.engine.sandbox.program import Program
from autograder.model.results import QuestionResult


class Marker:
    def __init__(
        self, course: Course, program: Program, sessions: Sessions, stand_ins: StandIns
    ) -> None:
        self.course, self.program = course, program
        self.sessions, self.sources = sessions, Sources(course, program.files)
        self.examiner = Examiner(program, self.sources, sessions, stand_ins)
        self.recognised: set[tuple[str, str]] = set()  # the functions that are a known mistake
        self.charges = Charges(self.sources)
        self.notes: list[str] = []
        self.flags = self.charges.flags

    def mark(
        self, rubrics: list[Rubric], parts: list[str], give_up_at: float
    ) -> dict[str, QuestionResult]:
        """Once `give_up_at` points are lost, the rest get no second chance and no feedback."""
        program, declared = self.program, self.course.assignment.declared
        unmarked = [each for each in rubrics if each.question.part not in parts]
        chances = SecondChances(self.course.assignment, self.examiner, self.charges, unmarked)
        rubrics = [each for each in rubrics if each.question.part in parts]
        present = [r for r in rubrics if r.question.part in program.modules or not declared]
        with suppress(Stopped):
            program.open()
        # Later workers start after hidden inputs have been seen, so only this load is quoted.
        self.notes += messages.about_loading(program, self.sources)
        attempts = self.sessions.run_all(program, present if program.modules else [], record=False)
        self.notes += [note for each in attempts.values() for note in each.notes]
        if give_up_at and not declared:
            attempts = chances.all_without_experiments(attempts)
            self.examiner.quote_together(
                [a for a in attempts.values() if not _only_hits_the_stub(a)]
            )
        results, lost = {}, 0.0
        for rubric in rubrics:
            question = rubric.question
            attempt = attempts.get(question.id)
            if attempt and not attempt.failed:
                results[question.id] = self._result(attempt)
            elif not attempt or question.part not in program.modules:
                text = f"{question.part}.py was not among the files handed in."
                results[question.id] = QuestionResult(0.0, question.points, "missing", [text])
            elif round(lost, 6) < give_up_at:
                results[question.id] = self._lost(attempt, chances)
            else:
                score = question.points * attempt.share
                results[question.id] = QuestionResult(score, question.points, "wrong")
            lost += question.points - results[question.id].score
        if program.seconds > program.limits.student_seconds:
            self.flags.append(messages.OUT_OF_TIME)
        return results

    def _lost(self, attempt: Attempt, chances: SecondChances) -> QuestionResult:
        question = attempt.rubric.question
        findings = None
        if not _only_hits_the_stub(attempt) or self.sources.faults(question):
            attempt, findings = chances.best(attempt)  # which may get past an earlier stub
        if self._is_not_started(attempt):
            error = attempt.error
            name = question.function_name or (error.function if error else "")
            text = messages.not_started(name, raises=bool(error))
            result = QuestionResult(0.0, question.points, "not started", [text])
        else:
            result = self._result(attempt, findings)
        if attempt.failed and question.function:
            self.examiner.broken.append(attempt.rubric)
        return result

    def _is_not_started(self, attempt: Attempt) -> bool:
        if not attempt.failed:
            return False
        question = attempt.rubric.question
        if _only_hits_the_stub(attempt):  # which needs no function's name, and no parsing
            return not self.sources.faults(question)
        if attempt.stopped or _gives_a_value(attempt) or not self.sources.is_untouched(question):
            return False
        # An empty body passes a check such as "the input is unchanged", which earns it nothing.
        # Its answer is looked at, since the name may have been given other code further down.
        return not attempt.passed or self.examiner.quote(attempt, is_known=False)[0].is_none

    def _result(self, attempt: Attempt, findings: Findings | None = None) -> QuestionResult:
        rubric, question = attempt.rubric, attempt.rubric.question
        result = QuestionResult(question.points, question.points, "right")
        if attempt.failed:
            result.state = "wrong"
            self._deduct(result, attempt, findings)
        result.messages += [text for each in attempt.verdicts.values() for text in each.remarks]
        if attempt.stood_in:
            order = [":".join(each) for each in attempt.begin.stand_ins]
            names = [name.partition(":")[2] for name in order if name in attempt.stood_in]
            result.messages.append(messages.follow_through(names))
        for statement in attempt.begin.imports:
            result.messages.append(messages.supplied(statement, self.charges.first[statement]))
        if not attempt.experiments:
            result.messages.append(messages.WITHOUT_EXPERIMENTS)
            self.notes += self.examiner.left_out
        refusals = [text for each in attempt.verdicts.values() for text in each.refusals]
        if refusals or (attempt.stopped and attempt.stopped.cause == "judge"):
            self.flags.append(messages.cannot_judge(rubric.question.id, refusals))
        return result

    def _deduct(self, result: QuestionResult, attempt: Attempt, findings: Findings | None) -> None:
        rubric, question = attempt.rubric, attempt.rubric.question
        diagnosis = findings.diagnosis if findings else Diagnosis()
        is_known = diagnosis.exact or (question.part, question.uses) in self.recognised
        if diagnosis.exact:
            self.recognised.add((question.part, question.function))
        if attempt.stopped:
            answers = attempt.stopped.cause
            result.messages.append(messages.stopped(attempt.stopped, rubric))
        else:
            quote, text = self.examiner.quote(attempt, is_known)
            answers = (findings and findings.answers) or messages.portable(repr(quote.outcome))
            result.messages.append(text)
            result.failed_at = self.sources.place(quote.error)
            if messages.KEPT_STATE in text:  # so the answers say little about the function
                diagnosis = Diagnosis()
        # A known mistake that runs and gives values has no mechanical fault behind it.
        runs = not (attempt.error or "None" in result.messages[0] or self.program.loaded.errors)
        faults = [] if diagnosis.exact and runs else self.sources.faults(question)
        for place, text in faults:
            result.failed_at = result.failed_at or place
            self.flags.append(text)
            if not diagnosis.exact:  # the fault is the cause, whatever the answers look like
                diagnosis = replace(diagnosis, names=[], hints=[])
            if text.partition(": ")[2] not in result.messages[0]:
                result.messages.append(text)
        result.mistakes = list(diagnosis.names)
        result.messages += [f"Hint: {hint}" for hint in diagnosis.hints]
        if not (
            diagnosis.hints
            or faults
            or attempt.stopped
            or messages.KEPT_STATE in result.messages[0]
        ):
            result.messages.append(messages.NEXT_STEP)
        if len(rubric.checks) > 1 and not attempt.stopped:
            names = [check.name for check in attempt.failed]
            result.messages.append(messages.failed(names, len(rubric.checks)))
        earned = round(question.points * max(attempt.share, diagnosis.credit), 2)
        result.score = max(0.0, min(earned, round(question.points - 0.01, 2)))
        if first := self.charges.charged_before(question, diagnosis):
            result.score = question.points
            result.messages.append(messages.charged_once(first))
        elif diagnosis.credit > attempt.share:
            result.messages.append(messages.credit(result.score, question.points))
        same = repr((question.id, [check.key for check in attempt.failed], answers))
        result.answer_group = f"{question.id}-{sha256(same.encode()).hexdigest()[:8]}"


def _gives_a_value(attempt: Attempt) -> bool:
    """If so, the function plainly has a body, and its file need not be parsed to see that."""
    quote, name = shortest_failure(attempt)[0], attempt.rubric.question.function
    return bool(quote and quote.call.startswith(f"{name}(") and quote.has_value)


def _only_hits_the_stub(attempt: Attempt) -> bool:
    name = attempt.rubric.question.function_name
    errors = [each.error for each in attempt.verdicts.values()]
    return (bool(errors) and not attempt.stopped) and all(
        error
        and error.kind == "NotImplementedError"
        and name in ("", error.function.split(".")[-1])
        for error in errors
    )
