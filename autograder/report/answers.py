"""What a person marks: written answers and groups of wrong answers, and the marks file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from autograder.formats.answers import PICTURE_TYPES
from autograder.formats.spreadsheet import Cell, as_csv, keep_as_text
from autograder.model.results import HandMark, QuestionResult, Results, StudentResult
from autograder.model.submission import Files, answer_path
from autograder.model.wording import points
from autograder.report.code import Listings
from autograder.source import as_text

MARKS_HEAD = HandMark.__struct_fields__
CONTEXT_HEAD = ("students", "grader", "out of", "answer")  # the grader ignores these columns
MAX_CELL = 2000  # characters of an answer in the template
FENCE_OR_PICTURE = re.compile(
    r"""^(?P<fence>`{3,}+) (?P<language>[^`\n]*+) \n (?P<code>[\s\S]*?) (?:^(?P=fence)`*+[ ]*+$|\Z)
    | !\[ [^][\n]*+ \]\( (?P<picture>answers/[^()\n]++) \)""",
    re.MULTILINE | re.VERBOSE,
)


class AnswerGroup(NamedTuple):
    id: str
    question: str
    members: list[StudentResult]

    @property
    def results(self) -> list[QuestionResult]:
        return [member.questions[self.question] for member in self.members]

    @property
    def graders_mark(self) -> str:
        marks = [result.graders_mark for result in self.results]
        return " to ".join(map(points, sorted({min(marks), max(marks)})))


def answer_groups(results: Results) -> list[AnswerGroup]:
    """List the groups, the largest first, and otherwise in the order of the questions."""
    members = defaultdict(list)
    for question in (id_ for part in results.parts for id_ in part.questions):
        for student in results.students:
            if (result := student.questions.get(question)) and result.answer_group:
                members[result.answer_group, question].append(student)
    groups = [AnswerGroup(id_, question, found) for (id_, question), found in members.items()]
    return sorted(groups, key=lambda group: -len(group.members))


def written_answer(files: Files, question: str) -> str:
    return as_text(files.get(answer_path(question), b"")).strip("\n").rstrip()


def pictures_of(files: Files, question: str) -> Files:
    """Return an answer's pictures. Only PNG and JPEG count, since neither can hold a script."""
    folder = answer_path(question).removesuffix(".md") + "/"
    paths = sorted(path for path in files if path.startswith(folder) and picture_type(files[path]))
    return {path: files[path] for path in paths}


def picture_type(data: bytes) -> str:
    """Return a picture's media type by its first bytes, or "" if it is no picture."""
    suffix = next((kind for start, kind in PICTURE_TYPES.items() if data.startswith(start)), "")
    return {"png": "image/png", "jpg": "image/jpeg"}.get(suffix, "")


def answer_html(
    files: Files, question: str, listings: Listings, picture_url: Callable[[str], str]
) -> Markup:
    """Show a written answer in full: its words as typed, its code and its pictures.

    The words are not rendered as Markdown, which would eat the stars and underscores of a formula.
    """
    text, pictures = written_answer(files, question), pictures_of(files, question)

    def picture(path: str) -> str:
        return f'<img src="{escape(picture_url(path))}" alt="A picture in the answer">'

    html, done = "", 0
    for found in FENCE_OR_PICTURE.finditer(text):
        if found["fence"]:
            block = _fenced_html(found["code"].rstrip("\n"), found["language"], listings)
        elif pictures.pop(found["picture"], None):
            block = picture(found["picture"])
        else:
            continue
        html += _words_html(text[done : found.start()]) + block
        done = found.end()
    return Markup(html + _words_html(text[done:]) + "".join(map(picture, pictures)))


def _words_html(text: str) -> str:
    text = text.strip("\n")
    return f'<p class="prose">{escape(text)}</p>' if text.strip() else ""


def _fenced_html(code: str, language: str, listings: Listings) -> str:
    if language.strip() in ("python", "py"):
        return listings.of_snippet(code)
    return f"<pre>{escape(code)}</pre>"


def marks_csv(marks: Iterable[HandMark]) -> bytes:
    """Return these marks as a file for --marks."""
    return as_csv([MARKS_HEAD, *map(_mark_cells, marks)])


def template_csv(results: Results, work: dict[str, Files]) -> bytes:
    """Return a file for --marks with every decision so far, and a blank row for each to come."""
    decided = {(mark.id, mark.question): mark for mark in results.hand_marks}
    rows: list[Iterable[Cell]] = [[*MARKS_HEAD, *CONTEXT_HEAD]]

    def add(id_: str, question: str, students: int, mark: str, out_of: float, answer: str) -> None:
        decision = decided.pop((id_, question), HandMark(id_, question))
        answer = answer[:MAX_CELL].replace("\0", " ")  # a null would make it no CSV file
        rows.append([*_mark_cells(decision), students, mark, out_of, answer])

    for question in results.written:
        teams = set()
        for student in results.students:
            if not (result := student.questions.get(question)):
                continue
            # One row marks the whole team's answer.
            awaited = result.state == "unmarked" and student.team not in teams
            if awaited or (student.id, question) in decided:
                teams.add(student.team)
                answer = written_answer(work[student.id], question)
                add(student.id, question, 1, "", result.max_score, answer)
    for group in answer_groups(results):
        awaited = not all(result.marked_as for result in group.results)
        if awaited or (group.id, group.question) in decided:
            first, size = group.results[0], len(group.members)
            call = "".join(first.messages[:1])
            add(group.id, group.question, size, group.graders_mark, first.max_score, call)
    rows += ([*_mark_cells(mark), *[""] * len(CONTEXT_HEAD)] for mark in decided.values())
    return as_csv(rows)


def _mark_cells(mark: HandMark) -> list[Cell]:
    id_, question, comment = map(keep_as_text, (mark.id, mark.question, mark.comment))
    return [id_, question, mark.points, mark.change, comment]
