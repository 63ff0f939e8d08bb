"""What a run prints."""

import re
import textwrap
from pathlib import Path

from autograder.records.results import Results, StudentResult
from autograder.write.output import upload_names
from autograder.write.overview import STATUSES, adjustments, attention, headline, points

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
            lines += [textwrap.indent(message, " " * 6) for message in question.messages]
        lines.append("")
    if student.status != "graded":
        lines.append(f"{STATUSES[student.status].capitalize()}: {student.reason}")
    lines += filter(None, [*adjustments(student), student.comment])
    if student.score is not None:
        lines.append(f"Score: {points(student.score)} / {points(results.max_score)}")
    return lines


def closing_lines(results: Results, out: Path) -> list[str]:
    lines = [headline(results), *results.warnings]
    if cases := attention(results):
        lines.append("Needs attention:")
    for student, reasons in cases[:MAX_CASES]:
        case = f"{student.id} ({STATUSES[student.status]}): {' '.join(reasons)}"
        lines.append(f"  {' '.join(case.split())[:300]}")
    if len(cases) > MAX_CASES:
        lines.append(f"  and {len(cases) - MAX_CASES} more, in the report")
    if not results.shard:
        lines += [f"To upload: {out / name}" for name in upload_names(results.upload)]
        lines += results.upload.steps if results.upload else []
    return [*lines, f"Report: {out / 'report.html'}"]
