"""The staff's view of a class: the report, the job summary and grades.csv."""

from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import fmean, median
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from autograder.formats.spreadsheet import Cell, as_csv
from autograder.model.flags import KINDS
from autograder.model.results import Results, StudentResult
from autograder.report import overview
from autograder.report.marking_page import Question
from autograder.report.overview import Entry, Lists, Section
from autograder.report.templating import render

BINS = 10
MAX_SUMMARY = 1_000_000  # bytes; GitHub drops a job summary that is over 1 MiB
TAGS: dict[str, Callable[[StudentResult], object]] = {
    "late": lambda student: student.days_late,
    "with an extension": lambda student: student.extension,
    "used slip days": lambda student: student.slip_days_used,
    "overridden": lambda student: student.override is not None,
    "marked by hand": lambda student: any(q.marked_as for q in student.questions.values()),
    "awaiting a mark": lambda student: student.unmarked,
}


class Scores(NamedTuple):
    students: int
    mean: float
    median: float
    histogram: list[tuple[float, int]]  # where each bin starts, and how many are in it


class QuestionFigures(NamedTuple):
    id: str
    mean: float
    max_score: float
    full: float  # the percentage with full marks
    tried: float  # the percentage who answered, and lost marks
    lost: int  # how many lost marks, for any reason


class CommonMistake(NamedTuple):
    name: str
    students: int  # who made it in any question
    questions: list[tuple[str, int]]  # how many made it in each, the most first
    hint: str


def report_html(
    results: Results,
    pages: dict[str, str],
    lists: Lists,
    identical: list[list[StudentResult]],
    to_mark: list[Question],
) -> bytes:
    students = overview.enrolled(results)
    tags = {student.id: _tags(student) for student in results.students}
    counts = Counter(tag for student_tags in tags.values() for tag in student_tags)
    kinds = [*overview.STATUSES.values(), "excused", "unmatched", *TAGS]
    marked = {(mark.id, mark.question) for mark in results.hand_marks}
    link = Markup('<a href="{}">{}</a>').format
    return render(
        "report.html",
        results=results,
        headline=overview.headline(results),
        before_upload=lists.before_upload,
        worth_a_look=[_in_sets(section, identical) for section in lists.worth_a_look],
        upload_contents=overview.upload_contents(results),
        overrides=overview.overrides(results),
        to_mark=bool(to_mark),
        near_misses=Counter(
            question.id
            for question in to_mark
            for item in question.items
            if item.near_miss and not (item.inherited or (item.ids[0], question.id) in marked)
        ),
        scores=_scores(students, results.max_score),
        questions=_question_figures(students, results),
        mistakes=_common_mistakes(students, results),
        metrics=_metric_columns(results, taken=[]),
        kinds=[(tag, counts[tag]) for tag in kinds if counts[tag]],
        tags=tags,
        links={id_: link(quote(page), id_) for id_, page in pages.items()},
        status_of=overview.status_of,
        remarks=overview.remarks,
    )


def summary_md(results: Results, lists: Lists) -> bytes:
    students = overview.enrolled(results)
    summary = render(
        "summary.md",
        results=results,
        headline=overview.headline(results),
        lists=lists,
        upload_contents=overview.upload_contents(results),
        overrides=overview.overrides(results),
        scores=_scores(students, results.max_score),
        mistakes=_common_mistakes(students, results),
    )
    if len(summary) <= MAX_SUMMARY:
        return summary
    whole_lines = summary[:MAX_SUMMARY].rpartition(b"\n")[0]
    return whole_lines + b"\n\n**GitHub shows no more than this. The rest is in report.html.**\n"


def grades_csv(results: Results, pages: dict[str, str]) -> bytes:
    questions = [id_ for part in results.parts for id_ in part.questions]
    head = ["id", "name", "status", "score", "max_score", "raw_score", "days_late", "late_penalty"]
    head += [*questions, "remarks", "feedback", "slip_days_used", "group"]
    metrics = _metric_columns(results, taken=head)
    rows: list[list[Cell]] = [[*head, *metrics.values()]]
    for student in results.students:
        row: list[Cell] = [student.id, student.name, student.status, student.score]
        row += [results.max_score, student.raw_score, student.days_late, student.late_penalty]
        marks = {id_: round(result.score, 4) for id_, result in student.questions.items()}
        row += map(marks.get, questions)
        row += [overview.remarks(student), pages[student.id], student.slip_days_used, student.group]
        row += map(student.metrics.get, metrics)
        rows.append(row)
    return as_csv(rows)


def _metric_columns(results: Results, taken: list[str]) -> dict[str, str]:
    """Return the heading of each metric: its name, unless another column has that."""
    names = dict.fromkeys(name for student in results.students for name in student.metrics)
    return {name: f"{name} (metric)" if name in taken else name for name in names}


def _in_sets(section: Section, identical: list[list[StudentResult]]) -> Section:
    """Show identical submissions a set at a time, where their flags go a student at a time."""
    if section.title != KINDS["identical"].title:
        return section
    sets = ([student for student in same if not student.excused] for same in identical)
    text = "Handed in the same files. No mark is changed for it."
    return Section(section.title, [Entry(text, same) for same in sets if same])


def _scores(students: list[StudentResult], max_score: float) -> Scores | None:
    scores = [s.score for s in students if s.score is not None and not s.excused]
    if not scores:
        return None
    bins = Counter(min(int(score * BINS / (max_score or 1)), BINS - 1) for score in scores)
    histogram = [(round(max_score * index / BINS, 1), bins[index]) for index in range(BINS)]
    return Scores(len(scores), round(fmean(scores), 1), round(median(scores), 1), histogram)


def _question_figures(students: list[StudentResult], results: Results) -> list[QuestionFigures]:
    figures = []
    for id_ in (id_ for part in results.parts for id_ in part.questions):
        marks = [student.questions[id_] for student in students if id_ in student.questions]
        marks = [mark for mark in marks if mark.state != "unmarked"]
        if not marks:
            continue
        lost = [mark for mark in marks if mark.score < mark.max_score]
        tried = [mark for mark in lost if mark.state not in ("not started", "missing")]
        figures.append(
            QuestionFigures(
                id_,
                mean=fmean([mark.score for mark in marks]),
                max_score=marks[0].max_score,
                full=100 * (len(marks) - len(lost)) / len(marks),
                tried=100 * len(tried) / len(marks),
                lost=len(lost),
            )
        )
    return figures


def _common_mistakes(students: list[StudentResult], results: Results) -> list[CommonMistake]:
    """Rank the known mistakes. One that has the same name in several questions is one mistake."""
    counts: Counter[str] = Counter()
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for student in students:
        made = [(name, id_) for id_, q in student.questions.items() for name in q.mistakes]
        counts.update({name: 1 for name, _ in made})
        for name, id_ in made:
            places[name][id_] += 1
    found = []
    for name, count in counts.most_common():
        questions = places[name].most_common()
        hint = results.hints.get(questions[0][0], {}).get(name, "")
        found.append(CommonMistake(name, count, questions, hint))
    return found


def _tags(student: StudentResult) -> list[str]:
    """Name the lists that this student is on. A link in the report shows everyone with one tag."""
    tags = [overview.status_of(student)]
    if student.stray:
        return tags
    tags += [tag for tag, applies in TAGS.items() if applies(student)]
    for id_, result in student.questions.items():
        if result.score < result.max_score and result.state != "unmarked":
            tags.append(f"lost marks on {id_}")
        for name in result.mistakes:
            tags += [f"mistake {name}", f"{name} in {id_}"]
    return list(dict.fromkeys(tags))
