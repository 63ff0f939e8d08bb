"""What the templates do to a text. Whatever a student wrote stays text."""

import re
from functools import cache

from markupsafe import Markup, escape

# A quoted value is matched only to pass over it: its backticks are a part of the value.
QUOTED_OR_CODE = re.compile(
    r"""(?<![\w\\])b?(['"])(?:(?!\1)[^\\\n]|\\.)*+\1 | (?<!`)`(?P<code>[^`\n]+)`(?!`)""", re.VERBOSE
)


def with_code(text: str) -> Markup:
    """A message as HTML, with what it has in backticks shown as code."""
    if "`" not in text:
        return escape(text)
    pieces, done = [], 0
    for found in QUOTED_OR_CODE.finditer(text):
        if found["code"]:
            pieces += [text[done : found.start()], Markup("<code>{}</code>").format(found["code"])]
            done = found.end()
    return Markup().join([*pieces, text[done:]])


@cache
def markdown(text: str) -> Markup:
    """For the staff's questions and model answers. A student's answer is shown as typed."""
    from markdown_it import MarkdownIt

    return Markup(MarkdownIt("js-default").disable("image").render(text))


def code_span(text: str, most: int = 300) -> str:
    """As Markdown in which GitHub makes no link, mention or markup. Clipped, on one line."""
    text = "".join(c if c.isprintable() else " " for c in text[:most]).strip()
    return f"`{re.sub('[`|]', ' ', text).replace('##[', '## [')}`" if text else ""
