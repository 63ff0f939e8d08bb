"""Recognises two known mistakes together, from the answers that each gives alone.

A cell is one answer, or one field of an answer that is a dictionary: a mistake may touch only one.
"""

from itertools import combinations
from typing import Any, NamedTuple, Protocol

from autograder.engine.hints.answers import agree, is_number, leaves
from autograder.engine.hints.relations import Relations


class Mistake(Protocol):
    """A catalogue entry, or the public tests' record of one."""

    name: str
    hint: str
    relation: str
    credit: float


class _Known(NamedTuple):
    """What one body of a mistake gives."""

    mistake: Mistake
    answers: list[Any]
    cells: list[Any]
    changed: frozenset[int]  # the cells in which it differs from the right answers


def hints_for_two(first: Mistake, second: Mistake) -> list[str]:
    """A hint is written for its mistake alone, and may say that all else is right."""
    return [
        f"Your answers fit two mistakes. The first, as it would show alone: {first.hint}",
        f"The second, as it would show alone: {second.hint}",
    ]


def _has_fraction(value: Any) -> bool:
    return any(is_number(each) and each % 1 for each in leaves(value))


class Pairs:
    def __init__(
        self, relations: Relations, right: list[Any], bodies: list[tuple[Mistake, list[Any]]]
    ) -> None:
        self.relations, self.right, self.same = relations, right, relations.same
        self.right_cells = self._cells(right)
        self.known = []
        for mistake, answers in bodies:
            if not self._constant(answers):
                cells = self._cells(answers)
                self.known.append(_Known(mistake, answers, cells, self._changed(cells)))
        # The mistakes that could be made on top of another: a scale or a shift, or a relation.
        self.lines = [(each.mistake, line) for each in self.known if (line := self._line(each))]
        self.by_relation = {k.mistake.relation: k.mistake for k in self.known if k.mistake.relation}
        self.as_if_right = [self._relations_to(each.answers) for each in self.known]

    def find(self, got: list[Any]) -> tuple[Mistake, Mistake] | None:
        """Two mistakes that together explain every answer."""
        if self._constant(got):
            return None
        return self._side_by_side(self._cells(got)) or self._one_after_the_other(got)

    def in_part(self, got: list[Any]) -> Mistake | None:
        """The one mistake that gives most of the wrong numbers, whatever else is wrong.

        Several different fractions agree to six places only if the code works them out alike.
        """
        cells = self._cells(got)
        wrong = [i for i in self._changed(cells) if _has_fraction(cells[i])]
        fits = []
        for each in self.known:
            matched = [i for i in wrong if i in each.changed and self.same(cells[i], each.cells[i])]
            different = len({repr(each.cells[i]) for i in matched})
            if different > 3 and 2 * len(matched) > max(len(wrong), len(each.changed)):
                fits.append((len(matched), each.mistake))
        most = max((count for count, _ in fits), default=0)
        best = {mistake.name: mistake for count, mistake in fits if count == most}
        return next(iter(best.values())) if len(best) == 1 else None

    def _relations_to(self, answers: list[Any]) -> Relations:
        pairs = zip(self.relations.examples, answers, strict=True)
        return Relations([example._replace(right=answer) for example, answer in pairs])

    def _constant(self, answers: list[Any]) -> bool:
        """All sorts of code gives a constant, so it is no sign of any one mistake."""
        return all(self.same(answer, answers[0]) for answer in answers)

    def _cells(self, answers: list[Any]) -> list[Any]:
        cells = []
        for answer, right in zip(answers, self.right, strict=True):
            if type(right) is not dict:
                cells.append(answer)
            elif type(answer) is dict and answer.keys() == right.keys():
                cells += [answer[key] for key in right]
            else:
                cells += [answer] * len(right)
        return cells

    def _changed(self, cells: list[Any]) -> frozenset[int]:
        return frozenset(i for i, a in enumerate(cells) if not self.same(a, self.right_cells[i]))

    def _side_by_side(self, cells: list[Any]) -> tuple[Mistake, Mistake] | None:
        """Each wrong answer is one mistake's or the other's, and the rest are right for both.

        With the natural logarithm and no guard for 0, an answer is NaN or it is in nats.
        """
        wrong = self._changed(cells)
        # Each mistake that could be present, with the cells that it alone would give.
        explains = [
            (each, frozenset(i for i in each.changed if self.same(cells[i], each.cells[i])))
            for each in self.known
            if each.changed <= wrong
        ]
        explains.sort(key=lambda each: -len(each[0].changed))
        for (wide, by_wide), (narrow, by_narrow) in combinations(explains, 2):
            if (
                by_wide | by_narrow == wrong
                and by_narrow - by_wide
                and len(by_wide - by_narrow) > 1
                and wide.mistake is not narrow.mistake
            ):
                return wide.mistake, narrow.mistake
        return None

    def _line(self, known: _Known) -> tuple[float, float] | None:
        """The slope and intercept, if this mistake only scales or shifts the right answer."""
        pairs = list(zip(self.right, known.answers, strict=True))
        if not all(is_number(x) and abs(x) < 1e15 for pair in pairs for x in pair):
            return None
        (x0, y0), (x1, y1) = min(pairs), max(pairs)
        slope = (y1 - y0) / (x1 - x0) if x1 > x0 else 0
        line = slope, y0 - slope * x0
        return line if slope and self._lies_on(line, known.answers, self.right) else None

    def _lies_on(self, line: tuple[float, float], got: list[Any], base: list[Any]) -> bool:
        return agree(got, base, lambda y, x: self.relations.close(y, line[0] * x + line[1]))

    def _one_after_the_other(self, got: list[Any]) -> tuple[Mistake, Mistake] | None:
        """One mistake's answers, then scaled, negated or rounded as the other does."""
        for known, relations in zip(self.known, self.as_if_right, strict=True):
            for outer, line in self.lines:
                if outer is not known.mistake and self._lies_on(line, got, known.answers):
                    return outer, known.mistake
            for name, outer in self.by_relation.items():
                if outer is not known.mistake and relations.holds(name, got):
                    return outer, known.mistake
        return None
