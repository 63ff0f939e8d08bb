"""Names what is wrong from behaviour alone: a known mistake, two together, or a relation."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations, islice
from types import ModuleType
from typing import Any, NamedTuple

from autograder.course import catalogue
from autograder.course.assignment import Assignment
from autograder.course.catalogue import Mistake
from autograder.course.questions import Question
from autograder.engine.hints.answers import Example, Raised, agree, is_number, is_unusable, leaves
from autograder.engine.hints.relations import LARGEST_EXACT, Finding, Relations, general_text
from autograder.testing.compare import plain

__all__ = ["Diagnoser", "Diagnosis", "Example", "Raised", "hint_for"]

# One mistake shows in several ways: log(0) is an error with math, and a NaN with NumPy.
ARITHMETIC = {"ValueError", "ZeroDivisionError", "OverflowError", "FloatingPointError"}
WRONG_OBJECT = {"TypeError", "AttributeError", "IndexError"}
TELLTALE_TOLERANCE = 1e-3
ENOUGH_VALUES = 4  # so many different wrong numbers agree only if the code works them out alike

# One cause can show in two ways, so these never say how many mistakes the code has.
SECOND_HERE = "This call shows something else too. "
SECOND_ELSEWHERE = "Other calls go wrong in another way. "
NOT_ALL = " Some of your answers go wrong in another way, so test again once this is fixed."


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
    """Return the text for a name that a diagnosis gave, without any one student's details."""
    for mistake in catalogue.mistakes(assignment, question):
        if mistake.name == name:
            return mistake.hint
    return general_text(name)


class _Match(NamedTuple):
    """A known mistake, and the calls in which a student's answers show it."""

    mistake: Mistake
    calls: frozenset[int]


class _Cell(NamedTuple):
    """One answer, or one field of an answer that is a dictionary: a mistake may touch only one."""

    call: int
    key: Any = None


class _Fit(NamedTuple):
    """How far one body of a known mistake accounts for a student's wrong cells."""

    mistake: Mistake
    cells: frozenset[_Cell]  # those in which it has the student's value
    misses: int  # how many of its own wrong cells have another value


class _Answers:
    """The answers of one implementation, by call and by cell."""

    def __init__(self, answers: list[Any], right: list[Any], relations: Relations) -> None:
        self.answers, self.same = answers, relations.same
        self.cells: dict[_Cell, Any] = {}
        wrong = []
        for call, (answer, wanted) in enumerate(zip(answers, right, strict=True)):
            for key, value, right_value in _fields(answer, wanted):
                self.cells[_Cell(call, key)] = value
                if not self.same(value, right_value):
                    wrong.append(_Cell(call, key))
        self.wrong = frozenset(wrong)

    @cached_property
    def is_constant(self) -> bool:
        """Say whether all answers are alike. All sorts of code does that, so it proves nothing."""
        return all(self.same(answer, self.answers[0]) for answer in self.answers)

    def shared_with(self, other: "_Answers") -> frozenset[_Cell]:
        """Return the wrong cells in which another implementation has the same value."""
        both = self.wrong & other.wrong
        return frozenset(cell for cell in both if self.same(other.cells[cell], self.cells[cell]))


class _Body:
    """What one body of a known mistake answers, worked out only as far as it is looked at."""

    def __init__(self, mistake: Mistake, answers: Iterator[Any]) -> None:
        self.mistake, self._rest = mistake, answers
        self._known: list[Any] = []

    def __getitem__(self, index: int) -> Any:
        missing = index + 1 - len(self._known)
        if missing > 0:
            with warnings.catch_warnings(action="ignore"):  # wrong code makes NumPy complain
                self._known += map(_behaviour, islice(self._rest, missing))
        return self._known[index] if index < len(self._known) else Raised("no answer", "")


