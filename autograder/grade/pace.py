"""Keeps one endless loop from being waited out again by every function that calls it."""

from contextlib import suppress

from msgspec.structs import replace

from autograder.records.questions import Question
from autograder.records.settings import Limits
from autograder.sandbox.channel import Stopped
from autograder.sandbox.program import Program

HURRY = 20  # a suspect gets this fraction of the time: still hundreds of times what it needs
MAX_SECONDS_LOST = 30


class Pace:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.limits = program.sandbox.limits
        self.uses: dict[str, list[str]] = {}
        self.suspects: set[str] = set()
        self.cleared: set[str] = set()
        self.seconds_lost = 0.0

    def clear(self, question: Question) -> None:
        """A function that has earned full marks is not where the loop is."""
        self.cleared.add(question.function_name)

    def limits_for(self, question: Question, stand_ins: list[str]) -> Limits:
        limits = self.limits
        if self.seconds_lost >= MAX_SECONDS_LOST:
            limits = replace(limits, question_seconds=limits.question_seconds / HURRY)
        elif not (self.suspects and self.suspects & self._reach(question, stand_ins)):
            return limits
        call, wall = limits.call_seconds / HURRY, limits.wall_seconds / HURRY
        return replace(limits, call_seconds=call, wall_seconds=wall)

    def stopped(self, question: Question, stand_ins: list[str], cause: str, limits: Limits) -> None:
        lost = {
            "call": limits.call_seconds,
            "sleep": limits.wall_seconds,
            "question": limits.question_seconds,
        }
        self.seconds_lost += lost.get(cause, 0)
        if cause in ("call", "sleep") and limits is self.limits:
            with suppress(Stopped):
                self.uses = self.uses or self.program.uses()
            self.suspects |= self._reach(question, stand_ins) - self.cleared

    def _reach(self, question: Question, stand_ins: list[str]) -> set[str]:
        """The student's functions that this question might run."""
        found: set[str] = set()
        waiting = [question.function_name]
        while waiting:
            name = waiting.pop()
            if name in self.uses and name not in found and name not in stand_ins:
                found.add(name)
                waiting += self.uses[name]
        return found
