"""Marks one submission, question by question, by the rules in docs/marking.md."""

from dataclasses import dataclass, field

from autograder.course.results import QuestionResult
from autograder.grade import messages
from autograder.grade.checks import Check, Verdict
from autograder.grade.pace import Pace
from autograder.grade.stand_ins import StandIns
from autograder.grade.suite import Rubric
from autograder.sandbox import plain
from autograder.sandbox.channel import Stopped
from autograder.sandbox.program import Program
from autograder.sandbox.protocol import Answer, Call, Raised

MAX_NOTES = 10


@dataclass
class Attempt:
    """One pass over a question's checks."""

    stand_ins: list[str]
    used: list[str] = field(default_factory=list)
    answers: dict[Call, Answer] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    stopped: Stopped | None = None

    @property
    def passed(self) -> int:
        return sum(verdict.passed for verdict in self.verdicts)


class Marker:
    def __init__(self, program: Program, reference: StandIns) -> None:
        self.program, self.reference = program, reference
        self.limits = program.sandbox.limits
        self.pace = Pace(program)
        self.broken: dict[str, list[str]] = {}  # by part, the functions that have lost marks

    def mark(self, rubric: Rubric) -> QuestionResult:
        question, checks = rubric.question, len(rubric.checks)
        if question.part not in self.program.modules:
            text = f"{question.part}.py was not among the files handed in."
            return QuestionResult(0, question.points, "missing", [text])
        attempt = self._attempt(rubric, [])
        if _untouched(rubric, attempt):
            name = question.function_name
            text = f"Not started: {name} still raises NotImplementedError."
            result = QuestionResult(0, question.points, "not started", [text])
        else:
            earlier = list(self.broken.get(question.part, []))
            if attempt.passed < checks and earlier and question.function:
                second = self._attempt(rubric, earlier)
                if second.used and second.passed >= attempt.passed:
                    attempt = second
            result = self._explain(rubric, attempt)
        if result.state != "right" and question.function.isidentifier():
            self.broken.setdefault(question.part, []).append(question.function)
        return result

    def _attempt(self, rubric: Rubric, stand_ins: list[str]) -> Attempt:
        attempt, calls = Attempt(stand_ins), list(rubric.expected)
        limits = self.pace.limits_for(rubric.question, stand_ins)
        try:
            attempt.answers.update(
                zip(calls, self._run(self.program, rubric, attempt, calls), strict=True)
            )
            attempt.verdicts = [self._judge(check, rubric, attempt) for check in rubric.checks]
        except Stopped as stopped:
            attempt.stopped = stopped
            self.pace.stopped(rubric.question, stand_ins, stopped.cause, limits)
        return attempt

    def _run(
        self, program: Program, rubric: Rubric, attempt: Attempt, calls: list[Call]
    ) -> list[Answer]:
        allowed = [(rubric.question.part, name) for name in attempt.stand_ins]
        limits = self.pace.limits_for(rubric.question, attempt.stand_ins)
        return program.run(calls, limits, allowed, self.reference.relay(allowed, attempt.used))

    def _judge(self, check: Check, rubric: Rubric, attempt: Attempt) -> Verdict:
        return check.judge(
            attempt.answers, lambda call: self._run(self.program, rubric, attempt, [call])[0]
        )

    def _explain(self, rubric: Rubric, attempt: Attempt) -> QuestionResult:
        points, checks = rubric.question.points, len(rubric.checks)
        right, score = attempt.passed == checks, round(points * attempt.passed / checks, 2)
        result = QuestionResult(score, points, "right" if right else "wrong")
        if attempt.stopped:
            result.messages.append(self._stoppage(rubric, attempt.stopped))
        elif not right:
            judged = zip(rubric.checks, attempt.verdicts, strict=True)
            failed = [(check, verdict) for check, verdict in judged if not verdict.passed]
            mistake = rubric.recogniser.recognise(attempt.answers)
            check, verdict = min(
                failed, key=lambda each: len(messages.show_call(each[1].calls[-1]))
            )
            result.messages.append(self._failure(rubric, attempt, check, verdict, bool(mistake)))
            if mistake:
                result.mistakes.append(mistake.name)
                result.messages.append(f"Hint: {mistake.hint}")
            if checks > 1:
                names = "; ".join(check.name for check, _ in failed)
                result.messages.append(f"Failed {len(failed)} of {checks} checks: {names}.")
        result.messages += [each.text for each in attempt.verdicts if each.passed and each.text]
        if attempt.used:
            names = " and ".join(name for name in attempt.stand_ins if name in attempt.used)
            result.messages.append(
                f"Follow-through: this was marked with a right {names} in place of yours, "
                "so that one mistake costs marks only once."
            )
        return result

    def _failure(
        self, rubric: Rubric, attempt: Attempt, check: Check, verdict: Verdict, known: bool
    ) -> str:
        call = verdict.calls[-1]
        if not (known or _is_a_number(attempt.answers[call])):
            # The worker has seen every hidden input, and could spell them out in an error or a
            # value. So what is shown comes from a new worker that has seen this call alone.
            try:
                with self.program.afresh() as fresh:
                    alone = Attempt(attempt.stand_ins, answers=dict(attempt.answers))
                    (alone.answers[call],) = self._run(fresh, rubric, alone, [call])
                    attempt, verdict = alone, self._judge(check, rubric, alone)
            except Stopped as stopped:
                return (
                    f"{messages.show_call(call)}\n  {messages.stoppage(stopped.cause, self.limits)}"
                )
            if verdict.passed or verdict.calls[-1] != call:
                return (
                    f"{messages.show_call(call)}\n  is right on its own, but wrong after other "
                    "calls. Look for a global variable that keeps its value between calls."
                )
        return messages.failure(
            call, attempt.answers[call], rubric.expected.get(call), verdict.text
        )

    def _stoppage(self, rubric: Rubric, stopped: Stopped) -> str:
        calls = {str(index): call for index, call in enumerate(rubric.expected)}
        subject = (
            messages.show_call(calls[stopped.place]) if stopped.place in calls else "Your code"
        )
        return f"{subject}\n  {messages.stoppage(stopped.cause, self.limits)}"

    def notes(self) -> list[str]:
        """What went wrong outside the functions."""
        notes = [
            f"{stopped.place.replace(':', ', line ') or 'Code'} is outside any function, and was "
            f"passed over because it {messages.stoppage(stopped.cause, self.limits)}"
            for stopped in self.program.stuck
        ]
        notes += [note[:600] for note in self.program.notes or []]
        extra = len(notes) - MAX_NOTES
        return notes if extra <= 0 else [*notes[:MAX_NOTES], f"And {extra} more like these."]


def _untouched(rubric: Rubric, attempt: Attempt) -> bool:
    stub = ("NotImplementedError", rubric.question.function_name)
    return not attempt.stopped and all(
        isinstance(answer, Raised) and (answer.kind, answer.function) == stub
        for answer in attempt.answers.values()
    )


def _is_a_number(answer: Answer) -> bool:
    """Too small to carry a hidden input."""
    if isinstance(answer, Raised) or len(answer.value) > 9:
        return False
    return isinstance(plain.decode_untrusted(answer.value), int | float | None)
