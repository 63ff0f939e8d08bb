"""The page on which the staff mark by hand. This gathers its data, and marking.js does the rest."""

import keyword
import re
from collections import defaultdict
from functools import lru_cache
from itertools import islice
from urllib.parse import quote

import msgspec
from markupsafe import Markup

from autograder.formats import spreadsheet
from autograder.gradebook.marks import group_ids
from autograder.model.results import HandMark, PartOutline, QuestionResult, Results, StudentResult
from autograder.model.submission import Files
from autograder.model.wording import listed, plural, points
from autograder.report import names
from autograder.report.answers import (
    AnswerGroup,
    answer_groups,
    answer_html,
    pictures_of,
    written_answer,
)
from autograder.report.code import Listing, Listings, paths_of, whole_files
from autograder.report.feedback import checks_messages
from autograder.report.folder import digest
from autograder.report.templating import environment, markdown, render

MAX_VERSIONS = 3  # of one group's code on the page; each member's own page has theirs
MAX_RIGHT_ANSWERS = 20  # for each question, to compare the wrong ones with
VERY_ALIKE = 0.7  # the likeness to a full-mark answer that makes wrong code a near miss
TOKEN = re.compile(r"(?P<variable>(?<![\w.])[^\W\d]\w*+(?![.(]))|[\w.]+|\S")


class Item(msgspec.Struct, omit_defaults=True):
    """What gets one mark: an answer group, or everyone with the same written answer."""

    ids: list[str]  # of the rows that the mark is written to
    members: list[str]
    blocks: list[int]  # the HTML to show, by its index in the page's list
    version: str = ""  # changes with a written answer, so that a stored mark is not for another
    inherited: HandMark | None = None  # a partner's row, or that of the group it was split from
    graders_mark: str = ""
    near_miss: bool = False
    closest: int | None = None  # the block with the most similar full-mark code
    note: str = ""


class Question(msgspec.Struct):
    id: str
    max_score: float
    is_written: bool
    items: list[Item]
    prompt: str = ""
    model_answer: str = ""


