"""What a run prints."""

import re
import textwrap
from itertools import groupby
from pathlib import Path

from autograder.model.results import Results, StudentResult
from autograder.model.wording import plural, points
from autograder.report import overview
from autograder.report.changes import changes, describe
from autograder.report.gradebooks import upload_names
from autograder.report.output import CHANGES, TEMPLATE
from autograder.report.overview import IDENTICAL, STATUSES, adjustments

MAX_CASES = 10


def show(lines: list[str]) -> None:
    print("\n".join(inert(part) for line in lines for part in line.split("\n")))


def inert(line: str) -> str:
    """The line, unable to steer a terminal or to be a command in a GitHub Actions log."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.expandtabs(4))
    return re.sub(r"^( *):(?=:)", r"\1\\: ", line).replace("##[", "## [")


def marks_table(student: StudentResult, results: Results) -> list[str]:
    lines = [f"{student.id}  {student.name}".strip(), *student.notes, *student.flags, ""]
    width = max(map(len, student.questions), default=0)
    for part in results.parts if student.questions else []:
        lines.append(part.title)
        for id_ in part.questions:
            question = student.questions[id_]
            mark = f"{points(question.score):>5} / {points(question.max_score):<3}"
            lines.append(f"  {id_:<{width}} {mark} {question.state}")
            comments = [f"From the staff: {question.comment}"] if question.comment else []
            lines += [textwrap.indent(text, " " * 6) for text in [*question.messages, *comments]]
        lines.append("")
    if student.status != "graded":
        lines.append(f"{STATUSES[student.status].capitalize()}: {student.reason}")
    lines += filter(None, [*adjustments(student), student.comment])
    if student.score is not None:
        lines.append(f"Score: {points(student.score)} / {points(results.max_score)}")
    return lines


def closing_lines(results: Results, out: Path, earlier: Results | None = None) -> list[str]:
    lines = [overview.headline(results), *map(_one_line, overview.warnings(results))]
    cases = [
        f"{student.id} ({STATUSES[student.status]}): {' '.join(reasons)}"
        for student, reasons in overview.attention(results)
    ]
    lines += _list("Needs attention:", cases, "the report")
    overrides = [
        f"{student.id}: {points(student.override)} in place of {replaced}"
        for student, replaced in overview.overrides(results)
    ]
    lines += _list("Overrides:", overrides, "the report")
    if same := sum(any(f.startswith(IDENTICAL) for f in s.flags) for s in results.students):
        lines.append(f"{same} students handed in the same files as another; the report lists them.")
    if results.hand_marks:
        lines.append(f"Hand marks: {plural(len(results.hand_marks), 'row')}.")
    if earlier:
        dropped = _dropped(earlier, results)
        lines += _list("Hand marks that the file no longer has:", dropped, "the old file")
        changed = _changed(earlier, results)
        heading = f"Changed since the last run, for {plural(len(changed), 'student')}:"
        lines += _list(heading, changed, out / CHANGES)
        if not changed:
            lines.append("No mark has changed since the last run.")
    if waiting := sum(student.score is None for student in results.students if student.unmarked):
        lines.append(
            f"Left out of any upload until their written answers are marked: "
            f"{plural(waiting, 'student')}. Fill in a copy of {out / TEMPLATE}, for --marks."
        )
    if not results.shard:
        lines += [f"To upload: {out / name}" for name in upload_names(results.upload)]
        lines += results.upload.steps if results.upload else []
    return [*lines, f"Report: {out / 'report.html'}"]


def _dropped(earlier: Results, results: Results) -> list[str]:
    rows = {(mark.id, mark.question) for mark in results.hand_marks}
    return [f"{m.id} on {m.question}" for m in earlier.hand_marks if (m.id, m.question) not in rows]


def _changed(earlier: Results, results: Results) -> list[str]:
    """A line for each student, with the largest changes first."""
    lines = {}
    for id_, each in groupby(changes(earlier, results), lambda change: change.student.id):
        *questions, total = each
        details = ", ".join(f"{change.question} {describe(change)}" for change in questions)
        line = "; ".join(filter(None, [f"{id_}: {describe(total)}", details, total.why]))
        lines[line] = (total.before or 0) if total.by is None else abs(total.by)
    return sorted(lines, key=lambda line: -lines[line])


def _list(heading: str, items: list[str], where: object) -> list[str]:
    lines = [f"  {_one_line(item)[:300]}" for item in items[:MAX_CASES]]
    if len(items) > MAX_CASES:
        lines.append(f"  and {len(items) - MAX_CASES} more, in {where}")
    return [heading, *lines] if items else []


def _one_line(text: str) -> str:
    return " ".join(text.split())
