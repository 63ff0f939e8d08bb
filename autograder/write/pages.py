"""The pages: each student's feedback, the staff's report and the job summary."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from autograder.records.results import Results, StudentResult
from autograder.write import overview

BINS = 10

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=lambda name: not str(name).endswith(".md"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def _markdown(text: str) -> str:
    """As a code span, in which GitHub makes no link, mention or markup. Clipped, on one line."""
    text = "".join(c if c.isprintable() else " " for c in text[:300]).strip()
    return f"`{re.sub('[`|]', ' ', text).replace('##[', '## [')}`" if text else ""


templates.filters.update(points=cache(overview.points), code=_markdown)


def feedback(student: StudentResult, results: Results) -> bytes:
    """The template gets the student's own record alone, so it cannot show another's."""
    parts = []
    for part in results.parts if student.questions else []:
        marks = [(id_, student.questions[id_]) for id_ in part.questions]
        score, max_score = sum(q.score for _, q in marks), sum(q.max_score for _, q in marks)
        parts.append((part.title, score, max_score, marks))
    page = templates.get_template("feedback.html").render(
        student=student,
        parts=parts,
        max_score=results.max_score,
        adjustments=overview.adjustments(student),
    )
    return page.encode()


def report(results: Results, pages: dict[str, str]) -> bytes:
    return templates.get_template("report.html").render(_figures(results), pages=pages).encode()


def summary(results: Results) -> bytes:
    return templates.get_template("summary.md").render(_figures(results)).encode()


def _figures(results: Results) -> dict[str, Any]:
    scores = [student.score for student in results.students if student.score is not None]
    bins = Counter(min(int(score * BINS / results.max_score), BINS - 1) for score in scores)
    questions = {}
    for id_ in (id_ for part in results.parts for id_ in part.questions):
        if marks := [s.questions[id_] for s in results.students if id_ in s.questions]:
            questions[id_] = {
                "mean": round(fmean([mark.score for mark in marks]), 1),
                "max_score": marks[0].max_score,
                "states": Counter([mark.state for mark in marks]),
            }
    return {
        "results": results,
        "headline": overview.headline(results),
        "statuses": overview.STATUSES,
        "remarks": overview.remarks,
        "attention": overview.attention(results),
        "mean": round(fmean(scores), 1) if scores else None,
        "median": round(median(scores), 1) if scores else None,
        "histogram": [(round(results.max_score * i / BINS, 1), bins[i]) for i in range(BINS)],
        "questions": questions,
        "mistakes": overview.common_mistakes(results),
    }