class MarkingPage:
    def __init__(self, results: Results, work: dict[str, Files], listings: Listings) -> None:
        self._results, self._work, self._listings = results, work, listings
        self._rows = {(mark.id, mark.question): mark for mark in results.hand_marks}
        self._homes = names.work_folders(list(work))
        self._blocks: dict[str, int] = {}  # HTML that several items show is on the page once
        groups = defaultdict(list)
        for group in answer_groups(results):
            groups[group.question].append(group)
        written = [self._written_question(id_) for id_ in results.written]
        code = [
            self._code_question(part, groups[id_])
            for part in results.parts
            for id_ in part.questions
            if id_ in groups
        ]
        self.questions = [question for question in (*written, *code) if question.items]

    def render(self, pages: dict[str, str]) -> bytes:
        """Return the page. `pages` has the path of each student's feedback."""
        results = self._results
        homework = [results.homework, results.title, [part.name for part in results.parts]]
        data = {
            "storage": digest(msgspec.json.encode(homework))[:8],
            "fileName": f"marks-{results.homework}.csv" if results.homework else "marks.csv",
            "guards": {"formula": spreadsheet.FORMULA.pattern, "value": spreadsheet.VALUE.pattern},
            "marks": results.hand_marks,
            "students": [(s.id, s.name, quote(pages[s.id])) for s in results.students],
            "questions": self.questions,
            "blocks": list(self._blocks),
        }
        text = msgspec.json.encode(data, enc_hook=str).decode()  # the hook is for Markup
        # Only these two can end a script element early, or keep it from ending.
        text = text.replace("</", r"<\/").replace("<!", r"<\u0021")
        return render("marking.html", title=results.title, data=Markup(text))

    def _block(self, html: str) -> int:
        return self._blocks.setdefault(html, len(self._blocks))

    def _written_question(self, id_: str) -> Question:
        """Gather identical answers into one item, unless they have been marked differently."""
        same = defaultdict(list)
        max_score = 0.0
        for student in self._results.students:
            files, result = self._work[student.id], student.questions.get(id_)
            if result and (text := written_answer(files, id_)):
                version = digest(b"".join([text.encode(), *pictures_of(files, id_).values()]))[:12]
                same[version, result.state, result.score, result.comment].append(student)
                max_score = result.max_score
        items = [self._written_item(id_, key[0], members) for key, members in same.items()]
        question = self._results.written[id_]
        return Question(
            id_,
            max_score,
            is_written=True,
            items=items,
            prompt=markdown(question.prompt),
            model_answer=markdown(question.model_answer),
        )

    def _written_item(self, question: str, version: str, members: list[StudentResult]) -> Item:
        first, ids = members[0], [member.id for member in members]

        def picture_url(path: str) -> str:
            return quote(f"{self._homes[first.id]}/{names.work_paths(tuple(first.files))[path]}")

        html = answer_html(self._work[first.id], question, self._listings, picture_url)
        item = Item(ids, members=ids, blocks=[self._block(html)], version=version)
        if any(member.questions[question].marked_as not in ("", member.id) for member in members):
            result = first.questions[question]
            item.inherited = HandMark(
                result.marked_as, question, points=result.score, comment=result.comment
            )
        return item

    def _code_question(self, part: PartOutline, groups: list[AnswerGroup]) -> Question:
        """List a question's groups: the near misses, the closest first, and then by size."""
        id_, max_score = groups[0].question, groups[0].results[0].max_score
        right_answers = self._right_answers(id_, part)
        ranked = []
        for group in groups:
            item, code = self._group_item(group, part)
            likeness = 0.0
            if right_answers and code.body:
                closest = max(right_answers, key=lambda right: _likeness(right.body, code.body))
                item.closest = self._block(closest.html)
                likeness = _likeness(closest.body, code.body)
            item.near_miss = _is_near_miss(group.results[0], likeness)
            ranked.append(((item.near_miss, likeness if item.near_miss else 0), item))
        ranked.sort(key=lambda pair: pair[0], reverse=True)
        return Question(id_, max_score, is_written=False, items=[item for _, item in ranked])

    def _right_answers(self, question: str, part: PartOutline) -> list[Listing]:
        """List a few different answers from the class that the checks gave full marks."""
        students = (
            student
            for student in self._results.students
            if question in student.questions and student.questions[question].state == "right"
        )
        found = {}
        for student in islice(students, MAX_RIGHT_ANSWERS if question in part.functions else 0):
            code = self._listings.of_question(question, part, self._work[student.id])
            found[code.body] = code
        return [code for body, code in found.items() if body]

    def _group_item(self, group: AnswerGroup, part: PartOutline) -> tuple[Item, Listing]:
        """Return the group's item, and the code of its first member."""
        versions: dict[str, tuple[StudentResult, Listing]] = {}
        for member, result in zip(group.members, group.results, strict=True):
            files = self._work[member.id]
            code = self._listings.of_question(group.question, part, files, result.failed_at)
            versions.setdefault(code.body or str(member.files), (member, code))
        messages = environment().get_template("messages.html")
        blocks = [messages.render(messages=checks_messages(group.results[0]))]
        for member, code in islice(versions.values(), MAX_VERSIONS):
            blocks.append(Markup("<h3>The code of <bdi>{}</bdi></h3>").format(member.id))
            blocks.append(code.html)
            if not code.body:  # the function was not found, or the questions name none
                files = self._work[member.id]
                own = {path: files[path] for path in paths_of(part, files)}
                blocks += [file.html for file in whole_files(own, [])]
        ids = group_ids(group.id, group.question)
        rows = (self._rows.get((id_, group.question)) for id_ in ids[1:])
        item = Item(
            ids=[group.id],
            members=[member.id for member in group.members],
            blocks=[self._block(html) for html in blocks],
            inherited=next(filter(None, rows), None),
            graders_mark=group.graders_mark,
            note=_group_note(group, ids, len(versions)),
        )
        return item, next(iter(versions.values()))[1]


def _group_note(group: AnswerGroup, ids: list[str], versions: int) -> str:
    """Say what the item does not show: other versions of the code, and other hand marks."""
    texts = []
    if versions > MAX_VERSIONS:
        more = plural(versions - MAX_VERSIONS, "more version")
        texts.append(f"The members' own pages have {more} of this code.")
    marked_apart = [
        f"{member.id} has {points(result.score)}"
        + ("" if result.marked_as == member.id else f" from {result.marked_as}")
        for member, result in zip(group.members, group.results, strict=True)
        if result.raw_score is not None and result.marked_as not in ids
    ]
    if marked_apart:
        texts.append(f"By another row of the marks file, {listed(marked_apart)}.")
    return " ".join(texts)


def _is_near_miss(result: QuestionResult, likeness: float) -> bool:
    """Say whether code that lost most of its marks may be one small change from being right."""
    if 2 * result.graders_mark >= result.max_score:
        return False
    return result.one_change or "fault" in result.message_kinds or likeness >= VERY_ALIKE


def _likeness(first: str, second: str) -> float:
    """Return the share of their phrases that two pieces of code have in common."""
    first_phrases, second_phrases = _phrases(first), _phrases(second)
    total = len(first_phrases) + len(second_phrases)
    return 2 * len(first_phrases & second_phrases) / total if total else 0.0


@lru_cache(256)
def _phrases(code: str) -> frozenset[tuple[str, str, str]]:
    """Return each run of three tokens. All variables count as one, since their names are free."""
    tokens = [
        "x" if token["variable"] and not keyword.iskeyword(token[0]) else token[0]
        for token in TOKEN.finditer(code)
    ]
    return frozenset(zip(tokens, tokens[1:], tokens[2:], strict=False))
