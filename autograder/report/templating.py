"""The templates of the pages and of the job summary."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from autograder.model.wording import plural, points
from autograder.report import filters
from autograder.report.highlight import code_block

FOLDER = Path(__file__).with_name("templates")


def compile_templates() -> None:
    """For a command that has time to spare before it writes."""
    for name in _environment().list_templates(["html", "md"]):
        template(name)


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        points=cache(points),
        plural=plural,
        with_code=filters.with_code,
        markdown=filters.markdown,
        code_span=filters.code_span,
        code_block=code_block,
    )
    # Styles and the script go inside each page, so that it can be sent or moved alone.
    environment.globals["asset"] = cache(lambda file: Markup((FOLDER / file).read_text("utf-8")))
    return environment
