"""Arranges a student's notebook for running, with the instructor's cells in their places."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise, takewhile

from autograder.course.notebooks import SourceCell
from autograder.engine.notebooks.protocol import Figures
from autograder.formats.ipynb import Cell

INSTRUCTORS = ("test", "read-only", "task")
SKIP_TAG = "skip-execution"  # nbclient's


@dataclass(frozen=True)
class Step:
    """One cell of the notebook as it is graded."""

    text: str
    is_code: bool
    tags: list[str]
    source: SourceCell | None = None  # the cell that it was given out as
    own: Cell | None = None  # as the student handed it in; None if it had to be put back
    number: int = 0  # its place in the student's notebook, from 1

    @property
    def runs(self) -> bool:
        return self.is_code and bool(self.text.strip()) and SKIP_TAG not in self.tags

    @property
    def question(self) -> str:
        return self.source.question if self.source else ""

    @property
    def is_test(self) -> bool:
        return bool(self.source and self.source.role == "test")

    @property
    def is_instructors(self) -> bool:
        return bool(self.source and self.source.role in INSTRUCTORS)

    @property
    def is_untouched(self) -> bool:
        text = self.text.strip()
        return not text or bool(self.source and text == self.source.released.strip())

    @property
    def is_students(self) -> bool:
        """Say whether the student wrote something here."""
        return not (self.is_instructors or self.is_untouched)

    @property
    def identity(self) -> str:
        """What the same cell is called in the source notebook, or "" if the student added it."""
        return (self.source.grade_id or self.source.released) if self.source else ""

    def hidden_lines(self) -> dict[int, str]:
        """Return the lines that the student has not seen, by number.

        The student's own copy must have a line too, so it stays hidden even if the course's
        markers are set somewhere that the grader does not read.
        """
        if not (self.source and self.is_instructors):
            return {}
        seen = _lines(self.source.released) & _lines(self.own.text if self.own else "")
        hidden = _lines(self.text) - seen
        numbered = enumerate(map(str.strip, self.text.split("\n")), 1)
        return {number: line for number, line in numbered if line in hidden}

    def hides_part_of_a_block(self) -> bool:
        """Say whether a visible loop or function has hidden lines, which may run at any time."""
        hidden = self.hidden_lines()
        numbered = enumerate(self.text.split("\n"), 1)
        code = [(n, line) for n, line in numbered if line.strip()[:1] not in ("", "#")]
        return any(
            number in hidden and above not in hidden and line[0].isspace()
            for (above, _), (number, line) in pairwise(code)
        )


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text.split("\n"))))


def solved(source: list[SourceCell]) -> list[Step]:
    """Return the source notebook itself, solutions and all."""
    return [
        Step(cell.solved, cell.is_code, cell.tags, cell, number=number)
        for number, cell in enumerate(source, 1)
    ]


def arranged(source: list[SourceCell], cells: list[Cell]) -> list[Step]:
    """Return the student's cells in the student's order, as nbgrader would run them.

    Unlike nbgrader, put back the cells that were deleted.
    """
    places = _places(source, cells)
    given = {place: source[index] for index, place in places.items()}
    restored = _restored(source, places, len(cells))
    steps = []
    for place, cell in enumerate(cells):
        steps += restored[place]
        origin = given.get(place)
        if origin and origin.role in INSTRUCTORS:
            steps.append(Step(origin.tested, origin.is_code, origin.tags, origin, cell, place + 1))
        else:
            is_code = origin.is_code if origin else cell.is_code
            steps.append(Step(cell.text, is_code, cell.tags, origin, cell, place + 1))
    return steps + restored[len(cells)]


def _places(source: list[SourceCell], cells: list[Cell]) -> dict[int, int]:
    """Find each source cell in the student's notebook: by its id, or else by its text.

    Of several cells with one id the last counts, as in nbgrader.
    """
    by_id = {cell.grading.grade_id: place for place, cell in enumerate(cells)}
    by_id.pop("", None)
    places = {n: by_id[cell.grade_id] for n, cell in enumerate(source) if cell.grade_id in by_id}
    taken = set(places.values())
    start = 0
    for index, cell in enumerate(source):
        if index not in places and cell.role != "answer" and (text := cell.released.strip()):
            for place in range(start, _next_place(index, places, start, len(cells))):
                is_same = cells[place].text.strip() == text and cells[place].is_code == cell.is_code
                if is_same and place not in taken:
                    places[index] = place
                    taken.add(place)
                    break
        start = places.get(index, start - 1) + 1
    return places


def _next_place(index: int, places: dict[int, int], start: int, end: int) -> int:
    """Return the first place, from `start` on, that holds a source cell after this one."""
    return min((at for later, at in places.items() if later > index and at >= start), default=end)


def _restored(source: list[SourceCell], places: dict[int, int], end: int) -> dict[int, list[Step]]:
    """Return the deleted cells, by the place in front of which they go.

    A read-only cell follows the cell before it. A test, or a blank for an answer, goes after any
    cells that the student added there, since those may hold the answer.
    """
    restored: dict[int, list[Step]] = defaultdict(list)
    start = 0
    for index, cell in enumerate(source):
        if index in places:
            start = places[index] + 1
        elif cell.role != "plain":
            if cell.role in ("test", "answer"):
                start = _next_place(index, places, start, end)
            text = "" if cell.role == "answer" else cell.tested
            restored[start].append(Step(text, cell.is_code, cell.tags, cell))
    return restored


def answer_to(steps: list[Step], index: int) -> list[int]:
    """Return the indices of the cells that answer a hand-marked question.

    For an answer cell, they are that cell, its copies, and the cells that the student added below
    it or in its place. For a task, they are what the student wrote below it, or else in the whole
    notebook, which is what a task for style is about.
    """
    source = steps[index].source
    assert source
    if source.role == "task":
        below = takewhile(lambda n: not steps[n].question, range(index + 1, len(steps)))
        written = [n for n, step in enumerate(steps) if step.is_students]
        return sorted(set(below).intersection(written)) or written
    copies = [
        n
        for n, step in enumerate(steps)
        if step.own and step.own.grading.grade_id == source.grade_id
    ]
    # A blank that was put back stands after the cells that took its place.
    nearby = range(index + 1, len(steps)) if steps[index].own else reversed(range(index))
    added = takewhile(lambda n: not (steps[n].source and steps[n].own), nearby)
    return sorted(
        n
        for n in {*copies, *added}
        if steps[n].is_students and steps[n].text.strip() != source.released.strip()
    )


def _shown_to_a_marker(steps: list[Step]) -> set[int]:
    by_hand = (n for n, step in enumerate(steps) if step.question and not step.is_test)
    return {cell for index in by_hand for cell in answer_to(steps, index)}


def last_needed(steps: list[Step]) -> int:
    """Return the index of the last cell that a mark depends on, or -1."""
    tests = (index for index, step in enumerate(steps) if step.is_test)
    return max([-1, *tests, *_shown_to_a_marker(steps)])


def figures_for(steps: list[Step]) -> list[Figures]:
    """Say what to do with each cell's figures.

    A test may look at a figure, so all are drawn from an answer to its test. Those of the given
    cells elsewhere are illustrations.
    """
    shown = _shown_to_a_marker(steps)
    figures: list[Figures] = []
    awaits_a_test = False
    for index, step in enumerate(steps):
        awaits_a_test |= bool(step.source and step.source.role == "answer")
        is_drawn = awaits_a_test or step.is_test or step.is_students
        figures.append("keep" if index in shown else "draw" if is_drawn else "skip")
        awaits_a_test &= not step.question
    return figures
