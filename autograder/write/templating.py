"""The templates, and the filters that keep a student's text as text."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.records.wording import plural, points

if TYPE_CHECKING:
    from jinja2 import Template

FOLDER = Path(__file__).with_name("templates")


def _code_span(text: str, most: int = 300) -> str:
    """As a code span, in which GitHub makes no link, mention or markup. Clipped, on one line."""
    text = "".join(c if c.isprintable() else " " for c in text[:most]).strip()
    return f"`{re.sub('[`|]', ' ', text).replace('##[', '## [')}`" if text else ""


@cache
def template(name: str) -> "Template":
    """Jinja is imported only now: a run that prints one student's marks needs none of it."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    from autograder.write.highlight import code_block

    @cache
    def markdown(text: str) -> Markup:
        """For the staff's questions and model answers. A student's answer is shown as typed."""
        from markdown_it import MarkdownIt

        return Markup(MarkdownIt("js-default").disable("image").render(text))

    @cache  # most of a class have the same few
    def heading(id_: str, state: str, score: float, out_of: float) -> Markup:
        fields = {"id": id_, "state": state, "score": score, "out_of": out_of}
        return Markup(environment.get_template("feedback-heading.html").render(fields))

    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=not name.endswith(".md"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        points=cache(points),
        plural=plural,
        code=_code_span,
        markdown=markdown,
        block=code_block,
        heading=heading,
    )
    # Styles and the script go inside each page, so that it can be sent or moved alone.
    environment.globals["asset"] = cache(lambda file: Markup((FOLDER / file).read_text("utf-8")))
    return environment.get_template(name)
