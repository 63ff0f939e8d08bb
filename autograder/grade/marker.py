"""Marks one submission, question by question, by the rules in docs/marking.md."""

from dataclasses import dataclass, field
from hashlib import sha256

from autograder.grade import messages
from autograder.grade.checks import Check, Verdict
from autograder.grade.pace import Pace
from autograder.grade.stand_ins import StandIns, stand_in_for
from autograder.grade.suite import Rubric
from autograder.records.results import QuestionResult
from autograder.records.settings import Limits
from autograder.sandbox import plain
from autograder.sandbox.channel import Stopped
from autograder.sandbox.program import Program
from autograder.sandbox.protocol import Answer, Call, Raised

MAX_NOTES = 10


@dataclass
class Attempt:
    """One pass over a question's checks."""

    rubric: Rubric
    limits: Limits
    stand_ins: list[str]
    used: list[str] = field(default_factory=list)
    answers: dict[Call, Answer] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    stopped: Stopped | None = None

    @property
    def passed(self) -> int:
        return sum(verdict.passed for verdict in self.verdicts)

    @property
    def untouched(self) -> bool:
        stub = ("NotImplementedError", self.rubric.question.function_name)
        return not self.stopped and all(
            isinstance(answer, Raised) and (answer.kind, answer.function) == stub
            for answer in self.answers.values()
        )


class Marker:
    def __init__(self, program: Program, reference: StandIns) -> None:
        self.program, self.reference = program, reference
        self.limits = program.sandbox.limits
        self.pace = Pace(program)
        self.broken: dict[str, list[str]] = {}  # by part, the functions that have lost marks
        self.habits: dict[str, str] = {}  # the question that each was charged to

    def mark(self, rubric: Rubric) -> QuestionResult:
        question = rubric.question
        if question.part not in self.program.modules:
            text = f"{question.part}.py was not among the files handed in."
            return QuestionResult(0.0, question.points, "missing", [text])
        broken = self.broken.setdefault(question.part, [])
        attempt = self._best_attempt(rubric, list(broken) if question.function else [])
        if attempt.untouched:
            text = messages.not_started(question.function_name)
            result = QuestionResult(0.0, question.points, "not started", [text])
        else:
            result = self._explain(attempt)
        if result.state == "right":
            self.pace.clear(question)
        elif question.function.isidentifier():
            broken.append(question.function)
        return result

    def _best_attempt(self, rubric: Rubric, earlier: list[str]) -> Attempt:
        """The student's own, unless it fails and the reference's earlier functions help."""
        helped = None
        if earlier and self.pace.suspects:
            # If no stand-in is called, this is the student's own attempt: one wait, not two.
            helped = self._attempt(rubric, earlier)
            if not helped.used:
                return helped
        own = self._attempt(rubric, [])
        if not earlier or own.untouched or own.passed == len(rubric.checks):
            return own
        helped = helped or self._attempt(rubric, earlier)
        if helped.passed < len(rubric.checks) and not helped.stopped:
            self.program.close()  # the student's code may have cached the broken answers
            helped = self._attempt(rubric, earlier)
        return helped if helped.used and helped.passed >= own.passed else own

    def _attempt(self, rubric: Rubric, stand_ins: list[str]) -> Attempt:
        limits = self.pace.limits_for(rubric.question, stand_ins)
        attempt = Attempt(rubric, limits, stand_ins)
        try:
            self._ask(attempt, list(rubric.expected))
            attempt.verdicts = [self._judge(attempt, check) for check in rubric.checks]
        except Stopped as stopped:
            attempt.stopped = stopped
            self.pace.stopped(rubric.question, stand_ins, stopped.cause, limits)
        return attempt

    def _ask(self, attempt: Attempt, calls: list[Call]) -> list[Answer]:
        allowed = [stand_in_for(attempt.rubric.question.part, name) for name in attempt.stand_ins]
        relay = self.reference.relay(allowed, attempt.used)
        answers = self.program.run(calls, attempt.limits, allowed, relay)
        attempt.answers.update(zip(calls, answers, strict=True))
        return answers

    def _judge(self, attempt: Attempt, check: Check) -> Verdict:
        return check.judge(attempt.answers, lambda call: self._ask(attempt, [call])[0])

    def _explain(self, attempt: Attempt) -> QuestionResult:
        rubric = attempt.rubric
        points, checks = rubric.question.points, len(rubric.checks)
        right, score = attempt.passed == checks, round(points * attempt.passed / checks, 2)
        result = QuestionResult(score, points, "right" if right else "wrong")
        if not right:
            answers = repr([rubric.question.id, *attempt.answers.values()]).encode()
            result.answer_group = f"{rubric.question.id}-{sha256(answers).hexdigest()[:8]}"
        if stopped := attempt.stopped:
            call = {str(i): call for i, call in enumerate(rubric.expected)}.get(stopped.place)
            result.messages.append(messages.stopped_call(call, stopped.cause, attempt.limits))
            if attempt.limits != self.limits:
                result.messages.append(messages.HURRIED)
        elif not right:
            judged = zip(rubric.checks, attempt.verdicts, strict=True)
            failed = [(check, verdict) for check, verdict in judged if not verdict.passed]
            diagnosis = rubric.recogniser.recognise(attempt.answers)
            smallest = min(failed, key=lambda each: len(messages.show_call(each[1].calls[-1])))
            result.messages.append(self._failure(attempt, *smallest, known=diagnosis.exact))
            result.mistakes += diagnosis.names
            result.messages += [f"Hint: {hint}" for hint in diagnosis.hints]
            result.score = max(score, round(points * diagnosis.credit, 2))
            if first := self.habits.get(diagnosis.habit):
                result.score = points
                result.messages.append(f"This slip was charged in {first}, so it is free here.")
            elif diagnosis.habit:
                self.habits[diagnosis.habit] = rubric.question.id
            if checks > 1:
                result.messages.append(messages.failed([each.name for each, _ in failed], checks))
        result.messages += [each.text for each in attempt.verdicts if each.passed and each.text]
        if used := [name for name in attempt.stand_ins if name in attempt.used]:
            result.messages.append(messages.follow_through(used))
        return result

    def _failure(self, attempt: Attempt, check: Check, verdict: Verdict, known: bool) -> str:
        call = verdict.calls[-1]
        if not _says_little(attempt.answers[call], known):
            # The worker has seen the hidden inputs, and could spell them out in an error or a
            # value. So what is shown comes from a new worker that has seen this call alone.
            self.program.close()
            try:
                self._ask(attempt, [call])
                verdict = self._judge(attempt, check)
            except Stopped as stopped:
                return messages.stopped_call(call, stopped.cause, self.limits)
            if verdict.passed or verdict.calls[-1] != call:
                return messages.right_alone(call)
        expected = attempt.rubric.expected.get(call)
        return messages.failure(call, attempt.answers[call], expected, verdict.text)

    def notes(self) -> list[str]:
        """What went wrong outside the functions."""
        notes = [
            messages.stopped_statement(stopped.place, stopped.cause, self.limits)
            for stopped in self.program.first_stuck
        ]
        notes += [note[:600] for note in self.program.notes]
        extra = len(notes) - MAX_NOTES
        return notes if extra <= 0 else [*notes[:MAX_NOTES], f"And {extra} more like these."]


def _says_little(answer: Answer, known_mistake: bool) -> bool:
    """Whether this has no room for a hidden input: one number, or a known mistake's own value."""
    if isinstance(answer, Raised):
        return False
    return known_mistake or (
        len(answer.value) <= 9
        and isinstance(plain.decode_untrusted(answer.value), int | float | None)
    )
