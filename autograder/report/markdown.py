"""The feedback as Markdown that GitHub renders. Whatever goes into the template stays text."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template

from autograder.model.results import Results, StudentResult
from autograder.model.wording import points
from autograder.report.in_common import in_common
from autograder.report.overview import adjustments

MARKUP = re.compile(
    r"""[\\`*\[\]<>&~|$\#]
    | (?<![^\W_])_ | _(?![^\W_])  # but not inside a word
    | ^[-+=] | (?<=\d)[.)](?=\ |$)  # a list or a rule
    | :(?=//) | (?<=www)\.  # an address that would become a link""",
    re.VERBOSE | re.IGNORECASE,
)


class Rendered(str):
    """Markdown that needs no more escaping."""


def feedback(members: list[StudentResult], results: Results) -> str:
    """The page for one repository. If a group shares it, it holds nothing of one member alone."""
    pages = {_page(student, results) for student in members}
    return pages.pop() if len(pages) == 1 else _page(in_common(members), results)


def _page(student: StudentResult, results: Results) -> str:
    parts = [
        (part.title, {id_: student.questions[id_] for id_ in part.questions})
        for part in (results.parts if student.questions else [])
    ]
    return _template().render(
        student=student,
        title=results.title,
        max_score=results.max_score,
        parts=parts,
        adjustments=adjustments(student),
    )


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)


def _inline(value: object) -> str:
    if isinstance(value, Rendered):
        return value
    return MARKUP.sub(r"\\\g<0>", " ".join(_printable(str(value)).split()))


def _paragraph(text: str) -> str:
    """Text of several lines keeps its layout, inside a fence that none of its own can close."""
    if "\n" not in text:
        return text
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Rendered(f"{fence}text\n{_printable(text)}\n{fence}")


@cache
def _template() -> Template:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, finalize=_inline
    )
    environment.filters.update(points=points, paragraph=_paragraph)
    return environment.from_string(Path(__file__).with_name("feedback.md.j2").read_text("utf-8"))
