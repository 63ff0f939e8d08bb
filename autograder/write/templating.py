"""The templates of the pages and of the job summary."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from autograder.records.wording import plural, points
from autograder.write import filters
from autograder.write.highlight import code_block

FOLDER = Path(__file__).with_name("templates")


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Keeps compiled templates for the next run, in a private temporary folder."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # a full temporary folder must not cost the results
            super().dump_bytecode(bucket)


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
    with suppress(OSError, RuntimeError):  # no private temporary folder can be made
        environment.bytecode_cache = _Compiled()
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
