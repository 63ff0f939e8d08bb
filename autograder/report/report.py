"""The staff's pages: the class report and the job summary."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from autograder.model.results import QuestionResult, Results, StudentResult
from autograder.model.submission import Files
from autograder.model.wording import clipped
from autograder.report import overview
from autograder.report.code import Excerpt, code_for, paths_of, whole_files, written_answer
from autograder.report.groups import AnswerGroup, answer_groups
from autograder.report.templating import template

BINS = 10
MAX_EXAMPLES, MAX_TRIED = 3, 20  # members of a group whose code is shown, and looked through
MAX_ANSWER = 4000  # characters of a written answer; the student's own page has more
KINDS: dict[str, Callable[[StudentResult], object]] = {
    "late": lambda student: student.days_late,
    "with an extension": lambda student: student.extension,
    "used slip days": lambda student: student.slip_days_used,
    "overridden": lambda student: student.override is not None,
    "marked by hand": lambda student: any(q.marked_as for q in student.questions.values()),
    "awaiting a mark": lambda student: student.unmarked,
}


def report_and_summary(
    results: Results,
    work: dict[str, Files],
    pages: dict[str, str],
    identical: list[list[StudentResult]],
) -> tuple[bytes, bytes]:
    figures: dict[str, Any] = _figures(results) | {"identical": identical}
    tags = {student.id: _tags(student) for student in results.students}
    counts = Counter(tag for each in tags.values() for tag in each)
    link = Markup('<a href="{}">{}</a>').format
    links = {id_: link(quote(page), id_) for id_, page in pages.items()}
    groups: dict[str, list[AnswerGroup]] = {id_: [] for id_ in figures["questions"]}
    for group in answer_groups(results):
        groups[group.question].append(group)
    report = template("report.html").render(
        figures,
        links=links,
        linked=lambda students: Markup(", ").join(links[each.id] for each in students),
        tags=tags,
        kinds=[(tag, counts[tag]) for tag in [*overview.STATUSES.values(), *KINDS] if counts[tag]],
        groups={id_: its_groups for id_, its_groups in groups.items() if its_groups},
        examples=partial(_examples, results, work),
        answers={id_: _answers(results, work, id_) for id_ in results.written},
        blank={id_: counts[f"no answer to {id_}"] for id_ in results.written},
        hand_marks={(mark.id, mark.question): mark for mark in results.hand_marks},
        remarks=overview.remarks,
    )
    return report.encode(), template("summary.md").render(figures).encode()


def _figures(results: Results) -> dict[str, Any]:
    scores = [student.score for student in results.students if student.score is not None]
    bins = Counter(min(int(score * BINS / results.max_score), BINS - 1) for score in scores)
    questions = {}
    for id_ in (id_ for part in results.parts for id_ in part.questions):
        marks = [s.questions[id_] for s in results.students if id_ in s.questions]
        if marks := [mark for mark in marks if mark.state != "unmarked"]:
            full = sum(mark.score == mark.max_score for mark in marks)
            lost = [mark.state for mark in marks if mark.score < mark.max_score]
            questions[id_] = {
                "mean": fmean([mark.score for mark in marks]),
                "max_score": marks[0].max_score,
                "full": 100 * full / len(marks),
                "tried": 100 * (lost.count("wrong") + lost.count("marked")) / len(marks),
                "lost": len(lost),
            }
    return {
        "results": results,
        "headline": overview.headline(results),
        "warnings": overview.warnings(results),
        "statuses": overview.STATUSES,
        "attention": overview.attention(results),
        "overrides": overview.overrides(results),
        "mean": round(fmean(scores), 1) if scores else None,
        "median": round(median(scores), 1) if scores else None,
        "histogram": [(round(results.max_score * i / BINS, 1), bins[i]) for i in range(BINS)],
        "questions": questions,
        "mistakes": overview.common_mistakes(results),
    }


def _tags(student: StudentResult) -> list[str]:
    """The lists that this student is on. A link in the report shows everyone with one tag."""
    tags = [overview.STATUSES[student.status], *(tag for tag in KINDS if KINDS[tag](student))]
    for id_, question in student.questions.items():
        if question.score < question.max_score and question.state != "unmarked":
            tags.append(f"lost marks on {id_}")
        if question.state == "not started":
            tags.append(f"no answer to {id_}")
        if question.answer_group:
            tags.append(f"group {question.answer_group}")
        for name in question.mistakes:
            tags += [f"mistake {name}", f"{name} in {id_}"]
    return tags


def _examples(
    results: Results, work: dict[str, Files], group: AnswerGroup
) -> list[tuple[str, list[Excerpt]]]:
    """A few members whose code differs, each with that code."""
    part = next(part for part in results.parts if group.question in part.questions)
    found: dict[tuple[str, ...], tuple[str, list[Excerpt]]] = {}
    for member in group.members[:MAX_TRIED]:
        files, result = work[member.id], member.questions[group.question]
        code = code_for(group.question, result, part, files, paths_of(part, files))
        if not (code and part.functions):
            code = whole_files(part, files, result.failed_at)[:MAX_EXAMPLES]
        if code:
            found.setdefault(tuple(each.text for each in code), (member.id, code))
        if len(found) == MAX_EXAMPLES:
            break
    return list(found.values())


def _answers(
    results: Results, work: dict[str, Files], question: str
) -> list[tuple[str, QuestionResult, str]]:
    """Each student's id, mark and answer, with those that await a mark first."""
    answers = [
        (student.id, student.questions[question], clipped(text, MAX_ANSWER))
        for student in results.students
        if student.questions and (text := written_answer(work[student.id], question))
    ]
    return sorted(answers, key=lambda each: each[1].state != "unmarked")
