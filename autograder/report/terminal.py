"""What a run prints."""

import re
import textwrap
from itertools import groupby
from pathlib import Path

from autograder.model.results import Results, StudentResult
from autograder.model.wording import clipped, listed, plural, points
from autograder.report import overview
from autograder.report.feedback import adjustments, shown_parts
from autograder.report.output import CHANGES
from autograder.report.overview import STATUSES, Section
from autograder.report.review import changes, dropped_marks

MAX_LINES = 10  # of a list that blocks nothing
MAX_REASON = 600  # characters of one student's reason, which may be a whole traceback


def show(lines: list[str]) -> None:
    print("\n".join(inert(part) for line in lines for part in line.split("\n")))


def inert(line: str) -> str:
    """Return the line, unable to steer a terminal or to be a command in a GitHub Actions log."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.expandtabs(4))
    return re.sub(r"^( *):(?=:)", r"\1\\: ", line).replace("##[", "## [")


def marks_table(student: StudentResult, results: Results) -> list[str]:
    """Return one student's marks and messages."""
    lines = [f"{student.id}  {student.name}".strip(), *student.notes, *student.flags, ""]
    width = max(map(len, student.questions), default=0)
    for part in shown_parts(student, results):
        lines.append(part.title)
        for id_, result, verdict, _, messages in part.questions:
            mark = f"{points(result.score):>5} / {points(result.max_score):<3}"
            lines.append(f"  {id_:<{width}} {mark} {verdict}")
            texts = [message.text for message in messages]
            if result.comment:
                texts.append(f"From the staff: {result.comment}")
            lines += [textwrap.indent(text, " " * 6) for text in texts]
        lines.append("")
    lines += [f"{name}: {value:g}" for name, value in student.metrics.items()]
    if student.status != "graded":
        lines.append(f"{STATUSES[student.status].capitalize()}: {student.reason}")
    lines += filter(None, [*adjustments(student), student.comment])
    if student.score is not None:
        lines.append(f"Score: {points(student.score)} / {points(results.max_score)}")
    return lines


def closing_lines(results: Results, out: Path, earlier: Results | None = None) -> list[str]:
    """Sum up a run. What blocks the upload comes last, just above the file to upload."""
    lists = overview.lists(results, dropped_marks(earlier, results))
    lines = [overview.headline(results)]
    if results.hand_marks:
        lines.append(f"Hand marks: {plural(len(results.hand_marks), 'row')}.")
    overrides = [
        f"{student.id}: {points(student.override)} in place of {replaced}"
        for student, replaced in overview.overrides(results)
    ]
    lines += _short_list("Overrides:", overrides, "the report")
    if earlier:
        changed = _changed(earlier, results)
        heading = f"Changed since the last run, for {plural(len(changed), 'student')}:"
        unchanged = ["No mark has changed since the last run."]
        lines += _short_list(heading, changed, str(out / CHANGES)) or unchanged
    if lists.worth_a_look:
        lines.append("Worth a look:")
    for section in lists.worth_a_look:
        ids = [student.id for student in section.students]
        lines.append(_one_line(f"{section.title} ({len(ids)}): {listed(ids, 3)}", indent=2))
    if lists.before_upload:
        lines.append("Before you upload:")
    for section in lists.before_upload:
        lines += _in_full(section)
    if results.upload and not results.shard:
        table, *others = (f"To upload: {out / name}" for name in results.upload.file_names)
        lines += [table, f"  {overview.upload_contents(results)}", *others, *results.upload.steps]
    if any(student.unmarked and student.score is None for student in results.students):
        lines.append(f"To mark: {out / 'marking.html'}")
    return [*lines, f"Report: {out / 'report.html'}"]


def _in_full(section: Section) -> list[str]:
    count = f" ({len(section.students)})" if section.students else ""
    lines = [f"  {section.title}{count}:"]
    for text, students in section.entries:
        if students:
            ids = ", ".join(student.id for student in students)
            lines.append(_one_line(f"{ids}: {clipped(text, MAX_REASON)}", indent=4))
        else:
            lines += [_one_line(line, indent=4) for line in text.split("\n")]
    return lines


def _changed(earlier: Results, results: Results) -> list[str]:
    """Return a line for each student whose marks changed, with the largest changes first."""
    sizes = {}
    for id_, found in groupby(changes(earlier, results), lambda change: change.student.id):
        *questions, total = found
        details = ", ".join(f"{change.question} {change.describe()}" for change in questions)
        line = "; ".join(filter(None, [f"{id_}: {total.describe()}", details, total.why]))
        sizes[line] = (total.before or 0) if total.by is None else abs(total.by)
    return sorted(sizes, key=lambda line: -sizes[line])


def _short_list(heading: str, items: list[str], where: str) -> list[str]:
    lines = [_one_line(clipped(item, 300), indent=2) for item in items[:MAX_LINES]]
    if len(items) > MAX_LINES:
        lines.append(f"  and {len(items) - MAX_LINES} more, in {where}")
    return [heading, *lines] if items else []


def _one_line(text: str, indent: int) -> str:
    return " " * indent + " ".join(text.split())
