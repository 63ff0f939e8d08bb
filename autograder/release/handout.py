"""Gives every question a passage in the handout. One that the staff left out is generated."""

import io
from collections.abc import Iterator
from itertools import pairwise
from textwrap import indent

from markdown_it import MarkdownIt

from autograder.course.settings import Course
from autograder.model.wording import plural
from autograder.release.answers import Answer, Solutions

HANDOUT = "README.md"


class Handout:
    """Markdown as a list of blocks, each of which runs from one heading to the next."""

    def __init__(self, text: str) -> None:
        lines = io.StringIO(text, newline="").readlines()
        headings = [token for token in MarkdownIt().parse(text) if token.type == "heading_open"]
        levels = {0: 0} | {token.map[0]: int(token.tag[1]) for token in headings if token.map}
        self.levels = list(levels.values())  # 0 for any text above the first heading
        self.blocks = ["".join(lines[a:b]) for a, b in pairwise([*levels, len(lines)])]

    def __str__(self) -> str:
        return "".join(self.blocks)

    def find(self, name: str) -> int | None:
        """Return the block whose heading has this name in backticks."""
        for index, block in enumerate(self.blocks):
            if self.levels[index] and f"`{name}`" in block.partition("\n")[0]:
                return index
        return None

    def end(self, index: int) -> int:
        """Return the first block that is not under this one's heading."""
        later = range(index + 1, len(self.blocks))
        return next((n for n in later if self.levels[n] <= self.levels[index]), len(self.blocks))

    def parent(self, index: int) -> int:
        return next((n for n in range(index, 0, -1) if self.levels[n] < self.levels[index]), 0)

    def passage(self, name: str) -> str:
        index = self.find(name)
        return "" if index is None else "".join(self.blocks[index : self.end(index)])

    def insert(self, index: int, level: int, text: str) -> None:
        if index:
            self.blocks[index - 1] = self.blocks[index - 1].rstrip("\n") + "\n\n"
        gap = "\n" if index < len(self.blocks) else ""
        self.levels.insert(index, level)
        self.blocks.insert(index, f"{'#' * level} {text.rstrip()}\n{gap}")


def completed(text: str, course: Course, solutions: Solutions) -> str:
    """Add each missing passage beside those of its part, or else in a new section."""
    handout = Handout(text)
    section = 0  # the block that opens the previous part, if there is one
    for part in course.parts:
        passages = dict(generated_passages(part, course, solutions))
        present = [index for index in map(handout.find, passages) if index is not None]
        if present:
            place, level = present[0], handout.levels[present[0]]
        elif passages:
            place = handout.end(section) if section else len(handout.blocks)
            level = (handout.levels[section] if section else 2) + 1
            handout.insert(place, level - 1, course.assignment.parts[part].title)
            place += 1
        else:
            continue
        for name, passage in passages.items():
            if (index := handout.find(name)) is None:
                index = place
                handout.insert(index, level, passage)
            place = handout.end(index)
            section = handout.parent(index)
    return str(handout)


def generated_passages(
    part: str, course: Course, solutions: Solutions
) -> Iterator[tuple[str, str]]:
    """Yield the name in each of a part's headings, with the passage from that heading on."""
    if not course.assignment.declared:  # the questions are the hidden tests, so list the stubs
        for answer in (a for a in solutions.answers if a.part == part and a.names):
            yield answer.full_name, f"`{answer.full_name}`\n\n{_task(answer)}"
        return
    for question in course.assignment.parts[part].questions:
        if question.manual:
            text = f"Answer this in `{part}.md`."
        elif question.uses:
            text = f"There is nothing more to write. This tests your `{question.uses}`."
        else:
            text = "\n\n".join(map(_task, solutions.answers_to(question)))
        yield question.id, f"`{question.id}` ({plural(question.points, 'point')})\n\n{text}"


def _task(answer: Answer) -> str:
    task = f"Write `{'`, `'.join(answer.names)}` in `{answer.path}`."
    paragraphs = filter(None, [task, *answer.docstring.split("\n\n")])
    shown = [indent(text, "    ") if ">>> " in text else text for text in paragraphs]
    return "\n\n".join(shown)
