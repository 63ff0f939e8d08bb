"""Loads the templates, and gives them filters in which whatever a student wrote stays text."""

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from autograder.model.wording import plural, points

if TYPE_CHECKING:
    import jinja2
    from markdown_it.rules_inline import StateInline

FOLDER = Path(__file__).with_name("templates")
# A quoted value is matched only to pass over it: its backticks are a part of the value.
QUOTED_OR_CODE = re.compile(
    r"""(?<![\w\\])b?(['"])(?:(?!\1)[^\\\n]|\\.)*+\1 | (?<!`)`(?P<code>[^`\n]+)`(?!`)""", re.VERBOSE
)
FORMULA = re.compile(r"(\$\$?)[^$]+\1|\\begin(\{[^{}]+\}).*?\\end\2", re.DOTALL)


def compile_templates() -> None:
    """Compile the pages' templates now, for a command that has time to spare before it writes."""
    for name in environment().list_templates(["html"]):
        environment().get_template(name)


def render(name: str, /, **values: object) -> bytes:
    return environment().get_template(name).render(values).encode()


@cache
def environment() -> "jinja2.Environment":
    import jinja2  # a run that only prints one student's marks does without it

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(
        points=cache(points),
        plural=plural,
        with_code=with_code,
        markdown=markdown,
        code_span=code_span,
    )
    made.globals.update(asset=_asset, script_hash=_script_hash)
    return made


@cache
def _asset(name: str) -> Markup:
    """Read a style sheet or a script. It goes inside the page, so that a page can be sent alone."""
    return Markup((FOLDER / name).read_text("utf-8"))


def _script_hash(name: str) -> Markup:
    """Name a script for a page's security policy, which then lets no other script run."""
    return Markup(f"'sha256-{b64encode(sha256(_asset(name).encode()).digest()).decode()}'")


def split_code(text: str) -> Iterator[tuple[str, str]]:
    """Yield each stretch of a message's words, with the code in backticks that follows it."""
    done = 0
    for found in QUOTED_OR_CODE.finditer(text) if "`" in text else []:
        if found["code"]:
            yield text[done : found.start()], found["code"]
            done = found.end()
    yield text[done:], ""


@lru_cache(4096)
def with_code(text: str) -> Markup:
    """Return a message as HTML, with what it has in backticks shown as code."""
    html = ""
    for words, code in split_code(text):
        html += f"{escape(words)}<code>{escape(code)}</code>" if code else str(escape(words))
    return Markup(html)


@cache
def markdown(text: str) -> Markup:
    """Render the staff's question or model answer. A student's answer is shown as typed."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("image")
    parser.inline.ruler.before("escape", "formula", _keep_formula)
    return Markup(parser.render(text))


def _keep_formula(state: "StateInline", silent: bool) -> bool:
    """Pass LaTeX through as typed, since Markdown would eat its stars and backslashes."""
    if not (found := FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def code_span(text: str, most: int = 1000) -> str:
    """Return text as one line of Markdown in which GitHub makes no link, mention or markup."""
    text = "".join(c if c.isprintable() else " " for c in text[:most]).strip()
    text = text.replace("`", "'").replace("|", " ").replace("##[", "## [")
    return f"`{text}`" if text else ""
