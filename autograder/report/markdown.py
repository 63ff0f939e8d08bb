"""The feedback as Markdown that GitHub renders. Whatever goes into the template stays text."""

import re
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from autograder.model.results import Results, StudentResult
from autograder.model.wording import points
from autograder.report.feedback import adjustments, in_common, shown_parts
from autograder.report.templating import FOLDER, split_code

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
    """Return the page for one repository. If a group shares it, nothing is one member's alone."""
    pages = {_page(student, results) for student in members}
    return pages.pop() if len(pages) == 1 else _page(in_common(members), results)


def _page(student: StudentResult, results: Results) -> str:
    return _template().render(
        student=student,
        title=results.title,
        max_score=results.max_score,
        parts=shown_parts(student, results),
        adjustments=adjustments(student),
    )


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)


def _one_line(text: str) -> str:
    return " ".join(_printable(text).split())


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text)


def _finalize(value: object) -> str:
    return value if isinstance(value, Rendered) else _escaped(_one_line(str(value)))


def _sentence(text: str) -> Rendered:
    """Render a message on one line, with what it has in backticks as code."""
    pieces = split_code(_one_line(text))
    return Rendered("".join(_escaped(words) + (code and f"`{code}`") for words, code in pieces))


def _paragraph(text: str) -> Rendered:
    """Render a message. Several lines keep their layout, in a fence that they cannot close."""
    if "\n" not in text:
        return _sentence(text)
    text = "".join(words + code for words, code in split_code(_printable(text)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Rendered(f"{fence}text\n{text}\n{fence}")


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=_finalize,
    )
    environment.filters.update(points=points, sentence=_sentence, paragraph=_paragraph)
    return environment.get_template("feedback.md")