class Diagnoser:
    """Diagnoses one question. `answers_of(module)` yields a module's answer to each example."""

    def __init__(
        self,
        assignment: Assignment,
        question: Question,
        examples: list[Example],
        answers_of: Callable[[ModuleType], Iterator[Any]],
    ) -> None:
        def answers(code: str) -> Iterator[Any]:
            yield from answers_of(catalogue.reference_with(assignment, question, code))

        self.question = question
        examples = [call._replace(arguments=plain(call.arguments)) for call in examples]
        self.relations = Relations(examples)
        self.same = self.relations.same
        self.right = [_behaviour(example.right) for example in examples]
        self.mistakes = catalogue.mistakes(assignment, question)
        bodies = [
            _Body(mistake, answers(code)) for mistake in self.mistakes for code in mistake.code
        ]
        self.bodies = [body for body in bodies if not body.mistake.telltale]
        self.telltales = [body for body in bodies if body.mistake.telltale]
        self._worked_out: dict[_Body, _Answers] = {}

    def diagnose(self, got: list[Any]) -> Diagnosis:
        """Explain a student's answers. `got` holds one for every example."""
        if self.question.uses:
            name = self.question.function_name
            hint = f"This question runs your `{name}`, so start with the feedback on that."
            return Diagnosis(hints=[hint])
        student = _Answers(list(map(_behaviour, got)), self.right, self.relations)
        if not student.wrong:
            return Diagnosis()
        diagnosis = (
            self._one_mistake(student, got)
            or self._two_mistakes(student)
            or self._telltale(student)
            or self._most_of_a_mistake(student)
            or self._by_relations(got)
        )
        if diagnosis.true_of:
            # A hint about a value is better shown by a call that gives one than by a crash.
            usable = frozenset(call for call in diagnosis.true_of if not is_unusable(got[call]))
            diagnosis.true_of = usable or diagnosis.true_of
        return diagnosis

    def _answers_of(self, body: _Body) -> _Answers:
        if body not in self._worked_out:
            answers = [body[call] for call in range(len(self.right))]
            self._worked_out[body] = _Answers(answers, self.right, self.relations)
        return self._worked_out[body]

    @cached_property
    def _known(self) -> list[tuple[Mistake, _Answers]]:
        """Work out every body in full, leaving out those that give a constant."""
        known = [(body.mistake, self._answers_of(body)) for body in self.bodies]
        return [(mistake, answers) for mistake, answers in known if not answers.is_constant]

    # One known mistake

    def _one_mistake(self, student: _Answers, got: list[Any]) -> Diagnosis | None:
        wrong = _calls(student.wrong)
        order = [*sorted(wrong), *range(len(got))]  # the wrong answers rule most bodies out at once
        for body in self.bodies:
            if all(self.same(student.answers[call], body[call]) for call in order):
                return _with_credit(body.mistake, self._plainest_calls(body, student), exact=True)
        change = self.relations.name_of_change(got)
        for mistake in self.mistakes:
            if change and mistake.relation == change:
                return _with_credit(mistake, wrong, exact=False)
        return None

    def _plainest_calls(self, body: _Body, student: _Answers) -> frozenset[int]:
        """Choose the calls that show an entry's mistake itself.

        A later body often adds a side effect to the first, and the hint is not about that.
        """
        first = next(other for other in self.bodies if other.mistake is body.mistake)
        if first is not body:
            plainest = self._answers_of(first)
            shared = plainest.shared_with(student)
            if shared and 2 * len(shared) >= len(plainest.wrong):
                return _calls(shared)
        return _calls(student.wrong)

    def _telltale(self, student: _Answers) -> Diagnosis | None:
        is_near = partial(agree, numbers=partial(math.isclose, rel_tol=TELLTALE_TOLERANCE))
        for body in self.telltales:
            calls = frozenset(
                call
                for call in _calls(student.wrong)
                if is_near(student.answers[call], body[call])
                and not is_near(self.right[call], body[call])
            )
            if calls:
                return Diagnosis([body.mistake.name], [body.mistake.hint], true_of=calls)
        return None

    def _most_of_a_mistake(self, student: _Answers) -> Diagnosis | None:
        """Find the one mistake that gives most of the wrong numbers, whatever else is wrong."""
        wrong_numbers = _with_numbers(student)
        fits: dict[str, tuple[Mistake, frozenset[_Cell]]] = {}
        for mistake, known in self._known:
            if not known.wrong <= student.wrong:  # the student is right where this would not be
                continue
            shared = known.shared_with(student) & wrong_numbers
            values = {repr(known.cells[cell]) for cell in shared}
            is_most = 2 * len(shared) > max(len(wrong_numbers), len(_with_numbers(known)))
            if is_most and len(values) >= ENOUGH_VALUES:
                fits.setdefault(mistake.name, (mistake, shared))
        most = max((len(shared) for _, shared in fits.values()), default=0)
        best = [(mistake, shared) for mistake, shared in fits.values() if len(shared) == most]
        if len(best) != 1:
            return None
        ((mistake, shared),) = best
        return Diagnosis([mistake.name], [mistake.hint + NOT_ALL], true_of=_calls(shared))

    # Two known mistakes

    def _two_mistakes(self, student: _Answers) -> Diagnosis | None:
        if student.is_constant:
            return None
        pair = self._side_by_side(student) or self._one_after_the_other(student)
        if not pair:
            return None
        first, second = pair
        hints, calls = _two_hints(*((match.mistake.hint, match.calls) for match in pair))
        names = [first.mistake.name, second.mistake.name]
        return Diagnosis(names, hints, first.mistake.credit * second.mistake.credit, true_of=calls)

    def _side_by_side(self, student: _Answers) -> tuple[_Match, _Match] | None:
        """Find two mistakes such that each wrong cell is one's or the other's.

        With the natural logarithm and no guard for 0, an answer is in nats or it is NaN.
        """
        possible = [entry for entry in self._known if entry[1].wrong <= student.wrong]
        possible.sort(key=lambda entry: len(entry[1].wrong), reverse=True)
        explained = []
        for mistake, known in possible:
            shared = known.shared_with(student)
            explained.append(_Fit(mistake, shared, misses=len(known.wrong - shared)))
        pairs = [
            (wide, narrow)
            for wide, narrow in combinations(explained, 2)
            if wide.mistake is not narrow.mistake
            and wide.cells | narrow.cells == student.wrong
            and narrow.cells - wide.cells
            and len(wide.cells - narrow.cells) > 1
        ]
        if not pairs:
            return None
        # A body can fit by a side effect alone, and it then misses the cells of its own mistake.
        wide, narrow = min(pairs, key=lambda pair: pair[0].misses + pair[1].misses)
        return _Match(wide.mistake, _calls(wide.cells)), _Match(
            narrow.mistake, _calls(narrow.cells)
        )

    def _one_after_the_other(self, student: _Answers) -> tuple[_Match, _Match] | None:
        """Find one mistake whose answers another then scales, shifts or rounds."""
        wrong = _calls(student.wrong)
        for (inner, known), as_if_right in zip(self._known, self._as_if_right, strict=True):
            if outer := self._mistake_on_top(student, inner, as_if_right):
                changed_again = as_if_right.wrong_calls(student.answers)
                first = _Match(outer, changed_again & wrong)
                return first, _Match(inner, _calls(known.wrong) & wrong)
        return None

    def _mistake_on_top(
        self, student: _Answers, inner: Mistake, as_if_right: Relations
    ) -> Mistake | None:
        for outer, line in self._lines:
            if outer is not inner and self._lie_on(line, student.answers, as_if_right.right):
                return outer
        if not self._by_relation:
            return None
        related = self._by_relation.get(as_if_right.name_of_change(student.answers))
        return None if related is inner else related

    @cached_property
    def _as_if_right(self) -> list[Relations]:
        """Take each body's answers for the right ones, to see how a student's relate to those."""
        examples = self.relations.examples
        return [
            Relations([call._replace(right=known.answers[n]) for n, call in enumerate(examples)])
            for _, known in self._known
        ]

    @cached_property
    def _by_relation(self) -> dict[str, Mistake]:
        return {mistake.relation: mistake for mistake, _ in self._known if mistake.relation}

    @cached_property
    def _lines(self) -> list[tuple[Mistake, tuple[float, float]]]:
        """List the mistakes that only scale or shift the right answer, with slope and intercept."""
        lines = []
        for mistake, known in self._known:
            points = list(zip(self.right, known.answers, strict=True))
            if not all(is_number(x) and abs(x) < LARGEST_EXACT for point in points for x in point):
                continue
            (x0, y0), (x1, y1) = min(points), max(points)
            slope = (y1 - y0) / (x1 - x0) if x1 > x0 else 0
            line = slope, y0 - slope * x0
            if slope and self._lie_on(line, known.answers, self.right):
                lines.append((mistake, line))
        return lines

    def _lie_on(self, line: tuple[float, float], ys: list[Any], xs: list[Any]) -> bool:
        slope, intercept = line
        return agree(ys, xs, lambda y, x: self.relations.close(y, slope * x + intercept))

    # No known mistake

    def _by_relations(self, got: list[Any]) -> Diagnosis:
        found = self.relations.find(got)
        if not found:
            return Diagnosis()
        names = [finding.name for finding in found]
        if len(found) == 2:
            hints, calls = _two_findings(found)
            return Diagnosis(names[: len(hints)], hints, true_of=calls)
        (finding,) = found
        diagnosis = Diagnosis(names, [finding.hint], true_of=finding.calls)
        transformation = self.relations.transformation(got)
        if transformation and transformation.name == finding.name and not finding.field:
            diagnosis.whole = True
            diagnosis.change = (finding.name, *finding.details)
        return diagnosis


