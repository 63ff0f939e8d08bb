"""Writes a hand-marked answer as Markdown, with what its cells printed and drew."""

import posixpath

from autograder.engine.notebooks.cells import answer_to
from autograder.engine.notebooks.marks import Run
from autograder.engine.notebooks.protocol import MAX_TEXT
from autograder.formats.answers import Pictures, fenced, from_base64
from autograder.model.results import QuestionResult
from autograder.model.submission import Files, answer_path

NOTHING_WRITTEN = "Nothing was written in this notebook."


def hand_marked(run: Run, index: int, files: Files) -> tuple[QuestionResult, Files]:
    """Return the question, unmarked unless its answer is blank, and the files of its answer."""
    source = run.steps[index].source
    assert source
    cells = answer_to(run.steps, index)
    if not cells and source.role == "answer":
        text = f"No answer was written in this cell of {run.name}.ipynb."
        return QuestionResult(0.0, source.points, "not started", [text], ["not-started"]), {}
    pictures = Pictures(source.question)
    blocks = [block for cell in cells for block in _as_markdown(run, cell, pictures, files)]
    answer = "\n\n".join(filter(None, blocks)) or NOTHING_WRITTEN
    shown = {answer_path(source.question): answer.encode(errors="replace"), **pictures.files}
    # An answer that is worth nothing must not hold up the student's score.
    return QuestionResult(0.0, source.points, "unmarked" if source.points else "marked"), shown


def _as_markdown(run: Run, index: int, pictures: Pictures, files: Files) -> list[str]:
    step = run.steps[index]

    def read_picture(name: str) -> bytes:
        if step.own and name.startswith("attachment:"):
            return from_base64(step.own.attachments.get(name.removeprefix("attachment:"), ""))
        return files.get(posixpath.normpath(name), b"")

    if not step.is_code:
        return [pictures.gather(step.text, read_picture).strip()]
    blocks = [fenced(step.text, "python")]
    for output in run.outcome(index).outputs:
        if output.picture:
            blocks.append(pictures.link(output.picture))
        else:
            blocks.append(fenced(run.shown(output.text, MAX_TEXT), "text"))
    if failure := run.failure(index):
        blocks.append(fenced(f"The cell {failure}", "text"))
    return blocks
