"""Names what is wrong from behaviour alone: a known mistake, two together, or a relation."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from types import ModuleType
from typing import Any

from autograder.course import catalogue
from autograder.course.assignment import Assignment
from autograder.course.catalogue import Mistake
from autograder.course.questions import Question
from autograder.engine.hints.answers import Example, Raised, agree
from autograder.engine.hints.pairs import Pairs, hints_for_two
from autograder.engine.hints.relation_texts import general_text
from autograder.engine.hints.relations import Relations
from autograder.testing.compare import plain

__all__ = ["Diagnoser", "Diagnosis", "Example", "Raised", "hint_for"]

# One mistake shows in several ways: log(0) is an error with math, and a NaN with NumPy.
ARITHMETIC = {"ValueError", "ZeroDivisionError", "OverflowError", "FloatingPointError"}
WRONG_OBJECT = {"TypeError", "AttributeError", "IndexError"}
TELLTALE_TOLERANCE = 1e-3


@dataclass
class Diagnosis:
    names: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # a next step can come without a name
    credit: float = 0.0  # the share of the question to keep, at least
    habit: str = ""  # a slip that only the first question to show it is charged for
    exact: bool = False  # a catalogue body gave the same answer to every example
    whole: bool = False  # one relation turns every right answer into the student's
    change: tuple[str, ...] = ()  # that relation's name and numbers, to compare two diagnoses by
    # The examples that bear out every hint, by index. None if any wrong call does.
    true_of: frozenset[int] | None = None


def hint_for(assignment: Assignment, question: Question, name: str) -> str:
    """The text for a name that a diagnosis gave, without any one student's details."""
    known = (each.hint for each in catalogue.mistakes(assignment, question) if each.name == name)
    return next(known, general_text(name))


class _Body:
    """What one wrong implementation answers, worked out only as far as it is looked at."""

    def __init__(self, mistake: Mistake, answers: Iterator[Any]) -> None:
        self.mistake, self._rest = mistake, answers
        self._known: list[Any] = []

    def __getitem__(self, index: int) -> Any:
        if index >= len(self._known):
            with warnings.catch_warnings(action="ignore"):  # wrong code makes NumPy complain
                self._known += map(_behaviour, islice(self._rest, index + 1 - len(self._known)))
        return self._known[index] if index < len(self._known) else Raised("no answer", "")


class Diagnoser:
    """Made once for a question. `answers_of(module)` yields a module's answer to each example."""

    def __init__(
        self,
        assignment: Assignment,
        question: Question,
        examples: list[Example],
        answers_of: Callable[[ModuleType], Iterator[Any]],
    ) -> None:
        def answers(body: str) -> Iterator[Any]:
            yield from answers_of(catalogue.reference_with(assignment, question, body))

        self.question = question
        self.relations = Relations([e._replace(arguments=plain(e.arguments)) for e in examples])
        self.same = self.relations.same
        self.right = [_behaviour(example.right) for example in examples]
        self.mistakes = catalogue.mistakes(assignment, question)
        self.bodies = [_Body(each, answers(body)) for each in self.mistakes for body in each.code]

    def diagnose(self, got: list[Any]) -> Diagnosis:
        """`got` holds the student's answer to every example."""
        if self.question.uses:
            name = self.question.function_name
            step = f"This question runs your {name}, so start with the feedback on {name}."
            return Diagnosis(hints=[step])
        seen = [_behaviour(answer) for answer in got]
        wrong = [i for i, right in enumerate(self.right) if not self.same(seen[i], right)]
        if not wrong:
            return Diagnosis()
        # The wrong answers come first, since they rule most bodies out at once.
        order = [*wrong, *range(len(seen))]
        for body in self.bodies:
            if not body.mistake.telltale and all(self.same(seen[i], body[i]) for i in order):
                return _one(body.mistake, exact=True)
        for mistake in self.mistakes:
            if mistake.relation and self.relations.holds(mistake.relation, got):
                return _one(mistake, exact=False)
        if pair := self.bodies and self._pairs.find(seen):
            names = [mistake.name for mistake in pair]
            return Diagnosis(names, hints_for_two(*pair), pair[0].credit * pair[1].credit)
        for body in self.bodies:
            if body.mistake.telltale and any(self._gives_away(body, seen, i) for i in wrong):
                return Diagnosis([body.mistake.name], [body.mistake.hint])
        if part := self.bodies and self._pairs.in_part(seen):
            hint = (
                f"Most of your wrong answers fit one mistake. As it would show alone: {part.hint}"
            )
            return Diagnosis([part.name], [hint])
        found = self.relations.find(got)
        whole = len(found) == 1 and found[0] == self.relations.transformation(got)
        names, hints = [each.name for each in found], [each.hint for each in found]
        return Diagnosis(names, hints, whole=whole, change=tuple(found[0]) if whole else ())

    def _gives_away(self, body: _Body, seen: list[Any], index: int) -> bool:
        def near(answer: Any) -> bool:
            return agree(
                answer, body[index], lambda a, b: math.isclose(a, b, rel_tol=TELLTALE_TOLERANCE)
            )

        return near(seen[index]) and not near(self.right[index])

    @cached_property
    def _pairs(self) -> Pairs:
        whole = [body for body in self.bodies if not body.mistake.telltale]
        indices = range(len(self.right))
        return Pairs(
            self.relations, self.right, [(b.mistake, [b[i] for i in indices]) for b in whole]
        )


def _one(mistake: Mistake, exact: bool) -> Diagnosis:
    habit = mistake.name if mistake.habit else ""
    return Diagnosis([mistake.name], [mistake.hint], mistake.credit, habit, exact)


def _behaviour(answer: Any) -> Any:
    """The same for answers that differ only in how one mistake shows."""
    if isinstance(answer, Raised):
        if answer.kind in WRONG_OBJECT:
            return Raised("TypeError", "")
        return math.nan if answer.kind in ARITHMETIC else answer
    return math.nan if type(answer) is float and math.isinf(answer) else answer