def _with_credit(mistake: Mistake, calls: frozenset[int], *, exact: bool) -> Diagnosis:
    habit = mistake.name if mistake.habit else ""
    return Diagnosis([mistake.name], [mistake.hint], mistake.credit, habit, exact, true_of=calls)


def _two_hints(*two: tuple[str, frozenset[int]]) -> tuple[list[str], frozenset[int]]:
    """Word two hints, each with the calls that show it, and return the calls that fit the words.

    The wording is whichever the most calls fit, so that one small enough to show is among them.
    """
    (first, first_calls), (second, second_calls) = two
    wordings = [
        ([first, SECOND_HERE + second], first_calls & second_calls),
        ([first, SECOND_ELSEWHERE + second], first_calls - second_calls),
        ([second, SECOND_ELSEWHERE + first], second_calls - first_calls),
    ]
    return max(wordings, key=lambda wording: len(wording[1]))


def _two_findings(found: list[Finding]) -> tuple[list[str], frozenset[int]]:
    """Word two findings if some calls show both, and otherwise only the first."""
    first, second = found
    if both := first.calls & second.calls:
        return [first.hint, second.hint], both
    return [first.hint], first.calls


def _fields(answer: Any, right: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the key, the value and the right value of each cell of one answer."""
    if type(right) is not dict or not right:
        yield None, answer, right
        return
    has_same_keys = type(answer) is dict and answer.keys() == right.keys()
    for key in right:
        yield key, answer[key] if has_same_keys else answer, right[key]


def _calls(cells: Iterable[_Cell]) -> frozenset[int]:
    return frozenset(cell.call for cell in cells)


def _with_numbers(answers: _Answers) -> frozenset[_Cell]:
    """Return the wrong cells that hold a number. Names and Booleans can agree by chance."""
    cells = answers.cells
    return frozenset(cell for cell in answers.wrong if any(map(is_number, leaves(cells[cell]))))


def _behaviour(answer: Any) -> Any:
    """Return one value for all the answers that differ only in how a mistake shows."""
    if isinstance(answer, Raised):
        if answer.kind in WRONG_OBJECT:
            return Raised("TypeError", "")
        return math.nan if answer.kind in ARITHMETIC else answer
    return math.nan if type(answer) is float and math.isinf(answer) else answer
