"""Written answers in Markdown: the staff's file with its model answers, and a student's copy.

### `why_converges`: a heading with the question's id in backticks

The question.

### BEGIN SOLUTION
The model answer. Students receive YOUR ANSWER HERE in its place.
### END SOLUTION
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from autograder.course.assignment import Assignment
from autograder.course.solution_markers import BEGIN, END, fault, regions
from autograder.model.errors import UsageError

UNANSWERED = "YOUR ANSWER HERE"
HEADING = re.compile(r" {0,3}#{1,6}[ \t]")
POINTS = re.compile(r" \([\d.]+ points?\)")  # after a heading, in a handout or a notebook
WORD = re.compile(r"\w+")
PARAGRAPH_BREAK = re.compile(r"(\n\s*\n)")


@dataclass(frozen=True)
class WrittenQuestion:
    heading: str  # the whole line
    prompt: str  # what stands between the heading and the model answer
    model_answer: str
    after: str  # what follows the model answer, up to the next question


@dataclass(frozen=True)
class WrittenPart:
    opening: str  # what stands above the first question
    questions: dict[str, WrittenQuestion]  # by id, in the file's order

    def filled_with(self, answers: dict[str, str]) -> str:
        """Write a student's file with these answers. With none, it is the file they receive."""
        blocks = [self.opening]
        for id_, question in self.questions.items():
            answer = answers.get(id_, UNANSWERED)
            blocks += [question.heading, question.prompt, answer, question.after]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def answers_in(self, *passages: str) -> dict[str, str]:
        """Return a student's own words by id: "" if unanswered, and absent with no heading.

        An answer runs to the next question's heading, or to the end of its passage. A further
        heading of the student's own, such as "Unlike `why`", ends nothing: both markers see it.
        """
        split = [passage.replace("\r\n", "\n").split("\n") for passage in passages]
        headed = {
            id_
            for lines in split
            for id_, start, _ in sections(lines, self.questions)
            if not self._adds_words(id_, lines[start])
        }
        found: dict[str, list[str]] = {}
        for lines in split:
            under: set[str] = set()
            for id_, start, end in sections(lines, self.questions):
                is_own = self._adds_words(id_, lines[start])
                under = under | {id_} if is_own and id_ in headed else {id_}
                shown = lines[start if is_own else start + 1 : end]
                for question in under:
                    found.setdefault(question, []).append(self._own_words(question, shown))
        return {id_: "\n\n".join(filter(None, texts)) for id_, texts in found.items()}

    def _adds_words(self, id_: str, heading: str) -> bool:
        """Say whether a heading has words that the given one lacks. They may be the answer."""
        given = WORD.findall(self.questions[id_].heading)
        return not set(WORD.findall(POINTS.sub("", heading))) <= set(given)

    def _own_words(self, id_: str, lines: list[str]) -> str:
        """Drop the given paragraphs above and below an answer, however they were wrapped."""
        question = self.questions[id_]
        given = PARAGRAPH_BREAK.split(f"{question.prompt}\n\n{question.after}\n\n")
        known = {tuple(paragraph.split()) for paragraph in given}
        pieces = PARAGRAPH_BREAK.split("\n".join(lines).replace(UNANSWERED, ""))
        own = [n for n, piece in enumerate(pieces) if tuple(piece.split()) not in known]
        return "".join(pieces[own[0] : own[-1] + 1]).strip("\n").rstrip() if own else ""


def read_written(assignment: Assignment, part: str) -> WrittenPart:
    """Read the manual questions of solutions/<part>.md. A part with none needs no such file."""
    ids = [question.id for question in assignment.parts[part].questions if question.manual]
    if not ids:
        return WrittenPart("", {})
    origin = f"solutions/{part}.md"
    try:
        lines = (assignment.root / origin).read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{origin} must hold the question {ids[0]}: {error}") from error

    def text(start: int, end: int) -> str:
        return "\n".join(lines[start:end]).strip("\n").rstrip()

    marked, found = regions(origin, lines), list(sections(lines, ids))
    questions = {}
    for id_, start, end in found:
        inside = [begin for begin in marked if start < begin < marked[begin] <= end]
        if len(inside) != 1 or id_ in questions:
            problem = f"{id_} needs one heading, and under it one answer between {BEGIN} and {END}"
            raise fault(origin, start + 1, problem)
        begin, last = inside[0], marked.pop(inside[0])
        prompt, answer = text(start + 1, begin - 1), text(begin, last - 1)
        questions[id_] = WrittenQuestion(lines[start], prompt, answer, text(last, end))
    if missing := [id_ for id_ in ids if id_ not in questions]:
        raise UsageError(f"{origin} has no heading with `{missing[0]}` in it")
    if marked:
        raise fault(origin, min(marked), "these markers are under no question's heading")
    return WrittenPart(text(0, found[0][1]), questions)


def grade_id(name: str) -> str:
    """Spell a notebook cell's name in the few characters that nbgrader allows."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)


def sections(lines: list[str], ids: Collection[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the id, and the range of lines, from each heading that names a question to the next."""
    headings = []
    for index, line in enumerate(lines):
        quoted = line.split("`")[1:-1:2] if HEADING.match(line) else []
        headings += [(name, index) for name in quoted if name in ids][:1]
    for (id_, start), (_, end) in pairwise([*headings, ("", len(lines))]):
        yield id_, start, end
